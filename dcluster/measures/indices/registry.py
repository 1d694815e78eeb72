"""Indices by name: the catalog's, those that only a job computes, and any importable function."""

import inspect
import pkgutil
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache, partial
from importlib import import_module
from typing import Any, get_args

from dcluster.errors import InputError, suggest
from dcluster.hashing import digest
from dcluster.measures.indices import catalog
from dcluster.measures.indices.base import CATALOG, Direction, Index
from dcluster.measures.indices.partition import Partition, Undefined

DEFAULT = ("silhouette", "davies_bouldin", "calinski_harabasz")


def _only_in_a_job(need: str, _: Partition) -> float:
    raise Undefined(f"it needs {need}, so only a job computes it")


# These need more than rows and labels, so a stage of a job computes them.
EXPECTED_ARI = Index(
    "expected_ari",
    "higher",
    "The ARI against the chances that pairs of rows share a class, which a network reads from the pool.",
    partial(_only_in_a_job, "a pool of fits and their algorithms"),
    "The rating of `dcluster select`",
    "no fit of the view is label-free, unconstrained and has two clusters",
    needs_pool=True,
)
STABILITY = Index(
    "stability",
    "higher",
    "The mean ARI between the algorithm's clusterings of 10 subsamples, each of 80% of the rows.",
    partial(_only_in_a_job, "the algorithm that made the clustering"),
    "Ben-Hur, Elisseeff and Guyon 2002",
    "no algorithm made the clustering from the rows alone",
    needs_refit=True,
)

STAGED = {index.name: index for index in (EXPECTED_ARI, STABILITY)}


@cache
def registered() -> Mapping[str, Index]:
    """The catalog, in the order of the names."""
    for module in pkgutil.iter_modules(catalog.__path__):
        import_module(f"{catalog.__name__}.{module.name}")
    return dict(sorted((index.name, index) for index in CATALOG))


@cache
def built_in() -> Mapping[str, Index]:
    """The catalog, and the indices that only a job computes."""
    return dict(sorted({**registered(), **STAGED}.items()))


def resolve(name: str) -> Index:
    """The index of that name, or the function `(X, labels) -> float` at "package.module:name".

    Higher values of a function are taken as better, unless its attribute `direction` says otherwise.
    """
    if not isinstance(name, str):
        raise InputError(f'An index is given by its name or as "package.module:name", not as {name!r}.')
    if name in built_in():
        return built_in()[name]
    if ":" not in name:
        raise InputError(f"There is no index {name!r}. {suggest(name, built_in())}")
    try:
        function = pkgutil.resolve_name(name)
    except Exception as error:
        raise InputError(f"Cannot import the index {name!r}: {type(error).__name__}: {error}") from error
    if not callable(function):
        raise InputError(f"The index {name!r} must be a function of (X, labels).")
    direction: Any = getattr(function, "direction", "higher")
    if direction not in get_args(Direction):
        raise InputError(f"{name}.direction must be 'higher', 'lower' or 'elbow', not {direction!r}.")
    summary = (inspect.getdoc(function) or "").partition("\n")[0]
    return Index(name, direction, summary, partial(_call, function), version=digest(_source(function)))


def expand_names(names: str | Iterable[str]) -> list[str]:
    """Names that resolve, each once. "all" stands for every index of the catalog that needs no refit."""
    everything = [name for name, index in registered().items() if not index.needs_refit]
    given = [names] if isinstance(names, str) or not isinstance(names, Iterable) else names
    groups = (everything if name == "all" else [resolve(name).name] for name in given)
    return list(dict.fromkeys(name for group in groups for name in group))


def _source(function: Callable[..., float]) -> str:
    """The text of the function's module, so that an edit to one of its helpers counts too."""
    for owner in (inspect.getmodule(function), function):
        with suppress(OSError, TypeError):
            return inspect.getsource(owner)  # type: ignore[arg-type]
    return ""


def _call(function: Callable[..., float], p: Partition) -> float:
    try:
        return float(function(p.X.copy(), p.labels.copy()))  # copies: the other indices read them next
    except Exception as error:
        raise Undefined(f"{type(error).__name__}: {error}") from error
