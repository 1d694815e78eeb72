"""Algorithms by name: the catalog's, and any importable estimator."""

import inspect
import pkgutil
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache
from importlib import import_module
from types import CodeType
from typing import Any

from dcluster.algorithms import catalog
from dcluster.algorithms.base import CONSTRAINT_ARGUMENTS, WITHOUT_COORDINATES, Algorithm
from dcluster.errors import InputError, suggest
from dcluster.hashing import digest

_BOOKKEEPING = ("__firstlineno__", "__slotnames__", "__annotations__")


@cache
def registered() -> Mapping[str, Algorithm]:
    """The catalog, in the order of the names."""
    modules = (import_module(f"{catalog.__name__}.{m.name}") for m in pkgutil.iter_modules(catalog.__path__))
    found = {algorithm.name: algorithm for module in modules for algorithm in module.ALGORITHMS}
    return dict(sorted(found.items()))


def resolve(name: str) -> Algorithm:
    """The algorithm of that name, or the estimator at "package.module:Class", whose version is its source."""
    if name in registered():
        return registered()[name]
    if ":" not in name:
        raise InputError(f"There is no algorithm {name!r}. {suggest(name, registered())}")
    estimator = load_estimator(name)
    sources = _sources(estimator) if inspect.isclass(estimator) else []
    sets_labels = hasattr(estimator, "fit") and re.search(r"\blabels_\b", str(sources))
    if not (sources and (hasattr(estimator, "fit_predict") or sets_labels)):
        raise InputError(f"{name} is not a class with a fit_predict method, or with a fit that sets labels_.")
    fit_arguments = inspect.signature(fitting_method(estimator)).parameters
    return Algorithm(
        name=name,
        estimator=name,
        summary=(inspect.getdoc(estimator) or "").partition("\n")[0],
        version=digest(sources),
        randomized="random_state" in parameters(estimator),
        uses_constraints={*CONSTRAINT_ARGUMENTS} <= fit_arguments.keys(),
        metrics=WITHOUT_COORDINATES if "metric" in parameters(estimator) else (),
    )


def load_estimator(path: str) -> Any:
    """What "package.module:Class" names."""
    module_name, _, attribute = path.partition(":")
    try:
        found = import_module(module_name)
    except Exception as error:
        raise InputError(f"Cannot import {module_name!r}: {type(error).__name__}: {error}") from error
    for part in attribute.split("."):
        if not hasattr(found, part):
            public = (name for name in dir(found) if not name.startswith("_"))
            raise InputError(f"{module_name} has no {attribute!r}. {suggest(part, public)}")
        found = getattr(found, part)
    return found


def parameters(estimator: Callable[..., Any]) -> dict[str, Any]:
    """The constructor's parameters and their defaults, which are `inspect.Parameter.empty` if required."""
    named = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY
    return {p.name: p.default for p in inspect.signature(estimator).parameters.values() if p.kind in named}


def fitting_method(estimator: Any) -> Callable[..., Any]:
    """The one whose signature tells what a fit takes. scikit-learn's `fit_predict` passes anything on."""
    return getattr(estimator, "fit", None) or estimator.fit_predict


def accepts(function: Callable[..., Any], names: Iterable[str]) -> bool:
    """Whether it can be called with arguments of those names."""
    arguments = inspect.signature(function).parameters
    return {*names} <= arguments.keys() or any(each.kind is each.VAR_KEYWORD for each in arguments.values())


def class_version(estimator: type) -> str:
    """A hash of the source of a class and of its bases."""
    return digest(_sources(estimator))


def source_version(function: Any) -> str:
    """A hash of a function's module; or in a script or notebook, of its code and what that refers to."""
    if getattr(function, "__module__", None) != "__main__":
        with suppress(OSError, TypeError):
            return digest(inspect.getsource(inspect.getmodule(function) or function))
    return digest(_content(function, ()))


def _sources(estimator: type) -> list[object]:
    return [_source(base) for base in estimator.__mro__ if _is_own(base, estimator)]


def _is_own(base: type, estimator: type) -> bool:
    """Whether a base class is part of the algorithm, and not plumbing that every estimator has."""
    plumbing = ("builtins", "abc", "typing", "sklearn.base", "sklearn.utils")
    return base is estimator or not base.__module__.startswith(plumbing)


def _source(cls: type) -> object:
    """The text of the class's module, so that an edit to a helper counts.

    In a script or notebook that text is the whole study, so there it is what the class holds and refers to.
    """
    if cls.__module__ != "__main__":
        with suppress(OSError, TypeError):
            return inspect.getsource(inspect.getmodule(cls) or cls)
    return {name: _content(value, ()) for name, value in vars(cls).items() if name not in _BOOKKEEPING}


def _content(value: Any, callers: tuple[Any, ...]) -> object:
    """A plain value; or a function's code and defaults, and the script's own values that it names."""
    if isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | tuple):
        return [_content(item, callers) for item in value]
    if isinstance(value, dict):
        return {str(key): _content(item, callers) for key, item in value.items()}
    function = getattr(value, "__func__", value)
    if not inspect.isfunction(function) or function.__module__ != "__main__" or function in callers:
        return None
    named = {name: function.__globals__.get(name) for name in function.__code__.co_names}
    uses = [function.__defaults__, function.__kwdefaults__, named]
    return _bytecode(function.__code__), _content(uses, (*callers, function))


def _bytecode(code: CodeType) -> object:
    constants = [_bytecode(each) if isinstance(each, CodeType) else repr(each) for each in code.co_consts]
    return code.co_code.hex(), code.co_names, constants
