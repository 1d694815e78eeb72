"""All that a user has said about the rows: what came with the data, and the answers since."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from dcluster.data import NOISE, ConstraintSet
from dcluster.data.labels.constraints import NO_CONSTRAINTS
from dcluster.data.tables.columns import folded
from dcluster.errors import InputError
from dcluster.measures.external import canonical
from dcluster.selection.answers.constraints import from_labels, merged

Groups = Mapping[Hashable, np.ndarray]
"""Rows, by the name of their group."""


class Answer(NamedTuple):
    """Whether two rows belong together, or the name of one row's group. None stands for "unsure".

    The rows are positions, the lower first.
    """

    rows: tuple[int, ...]
    value: Any


@dataclass(frozen=True, eq=False)
class Answers:
    """An immutable history of answers. A later answer about a pair or a row replaces an earlier one.

    Attributes:
        given: The constraints that came with the data.
        labelled: The rows whose class came with the data.
        steps: What was answered since, in order.
    """

    n_rows: int
    given: ConstraintSet = NO_CONSTRAINTS
    labelled: Groups = field(default_factory=dict)
    steps: tuple[Answer, ...] = ()

    def then(self, *answers: Answer) -> Self:
        """A copy with these answers at the end."""
        return replace(self, steps=(*self.steps, *answers))

    def undone(self, count: int = 1) -> Self:
        """A copy without the last `count` steps."""
        if not self.steps:
            raise InputError("There is nothing to undo.")
        return replace(self, steps=self.steps[:-count])

    @cached_property
    def standing(self) -> dict[tuple[int, ...], Any]:
        """The latest answer about each pair or row, in the order in which they were first answered."""
        return dict(self.steps)

    def unsure(self, n_rows: int) -> list[tuple[int, ...]]:
        """The single rows (`n_rows=1`) or the pairs (2) that were answered with "unsure"."""
        return [rows for rows, value in self.standing.items() if value is None and len(rows) == n_rows]

    @cached_property
    def groups(self) -> Groups:
        """The rows of each named group, labelled or answered, in the order in which the names first came."""
        placed = {rows[0]: name for rows, name in self.standing.items() if len(rows) == 1}
        named: dict[Hashable, list[int]] = defaultdict(list)
        for row, name in placed.items():
            named[name].append(row)
        groups = {name: np.setdiff1d(rows, [*placed]) for name, rows in self.labelled.items()}
        for name, rows in named.items():
            groups[name] = np.union1d(groups.get(name, rows), rows)
        return {name: rows for name, rows in groups.items() if name is not None and len(rows)}

    @cached_property
    def pairs(self) -> ConstraintSet:
        """The pairs that were given or answered."""
        said = {rows: same for rows, same in self.standing.items() if len(rows) == 2}
        must, cannot = (np.array([rows for rows in said if said[rows] is same]) for same in (True, False))
        given, answered = self.given, ConstraintSet(must, cannot)
        kept = ConstraintSet(
            self._without(given.must_link, answered.cannot_link),
            self._without(given.cannot_link, answered.must_link),
        )
        return merged([kept, answered])

    @cached_property
    def constraints(self) -> ConstraintSet:
        """`pairs`, and the pairs that `groups` imply. Neither the names nor the order of answers matter."""
        if not self.groups:
            return self.pairs
        y = np.full(self.n_rows, NOISE)
        for number, rows in enumerate(self.groups.values()):
            y[rows] = number
        return merged([self.pairs, from_labels(canonical(y))])

    @property
    def rows(self) -> np.ndarray:
        """The rows that occur in any answer, constraint or label, sorted."""
        answered = np.array([row for rows in self.standing for row in rows], np.int64)
        given = self.given.must_link.ravel(), self.given.cannot_link.ravel()
        return np.unique(np.concatenate([answered, *given, *self.labelled.values()]))

    def renumbered(self, number: Callable[[Any], np.ndarray], n_rows: int) -> "Answers":
        """A copy with each row mapped by `number`, which must keep their order."""
        steps = (Answer(tuple(number(rows).tolist()), value) for rows, value in self.steps)
        given = ConstraintSet(number(self.given.must_link), number(self.given.cannot_link))
        return Answers(n_rows, given, {name: number(rows) for name, rows in self.labelled.items()}, (*steps,))

    def group_called(self, name: str) -> Hashable:
        """The existing group that `name` matches, ignoring case and spacing, or else `name` itself."""
        return next((each for each in self.groups if folded(str(each)) == folded(name)), name)

    def says_the_same(self, other: "Answers") -> bool:
        """Whether both have the same constraints, and the same names for them."""
        names, others = ({name: rows[0] for name, rows in each.groups.items()} for each in (self, other))
        return names == others and self.constraints.digest == other.constraints.digest

    def _without(self, pairs: np.ndarray, others: np.ndarray) -> np.ndarray:
        return pairs[~np.isin(pairs @ [self.n_rows, 1], others @ [self.n_rows, 1])]


def groups_of(y: np.ndarray, names: list[Any]) -> Groups:
    """The rows of each class, by name. `y` holds positions in `names`, or -1 for no class."""
    order = np.argsort(y, kind="stable")
    ends = np.searchsorted(y[order], np.arange(len(names) + 1))
    return {name: order[start:stop] for name, start, stop in zip(names, ends, ends[1:], strict=False)}
