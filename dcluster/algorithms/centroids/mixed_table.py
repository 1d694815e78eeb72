"""A matrix read as numbers and categories, for k-prototypes and the latent class mixture."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from dcluster.algorithms.centroids.lloyd import kmeans
from dcluster.algorithms.common.clusterer import Inductive
from dcluster.algorithms.common.rules import Mixture
from dcluster.algorithms.common.validation import (
    SWAMPS_VARIANCES,
    FarRows,
    check_rows,
    check_scale,
    check_size,
)
from dcluster.aliases import MatrixLike
from dcluster.errors import InputError

Nominal = Literal["auto"] | Sequence[Sequence[int]]
Span = tuple[int, int]
Shares = Mapping[int, pd.Series]
"""For each nominal column of a DataFrame, by position, the share of the rows in each category."""

_ROUNDING = 1e-6
_START_TOL = 1e-2
_LEAST_SPREAD = 1e-100  # of the range, so that a far value's standard score can be squared


@dataclass(frozen=True, eq=False)
class MixedTable:
    """The numbers and the categories of a matrix. Constant features are in neither.

    Rows are along the last axis of every array, where the matrix products are fastest.

    Attributes:
        numbers: (numeric features, rows), centred.
        spreads: Each number's standard deviation. Like its mean, that leaves out the column's `FarRows`.
        indicators: (categories, rows), from 0 to 1. Those of one nominal column are adjacent and sum to 1.
        starts: Each nominal column's first category.
        spans: Each nominal column's features in the matrix.
        numeric: Each number's feature in the matrix.
        features: Each category's feature in the matrix. It is -1 for the rows that have none of a column's
            features, such as one half of a two-valued column. That category comes last in its column.
        origin: For each feature, its mean if it is a number, or else its lowest value.
        extent: For each feature, its range.
    """

    numbers: np.ndarray
    spreads: np.ndarray
    indicators: np.ndarray
    starts: np.ndarray
    spans: list[Span]
    numeric: np.ndarray
    features: np.ndarray
    origin: np.ndarray
    extent: np.ndarray

    @property
    def widths(self) -> np.ndarray:
        """The number of categories in each nominal column."""
        return np.diff(self.starts, append=len(self.features))

    def rule(
        self, means: np.ndarray, precisions: np.ndarray, scores: np.ndarray, offsets: np.ndarray
    ) -> Mixture:
        """The rule, on the matrix's own features, that gives a row the cluster with the highest

            offset - sum(precisions * (numbers - means)^2) / 2 + sum(scores * indicators).

        A term s z is -(z - s)^2 / 2 + s^2 / 2, but for z^2 / 2, which all clusters share. So a mixture with
        unit variance in the indicators is that rule exactly, also for values between 0 and 1.
        """
        is_given = self.features >= 0
        last = np.repeat(self.starts + self.widths - 1, self.widths)
        slopes = (scores - scores[:, last] * ~is_given[last])[:, is_given]
        given = self.features[is_given]
        centres, whiteners = np.tile(self.origin, (len(means), 1)), np.zeros((len(means), len(self.origin)))
        centres[:, self.numeric] += means
        centres[:, given] += slopes * self.extent[given]
        whiteners[:, self.numeric] = np.sqrt(precisions)
        whiteners[:, given] = 1 / self.extent[given]
        constants = scores[:, ~is_given].sum(axis=1) + (slopes**2).sum(axis=1) / 2
        return Mixture(centres, whiteners, offsets + constants)


class MixedClusterer(Inductive):
    """A clusterer of numbers and categories, which takes a DataFrame as it is."""

    n_clusters: int
    nominal: Nominal
    n_init: int
    random_state: int | None

    def predict(self, X: MatrixLike) -> np.ndarray:
        check_is_fitted(self)
        if not self.categories_:
            return super().predict(X)
        if not isinstance(X, pd.DataFrame):
            raise InputError(
                "The fit was on a DataFrame with categories, so new rows must be a DataFrame too."
            )
        matrix, _ = _encode(self, X, reset=False)
        check_size(matrix)
        return self.rule_.predict(matrix)

    def _read(self, X: Any) -> tuple[np.ndarray, MixedTable]:
        """X as a matrix, and its numbers and categories. The estimator learns X's columns."""
        nominal = self.nominal
        if isinstance(nominal, str) and nominal != "auto":
            raise InputError(f"nominal must be 'auto' or a list of [start, stop] spans, not {nominal!r}.")
        self.categories_ = _category_shares(X)
        if not self.categories_:
            X = check_rows(self, X)
            spans = None if isinstance(nominal, str) else _checked_spans(nominal, X.shape[1])
        elif isinstance(nominal, str):
            X, spans = _encode(self, X, reset=True)
            check_scale(X)
        else:
            raise InputError("nominal must be 'auto' for a DataFrame with categories: its column types tell.")
        table = _split(X, spans)
        self.nominal_ = [list(span) for span in table.spans]
        return X, table

    def _starts(self, X: np.ndarray, columns: np.ndarray) -> Iterator[np.ndarray]:
        """The labels of `n_init` runs of k-means on those columns, or on X if there are none."""
        rows = np.ascontiguousarray(columns.T) if len(columns) else X
        random = check_random_state(self.random_state)
        return (kmeans(rows, self.n_clusters, 1, random, _START_TOL).labels for _ in range(self.n_init))


def _category_shares(X: Any) -> Shares:
    if not isinstance(X, pd.DataFrame):
        return {}
    types = pd.api.types
    columns = (column for _, column in X.infer_objects().items())
    return {
        position: _as_categories(column).value_counts(normalize=True, sort=False, dropna=False)
        for position, column in enumerate(columns)
        if types.is_bool_dtype(column) or not types.is_numeric_dtype(column)
    }


def _as_categories(column: pd.Series) -> pd.Series:
    """Plain objects, with one spelling of a missing value."""
    if column.dtype.kind in "mM":
        raise InputError(f"The column {column.name!r} holds times. Turn it into numbers or categories.")
    return column.astype(object).where(column.notna(), np.nan)


def _encode(estimator: Any, frame: pd.DataFrame, *, reset: bool) -> tuple[np.ndarray, list[Span]]:
    """A 0/1 feature for each category. A row of an unseen category holds the categories' shares."""
    parts, spans, width = [], [], 0
    try:
        validate_data(estimator, frame, skip_check_array=True, reset=reset)
        for position, (name, column) in enumerate(frame.items()):
            if (shares := estimator.categories_.get(position)) is None:
                parts.append(check_array(column.to_frame(), dtype=np.float64, input_name=repr(name)))
            else:
                codes = shares.index.astype(object).get_indexer(_as_categories(column))[:, None]
                parts.append(np.where(codes < 0, shares.to_numpy(), codes == np.arange(len(shares))))
                spans.append((width, width + len(shares)))
            width += parts[-1].shape[1]
        return check_array(np.hstack(parts), dtype=np.float64, order="C"), spans
    except ValueError as error:
        raise InputError(str(error)) from None


def _checked_spans(nominal: Any, n_features: int) -> list[Span]:
    try:
        spans = sorted((start, stop) for start, stop in nominal)
    except (TypeError, ValueError):
        raise InputError(
            f"nominal must be 'auto' or a list of [start, stop] spans, not {nominal!r}."
        ) from None
    end = 0
    for start, stop in spans:
        if not (isinstance(start, Integral) and isinstance(stop, Integral)):
            raise InputError(f"The span {[start, stop]} of nominal must be two whole numbers.")
        if not 0 <= int(start) < int(stop) <= n_features:
            raise InputError(f"The span [{start}, {stop}] of nominal is not within {n_features} feature(s).")
        if int(start) < end:
            raise InputError(f"The span [{start}, {stop}] of nominal overlaps another.")
        end = int(stop)
    return [(int(start), int(stop)) for start, stop in spans]


def _find_spans(is_high: np.ndarray, is_two_valued: np.ndarray, varies: np.ndarray) -> Iterator[Span]:
    """Runs of two-valued features of which every row has exactly one high. Any other stands alone."""
    stop = 0
    for start in np.flatnonzero(is_two_valued).tolist():
        if start < stop:
            continue
        stop, covered = start + 1, is_high[start].copy()
        for feature in range(start + 1, len(varies)):
            if not varies[feature]:
                continue
            if not is_two_valued[feature] or (covered & is_high[feature]).any():
                break
            covered |= is_high[feature]
            if covered.all():
                stop = feature + 1
                break
        yield start, stop


def _mean_and_spread(column: np.ndarray) -> tuple[float, float]:
    near = np.delete(column, FarRows.of(column[:, None], SWAMPS_VARIANCES).rows)
    return near.mean(), max(near.std(), _LEAST_SPREAD * np.ptp(column))


def _split(X: np.ndarray, spans: list[Span] | None) -> MixedTable:
    columns = np.ascontiguousarray(X.T)
    origin, highest = columns.min(axis=1), columns.max(axis=1)
    extent = highest - origin
    varies = extent > 1e-150
    is_high = columns >= (highest - _ROUNDING * extent)[:, None]
    if spans is None:
        # Exactly: beside one far value, all others would pass for the same.
        is_two_valued = ((columns == origin[:, None]) | (columns == highest[:, None])).all(axis=1)
        spans = list(_find_spans(is_high, is_two_valued & varies, varies))

    is_numeric, indicators = varies.copy(), [np.empty((0, len(X)))]
    starts: list[int] = []
    features: list[int] = []
    for start, stop in spans:
        is_numeric[start:stop] = False
        own = start + np.flatnonzero(varies[start:stop])
        if not len(own):
            continue
        if np.count_nonzero(is_high[own]) > np.count_nonzero(is_high[own].any(axis=0)):
            raise InputError(
                f"The span [{start}, {stop}] is not one nominal column: a row has two categories."
            )
        starts.append(len(features))
        features += own.tolist()
        indicators.append((columns[own] - origin[own, None]) / extent[own, None])
        rest = 1 - indicators[-1].sum(axis=0, keepdims=True)
        if rest.max() > _ROUNDING * len(own):
            features.append(-1)
            indicators.append(np.maximum(rest, 0))
    numeric = np.flatnonzero(is_numeric)
    numbers = columns[numeric]
    origin[numeric], spreads = np.reshape([*map(_mean_and_spread, numbers)], (-1, 2)).T
    numbers -= origin[numeric, None]
    return MixedTable(
        numbers=numbers,
        spreads=spreads,
        indicators=np.vstack(indicators),
        starts=np.array(starts, np.intp),
        spans=spans,
        numeric=numeric,
        features=np.array(features, np.intp),
        origin=origin,
        extent=extent,
    )
