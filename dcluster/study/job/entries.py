"""A job's algorithms, strategies, candidates and question strategies, each with its parameters."""

import inspect
import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from dcluster.algorithms.base import Algorithm
from dcluster.algorithms.common.validation import check_count
from dcluster.algorithms.registry import accepts, fitting_method, resolve
from dcluster.errors import InputError, suggest
from dcluster.hashing import digest
from dcluster.preprocess.scaling.views import VIEWS
from dcluster.selection.pool.candidates import OWN_ROWS, PoolEntry
from dcluster.selection.pool.fits import Method
from dcluster.study.job.axes import (
    Axes,
    From,
    listed,
    plain_points,
    read_axes,
    read_label,
    read_name,
    variant_name,
)
from dcluster.study.job.plugins import QUESTIONS, Plugin
from dcluster.study.job.schema import at
from dcluster.study.job.strategies import strategy_method

MOST_POINTS = 1000  # fits of one entry in a pool, each of which holds a label for every row

_KEYWORDS = ("name", "inputs", "use_constraints")
_DECLARATIONS = ("constraint_arguments", "randomized", "seed_argument")

_ASKER_KEYWORDS = ("name", "label", "view")


@dataclass(frozen=True, kw_only=True)
class Entry(Method):
    """A validated entry of `[[algorithms]]` or `[[strategies]]`.

    Attributes:
        label: None if it goes by its algorithm's name.
        inputs: The algorithms or labels whose fits it combines; None means all.
        keywords: The keys that the job gives it besides parameters.
        plugin: Its function, if it is a selection strategy.
    """

    axes: Axes
    label: str | None
    inputs: frozenset[str] | None
    use_constraints: bool
    keywords: frozenset[str]
    plugin: Plugin | None = None

    @property
    def shown(self) -> str:
        return self.label or self.algorithm.name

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
    """Check an algorithm's entry against its estimator's constructor."""
    name = read_name(content, "algorithm", "em")
    with at("name"):
        method = Method.of(resolve(name))
    return _entry(content, method, None)


def parse_strategy(content: Mapping[str, Any]) -> Entry:
    """Check a selection strategy's entry against its function."""
    name = read_name(content, "strategy", "cobs")
    with at("name"):
        method, plugin = strategy_method(name)
    return _entry(content, method, plugin)


def parse_candidate(content: Mapping[str, Any]) -> PoolEntry:
    """Check an entry for the pool of `select`. It is an algorithm's, and may add `view` and `max_rows`."""
    entry = parse_entry({key: value for key, value in content.items() if key not in ("view", "max_rows")})
    if entry.algorithm.combines or content.get("use_constraints"):
        raise InputError("A candidate is fitted to the rows alone, with no constraints or other clusterings.")
    if entry.size > MOST_POINTS:
        raise InputError(f"This entry makes {entry.size:,} fits, and the limit is {MOST_POINTS:,}.")
    with at("view"):
        if (view := content.get("view")) not in (None, *VIEWS):
            raise InputError(f"It must be one of {', '.join(VIEWS)}, or left out for the data's main view.")
    with at("max_rows"):
        check_count("max_rows", most_rows := content.get("max_rows", OWN_ROWS), least=2)
    algorithm = entry.algorithm
    if entry.label:
        algorithm = replace(algorithm, name=entry.label, version=digest(algorithm.version, entry.label))
    method = replace(entry, algorithm=algorithm, own_name=entry.algorithm.name)
    return PoolEntry(entry.algorithm, method, [*plain_points(entry.axes, "candidate")], view, most_rows)


def _entry(content: Mapping[str, Any], method: Method, plugin: Plugin | None) -> Entry:
    """Build an entry. A key such as `label` is taken as a parameter if the estimator has one of that name."""
    is_own = ":" in method.algorithm.name
    optional = ["label", *(() if not is_own else ["randomized"] if plugin else _DECLARATIONS)]
    keys = {*_KEYWORDS, *(key for key in optional if key not in method.defaults)}
    said = {key: value for key, value in content.items() if key in keys}
    algorithm = _declared(method, said)
    offered = [*optional, *["inputs"] * algorithm.combines, *["use_constraints"] * algorithm.uses_constraints]
    params = {key: value for key, value in content.items() if key not in keys}
    function = plugin.function if plugin else method.estimator
    axes = read_axes(params, algorithm.name, function, method.defaults, offered)
    with at("inputs"):
        inputs = _inputs(said.get("inputs"), algorithm)
    with at("use_constraints"):
        use_constraints = _flag(said.get("use_constraints", algorithm.uses_constraints))
        if use_constraints and not algorithm.uses_constraints:
            hint = ' If it does, name its arguments: constraint_arguments = ["ml", "cl"].'
            raise InputError(f"{algorithm.name} cannot use constraints.{hint * (is_own and not plugin)}")
    label = read_label(said)
    return Entry(
        **vars(replace(method, algorithm=algorithm)),
        axes=axes,
        label=None if label == algorithm.name else label,
        inputs=inputs,
        use_constraints=use_constraints,
        keywords=frozenset(said),
        plugin=plugin,
    )


def _declared(method: Method, said: Mapping[str, Any]) -> Algorithm:
    """The algorithm, with the job's declarations about its seed and its constraints."""
    algorithm = method.algorithm
    if (names := said.get("constraint_arguments")) is not None:
        with at("constraint_arguments"):
            pair = _constraint_arguments(names, method)
        algorithm = replace(algorithm, uses_constraints=True, constraint_arguments=pair)
    if (name := said.get("seed_argument")) is not None:
        with at("seed_argument"):
            if not isinstance(name, str) or not accepts(method.estimator, [name]):
                hint = suggest(str(name), method.defaults)
                raise InputError(f"{algorithm.name} has no parameter {name!r}. {hint}")
        algorithm = replace(algorithm, randomized=True, seed_argument=name)
    with at("randomized"):
        return replace(algorithm, randomized=_flag(said.get("randomized", algorithm.randomized)))


def _constraint_arguments(names: Any, method: Method) -> tuple[str, str]:
    match names:
        case [str(must), str(cannot)] if must != cannot:
            fit = fitting_method(method.estimator)
            if not accepts(fit, names):
                raise InputError(
                    f"The {fit.__name__} of {method.algorithm.name} does not take {must} and {cannot}."
                )
            return must, cannot
    raise InputError(
        'It must name the arguments for the must-links and the cannot-links, such as ["ml", "cl"].'
    )


def _flag(value: Any) -> bool:
    if not isinstance(value, bool):
        raise InputError("It must be true or false.")
    return value


def _inputs(given: Any, algorithm: Algorithm) -> frozenset[str] | None:
    if given is None:
        return None
    if not algorithm.combines:
        raise InputError(f"{algorithm.name} does not combine clusterings, so it takes no inputs.")
    names = [given] if isinstance(given, str) else given
    if not isinstance(names, list) or not names or not all(isinstance(name, str) for name in names):
        raise InputError('It must list algorithms of this job, such as ["kmeans", "em"].')
    return frozenset(names)


@dataclass(frozen=True)
class Asker:
    """An entry of `[[questions]]`: a question strategy, with one combination of its parameters.

    Attributes:
        label: Its name in the results, which is also the `source` of its constraint sets.
        view: The view that it gets as X. None means the job's first.
    """

    label: str
    plugin: Plugin
    params: dict[str, Any]
    view: str | None = None

    @property
    def changed(self) -> dict[str, Any]:
        """The parameters that differ from the function's defaults."""
        defaults, empty = self.plugin.defaults, inspect.Parameter.empty
        return {name: value for name, value in self.params.items() if defaults.get(name, empty) != value}

    @property
    def promises_labels(self) -> bool:
        """Whether the function is annotated as returning a clustering. Only a dry run relies on that."""
        promised = inspect.signature(self.plugin.function).return_annotation
        return promised not in (None, "None", inspect.Signature.empty)


def parse_askers(content: Mapping[str, Any]) -> list[Asker]:
    name = read_name(content, QUESTIONS.noun, "cobras")
    with at("name"):
        plugin = Plugin.load(name, QUESTIONS)
        if "oracle" not in plugin.wants:
            raise InputError(f"{name} has no parameter 'oracle', so it cannot ask.")
    params = {key: value for key, value in content.items() if key not in _ASKER_KEYWORDS}
    for key in params.keys() & plugin.wants:
        with at(key):
            raise InputError(f"dcluster supplies {key} itself.")
    axes = read_axes(params, name, plugin.function, plugin.defaults, _ASKER_KEYWORDS)
    stem = read_label(content) or name
    return [
        Asker(variant_name(stem, point, listed(params)), plugin, point, content.get("view"))
        for point in plain_points(axes, QUESTIONS.noun)
    ]
