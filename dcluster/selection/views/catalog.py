"""The views that `select` fits to vectors, mixed tables and distances. Each maps any row by itself."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dcluster.algorithms.spaces import Space
from dcluster.preprocess.scaling.views import VERSIONS
from dcluster.selection.views import coordinates, neighbourhoods, principal, tables
from dcluster.selection.views.geometry import Geometry

_TABLE_ROWS, _VECTOR_ROWS = 50_000, 10_000


class ViewRecipe(NamedTuple):
    """How to make a view.

    Attributes:
        base: The view that it starts from.
        fit: Gives the steps from there, for a sample of the rows.
        most_rows: The size of that sample.
        summary: Completes the sentence "The view has ...".
        borrows: Other views whose code `fit` calls.
        version: Raise it when the view's values change, so that stored fits are redone.
    """

    base: str
    fit: Callable[[np.ndarray, Geometry], Space]
    most_rows: int
    summary: str
    borrows: tuple[str, ...] = ()
    version: int = 1


VIEW_RECIPES = {
    "balanced": ViewRecipe(
        "raw",
        tables.balanced,
        _TABLE_ROWS,
        "all columns on one scale, with long tails compressed",
        ("minmax",),
    ),
    "ranked": ViewRecipe(
        "raw", tables.ranked, _TABLE_ROWS, "all columns on one scale, with numbers as ranks", ("quantile",)
    ),
    "numbers": ViewRecipe(
        "balanced", tables.numbers, 1, "the numeric columns alone, with long tails compressed"
    ),
    "categories": ViewRecipe(
        "balanced", tables.categories, 1, "each nominal column at three times its weight"
    ),
    "principal": ViewRecipe(
        "raw", principal.principal, _VECTOR_ROWS, "the vectors' principal components", ("balanced",)
    ),
    "smoothed": ViewRecipe(
        "principal", neighbourhoods.smoothed, _VECTOR_ROWS, "each vector averaged with its neighbours"
    ),
    "embedded": ViewRecipe(
        "principal", neighbourhoods.embedded, _VECTOR_ROWS, "a UMAP-like layout of the neighbour graph"
    ),
    "coordinates": ViewRecipe(
        "raw", coordinates.coordinates, _TABLE_ROWS, "points whose distances follow the metric's"
    ),
}


def versioned(view: str) -> str:
    """The view's name as keys hash it: with its own version and its sources', wherever those are above 1."""
    return view + "".join(f" {name}={version}" for name, version in _versions(view).items() if version > 1)


def _versions(view: str) -> dict[str, int]:
    if recipe := VIEW_RECIPES.get(view):
        sources, own = (recipe.base, *recipe.borrows), recipe.version
    else:
        sources, own = ("minmax",) if view == "standard" else (), VERSIONS[view]
    return {name: version for each in sources for name, version in _versions(each).items()} | {view: own}
