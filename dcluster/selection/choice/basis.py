"""What all choices from one pool share, since it depends on no answer."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from dcluster.data.tables.sampling import sample_rows
from dcluster.selection.choice.ensemble import Features, FittedRows
from dcluster.selection.choice.features import Spaces, feature_spaces
from dcluster.selection.choice.local.graph import ParentGraph
from dcluster.selection.pool.pool import Pool

_TRAINING_ROWS = 500


class Basis:
    """A pool's parent graph and its learners' features. Each is made when it is first needed."""

    def __init__(self, pool: Pool) -> None:
        self.pool = pool

    @cached_property
    def graph(self) -> ParentGraph:
        return ParentGraph.of(self.pool)

    @cached_property
    def training_rows(self) -> np.ndarray:
        return sample_rows(self.pool.n_rows, _TRAINING_ROWS)

    @cached_property
    def spaces(self) -> Spaces:
        """The learners' features. A rough pool uses only the main view, which is quickest to make."""
        kind = self.pool.kind
        views = kind.learning_views if self.pool.fits else (kind.main_view,)
        return feature_spaces(self.pool, views, self.training_rows)

    @cached_property
    def features(self) -> dict[str, Features]:
        """The `spaces`, by the names that learned candidates know them by."""
        return {" ".join(name): features for name, features in self.spaces.items()}

    @cached_property
    def compared(self) -> FittedRows:
        """The pool's `compared_rows`, which keep their features."""
        return FittedRows(self.pool, self.pool.compared_rows)

    def batches(self, graph: ParentGraph) -> Iterator[FittedRows]:
        """The nodes of the graph, or of an extension of it, in order."""
        yield self._nodes
        if len(graph.rows) > len(self.graph.rows):
            yield from FittedRows.in_blocks(self.pool, graph.rows[len(self.graph.rows) :])

    @cached_property
    def _nodes(self) -> FittedRows:
        return FittedRows(self.pool, self.graph.rows)
