"""What all entries of a job have: a name, a label, and parameters whose lists are the axes of a grid."""

import inspect
import itertools
import json
from collections.abc import Callable, Collection, Iterator, Mapping
from enum import Enum
from typing import Any

import numpy as np

from dcluster.errors import InputError, suggest
from dcluster.selection.pool.candidates import RESERVED_NAMES
from dcluster.study.job.schema import at

Axes = dict[str, list[Any]]

_LONGEST_LABEL = 200
_LISTS = (list, tuple, range, np.ndarray)


class From(Enum):
    """A value that each dataset supplies."""

    CLASSES = "classes"


def read_name(content: Mapping[str, Any], noun: str, example: str) -> str:
    if not isinstance(content.get("name"), str):
        near = next((key for key in content if "'name'?" in suggest(key, ["name"])), None)
        with at(near or "name"):
            hint = f"There is no key {near!r}. Did you mean 'name'? " if near else ""
            raise InputError(f'{hint}Each {noun} needs a name, such as name = "{example}".')
    return content["name"]


def read_label(content: Mapping[str, Any]) -> str | None:
    if (label := content.get("label")) is None:
        return None
    with at("label"):
        if not (isinstance(label, str) and label.strip() and len(label) <= _LONGEST_LABEL):
            raise InputError(f'It must be a text of 1 to {_LONGEST_LABEL} characters, such as "my method".')
        if label in RESERVED_NAMES:
            raise InputError(f"The results use the name {label!r} themselves. Choose another label.")
    return label


def read_axes(
    given: Mapping[str, Any],
    owner: str,
    function: Callable[..., Any] | None,
    defaults: Mapping[str, Any],
    keywords: Collection[str],
) -> Axes:
    """The list of values of each parameter. Names must be in `defaults`, unless `function` has `**kwargs`.

    `keywords` are the entry's other keys, which a misspelt name may have meant.
    """
    kinds = {each.kind for each in inspect.signature(function).parameters.values()} if function else set()
    axes = {}
    for name, values in given.items():
        with at(name):
            if name not in defaults and inspect.Parameter.VAR_KEYWORD not in kinds:
                hint = suggest(name, {*defaults, *keywords})
                raise InputError(f"{owner} has no parameter {name!r}. {hint}")
            axes[name] = _axis(values)
            _check_choices(name, axes[name], function)
    for name, default in defaults.items():
        if default is inspect.Parameter.empty and name not in axes:
            raise InputError(f"{owner} needs the parameter {name!r}.")
    return axes


def plain_points(axes: Axes, noun: str) -> Iterator[dict[str, Any]]:
    """Yield each combination of the parameters, as `ParameterGrid` does. None may come from the classes."""
    for name, values in axes.items():
        if From.CLASSES in values:
            with at(name):
                raise InputError(f"A {noun} cannot take a value from the classes.")
    for point in itertools.product(*axes.values()):
        yield dict(zip(axes, point, strict=True))


def variant_name(stem: str, params: Mapping[str, Any], shown: Collection[str]) -> str:
    """A name with the `shown` parameters, such as `pca(n_components=2)`."""
    settings = ", ".join(f"{name}={params[name]}" for name in sorted(shown))
    return f"{stem}({settings})" if settings else stem


def listed(given: Mapping[str, Any]) -> list[str]:
    """The parameters that are written as lists. A list of one value counts, since it may grow."""
    return [name for name, values in given.items() if isinstance(values, _LISTS)]


def _check_choices(name: str, values: list[Any], estimator: object) -> None:
    """Catch a misspelt option, where the estimator lists its options as scikit-learn's do."""
    allowed = getattr(estimator, "_parameter_constraints", {}).get(name, ())
    if isinstance(allowed, str) or str in allowed:
        return
    listings = [getattr(each, "options", ()) for each in allowed]
    options = {option for listing in listings for option in listing if isinstance(option, str)}
    for value in values:
        if options and isinstance(value, str) and value not in options:
            raise InputError(f"{name} cannot be {value!r}. {suggest(value, options)}")


def _axis(given: Any) -> list[Any]:
    values = list(given) if isinstance(given, _LISTS) else [given]
    if not values:
        raise InputError(
            "An empty list leaves nothing to run. For an empty list as the value, write {value = []}."
        )
    return [_value(value) for value in values]


def _value(given: Any) -> Any:
    if isinstance(given, Mapping):
        match list(given.items()):
            case [("from", "classes")]:
                return From.CLASSES
            case [("from", other)]:
                raise InputError(f"A value cannot come from {other!r}. {suggest(str(other), ['classes'])}")
            case [("none", True)]:
                return None
            case [("value", value)]:
                given = value
            case _:
                raise InputError(
                    'A table here is {from = "classes"}, {none = true} or {value = ...}, '
                    f"not one with {', '.join(map(repr, given)) or 'no key'}."
                )
    try:
        return json.loads(json.dumps(given, default=lambda other: other.tolist()))
    except (AttributeError, TypeError):
        raise InputError(
            f"A value is a number, text, true, false, or a list of those, not {given}."
        ) from None
