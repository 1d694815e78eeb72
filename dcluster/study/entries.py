"""An `[[algorithms]]` entry: an algorithm, and the axes of its parameter grid."""

import inspect
import itertools
import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np

from dcluster.algorithms.base import Algorithm
from dcluster.algorithms.registry import resolve
from dcluster.errors import InputError, suggest
from dcluster.selection.fits import Method
from dcluster.study.schema import at

_KEYWORDS = ("name", "inputs", "use_constraints")


class From(Enum):
    """A value that each dataset supplies."""

    CLASSES = "classes"


@dataclass(frozen=True, kw_only=True)
class Entry(Method):
    """A validated entry.

    Attributes:
        inputs: The algorithms whose fits it combines; None means all.
    """

    axes: Mapping[str, list[Any]]
    inputs: frozenset[str] | None
    use_constraints: bool

    @property
    def size(self) -> int:
        return math.prod(map(len, self.axes.values()))

    @property
    def wants_classes(self) -> bool:
        return any(From.CLASSES in values for values in self.axes.values())

    def points(self, n_classes: int | None) -> Iterator[tuple[dict[str, Any], bool]]:
        """Each combination of parameters, and whether it is free of the true labels."""
        for values in itertools.product(*self.axes.values()):
            label_free = From.CLASSES not in values
            if label_free or n_classes:
                filled = (n_classes if value is From.CLASSES else value for value in values)
                yield dict(zip(self.axes, filled, strict=True)), label_free


def parse_entry(content: Mapping[str, Any]) -> Entry:
    """Check an entry against its estimator's constructor."""
    if not isinstance(content.get("name"), str):
        near = next((key for key in content if "'name'?" in suggest(key, ["name"])), None)
        with at(near or "name"):
            hint = f"There is no key {near!r}. Did you mean 'name'? " if near else ""
            raise InputError(f'{hint}Each algorithm needs a name, such as name = "em".')
    with at("name"):
        algorithm = resolve(content["name"])
    method = Method.of(algorithm)
    estimator, defaults = method.estimator, method.defaults
    axes = {}
    for name, given in content.items():
        if name not in _KEYWORDS:
            with at(name):
                _check_name(name, algorithm, estimator, defaults)
                axes[name] = _axis(given)
                _check_choices(name, axes[name], estimator)
    if missing := [
        name for name, value in defaults.items() if value is inspect.Parameter.empty and name not in axes
    ]:
        raise InputError(f"{algorithm.name} needs the parameter {missing[0]!r}.")
    with at("inputs"):
        inputs = _inputs(content.get("inputs"), algorithm)
    with at("use_constraints"):
        use_constraints = content.get("use_constraints", algorithm.uses_constraints)
        if not isinstance(use_constraints, bool):
            raise InputError("It must be true or false.")
        if use_constraints and not algorithm.uses_constraints:
            raise InputError(f"{algorithm.name} cannot use constraints.")
    return Entry(**vars(method), axes=axes, inputs=inputs, use_constraints=use_constraints)


def _check_name(name: str, algorithm: Algorithm, estimator: type, defaults: Mapping[str, Any]) -> None:
    kinds = {parameter.kind for parameter in inspect.signature(estimator).parameters.values()}
    if name not in defaults and inspect.Parameter.VAR_KEYWORD not in kinds:
        valid = [
            *defaults,
            *["inputs"] * algorithm.combines,
            *["use_constraints"] * algorithm.uses_constraints,
        ]
        raise InputError(f"{algorithm.name} has no parameter {name!r}. {suggest(name, valid)}")


def _check_choices(name: str, values: list[Any], estimator: type) -> None:
    """Catch a misspelt option, where the estimator lists its options as scikit-learn's do."""
    allowed = getattr(estimator, "_parameter_constraints", {}).get(name, ())
    if isinstance(allowed, str) or str in allowed:
        return
    options = {
        option for each in allowed for option in getattr(each, "options", ()) if isinstance(option, str)
    }
    for value in values:
        if options and isinstance(value, str) and value not in options:
            raise InputError(f"{name} cannot be {value!r}. {suggest(value, options)}")


def _axis(given: Any) -> list[Any]:
    values = list(given) if isinstance(given, list | tuple | range | np.ndarray) else [given]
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


def _inputs(given: Any, algorithm: Algorithm) -> frozenset[str] | None:
    if given is None:
        return None
    if not algorithm.combines:
        raise InputError(f"{algorithm.name} does not combine clusterings, so it takes no inputs.")
    names = [given] if isinstance(given, str) else given
    if not isinstance(names, list) or not names or not all(isinstance(name, str) for name in names):
        raise InputError('It must list algorithms of this job, such as ["kmeans", "em"].')
    return frozenset(names)
