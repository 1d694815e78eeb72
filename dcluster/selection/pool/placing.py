"""How a fit labels rows that it never saw: by its rule if it has one, and else by the nearest fitted row."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from dcluster.algorithms.common.rules import DecisionRule


class Placeable(Protocol):
    """Rows that are to be labelled."""

    def view(self, name: str) -> np.ndarray:
        """The rows in a view."""

    def nearest(self, view: str, size: int) -> np.ndarray:
        """For each row, the position of the nearest one in the fitted subset of that size."""


@dataclass(frozen=True, eq=False)
class ByRule:
    """A fit with a rule of its own, such as the centres of k-means."""

    view: str
    rule: DecisionRule

    def place(self, rows: Placeable) -> np.ndarray:
        return self.rule.predict(rows.view(self.view))


@dataclass(frozen=True, eq=False)
class ByNearest:
    """A fit without a rule. `labels` are those of its subset, which has at most `sample` rows."""

    view: str
    sample: int
    labels: np.ndarray

    def place(self, rows: Placeable) -> np.ndarray:
        return self.labels[rows.nearest(self.view, self.sample)]


Placer = ByRule | ByNearest


def placer(view: str, size: int, labels: np.ndarray, rule: DecisionRule | None) -> Placer:
    return ByRule(view, rule) if rule else ByNearest(view, size, labels)
