"""How much the last answers changed the result, and whether more are likely to."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dcluster.selection.answers.answers import Answers
from dcluster.selection.clusters.numbers import renumbered

RECENT = 10  # answers

_FEWEST = 3 * RECENT
_STILL = 0.02  # of the rows


class Trend(NamedTuple):
    """What the last answers did. As text, it is a sentence or two.

    Attributes:
        n_answers: How many of the last answers are meant: ten, or all if there are fewer.
        moved: The share of the rows that they moved to another cluster.
        is_settled: Whether more answers are unlikely to help.
    """

    n_answers: int
    moved: float
    is_settled: bool

    def __str__(self) -> str:
        if not self.n_answers:
            return "There are no answers yet."
        last = "The last answer" if self.n_answers == 1 else f"The last {self.n_answers} answers"
        rows = f"{self.moved:.0%} of the rows" if self.moved >= 0.01 else "under 1% of the rows"
        text = f"{last} moved {rows if self.moved else 'no row'} to another cluster."
        return text + " More are unlikely to help." * self.is_settled


class Trends:
    """Compares the result with the one of ten answers ago, which is chosen again if it is not remembered.

    `labels_of` gives the clusters that some answers lead to. They are compared on `rows`.
    """

    def __init__(self, labels_of: Callable[[Answers], np.ndarray], rows: np.ndarray) -> None:
        self._labels_of, self._rows = labels_of, rows
        self._sampled: dict[str, np.ndarray] = {}

    def remember(self, answers: Answers, labels: np.ndarray) -> None:
        """Note the labels that some answers led to."""
        self._sampled[answers.constraints.digest] = labels[self._rows]

    def of(self, answers: Answers) -> Trend:
        if not (count := min(RECENT, len(answers.steps))):
            return Trend(0, 0.0, False)
        moved = self._moved(answers.undone(count), answers)
        is_still = moved < _STILL and len(answers.steps) >= _FEWEST
        return Trend(count, moved, is_still and self._moved(answers.undone(2 * RECENT), answers) < _STILL)

    def _moved(self, earlier: Answers, later: Answers) -> float:
        before, after = self._labels(earlier), self._labels(later)
        return float(np.mean(renumbered(after, before) != before))

    def _labels(self, answers: Answers) -> np.ndarray:
        if (key := answers.constraints.digest) not in self._sampled:
            self.remember(answers, self._labels_of(answers))
        return self._sampled[key]
