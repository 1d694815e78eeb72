"""A short rule for a cluster: a few conditions that catch most of it, and little else."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dcluster.selection.explain.sql import any_of, contains
from dcluster.selection.explain.traits import Categories, Numbers
from dcluster.text import sql_text

_MOST_CONDITIONS, _MOST_CATEGORIES, _STARTS = 3, 4, 3
WORTH_A_CONDITION = 0.02  # the gain in F score that one more condition must bring


class Condition(NamedTuple):
    """A condition on one column, and in `holds` the rows that meet it.

    As in SQL, a missing value meets only a test for that. Most are discarded, so `sql` is made on demand.
    """

    text: str
    sql: Callable[[], str]
    holds: np.ndarray


def beyond(column: Numbers, low: float, high: float, *, is_above: bool) -> Condition:
    """The condition `>= t`, or `< t`, where t is the roundest number over `low` and at most `high`."""
    bound = np.ceil((low + high) / 2) if column.unit in ("date", "time", "duration") else _roundest(low, high)
    sign, shown = ">=" if is_above else "<", column.written(bound)
    if column.unit in ("date", "time"):
        text, value = f"{'from' if is_above else 'before'} {shown}", sql_text(shown)
    elif column.unit == "duration":
        text, value = f"{sign} {shown}", f"INTERVAL '{bound:.0f}' SECOND"
    else:
        value = np.format_float_positional(bound, trim="-") if 1e-6 < abs(bound) < 1e15 else f"{bound:z.17g}"
        text = f"{sign} {value}"
    holds = column.values >= bound if is_above else column.values < bound
    return Condition(f"{column.name} {text}", lambda: f"{column.sql()} {sign} {value}", holds)


def among(column: Categories, codes: Iterable[int]) -> Condition:
    values, holds = [column.categories[code] for code in sorted(codes)], np.isin(column.codes, [*codes])
    words = ["missing" if value is None else value for value in values]
    text = f"is {words[0]}" if len(words) == 1 else f"in ({', '.join(words)})"
    return Condition(f"{column.name} {text}", lambda: column.cells.among(holds), holds)


def mentions(
    column: str, heading: str, words: list[str], texts: pa.ChunkedArray, holds: np.ndarray
) -> Condition:
    def sql() -> str:
        return any_of([test for word in words for test in contains(heading, word, texts)])

    listed = " or ".join(map(repr, words))
    return Condition(f"{column} contains {listed if len(words) == 1 else f'({listed})'}", sql, holds)


def _roundest(low: float, high: float) -> float:
    tries = (float(f"{low / 2 + high / 2:.{digits}e}") for digits in range(17))
    if low < 0 < high:
        return 0.0
    return next((each for each in tries if low < each < high and not _is_step(low, high)), float(high))


def _is_step(low: float, high: float) -> bool:
    """Whether these are consecutive whole numbers. Counts read better as ">= 3" than as ">= 2.5"."""
    return low % 1 == 0 and high == low + 1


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
    return partial(_of_numbers, column) if isinstance(column, Numbers) else partial(_of_categories, column)


def _of_numbers(column: Numbers, target: Target, holds: np.ndarray) -> Iterator[Condition]:
    rows = column.order[holds[column.order]]
    values, hits, caught = column.values[rows], target.gains[rows].cumsum(), target.weights[rows].cumsum()
    if column.has_sql and len(steps := np.flatnonzero(np.diff(values))):
        below = target.f_score(hits[steps], caught[steps])
        above = target.f_score(hits[-1] - hits[steps], caught[-1] - caught[steps])
        at = steps[np.maximum(below, above).argmax()]
        yield beyond(column, values[at], values[at + 1], is_above=bool(above.max() > below.max()))


def _of_categories(column: Categories, target: Target, holds: np.ndarray) -> Iterator[Condition]:
    hits, caught = (np.bincount(column.codes, each * holds) for each in (target.gains, target.weights))
    order = np.argsort(-hits / (caught + 1), kind="stable")[:_MOST_CATEGORIES]
    scores = target.f_score(hits[order].cumsum(), caught[order].cumsum())
    count = np.argmax(scores - WORTH_A_CONDITION / 2 * np.arange(len(order))) + 1
    yield among(column, order[:count].tolist())
