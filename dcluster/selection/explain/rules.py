"""A short rule for a cluster: a few conditions that catch most of it, and little else."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dcluster.selection.explain.conditions import Condition, among, beyond
from dcluster.selection.explain.traits import Categories, Numbers

_MOST_CONDITIONS, _MOST_CATEGORIES, _STARTS = 3, 4, 3
WORTH_A_CONDITION = 0.02  # the gain in F score that one more condition must bring


class Rule(NamedTuple):
    """Conditions that must all hold.

    Attributes:
        recall: The share of the cluster that it catches.
        precision: The share of the rows that it catches that are in the cluster.
    """

    text: str
    sql: str
    recall: float
    precision: float


class Target:
    """The cluster that a rule should catch, as a mask over rows that each stand for `weights` rows."""

    def __init__(self, is_member: np.ndarray, weights: np.ndarray) -> None:
        self.weights, self.gains = weights, weights * is_member
        self.size = float(self.gains.sum())

    def f_score(self, hits: np.ndarray, caught: np.ndarray) -> np.ndarray:
        """The harmonic mean of recall and precision."""
        return 2 * hits / (caught + self.size)

    def score(self, holds: np.ndarray) -> float:
        return float(self.f_score(self.gains @ holds, self.weights @ holds))


Proposer = Callable[[Target, np.ndarray], Iterator[Condition]]
"""Yields the conditions that would best narrow a rule down, given the mask of the rows that it catches."""


def best_rule(target: Target, proposers: Sequence[Proposer]) -> Rule | None:
    """The rule of highest F score that a greedy search finds, or None if none beats catching every row."""

    def ranked(holds: np.ndarray) -> list[Condition]:
        found = (each for propose in proposers for each in propose(target, holds))
        return sorted(found, key=lambda each: -target.score(holds & each.holds))

    everything = np.ones(len(target.weights), bool)
    best: list[Condition] = []
    merit, holds_best = target.score(everything), everything
    for first in ranked(everything)[:_STARTS]:
        conditions, holds = [first], first.holds
        while True:
            if (own := target.score(holds) - WORTH_A_CONDITION * len(conditions)) > merit:
                best, merit, holds_best = [*conditions], own, holds
            if len(conditions) == _MOST_CONDITIONS or merit > 1 - WORTH_A_CONDITION * (len(conditions) + 1):
                break
            if not (following := ranked(holds)):
                break
            conditions.append(following[0])
            holds = holds & following[0].holds
    if not best:
        return None
    hits = float(target.gains @ holds_best)
    text, sql = " and ".join(each.text for each in best), " AND ".join(each.sql() for each in best)
    return Rule(text, sql, hits / target.size, hits / float(target.weights @ holds_best))


def proposer(column: Numbers | Categories) -> Proposer:
    def of_numbers(target: Target, holds: np.ndarray) -> Iterator[Condition]:
        assert isinstance(column, Numbers)
        if not column.has_sql:
            return
        rows = column.order[holds[column.order]]
        values, hits, caught = column.values[rows], target.gains[rows].cumsum(), target.weights[rows].cumsum()
        if len(steps := np.flatnonzero(np.diff(values))):
            below = target.f_score(hits[steps], caught[steps])
            above = target.f_score(hits[-1] - hits[steps], caught[-1] - caught[steps])
            at = steps[np.maximum(below, above).argmax()]
            yield beyond(column, values[at], values[at + 1], is_above=bool(above.max() > below.max()))

    def of_categories(target: Target, holds: np.ndarray) -> Iterator[Condition]:
        assert isinstance(column, Categories)
        hits, caught = (np.bincount(column.codes, each * holds) for each in (target.gains, target.weights))
        order = np.argsort(-hits / (caught + 1), kind="stable")[:_MOST_CATEGORIES]
        scores = target.f_score(hits[order].cumsum(), caught[order].cumsum())
        yield among(
            column, order[: np.argmax(scores - WORTH_A_CONDITION / 2 * np.arange(len(order))) + 1].tolist()
        )

    return of_numbers if isinstance(column, Numbers) else of_categories
