"""The types of public arguments, and one that several packages share.

Tables are described by what they can do, so that the checks hold with or without stubs for pandas and SciPy.
"""

import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Literal, Protocol, TypeAlias


class SupportsArray(Protocol):
    """An array, table or column of NumPy, pandas, Polars, Arrow or Dask."""

    def __array__(self) -> Any: ...


class SparseMatrix(Protocol):
    """A sparse matrix or array of SciPy's."""

    def tocsr(self) -> Any: ...


class SupportsFitPredict(Protocol):
    """A clustering estimator of any library."""

    def fit_predict(self, X: Any, /) -> Any: ...


Location: TypeAlias = str | os.PathLike[str]
"""A path or an fsspec URL."""

MatrixLike: TypeAlias = SupportsArray | Sequence[Sequence[float] | SupportsArray]
"""Dense rows."""

TableLike: TypeAlias = (
    SupportsArray | SparseMatrix | Sequence[Sequence[float | None] | SupportsArray | str | float | None]
)
"""Rows of any kind: dense or sparse, with gaps, a single column of numbers, or texts."""

Pairs: TypeAlias = SupportsArray | Iterable[Iterable[Hashable]]
"""Two rows in each item."""

Labels: TypeAlias = SupportsArray | Sequence[Hashable]
"""A number or a name for each row."""

Labelings: TypeAlias = SupportsArray | Iterable[Labels] | Mapping[Any, Labels]
"""Several `Labels`. A DataFrame has one in each column."""

Candidates: TypeAlias = (
    Labels
    | SupportsFitPredict
    | Location
    | Iterable[Labels | SupportsFitPredict]
    | Mapping[Any, Labels | SupportsFitPredict]
)
"""Labelings and estimators: one, or several. Or the path of a TOML file of algorithms."""

MissingValues: TypeAlias = Sequence[float | str] | Mapping[str, Sequence[float | str]]
"""Values of any column, or of those that are named."""

RowName: TypeAlias = int | Any
"""A row in a result: its position, or with `by_index=True` a label, of whatever type the index holds."""

MetricName: TypeAlias = Literal["auto", "euclidean", "cosine", "manhattan", "gower", "precomputed"]
EstimatorMetric: TypeAlias = Literal["euclidean", "cosine", "manhattan", "precomputed"]

TableRows: TypeAlias = Mapping[str, Sequence[dict[str, Any]]]
"""Rows for the journal's tables, by the table's name. A column that a row lacks is null."""
