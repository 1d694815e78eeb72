"""The measures by which a job compares clusterings with the true classes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from dcluster.data import NOISE
from dcluster.errors import InputError, suggest
from dcluster.measures.external import ari, external_scores, matched_accuracy, nmi
from dcluster.study.job.plugins import MEASURE, Plugin

Function = Callable[[np.ndarray, np.ndarray], float]


@dataclass(frozen=True)
class Measure:
    """A function of the true classes and the labels. Higher is better.

    Attributes:
        extra: False for the external indices that every fit gets on all rows anyway.
        version: A hash of the source of a user's measure. None for a built-in one.
    """

    name: str
    function: Function
    extra: bool = False
    version: str | None = None

    @property
    def stored_as(self) -> str:
        return self.name if self.version is None else f"{self.name}@{self.version}"


def _external(name: str, truth: np.ndarray, labels: np.ndarray) -> float:
    return external_scores(truth, labels)[name]


def _without_noise(function: Function, truth: np.ndarray, labels: np.ndarray) -> float:
    kept = truth != NOISE
    return function(truth[kept], labels[kept]) if kept.any() else np.nan


BUILTIN = {
    "ari": Measure("ari", ari),
    "nmi": Measure("nmi", nmi),
    "ami": Measure("ami", partial(_external, "ami")),
    "fowlkes_mallows": Measure("fowlkes_mallows", partial(_external, "fowlkes_mallows")),
    "accuracy": Measure("accuracy", matched_accuracy, extra=True),
}
ALWAYS = (  # on held-out rows, since the analyses' tables have them
    BUILTIN["ari"],
    BUILTIN["nmi"],
    Measure("ari_without_noise", partial(_without_noise, ari)),
    Measure("nmi_without_noise", partial(_without_noise, nmi)),
)


def resolve_measure(name: str) -> Measure:
    if name in BUILTIN:
        return BUILTIN[name]
    if ":" not in name:
        own = 'Your own is named "package.module:function".'
        raise InputError(f"There is no measure {name!r}. {suggest(name, BUILTIN)} {own}")
    plugin = Plugin.load(name, MEASURE)
    return Measure(name, plugin.function, extra=True, version=plugin.version)


def measure_rows(chosen: Sequence[Measure]) -> Iterator[dict[str, Any]]:
    """The rows of the journal's table `measures`."""
    for position, each in enumerate([*chosen, *(each for each in ALWAYS if each not in chosen)]):
        place = position if position < len(chosen) else None
        yield {"position": place, "name": each.name, "measure": each.stored_as, "extra": each.extra}
