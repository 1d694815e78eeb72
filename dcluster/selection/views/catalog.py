"""The views that `select` fits to vectors, mixed tables and distances. Each maps any row by itself."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dcluster.algorithms.spaces import Space
from dcluster.selection.views import coordinates, neighbourhoods, principal, tables
from dcluster.selection.views.geometry import Geometry

GRAPH_ROWS = 10_000


class ViewRecipe(NamedTuple):
    """How to make a view.

    Attributes:
        base: The view that it starts from.
        fit: Gives the steps from there, for a sample of the rows.
        most_rows: The size of that sample.
        summary: What it is, to complete "The view has ...".
    """

    base: str
    fit: Callable[[np.ndarray, Geometry], Space]
    most_rows: int
    summary: str


VIEW_RECIPES = {
    "balanced": ViewRecipe(
        "raw", tables.balanced, 50_000, "all columns on one scale, with skewed amounts tamed"
    ),
    "ranked": ViewRecipe("raw", tables.ranked, 50_000, "all columns on one scale, with numbers as ranks"),
    "numbers": ViewRecipe("balanced", tables.numbers, 1, "the numeric columns alone, tamed"),
    "categories": ViewRecipe(
        "balanced", tables.categories, 1, "each nominal column at three times its weight"
    ),
    "principal": ViewRecipe("raw", principal.principal, GRAPH_ROWS, "the vectors' principal components"),
    "smoothed": ViewRecipe(
        "principal", neighbourhoods.smoothed, GRAPH_ROWS, "each vector averaged with its neighbours"
    ),
    "embedded": ViewRecipe(
        "principal", neighbourhoods.embedded, GRAPH_ROWS, "a UMAP-like layout of the neighbour graph"
    ),
    "coordinates": ViewRecipe(
        "raw", coordinates.coordinates, 50_000, "points whose distances follow the metric's"
    ),
}
