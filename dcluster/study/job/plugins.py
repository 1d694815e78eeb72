"""Functions that a job names by import path. Built-in ones have short aliases."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from dcluster.algorithms.registry import load_estimator, parameters, source_version
from dcluster.errors import InputError, suggest


@dataclass(frozen=True)
class PluginType:
    """A kind of plug-in.

    Attributes:
        builtin: Import paths by their short names.
        offered: The arguments that dcluster supplies to a function that has parameters of those names.
    """

    noun: str
    builtin: Mapping[str, str]
    offered: tuple[str, ...] = ()


STRATEGY = PluginType(
    "selection strategy",
    {name: f"dcluster.selection.choice.strategies:{name}" for name in ("agreement", "cobs", "medoid")},
    ("X", "labelings", "fits", "must_link", "cannot_link", "random_state"),
)
QUESTIONS = PluginType(
    "question strategy",
    {
        "cobras": "dcluster.algorithms.questions.cobras:cobras",
        "extra-trees": "dcluster.algorithms.questions.margins:extra_trees",
        "logistic": "dcluster.algorithms.questions.margins:logistic",
        "suggested": "dcluster.selection.questions.suggested:suggested",
    },
    ("X", "oracle", "suggest", "random_state"),
)
MEASURE = PluginType("measure", {})

# Stored fits and constraint sets are keyed by these. Change one only when its function gives other results.
_BUILTIN_VERSIONS = {
    "agreement": "8d871577ff05490123af110a",
    "cobs": "8d871577ff05490123af110a",
    "medoid": "8d871577ff05490123af110a",
    "cobras": "ff672375efd0c8af013f0391",
    "extra-trees": "5c0e7d1b92a64f38b1d7e604",
    "logistic": "5c0e7d1b92a64f38b1d7e604",
    "suggested": "0415789599917169cc433083",
}


@dataclass(frozen=True)
class Plugin:
    """A function, with what a job has to know about it.

    Attributes:
        version: For a user's function, a hash of its source, so that an edit redoes its work.
        wants: The names in `PluginType.offered` that the function has as parameters.
        defaults: Its other parameters, which a job can set.
    """

    name: str
    function: Callable[..., Any]
    version: str
    wants: frozenset[str]
    defaults: Mapping[str, Any]

    @classmethod
    def load(cls, name: str, kind: PluginType) -> "Plugin":
        if name not in kind.builtin and ":" not in name:
            raise InputError(
                f"There is no {kind.noun} {name!r}. {suggest(name, kind.builtin)} "
                'Your own is named "package.module:function".'
            )
        function = load_estimator(kind.builtin.get(name, name))
        if inspect.isclass(function) or not callable(function):
            raise InputError(f"{name} is not a function, as a {kind.noun} has to be.")
        named = parameters(function)
        own = {each: default for each, default in named.items() if each not in kind.offered}
        version = _BUILTIN_VERSIONS.get(name) or source_version(function)
        return cls(name, function, version, frozenset(named.keys() - own.keys()), own)

    @property
    def summary(self) -> str:
        return (inspect.getdoc(self.function) or "").partition("\n")[0]

    def __call__(self, offered: Mapping[str, Callable[[], Any]], params: Mapping[str, Any]) -> Any:
        """Call the function. Each of the `offered` arguments is computed only if the function takes it."""
        return self.function(**{name: offered[name]() for name in self.wants}, **params)
