"""Long tails, and amounts that are often 0: finding such columns, and putting them on a logarithmic scale."""

from dataclasses import dataclass

import numpy as np

from dcluster.preprocess import fit_view

_SKEWED = 1.0
_KNEES = (3.0, 1.0, 0.3, 0.1, 0.03, 0.01)  # in standard deviations
_OFTEN, _FEWEST_AMOUNTS = 0.1, 12  # the share of zeros, and the number of other values
_ZERO_GAP = 6.0  # from the logarithms' mean down to the knee, in their standard deviations


@dataclass(frozen=True, eq=False)
class AsinhScaler:
    """asinh((x - origin) / knee) for some `columns`: linear up to the knee, and logarithmic past it."""

    columns: np.ndarray
    origins: np.ndarray
    knees: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray) -> "AsinhScaler":
        """Fit to the skewed columns of a min-max scaled `X`, with the knees that leave the least skew.

        An amount that is often 0 gets a knee below its other values, so that a gap sets the zeros apart.
        """
        skews, gap_knees = _skews(X), _gap_knees(X)
        columns = np.flatnonzero((np.abs(skews) > _SKEWED) & ~is_binary(X) | (gap_knees > 0))
        gap_knees, spreads = gap_knees[columns], X[:, columns].std(axis=0)
        origins = 1.0 * ((skews[columns] < 0) & (gap_knees == 0))
        left = [np.abs(_skews(np.arcsinh((X[:, columns] - origins) / (k * spreads)))) for k in _KNEES]
        knees = np.array(_KNEES)[np.argmin(left, axis=0)] * spreads
        return cls(columns, origins, np.where(gap_knees > 0, gap_knees, knees))

    def transform(self, X: np.ndarray) -> np.ndarray:
        compressed = X.copy()
        compressed[:, self.columns] = np.arcsinh((X[:, self.columns] - self.origins) / self.knees)
        return compressed


def has_long_tails(X: np.ndarray) -> bool:
    """Whether a third of the features are strongly skewed, or one is an amount that is often 0."""
    unit = fit_view(X, "minmax").transform(X)
    is_skewed = (np.abs(_skews(unit)) > 2 * _SKEWED) & ~is_binary(unit)
    return bool(is_skewed.mean() >= 1 / 3 or _gap_knees(unit).any())


def with_scattered_zeros(X: np.ndarray, compressed: np.ndarray) -> np.ndarray:
    """`compressed`, a view of X, with the zeros of its amounts scattered as widely as their other values."""
    unit, scattered = fit_view(X, "minmax").transform(X), compressed.copy()
    for j in np.flatnonzero(_gap_knees(unit)):
        is_zero = unit[:, j] == 0
        noise = np.random.default_rng(j).normal(size=np.count_nonzero(is_zero))
        scattered[is_zero, j] += compressed[~is_zero, j].std() * noise
    return scattered


def is_binary(X: np.ndarray) -> np.ndarray:
    """A mask of the columns that have at most two values."""
    return (np.equal(X, X.min(axis=0)) | np.equal(X, X.max(axis=0))).all(axis=0)


def _gap_knees(X: np.ndarray) -> np.ndarray:
    """The knee of each column of a min-max scaled `X` that is an amount with many zeros, and otherwise 0.

    A count is no such amount: its zeros are one step from its ones, which are common too.
    """
    knees = np.zeros(X.shape[1])
    for j in np.flatnonzero((X == 0).mean(axis=0) >= _OFTEN):
        amounts = X[X[:, j] > 0, j]
        if len(values := np.unique(amounts)) < _FEWEST_AMOUNTS:
            continue
        is_far = np.quantile(amounts, 0.1) > 3.5 * np.diff(values, prepend=0).min()
        if is_far and _skews(amounts[:, None])[0] > _SKEWED / 2:
            logs = np.log(amounts)
            knees[j] = np.exp(logs.mean() - min(_ZERO_GAP * logs.std(), 30))
    return knees


def _skews(X: np.ndarray) -> np.ndarray:
    deviations = X - X.mean(axis=0)
    squares = deviations * deviations
    return (squares * deviations).mean(axis=0) / np.maximum(squares.mean(axis=0), 1e-30) ** 1.5
