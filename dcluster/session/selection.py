"""`Selection`, which `select` returns."""

import json
import math
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from dcluster.algorithms.common.validation import check_count
from dcluster.errors import InputError
from dcluster.selection.choice.choose import confidence_word
from dcluster.selection.explain import as_frame, as_sql
from dcluster.selection.model import Model
from dcluster.selection.model.parts import assigned
from dcluster.selection.pool.fits import fit_id
from dcluster.selection.row_names import RowNames
from dcluster.session.result import Result

MOST_SUGGESTIONS = 1000


@dataclass(frozen=True, eq=False)
class Selection:
    """A chosen clustering, and the reasons for it. Get one from `select` or `Session.result`.

    Most uses need only `labels`, `describe` and `model`. The *leading candidate* is the fit that ranks first,
    or the one that was picked.

    Attributes
    ----------
    n_clusters : int
        The number of clusters. Outliers are not one.
    ranking : DataFrame
        All candidates, the best first, with each one's `rank`, `algorithm`, `params`, `view`, `n_clusters`,
        `weight` in the vote, `agreement` with the constraints, and `similarity` (ARI) to the result.
    method : str
        "single" if the result is the leading candidate, or "consensus" if it combines several.
    algorithm : str
        The leading candidate's algorithm.
    params : dict
        Its parameters.
    view : str
        The scaling or embedding of the data that it was fitted on.
    rank : int
        Its place in the ranking: 1, unless another was picked.
    metric : str
        The metric that was used, which is never "auto".
    difference : str or None
        For one of `alternatives` or a preview, a sentence on what sets it apart. Otherwise None.
    agreement : float
        The leading candidate's ARI on constraints that it was not fitted with, or NaN.
    confidence : float
        The mean ARI between the choice, before any edit, and the clusterings that the answers leave
        plausible. With 50 answers or more, it estimates the ARI with the true classes.
    satisfied : int
        How many constraints the result satisfies.
    violated : DataFrame
        Those that it does not, with the columns `a`, `b` and `link`.
    mistakes : float
        The estimated share of the constraints that are wrong; NaN for fewer than 20.
    n_moved : int
        The number of answered rows that are not where the candidates' vote puts them.
    n_pending : int
        The number of fits for which the time budget did not suffice.
    n_failed : int
        The number that failed, crashed, timed out or were skipped.
    n_reassigned : int or None
        The number of rows whose cluster is not the one that the last choice in the same `out` gave them; None
        if it had none of these rows. If the choice was made on a sample, it is an estimate.

    Examples
    --------
    >>> import dcluster
    >>> import pandas as pd
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs([60, 30], centers=[[20, 5], [50, 5]], shuffle=False, random_state=0)
    >>> table = pd.DataFrame(X.round(1), columns=["age", "visits"])
    >>> found = dcluster.select(table, must_link=[(0, 1)], cannot_link=[(0, 89)])
    >>> found.n_clusters, found.labels[[0, 1, 89]].tolist(), found.names
    (2, [0, 0, 1], {0: 'low age', 1: 'high age'})
    >>> found.describe()[["n_rows", "rule", "precision"]]
             n_rows       rule  precision
    cluster
    0            60   age < 40        1.0
    1            30  age >= 40        1.0
    >>> print(found.sql(names=False))
    CASE
      WHEN "age" < 40 THEN 0
      WHEN "age" >= 40 THEN 1
    END

    How far to trust it:

    >>> found.has_structure, found.restates, bool(found.certainty.min() > 0.5)
    (True, None, True)
    >>> found.cbo  # these two constraints are too few to tell
    nan
    >>> found.assignments.columns.tolist()
    ['cluster', 'certainty', 'cluster_name']
    >>> found.levels.nunique().tolist(), found.edits
    ([2, 3], [])

    What to try next:

    >>> found.suggest(5).shape
    (5, 2)
    >>> ranks = [other.rank for other in found.alternatives]  # to give to select as pick
    >>> found.model.predict(pd.DataFrame({"age": [48], "visits": [6]})).tolist()
    [1]
    """

    ranking: pd.DataFrame = field(repr=False)
    n_clusters: int
    method: str
    algorithm: str
    params: dict[str, Any]
    view: str
    agreement: float
    confidence: float
    satisfied: int
    violated: pd.DataFrame = field(repr=False)
    mistakes: float = field(repr=False)
    n_moved: int = field(repr=False)
    n_pending: int = field(repr=False)
    n_failed: int = field(repr=False)
    n_reassigned: int | None = field(repr=False)
    rank: int = field(repr=False)
    metric: str = field(repr=False)
    difference: str | None = field(repr=False)
    _result: Result = field(repr=False)
    _names: RowNames = field(repr=False)

    @property
    def labels(self) -> np.ndarray:
        """Each row's cluster, from 0, or -1 for an outlier if those were allowed.

        A number is skipped only if its cluster was merged into another, or was in an earlier choice in the
        same `out` and has no successor.
        """
        return self._result.labels

    @property
    def cbo(self) -> float:
        """The overlap that the constraints show, from 0 to 1, or NaN. See `dcluster.cbo`."""
        found = self._result.overlap.cbo if len(self._result.answers.constraints) else None
        return math.nan if found is None else float(found)

    @cached_property
    def model(self) -> Model:
        """This clustering as a `Model`, to label new rows with and to save."""
        return Model(self._result.model)

    @property
    def certainty(self) -> np.ndarray:
        """For each row, the probability of its cluster: the model's, updated by the row's own constraints."""
        return self._result.certainty

    @property
    def has_structure(self) -> bool:
        """False if data with no clusters would look the same. The clusters are then slices of a continuum."""
        return self._result.evidence is not None

    @property
    def restates(self) -> str | None:
        """The column whose values alone tell each row's cluster, if there is one.

        The first of `alternatives` is then the best clustering that does not restate a column.
        """
        return self._result.comparison.restated

    @cached_property
    def alternatives(self) -> list["Selection"]:
        """Up to five candidates that differ from this clustering and from each other, the best first.

        Each has a `difference` in words, and a `rank` for `Session.take`, or for `select` as `pick`.
        """
        result = self._result
        return [
            selection_of(result.alternative(each.rank), self._names, each.difference)
            for each in result.comparison.alternatives
        ]

    @property
    def assignments(self) -> pd.DataFrame:
        """Each row's `cluster`, `certainty` and `cluster_name`, with the index of X if it had one."""
        return pd.DataFrame(assigned(self.labels, self.certainty, self.names), index=self._names.index)

    @property
    def levels(self) -> pd.DataFrame:
        """Two to five strictly nested labelings, as the columns `level_0`, the coarsest, and so on.

        One of them is `labels`. `Model.levels` has each cluster's name and parent.
        """
        return pd.DataFrame(self._result.levels, index=self._names.index, copy=True).add_prefix("level_")

    @property
    def edits(self) -> list[str]:
        """What each edit did, from the first to the last."""
        return [edit.text for edit in self._result.edits]

    @property
    def names(self) -> dict[int, str]:
        """Each cluster's name: the one it was given, that of its named group, or one made from its marks."""
        return self._result.name_texts

    def describe(self) -> pd.DataFrame:
        """Explain each cluster: its name, its size, what marks it, and a rule for it.

        Returns
        -------
        clusters : DataFrame
            A line for each cluster, with its number as the index. It has the `name`, `n_rows` and `share`;
            the `marks` that set it apart; a `rule`, the share of the cluster that the rule catches
            (`recall`), and how often the rule is right (`precision`); `typical` rows; and for text,
            `key_words` and `examples`. Then come each column's median, as "median COLUMN", and each
            category's percentage, as "% COLUMN=VALUE".
        """
        records = self._result.task.records
        frame = as_frame(self._result.cards, records).drop(
            columns=[] if records.texts else ["key_words", "examples"]
        )
        frame["typical"] = [self._names.listed(card.typical) for card in self._result.cards]
        traits = pd.DataFrame([dict(trait.entry for trait in card.traits) for card in self._result.cards])
        return pd.concat([frame, traits], axis="columns").set_index("cluster")

    def sql(self, *, names: bool = True) -> str:
        """The clusters' rules as SQL. They approximate the clusters, and `describe` says how well.

        Parameters
        ----------
        names : bool, default=True
            Whether the expression gives the clusters' names, or else their numbers.

        Returns
        -------
        expression : str
            A CASE expression over the table's columns. It is NULL for a row that meets no rule.
        """
        return as_sql(self._result.cards, by_name=names)

    def suggest(self, count: int = 25) -> np.ndarray:
        """The pairs of rows on which the plausible clusterings disagree most, and so are worth judging.

        Parameters
        ----------
        count : int, default=25
            How many pairs, at most 1,000.

        Returns
        -------
        pairs : ndarray of shape (n_pairs, 2)
            Positions, or index labels with `by_index=True`. There are fewer than `count` if few are open.
        """
        check_suggestions(count)
        return self._names.of(self._result.fitted.questions.pairs(self._result.answers, count))

    def _repr_html_(self) -> str:
        """In a notebook: the choice, its clusters, and the top of the ranking."""
        how = "a consensus led by " * (self.method == "consensus")
        word = confidence_word(self.confidence, self.agreement, self.satisfied + len(self.violated))
        heading = (
            f"{self.n_clusters} clusters, from {how}{self.algorithm} on the {self.view} view. "
            f"Confidence is {word} ({self.confidence:.2f}); {self.satisfied:,} constraints satisfied, "
            f"{len(self.violated):,} violated."
        )
        heading += " No structure was found." * (not self.has_structure)
        heading += f" They restate the column {self.restates!r}." * (self.restates is not None)
        top = self.ranking[:10].drop(columns="fit_id").dropna(axis="columns", how="all")
        clusters = self.describe().loc[:, :"precision"].round(2).to_html(max_rows=30)
        return f"<p><b>{escape(heading)}</b></p>{clusters}{top.round(3).to_html(index=False)}"


def selection_of(result: Result, names: RowNames, difference: str | None = None) -> Selection:
    """A result as users get it, with rows going by the caller's `names`."""
    fitted, choice, (pairs, is_must) = result.fitted, result.choice, result.violated
    ranking, names = _ranking(result), names.within(result.task.sample)
    leader, (a, b) = ranking.iloc[choice.rank - 1], names.of(pairs).T
    return Selection(
        ranking=ranking,
        n_clusters=len(np.unique(result.nearest)),
        method=choice.method,
        algorithm=leader.algorithm,
        params=json.loads(leader.params),
        view=leader["view"],
        agreement=float(leader.agreement),
        confidence=choice.confidence,
        satisfied=len(result.answers.constraints) - len(pairs),
        violated=pd.DataFrame({"a": a, "b": b, "link": np.where(is_must, "must-link", "cannot-link")}),
        mistakes=math.nan if choice.mistakes is None else choice.mistakes,
        n_moved=choice.n_moved,
        n_pending=fitted.n_pending,
        n_failed=fitted.n_failed,
        n_reassigned=result.n_reassigned,
        rank=choice.rank,
        metric=result.task.views.geometry.metric,
        difference=difference,
        _result=result,
        _names=names,
    )


def check_suggestions(count: int) -> None:
    check_count("The number of pairs to suggest", count)
    if count > MOST_SUGGESTIONS:
        raise InputError(f"At most {MOST_SUGGESTIONS:,} pairs can be suggested at a time, not {count:,}.")


def _ranking(result: Result) -> pd.DataFrame:
    rows, name = result.ranking, result.task.dataset.name
    ids = [row["member"] and fit_id(name, None, row["member"]) for row in rows]
    table = pd.DataFrame(rows).drop(columns="member").assign(fit_id=ids)
    table.insert(5, "learned", table.fit_id.isna())
    blank = [column for column in ("agreement", "satisfied", "violated") if rows[0][column] is None]
    return table.astype(dict.fromkeys(blank, float))
