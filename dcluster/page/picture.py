"""A clustering as the page shows it. Clusters keep their numbers, and rows their places."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.linalg import orthogonal_procrustes

from dcluster.selection.answers.answers import Answer, Answers
from dcluster.selection.choice.choose import Choice, confidence_word
from dcluster.selection.choice.renumbering import successor_numbers
from dcluster.selection.explain import Card, cards_of
from dcluster.selection.explain.alternatives import Alternative, Comparison
from dcluster.selection.explain.sketch import CLEAR, Sketch, clarity, sketch_of
from dcluster.selection.trend import Trend
from dcluster.session.session import Session

_WORTH_MOVING = 0.02  # of clarity


@dataclass(frozen=True, eq=False, kw_only=True)
class Picture:
    """The result of some `answers`. `places` are those of `rows`. The last three fields come later."""

    number: int
    answers: Answers
    choice: Choice
    cards: list[Card]
    rows: np.ndarray
    places: np.ndarray
    trend: Trend | None = None
    doubtful: list[Answer] = field(default_factory=list)
    alternatives: list[Alternative] = field(default_factory=list)

    @property
    def confidence(self) -> str:
        choice, constraints = self.choice, self.answers.constraints
        has_both = len(constraints.must_link) and len(constraints.cannot_link)
        agreement = choice.agreements[choice.chooser.order[choice.rank - 1]] if has_both else np.nan
        return confidence_word(choice.confidence, agreement, len(constraints))


class Pictures:
    """Draws one after another."""

    def __init__(self, session: Session) -> None:
        self._session, self._fitted = session, session.fitted
        self._last: Picture | None = None
        self._sketch: Sketch | None = None

    def of(self, answers: Answers) -> Picture:
        choice, last = self._session.choose(answers), self._last
        if last:
            choice = choice.renumbered(successor_numbers(last.choice.nearest, choice.nearest))
        self._sketch = self._redrawn(choice)
        self._last = Picture(
            number=last.number + 1 if last else 1,
            answers=answers,
            choice=choice,
            cards=cards_of(self._fitted.task.records, choice.labels, answers.groups),
            rows=self._fitted.pool.compared_rows,
            places=self._sketch.places,
        )
        return self._last

    def with_advice(self, picture: Picture) -> Picture:
        """With what the answers did and which are doubtful; or if there are none, with the alternatives."""
        if not len((answers := picture.answers).constraints):
            return replace(picture, alternatives=Comparison(picture.choice).alternatives)
        return replace(
            picture, trend=self._session.trends.of(answers), doubtful=self._fitted.questions.doubtful(answers)
        )

    def _redrawn(self, choice: Choice) -> Sketch:
        """The last one, unless a new one is clearer, or plainer and as clear. That is turned to match."""
        rows, last = self._fitted.pool.compared_rows, self._sketch
        before = clarity(last.places, choice.nearest[rows]) if last else -np.inf
        if last and last.method != "layout" and before >= 1 - _WORTH_MOVING:
            return last
        places, method = sketch_of(choice, rows)[1]
        is_plainer = last and last.method == "layout" != method
        if last and clarity(places, choice.nearest[rows]) < (CLEAR if is_plainer else before + _WORTH_MOVING):
            return last
        places = places - places.mean(axis=0)
        places /= np.abs(places).max() or 1
        return Sketch(places @ orthogonal_procrustes(places, last.places)[0] if last else places, method)
