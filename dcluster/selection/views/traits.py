"""What the values of a table of numbers show about its columns: their scales, tails and number."""

import numpy as np

from dcluster.selection.kinds.grids import Traits
from dcluster.selection.views.tails import has_long_tails

# Each pair is a ramp from 0 to 1, so that one column more, or a slightly wider one, changes little.
VECTOR_COLUMNS = (24, 64)
_COUNT_COLUMNS = (24, 30)
_UNSCALED_COLUMNS = (64, 96)
_TABLE_COLUMNS = (101, 128)
_MIXED_RANGES = (3, 10)  # the widest range, as a multiple of the median range

_FEWEST_ZEROS, _MOST_UNLIKE, _MOST_IN_A_COLUMN = 0.02, 0.15, 0.8  # shares of cells, columns and the sum
_LEAST_DISPERSION = 0.75  # a variance over its mean, which is 1 for Poisson's counts


def traits_of(X: np.ndarray) -> Traits:
    """The traits of a matrix of plain numbers."""
    if not (ranges := np.ptp(X, axis=0)).any():
        return Traits()
    width, ranges = X.shape[1], ranges[ranges > 0]
    if width <= VECTOR_COLUMNS[0]:
        return Traits(has_tails=has_long_tails(X))
    mixed = _ramp(ranges.max() / np.median(ranges), _MIXED_RANGES)
    table_share = 1 - _ramp(width, _TABLE_COLUMNS)
    if is_counts(X):
        return Traits(is_counts=True, vector_share=_ramp(width, _COUNT_COLUMNS), table_share=table_share)
    return Traits(
        has_tails=width < VECTOR_COLUMNS[1] and has_long_tails(X),
        vector_share=_ramp(width, VECTOR_COLUMNS),
        table_share=table_share,
        scaled_share=max(mixed, 1 - _ramp(width, _UNSCALED_COLUMNS)),
    )


def is_counts(X: np.ndarray) -> bool:
    """Whether the rows count many kinds of one thing, as of genes, species or words.

    Pixels and ratings are whole numbers too, but their columns reach a common ceiling, or vary too little.
    """
    if X.min() < 0 or not np.array_equal(X, X.round()):
        return False
    if not (X := X[:, np.ptp(X, axis=0) > 0]).size:
        return False
    highest, means = X.max(axis=0), X.mean(axis=0)
    ceiling = np.sort(highest)[-2:][0]  # one other column beside pixels must not hide it
    is_unlike = (highest == ceiling) | (X.var(axis=0) < _LEAST_DISPERSION * means)
    return bool(
        np.mean(X == 0) >= _FEWEST_ZEROS
        and is_unlike.mean() <= _MOST_UNLIKE
        and means.max() <= _MOST_IN_A_COLUMN * means.sum()
    )


def _ramp(value: float, ends: tuple[float, float]) -> float:
    return round(float(np.interp(np.log(value), np.log(ends), (0, 1))), 2)
