"""The four kinds of data, and everything that `select` does differently for each.

`Geometry.of` tells which kind a dataset is. All other code reads the fields of its `Kind`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from dcluster.selection.kinds import grids


@dataclass(frozen=True, kw_only=True)
class PosteriorSettings:
    """How far the candidates' ratings are trusted, and how far the constraints.

    Attributes:
        prior_scale: The lead in rating that makes a candidate e times as likely a priori.
        temperature: Divides the log evidence, so that several good candidates share the vote.
        learned_penalty: The log odds that a learned candidate loses for each unit of rating that it gives up.
        uses_link_rate: Whether the share of must-links counts as evidence of the number of clusters.
    """

    prior_scale: float = 0.25
    temperature: float = 3.0
    learned_penalty: float = 10.0
    uses_link_rate: bool = False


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
        is_table: Whether the main view keeps the data's columns.
        is_embedding: Whether long vectors dominate the distances.
        only_scales: Whether the views depend on the values alone, and not on types, weights or a metric.
    """

    name: str
    summary: str = ""
    main_view: str
    core_view: str
    learning_views: tuple[str, ...]
    grid: Callable[[grids.Problem], grids.Grid]
    rating: Literal["network", "modularity", "compression"]
    posterior: PosteriorSettings = PosteriorSettings()
    is_table: bool = False
    is_embedding: bool = False
    only_scales: bool = False


# A table of numbers.
NUMBERS = Kind(
    name="numbers",
    main_view="standard",
    core_view="standard",
    learning_views=("standard", "quantile"),
    grid=grids.for_numbers,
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
    # Learners have many indicators to overfit, and averaging more of them pays.
    posterior=PosteriorSettings(temperature=5.0),
    is_table=True,
)

# Embeddings, pixels and text, with any columns beside them.
VECTORS = Kind(
    name="vectors",
    summary="The data was taken as vectors, under the {metric} metric.",
    main_view="principal",
    core_view="embedded",
    learning_views=("smoothed", "embedded"),
    grid=grids.for_vectors,
    rating="modularity",
    # Candidates are good at many scales and their ratings lie close together. The scale is what is in doubt.
    posterior=PosteriorSettings(prior_scale=0.08, learned_penalty=3.0, uses_link_rate=True),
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
