"""The four kinds of data, and everything that `select` does differently for each.

`Geometry.of` tells which kind a dataset is. All other code reads the fields of its `Kind`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

from dcluster.selection.kinds import grids, vector_grid


@dataclass(frozen=True, kw_only=True)
class Kind:
    """How one kind of data is viewed, clustered, rated and weighed.

    Attributes:
        name: Hashed into the keys of stored fits, so it must not change.
        summary: A sentence for the user, with the fields `metric` and `table`.
        main_view: The view in which distances between rows are measured.
        core_view: The view that is clustered however large the data, and however short the time.
        learning_views: The views that candidates are learned on from constraints.
        grid: Lists the pool's algorithms and parameters, by view.
        rating: How candidates are rated without constraints: by the trained network, or by their stability
            times their modularity or their compression of the table.
        prior_scale: The lead in rating that makes a candidate e times as likely a priori.
        most_learned: The most weight that the learned candidates get together.
        most_coarsening: No count of clusters is learned from pairs that is so many times below the estimate.
        is_table: Whether the main view keeps the data's columns.
        is_embedding: Whether long vectors dominate the distances.
        only_scales: Whether the views depend on the values alone, and not on types, weights or a metric.
    """

    name: str
    summary: str = ""
    main_view: str
    core_view: str
    learning_views: tuple[str, ...]
    grid: Callable[[grids.Problem], grids.Grid] = field(compare=False)
    rating: Literal["network", "modularity", "compression"]
    prior_scale: float = 0.25
    most_learned: float = 1.0
    most_coarsening: float = 2.0
    is_table: bool = False
    is_embedding: bool = False
    only_scales: bool = False


def _for_table(traits: grids.Traits, problem: grids.Problem) -> grids.Grid:
    own = grids.for_numbers(problem, traits)
    return own | vector_grid.for_vectors(problem) if traits.vector_share else own


# A table of numbers.
NUMBERS = Kind(
    name="numbers",
    main_view="standard",
    core_view="standard",
    learning_views=("standard", "quantile"),
    grid=partial(_for_table, grids.Traits()),
    rating="network",
    is_table=True,
    only_scales=True,
)

# A table with categories, or with weights on its columns.
MIXED = Kind(
    name="mixed",
    summary="The data was taken as a {table} table.",
    main_view="balanced",
    core_view="balanced",
    learning_views=("balanced", "quantile"),
    grid=grids.for_mixed,
    rating="compression",
    is_table=True,
)

# Embeddings, pixels and text, with any columns beside them.
VECTORS = Kind(
    name="vectors",
    summary="The data was taken as vectors, under the {metric} metric.",
    main_view="principal",
    core_view="embedded",
    learning_views=("principal",),
    grid=vector_grid.for_vectors,
    rating="modularity",
    # Ratings lie close together here. A sharper prior helps on embeddings of many classes, with few pairs.
    prior_scale=0.08,
    # A classifier repeats the mistakes of the estimate that taught it, and the pool's cuts can mend them.
    most_learned=0.55,
    # The pool counts the classes well here, and a learner of fewer would merge them.
    most_coarsening=1.2,
    is_embedding=True,
)

# Any other data under a metric that is not Euclidean.
DISTANCES = Kind(
    name="distances",
    summary="Rows were compared by {metric} distances.",
    main_view="coordinates",
    core_view="coordinates",
    learning_views=("coordinates",),
    grid=grids.for_distances,
    rating="network",
)

KINDS = (NUMBERS, MIXED, VECTORS, DISTANCES)


def with_traits(kind: Kind, traits: grids.Traits) -> Kind:
    """`NUMBERS` or `VECTORS`, with the pool that suits a table of those traits."""
    return replace(kind, grid=partial(_for_table, traits)) if kind.is_table or traits.table_share else kind
