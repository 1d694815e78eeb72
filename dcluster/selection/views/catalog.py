"""The views that `select` fits to vectors, mixed tables and distances. All apply to new rows too."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dcluster.algorithms.spaces import Space
from dcluster.preprocess.scaling.views import VERSIONS
from dcluster.selection.views import coordinates, neighbourhoods, principal, tables
from dcluster.selection.views.geometry import Geometry


class ViewRecipe(NamedTuple):
    """How to make a view.

    Attributes:
        base: The view that it starts from.
        fit: Fits the transformer from the base to this view.
        most_rows: The most rows that it is fitted on.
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


def _smoothed(X: np.ndarray, geometry: Geometry) -> Space:
    return neighbourhoods.smoothed(X, geometry.as_vectors())


def _embedded(X: np.ndarray, geometry: Geometry) -> Space:
    return neighbourhoods.embedded(X, geometry.as_vectors())


VIEW_RECIPES = {
    "balanced": ViewRecipe(
        "raw", tables.balanced, 50_000, "all columns on one scale, with long tails compressed", ("minmax",), 2
    ),
    "ranked": ViewRecipe(
        "raw", tables.ranked, 50_000, "all columns on one scale, with numbers as ranks", ("quantile",), 2
    ),
    "numbers": ViewRecipe("balanced", tables.numbers, 1, "the numeric columns alone, with tails compressed"),
    "categories": ViewRecipe(
        "balanced", tables.categories, 1, "each nominal column at three times its weight"
    ),
    "principal": ViewRecipe(
        "raw", principal.principal, 10_000, "the vectors' principal components", ("balanced",), 2
    ),
    "smoothed": ViewRecipe(
        "principal", _smoothed, 10_000, "each vector averaged with its neighbours", version=2
    ),
    "embedded": ViewRecipe(
        "principal", _embedded, 10_000, "a UMAP-like layout of the neighbour graph", version=3
    ),
    "coordinates": ViewRecipe(
        "raw", coordinates.coordinates, 50_000, "points whose distances follow the metric's", version=2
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
