"""How much the last answers changed the result, and whether more are likely to."""

from typing import NamedTuple

import numpy as np

from dcluster.selection.answers.answers import Answers
from dcluster.selection.choice.renumbering import successor_numbers
from dcluster.selection.task import FittedTask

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
    """Compares the result with the one of ten answers ago, which is chosen again if it is not remembered."""

    def __init__(self, fitted: FittedTask) -> None:
        self._fitted = fitted
        self._sampled: dict[str, np.ndarray] = {}

    def remember(self, answers: Answers, labels: np.ndarray) -> None:
        """Note the labels that some answers led to."""
        self._sampled[answers.constraints.digest] = labels[self._fitted.pool.compared_rows]

    def of(self, answers: Answers) -> Trend:
        if not (count := min(RECENT, len(answers.steps))):
            return Trend(0, 0.0, False)
        moved = self._moved(answers.undone(count), answers)
        is_still = moved < _STILL and len(answers.steps) >= _FEWEST
        return Trend(count, moved, is_still and self._moved(answers.undone(2 * RECENT), answers) < _STILL)

    def _moved(self, earlier: Answers, later: Answers) -> float:
        before, after = self._labels(earlier), self._labels(later)
        return float(np.mean(successor_numbers(before, after)[after] != before))

    def _labels(self, answers: Answers) -> np.ndarray:
        if (key := answers.constraints.digest) not in self._sampled:
            self.remember(answers, self._fitted.choose(answers).nearest)
        return self._sampled[key]
