"""Detecting the kind of a dataset, and the metric that its rows are compared by."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np

from dcluster.data.tables.arrays import is_lazy
from dcluster.data.tables.columns import find_column
from dcluster.errors import InputError
from dcluster.hashing import digest
from dcluster.preprocess import Dataset
from dcluster.preprocess.columns.blocks import Block, Blocks
from dcluster.preprocess.datasets.metrics import check_distance_table, check_metric
from dcluster.preprocess.ordering import drawn_rows
from dcluster.selection.kinds import DISTANCES, MIXED, NUMBERS, VECTORS, Kind, with_traits
from dcluster.selection.kinds.grids import Traits
from dcluster.selection.views.islands import Islands
from dcluster.selection.views.traits import is_counts, traits_of

LONG_VECTOR = 16  # features; a shorter list is a few numbers, such as a position
MOST_WEIGHT = 1e6

# These decide how answers are learned from. Without answers, a table so wide is clustered alike either way.
_WIDE = 100  # a table with more columns than this is taken for a vector, if they are on one scale
_WIDE_AND_SIGNED = 96  # so many are enough if each has values of both signs
_ONE_SCALE = 20  # the most that the widest columns' range may be, as a multiple of the median range
_CHECKED_ROWS, _CHECKED_VALUES = 2000, 4_000_000  # whichever allows more rows
_NO_TRAITS = Traits()


@dataclass(frozen=True)
class Geometry:
    """How the rows of a dataset are compared.

    Attributes:
        metric: Never "auto".
        blocks: The columns with their weights. All columns of a wide array form one vector.
        islands: The small, distant groups, if the rows are a sample that has some.
        traits: What the values show about the columns, if they are plain numbers or one vector.
        vector_metric: The metric of the views of vectors, where a table of numbers has them.
    """

    kind: Kind = NUMBERS
    metric: str = "euclidean"
    blocks: Blocks = ()
    islands: Islands | None = None
    traits: Traits = _NO_TRAITS
    vector_metric: str = "cosine"

    @classmethod
    def of(cls, dataset: Dataset, metric: str = "auto", weights: Mapping[str, Any] | None = None) -> Self:
        """Validate the metric and the weights, and detect the kind. Chunked data always counts as numbers."""
        X, blocks = dataset.X, _weighted(dataset.blocks, weights or {})
        is_plain = all(block.kind == "numeric" for block in blocks) and not weights
        if check_metric(metric) == "precomputed":
            if weights:
                raise InputError("Precomputed distances have no columns to weigh.")
            check_distance_table(dataset)
        if is_lazy(X):
            return cls(blocks=blocks)
        if metric in ("manhattan", "gower", "precomputed"):
            return cls(DISTANCES, metric, blocks)

        rows = drawn_rows(X, min(len(X), max(_CHECKED_ROWS, _CHECKED_VALUES // X.shape[1])))
        is_long, vector_metric = X.shape[1] >= LONG_VECTOR, "cosine" if metric == "auto" else metric
        if metric == "cosine" or (is_long and _has_unit_rows(rows)):
            traits = Traits()
        elif is_plain:
            traits = traits_of(rows)
        else:
            traits = Traits(is_counts=len(blocks) == 1 and is_long and is_counts(rows))
        if is_plain and is_long and (metric == "cosine" or _is_one_vector(rows, traits)):
            blocks = _as_one(blocks)
        if any(block.kind == "vector" and block.width >= LONG_VECTOR for block in blocks):
            return cls(with_traits(VECTORS, traits), vector_metric, blocks, traits=traits)
        is_direction = len(blocks) == 1 and blocks[0].kind == "vector" and _has_unit_rows(rows)
        if metric == "cosine" or (metric == "auto" and is_direction):
            return cls(DISTANCES, "cosine", blocks)
        if weights or any(block.kind == "nominal" for block in blocks):
            return cls(MIXED, "euclidean", blocks)
        traits = traits if is_plain else traits_of(rows)
        kind = with_traits(NUMBERS, traits)
        return cls(kind, "euclidean", blocks, traits=traits, vector_metric=vector_metric)

    def as_vectors(self) -> Self:
        """The geometry of the views of vectors. All columns of a table of numbers form one vector."""
        if self.kind != NUMBERS:
            return self
        return replace(self, kind=VECTORS, metric=self.vector_metric, blocks=_as_one(self.blocks))

    @property
    def view(self) -> str:
        """The name of the view in which distances between rows are measured."""
        return self.kind.main_view

    @property
    def shown(self) -> str:
        """The view in which overlap is measured and the result is drawn."""
        return "minmax" if self.kind.is_table and not self.is_weighted else self.view

    @property
    def has_categories(self) -> bool:
        return any(block.kind == "nominal" for block in self.blocks)

    @property
    def is_weighted(self) -> bool:
        return any(block.weight != 1 for block in self.blocks)

    def summary(self) -> str:
        """A sentence on how the rows were compared, or "" for a plain table of numbers."""
        return self.kind.summary.format(
            metric=self.metric, table="mixed" if self.has_categories else "weighted"
        )

    def per_feature(self, values: list[float]) -> np.ndarray:
        """A value for each block, repeated for each of its features."""
        return np.repeat(values, [block.width for block in self.blocks])

    def identify(self, data_hash: str) -> str:
        """A hash of the data and of everything else that its views depend on."""
        if self.kind.only_scales:
            return self.as_vectors().identify(data_hash) if self.traits.vector_share else data_hash
        rescaling = self.traits.is_counts, self.traits.scaled_share
        own = self.kind.name, self.metric, [block[1:] for block in self.blocks]
        return digest(data_hash, *own, *(rescaling if any(rescaling) else ()))


def _as_one(blocks: Blocks) -> Blocks:
    return (Block("all columns", "vector", sum(block.width for block in blocks)),)


def _weighted(blocks: Blocks, weights: Mapping[str, Any]) -> Blocks:
    names, by_name = [block.name for block in blocks], {}
    for name, weight in weights.items():
        is_number = isinstance(weight, Real) and not isinstance(weight, bool)
        if not (is_number and 1 / MOST_WEIGHT <= weight <= MOST_WEIGHT):
            advice = " To leave a column out, drop it." if is_number and weight == 0 else ""
            raise InputError(
                f"The weight of {name!r} must be a number from {1 / MOST_WEIGHT:f} to {MOST_WEIGHT:,.0f}, "
                f"not {weight!r}.{advice}"
            )
        by_name[find_column(str(name), names, "The weights")] = float(weight)
    return tuple(block._replace(weight=by_name.get(block.name, 1.0)) for block in blocks)


def _is_one_vector(X: np.ndarray, traits: Traits) -> bool:
    """Whether the columns look like an embedding, pixels or counts, and not like measurements."""
    ranges = np.ptp(X, axis=0)
    is_signed = bool((X.min(axis=0) < 0).all() and (X.max(axis=0) > 0).all())
    if len(ranges) < (_WIDE_AND_SIGNED if is_signed else _WIDE + 1) or not ranges.any():
        return _has_unit_rows(X)
    typical, widest = np.quantile(ranges[ranges > 0], [0.5, 0.99])
    return traits.is_counts or bool(widest <= _ONE_SCALE * typical)


def _has_unit_rows(X: np.ndarray) -> bool:
    return all(math.isclose(length, 1, rel_tol=0.01) or length == 0 for length in np.linalg.norm(X, axis=1))
