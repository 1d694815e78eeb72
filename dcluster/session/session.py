"""A pool that is fitted once, and the answers that arrive one at a time."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from dcluster.aliases import RowName
from dcluster.errors import InputError
from dcluster.selection.answers.answers import Answer, Answers
from dcluster.selection.answers.constraints import contradiction_warning, contradictions
from dcluster.selection.choice.choose import Choice
from dcluster.selection.large.sample import Sample
from dcluster.selection.result import Selection
from dcluster.selection.row_names import RowNames
from dcluster.selection.task import FittedTask
from dcluster.selection.trend import Trend, Trends
from dcluster.warn import warn

Keeper = Callable[[FittedTask, Choice, Answers, RowNames], Selection]
"""Makes a choice into a result. It may store it, and give the clusters other numbers."""


Opener = Callable[[Answers], tuple[FittedTask, Keeper]]
"""Fits a pool to rows among which are those of the answers."""


Saver = Callable[[Sequence[Sequence[Answer]], Sample | None], None]
"""Stores the steps of answers, given the sample that was fitted."""


class BaseSession:
    """A session over a fitted pool. It does not know where the fits ran, or whether results are stored."""

    _local: tuple[Answers, Answers]  # what was said, and the same about the fitted rows
    _result: Selection | None
    _trends: Trends

    def __init__(self, fit: Opener, given: Answers, names: RowNames, save: Saver | None = None) -> None:
        self._fit, self._given, self._names, self._save = fit, given, names, save
        self._said = given
        self._offered: set[frozenset[int]] = set()
        self._refit()

    def next_pair(self) -> tuple[RowName, RowName] | None:
        """The two rows that are most worth asking about. They stay the same until an answer is given.

        Returns
        -------
        pair : tuple or None
            Two positions, or index labels with `by_index=True`. None if no pair is open.
        """
        answers = self._answers
        if (pair := self._fitted.questions.pair(answers)) is None:
            return None
        a, b = self._offer(np.array(pair))
        return a, b

    def answer(self, a: Hashable, b: Hashable, same: bool | np.bool_ | None) -> None:
        """Say whether two rows belong together.

        Any pair can be answered. A later answer about it replaces the earlier one.

        Parameters
        ----------
        a, b : int or index label
            Two different rows.
        same : bool or None
            True if they belong together, False if they do not, and None for "unsure".
        """
        if not (same is None or isinstance(same, bool | np.bool_)):
            raise InputError(f"An answer is True, False or None, not {same!r}.")
        rows = self._rows(a, b)
        if rows[0] == rows[1]:
            raise InputError(f"An answer is about two rows, but both are row {a}.")
        self._say(self._said.then(Answer(rows, same if same is None else bool(same))))

    def next_row(self) -> RowName | None:
        """A row that is worth placing in a group.

        Returns
        -------
        row : int, index label or None
            Its position, or its label with `by_index=True`. None if no row is left.
        """
        answers = self._answers
        row = self._fitted.questions.row(answers)
        return None if row is None else self._offer(np.array([row]))[0]

    def place(self, row: Hashable, group: Hashable) -> None:
        """Put a row into a named group.

        Rows of one group belong together, and rows of two do not. Placing a row again moves it. The
        names become those of the clusters.

        Parameters
        ----------
        row : int or index label
            Any row.
        group : str, int or None
            The name of a group, old or new. None stands for "unsure".
        """
        try:
            hash(group)
        except TypeError:
            raise InputError(f"A group's name is text or a number, not {group!r}.") from None
        if self._save and group not in self._said.groups and str(group) in self._said.groups:
            group = str(group)  # as a stored group's number is read
        self._say(self._said.then(Answer(self._rows(row), None if pd.isna(group) is True else group)))

    def undo(self) -> None:
        """Take back the last `answer` or `place`."""
        self._say(self._said.undone())

    def result(self) -> Selection:
        """The best clustering, given the constraints and the answers so far. The session goes on.

        Returns
        -------
        found : `Selection`
            It stays as it is when more answers arrive.
        """
        answers, last = self._answers, self._result
        if last is None or not last._answers.says_the_same(answers):
            self._warn_of_new_contradictions()
            self._result = last = self._keep(self._fitted, self._fitted.choose(answers), answers, self._names)
            self._trends.remember(answers, last._choice.nearest)
        return last

    def trend(self) -> Trend:
        """How much the last answers changed the result, and whether more are unlikely to help.

        Returns
        -------
        trend : named tuple
            `n_answers` is how many of the last answers are meant, at most ten. `moved` is the share of the
            rows that they moved to another cluster, and `is_settled` is True if more are unlikely to help.
            Printed, it is a sentence or two.
        """
        answers = self._answers
        return self._trends.of(answers)

    def doubtful(self) -> pd.DataFrame:
        """The answers that the others make unlikely, the least likely first.

        Returns
        -------
        answers : DataFrame
            A pair has its rows in `a` and `b`, and True or False as its `answer`. A placed row has no `b`,
            and its group's name as the answer.
        """
        answers = self._answers
        found = [
            (*[*self._fitted_names.listed(np.array(rows)), None][:2], value)
            for rows, value in self._fitted.questions.doubtful(answers)
        ]
        return pd.DataFrame(found, columns=["a", "b", "answer"], dtype=object)

    def __repr__(self) -> str:
        n_rows, n_candidates, count = self._names.n_rows, len(self._fitted.pool.labels), len(self._said.steps)
        return f"Session({n_rows:,} rows, {n_candidates:,} candidates, {count:,} answers)"

    @property
    def _answers(self) -> Answers:
        """What was said, about the fitted rows. A sample that lacks a row is drawn and fitted anew."""
        if self._local[0] is not self._said:
            if (sample := self._fitted.task.sample) and not sample.holds(self._said):
                self._refit()
            self._local = self._said, self._fitted.task.local(self._said)
        return self._local[1]

    def _say(self, said: Answers) -> None:
        if self._save:
            self._save(said.steps, self._fitted.task.sample)
        self._said = said

    def _refit(self) -> None:
        self._fitted, self._keep = self._fit(self._said)
        self._local = self._said, self._fitted.task.local(self._said)
        self._fitted_names = self._names.within(self._fitted.task.sample)
        self._result = None
        self._trends = Trends(self._fitted)

    def _warn_of_new_contradictions(self) -> None:
        answers, ids = self._answers, self._fitted_names.ids
        if answers.steps and (warning := contradiction_warning(answers.constraints, answers.n_rows, ids)):
            given = self._fitted.task.local(self._given).constraints
            if (
                contradictions(answers.constraints, answers.n_rows)[0]
                > contradictions(given, answers.n_rows)[0]
            ):
                warn(warning)

    def _offer(self, rows: np.ndarray) -> list[Any]:
        self._offered.add(frozenset(self._fitted.task.records.numbers[rows].tolist()))
        return self._fitted_names.listed(rows)

    def _rows(self, *names: Any) -> tuple[int, ...]:
        were_offered = all(isinstance(name, Hashable) for name in names) and frozenset(names) in self._offered
        return tuple(sorted(self._names.answered([*names], were_offered=were_offered).tolist()))
