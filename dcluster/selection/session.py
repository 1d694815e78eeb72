"""A pool that is fitted once, and the answers that arrive one at a time."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dcluster.data import NOISE, ConstraintSet
from dcluster.errors import InputError
from dcluster.selection.choose import Choice, choose
from dcluster.selection.constraints import contradiction_warning, contradictions, from_labels, merged
from dcluster.selection.names import RowNames
from dcluster.selection.result import Selection
from dcluster.selection.task import FittedTask
from dcluster.warn import warn

Keeper = Callable[[FittedTask, Choice, ConstraintSet, RowNames], Selection]
"""Makes a choice into a result. It may store it, and give the clusters other numbers."""


class _Answer(NamedTuple):
    """Whether two rows belong together, or the name of one row's group. None stands for "unsure"."""

    rows: tuple[int, ...]
    value: Any


class BaseSession:
    """A session over a fitted pool. It does not know where the fits ran, or whether results are stored."""

    def __init__(
        self, fitted: FittedTask, given: ConstraintSet, names: RowNames, keep: Keeper = Selection._of
    ) -> None:
        self._fitted, self._given, self._names, self._keep = fitted, given, names, keep
        self._answers: list[_Answer] = []
        self._offered: set[frozenset[int]] = set()
        self._result: tuple[str, Selection] | None = None

    def next_pair(self) -> tuple[Any, Any] | None:
        """The two rows that are most worth asking about, or None if no pair is open.

        They stay the same until an answer is given.
        """
        skipped = [(rows[0], rows[1]) for rows, value in self._latest(2).items() if value is None]
        pairs = self._fitted.questions.pairs(self._constraints(), 1, skipped)
        if not len(pairs):
            return None
        a, b = self._offer(pairs[0])
        return a, b

    def answer(self, a: Any, b: Any, same: bool | None) -> None:
        """Say whether two rows belong together: True, False, or None for "unsure".

        Any pair can be answered. A later answer about it replaces the earlier one.
        """
        if not (same is None or isinstance(same, bool | np.bool_)):
            raise InputError(f"An answer is True, False or None, not {same!r}.")
        rows = self._rows(a, b)
        if rows[0] == rows[1]:
            raise InputError(f"An answer is about two rows, but both are row {a}.")
        self._answers.append(_Answer(rows, same if same is None else bool(same)))

    def next_row(self) -> Any:
        """A row that is worth placing in a group, or None if none is left."""
        skipped = [row for (row,), name in self._latest(1).items() if name is None]
        row = self._fitted.questions.row(self._constraints(), self._groups(), skipped)
        return None if row is None else self._offer(np.array([row]))[0]

    def place(self, row: Any, group: Hashable) -> None:
        """Put a row into the group of that name, or into a new one. None stands for "unsure".

        Rows of one group belong together, and rows of two do not. Placing a row again moves it.
        """
        try:
            hash(group)
        except TypeError:
            raise InputError(f"A group's name is text or a number, not {group!r}.") from None
        self._answers.append(_Answer(self._rows(row), None if pd.isna(group) is True else group))

    def undo(self) -> None:
        """Take back the last `answer` or `place`."""
        if not self._answers:
            raise InputError("There is no answer to undo.")
        self._answers.pop()

    def result(self) -> Selection:
        """The best clustering, given the constraints and the answers so far. The session goes on."""
        constraints, task = self._constraints(), self._fitted.task
        if self._result is None or self._result[0] != constraints.digest:
            self._warn_of_new_contradictions(constraints)
            choice = choose(
                self._fitted.pool, constraints, limits=task.limits, seed=task.seed, pick=task.pick
            )
            self._result = constraints.digest, self._keep(self._fitted, choice, constraints, self._names)
        return self._result[1]

    def __repr__(self) -> str:
        n_candidates, n_rows = self._fitted.pool.labels.shape
        return f"Session({n_rows:,} rows, {n_candidates:,} candidates, {len(self._answers):,} answers)"

    def _warn_of_new_contradictions(self, constraints: ConstraintSet) -> None:
        n_rows = self._names.n_rows
        warning = contradiction_warning(constraints, n_rows, self._names.ids) if self._answers else None
        if warning and contradictions(constraints, n_rows)[0] > contradictions(self._given, n_rows)[0]:
            warn(warning)

    def _offer(self, rows: np.ndarray) -> list[Any]:
        self._offered.add(frozenset(rows.tolist()))
        names = self._names.of(rows)
        return [*names] if names.dtype.kind in "mM" else names.tolist()

    def _rows(self, *names: Any) -> tuple[int, ...]:
        were_offered = all(isinstance(name, Hashable) for name in names) and frozenset(names) in self._offered
        return tuple(sorted(self._names.answered([*names], were_offered=were_offered).tolist()))

    def _latest(self, n_rows: int) -> dict[tuple[int, ...], Any]:
        """The answers that stand, about pairs or about single rows."""
        return {rows: value for rows, value in self._answers if len(rows) == n_rows}

    def _groups(self) -> list[np.ndarray]:
        """The placed rows, in an order that neither the groups' names nor the answers' order affects."""
        groups = defaultdict(list)
        for (row,), name in sorted(self._latest(1).items()):
            if name is not None:
                groups[name].append(row)
        return [*map(np.array, groups.values())]

    def _constraints(self) -> ConstraintSet:
        pairs = self._latest(2)
        must, cannot = (np.array([rows for rows in pairs if pairs[rows] is same]) for same in (True, False))
        y = np.full(self._names.n_rows, NOISE)
        for number, rows in enumerate(self._groups()):
            y[rows] = number
        return merged([self._given, ConstraintSet(must, cannot), from_labels(y)])
