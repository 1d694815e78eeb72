"""A clustering as the page shows it. Rows keep their places on the map while those show it well."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.linalg import orthogonal_procrustes

from dcluster.selection.answers.answers import Answer, Answers
from dcluster.selection.choice.choose import confidence_word
from dcluster.selection.explain.names import group_clusters
from dcluster.selection.explain.sketch import CLEAR, Sketch, clarity, sketch_of
from dcluster.selection.trend import Trend, Trends
from dcluster.session.result import Result

_WORTH_MOVING = 0.02  # of clarity


@dataclass(frozen=True, eq=False, kw_only=True)
class Picture:
    """The result at one `version` of a visit. `places` are those of `rows`. The rest comes later."""

    number: int
    version: str
    result: Result
    rows: np.ndarray
    places: np.ndarray
    is_advised: bool = False
    trend: Trend | None = None
    doubtful: list[Answer] = field(default_factory=list)

    @property
    def confidence(self) -> str:
        choice, constraints = self.result.choice, self.result.answers.constraints
        has_both = len(constraints.must_link) and len(constraints.cannot_link)
        agreement = choice.agreements[choice.chooser.order[choice.rank - 1]] if has_both else np.nan
        return confidence_word(choice.confidence, agreement, len(constraints))

    @property
    def broken(self) -> list[tuple[int, ...]]:
        """The rows of each answer that the result does not follow."""
        result, labels = self.result, self.result.fitted_labels
        homes = group_clusters(result.clusters.homes, result.answers.groups)

        def holds(rows: tuple[int, ...], value: object) -> bool:
            if len(rows) == 1:
                return labels[rows[0]] == homes[str(value)]
            return (labels[rows[0]] == labels[rows[1]] >= 0) == value

        said = result.answers.standing.items()
        return [rows for rows, value in said if value is not None and not holds(rows, value)]

    def with_advice(self, answers: Answers, trends: Trends) -> "Picture":
        """With the levels, what the last answers did, and which are doubtful."""
        _ = self.result.fitted_levels
        if not len(answers.constraints):
            return replace(self, is_advised=True)
        doubtful = self.result.fitted.questions.doubtful(answers)
        return replace(self, is_advised=True, trend=trends.of(answers), doubtful=doubtful)


class Pictures:
    """Draws one after another."""

    def __init__(self) -> None:
        self._count = 0
        self._sketch: Sketch | None = None

    def of(self, result: Result, version: str) -> Picture:
        self._count, self._sketch = self._count + 1, self._redrawn(result)
        rows = result.fitted.pool.compared_rows
        _ = result.sample_cards  # now, or the next question would wait for them to choose its columns
        return Picture(
            number=self._count, version=version, result=result, rows=rows, places=self._sketch.places
        )

    def _redrawn(self, result: Result) -> Sketch:
        """The last one, unless a new one is clearer, or plainer and as clear. That is turned to match."""
        rows, last = result.fitted.pool.compared_rows, self._sketch
        before = clarity(last.places, result.drawn[rows]) if last else -np.inf
        if last and last.method != "layout" and before >= 1 - _WORTH_MOVING:
            return last
        places, method = sketch_of(result.choice, result.drawn, rows)[1]
        is_plainer = last and last.method == "layout" != method
        if last and clarity(places, result.drawn[rows]) < (CLEAR if is_plainer else before + _WORTH_MOVING):
            return last
        places = places - places.mean(axis=0)
        places /= np.abs(places).max() or 1
        return Sketch(places @ orthogonal_procrustes(places, last.places)[0] if last else places, method)
