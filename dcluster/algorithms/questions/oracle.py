"""What a question strategy asks."""

import operator
from collections.abc import Callable
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from dcluster.data import ConstraintSet


class BudgetSpent(Exception):
    """An `Oracle` was asked with no question left. A question strategy may end by letting it through.

    Examples
    --------
    >>> from dcluster import BudgetSpent, Oracle
    >>> oracle = Oracle(lambda a, b: a % 2 == b % 2, rows=range(4), budget=1)
    >>> oracle.ask(0, 2)
    True
    >>> try:
    ...     oracle.ask(0, 1)
    ... except BudgetSpent:
    ...     print("No question is left.")
    No question is left.
    """


class Oracle:
    """Says whether two rows belong together, or names a row's class, a limited number of times.

    A job gives one to each question strategy. Make your own to try a strategy outside a job.

    Parameters
    ----------
    answer : callable
        Takes two row numbers, and returns True if they belong together. It is called once for each pair.
    rows : array-like of int
        The rows that may be asked about.
    budget : int
        The number of questions.
    name : callable, default=None
        Takes a row number, and returns its class. It is called once for each row. A job always gives one.

    Attributes
    ----------
    rows : ndarray of int
        Those rows, ascending. In a job, the others are held out or have no class.

    Examples
    --------
    >>> from dcluster import Oracle
    >>> classes = [0, 0, 1, 1]
    >>> oracle = Oracle(lambda a, b: classes[a] == classes[b], rows=range(4), budget=3)
    >>> oracle.ask(0, 1), oracle.ask(1, 2), oracle.ask(1, 0), oracle.left
    (True, False, True, 1)
    >>> oracle.constraints.must_link.tolist(), oracle.constraints.cannot_link.tolist()
    ([[0, 1]], [[1, 2]])
    >>> oracle = Oracle(lambda a, b: classes[a] == classes[b], range(4), 3, name=lambda row: classes[row])
    >>> oracle.name(0), oracle.name(2), oracle.ask(0, 2), oracle.left
    (0, 1, False, 1)
    """

    def __init__(
        self,
        answer: Callable[[int, int], bool],
        rows: ArrayLike,
        budget: int,
        *,
        name: Callable[[int], int | str] | None = None,
    ) -> None:
        self.rows = np.unique(np.asarray(rows, dtype=np.int64))
        self._answer, self._allowed, self._budget = answer, set(self.rows.tolist()), budget
        self._answers: dict[tuple[int, int], bool] = {}
        self._name = name
        self._names: dict[int, int | str] = {}

    @property
    def left(self) -> int:
        """The number of questions that can still be asked. It is 0 too once every pair or row has been."""
        if len(self._names) == len(self._allowed):
            return 0
        n_pairs = len(self._allowed) * (len(self._allowed) - 1) // 2
        return min(self._budget - len(self._names), n_pairs) - len(self._answers)

    @property
    def constraints(self) -> ConstraintSet:
        """The answers so far, as the arrays `must_link` and `cannot_link`.

        A named row has a must-link to the first row of its class, and those first rows have cannot-links.
        """
        firsts: dict[int | str, int] = {}
        answers = [*self._answers.items()]
        for row, name in self._names.items():
            if firsts.setdefault(name, row) != row:
                answers.append(((firsts[name], row), True))
        answers += [(pair, False) for pair in combinations(firsts.values(), 2)]
        pairs = np.array([pair for pair, _ in answers], dtype=np.int64).reshape(-1, 2)
        together = np.array([same for _, same in answers], dtype=bool)
        return ConstraintSet(pairs[together], pairs[~together])

    def ask(self, a: int, b: int) -> bool:
        """Whether two rows belong together. A pair that was asked before, or a row with itself, is free.

        So is a pair of named rows, which their names decide.

        Parameters
        ----------
        a, b : int
            Two of `rows`, in either order.

        Returns
        -------
        same : bool
            True if they belong together.

        Raises
        ------
        BudgetSpent
            No question is left.
        ValueError
            A row is not among `rows`.
        """
        a, b = sorted(map(operator.index, (a, b)))
        self._check_allowed(a, b)
        if a == b:
            return True
        if (a, b) not in self._answers:
            if a in self._names and b in self._names:
                return bool(self._names[a] == self._names[b])
            self._check_budget()
            self._answers[a, b] = bool(self._answer(a, b))
        return self._answers[a, b]

    def name(self, row: int) -> int | str:
        """A row's class, for one question. A row that was named before is free.

        Parameters
        ----------
        row : int
            One of `rows`.

        Returns
        -------
        name : int or str
            Its class. In a job that is a number, and a wrong answer is the class of another of `rows`.

        Raises
        ------
        BudgetSpent
            No question is left.
        ValueError
            The row is not among `rows`, or the oracle was made without `name`.
        """
        if self._name is None:
            raise ValueError("this oracle answers only about pairs: make it with name=, to name rows")
        self._check_allowed(row := operator.index(row))
        if row not in self._names:
            self._check_budget()
            self._names[row] = self._name(row)
        return self._names[row]

    def _check_allowed(self, *rows: int) -> None:
        if strangers := {*rows} - self._allowed:
            raise ValueError(f"row {min(strangers)} is not among oracle.rows, so it cannot be asked about")

    def _check_budget(self) -> None:
        if not self.left:
            raise BudgetSpent(f"all {self._budget:,} questions have been asked")
