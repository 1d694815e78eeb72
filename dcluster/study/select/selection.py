"""What `select` returns."""

import json
from dataclasses import dataclass, field
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from dcluster.algorithms.choice.questions import Questions
from dcluster.algorithms.validation import check_count
from dcluster.data import ConstraintSet
from dcluster.errors import InputError, RunError
from dcluster.store import Results

MOST_SUGGESTIONS = 1000


@dataclass(frozen=True, eq=False)
class Selection:
    """A chosen clustering, and the reasons for it.

    Attributes:
        labels: Each row's cluster, from 0. No row is noise.
        ranking: All candidates, the best first.
        method: "single" if the result is the leading candidate, or "consensus" if it combines several.
        algorithm: The leading candidate's, as are `params` and `view`.
        agreement: The leading candidate's ARI on constraints that it was not fitted with, or NaN.
        confidence: The mean ARI between the result and the candidates, by their weights.
        cbo: The constraint-based overlap in the min-max view, or NaN.
        satisfied: How many constraints the result satisfies.
        violated: Those that it does not, with the columns `a`, `b` and `link`.
        mistakes: The estimated share of the constraints that are wrong; NaN for fewer than 20.
        n_moved: The rows that their own constraints moved to another cluster.
        n_pending: The fits of the pool for which the time budget did not suffice.
        n_failed: Those that failed, crashed, timed out or were skipped.
    """

    labels: np.ndarray = field(repr=False)
    ranking: pd.DataFrame = field(repr=False)
    n_clusters: int
    method: str
    algorithm: str
    params: dict[str, Any]
    view: str
    agreement: float
    confidence: float
    cbo: float
    satisfied: int
    violated: pd.DataFrame = field(repr=False)
    mistakes: float = field(repr=False)
    n_moved: int = field(repr=False)
    n_pending: int = field(repr=False)
    n_failed: int = field(repr=False)
    _constraints: ConstraintSet = field(repr=False)
    _questions: Questions = field(repr=False)

    def suggest(self, count: int = 25) -> np.ndarray:
        """The pairs of rows, (count, 2), on which the good candidates disagree most."""
        check_suggestions(count)
        return self._questions.best(self._constraints, count)

    def _repr_html_(self) -> str:
        """In a notebook: the choice, and the top of the ranking."""
        how = "a consensus led by " * (self.method == "consensus")
        heading = (
            f"{self.n_clusters} clusters, from {how}{self.algorithm} on the {self.view} view. "
            f"Confidence {self.confidence:.2f}; {self.satisfied:,} constraints satisfied, "
            f"{len(self.violated):,} violated."
        )
        top = self.ranking[:10].drop(columns="fit_id").dropna(axis="columns", how="all")
        return f"<p><b>{escape(heading)}</b></p>{top.round(3).to_html(index=False)}"


def check_suggestions(count: int) -> None:
    check_count("The number of pairs to suggest", count)
    if count > MOST_SUGGESTIONS:
        raise InputError(f"At most {MOST_SUGGESTIONS:,} pairs can be suggested at a time, not {count:,}.")


def read_selection(results: Results, constraints: ConstraintSet, questions: Questions) -> Selection:
    """The one choice that the results hold."""
    found = results.query("from choices join labels using (fit_id)")
    if found.empty:
        reasons = results.query("select message from fits where algorithm = 'select'").message
        raise RunError(f"No clustering could be chosen: {' '.join(reasons).removeprefix('ValueError: ')}.")
    choice, fits = found.iloc[0], results.status().iloc[0]
    labels = np.array(choice.labels)
    pairs = results.query("select a, b, link from constraints order by a, b")
    is_violated = (labels[pairs.a] == labels[pairs.b]) != (pairs.link == "must-link")
    return Selection(
        labels=labels,
        ranking=results.query("""
            select rank, algorithm, params, view, n_clusters, learned, weight, score, agreement,
                   satisfied, violated, similarity, fit_id
            from ranking order by rank"""),
        n_clusters=int(choice.n_clusters),
        method=choice.method,
        algorithm=choice.algorithm,
        params=json.loads(choice.params),
        view=choice["view"],
        agreement=float(choice.agreement),
        confidence=float(choice.confidence),
        cbo=float(results.query("select max(cbo) as cbo from overlap").cbo[0]),
        satisfied=int((~is_violated).sum()),
        violated=pairs[is_violated].reset_index(drop=True),
        mistakes=float(choice.mistakes),
        n_moved=int(choice.n_moved),
        n_pending=int(fits.pending),
        n_failed=int(fits.planned - fits.ok - fits.pending),
        _constraints=constraints,
        _questions=questions,
    )
