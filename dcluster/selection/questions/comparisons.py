"""Placing a row by comparing it with one group after another, and checking what looks like a mistake."""

from collections.abc import Collection, Iterator
from functools import cached_property

import numpy as np
from scipy.special import softmax

from dcluster.selection.answers.groups import KnownGroups

_MISTAKES, _PER_CONTRADICTION, _MOST_MISTAKES = 0.05, 0.03, 0.15
_DEDUCED = 0.75  # If one group is left for a row, and it is this likely, the last question is skipped.
_DOUBTED = 0.6  # A row that is less surely in its group is asked about again.
_MOST_CHECKS = 3
_ALIKE = (0.15, 0.5)  # Past each of these similarities, two groups need two more cannot-links.

Pair = tuple[int, int]


class Comparisons:
    """The pairs to ask about, given `guesses` of the constrained rows' groups that ignore their answers.

    Inside this class, a row is a position in `groups.rows`. The `settled` rows are not checked.
    """

    def __init__(
        self,
        groups: KnownGroups,
        guesses: np.ndarray,
        skipped: Collection[tuple[int, ...]],
        settled: np.ndarray,
    ) -> None:
        self._groups, self._guesses, self._count = groups, guesses, groups.n_groups
        self._degrees, self._is_member = np.diff(groups.links.indptr), groups.chains < groups.n_groups
        self._is_settled = np.isin(groups.rows, settled)
        self._unsure = np.isin(groups.rows, [row for pair in skipped for row in pair])
        self._skipped = {*skipped}

    def pending(self) -> Iterator[Pair]:
        """Follow-up questions about rows that already have answers, the most urgent first."""
        for pairs in (self._unplaced(), self._doubted(), self._alike()):
            yield from (pair for pair in pairs if pair and pair not in self._skipped)

    def opening(self, row: int, guess: np.ndarray) -> Pair:
        """The first question about a new row, which pairs it with a typical member of its likeliest group."""
        members = np.flatnonzero(self._groups.chains == guess[:-1].argmax())
        return _ordered(row, self._groups.rows[members[self._reliability[members].argmax()]])

    def _unplaced(self) -> Iterator[Pair | None]:
        """Questions about rows that have no group yet. One "unsure" ends the questions about a row."""
        groups = self._groups
        is_begun = (abs(groups.links) @ self._is_member > 0) | (groups.sizes[groups.chains] > 2)
        is_begun &= ~self._is_member & ~self._unsure
        is_deduced = (groups.classes >= 0) & (self._beliefs[:, :-1].max(axis=1) > _DEDUCED)
        is_deduced &= ~np.isin(groups.rows, groups.contradicted)
        for row in self._busiest(is_begun & ~np.isin(groups.chains, groups.chains[is_deduced])):
            is_open = groups.chain_support[groups.chains[row]] >= 0
            for group in np.argsort(-self._beliefs[row, :-1], kind="stable"):
                if is_open[group] or self._beliefs[row, group] > _DOUBTED:
                    yield self._with(row, int(group))

    def _doubted(self) -> Iterator[Pair | None]:
        """Questions about members that seem to belong to another group, also those alone in their own."""
        groups = self._groups
        own = np.where(self._is_member & (groups.sizes[groups.chains] > 1), groups.chains, self._count)
        is_doubted = self._beliefs[np.arange(len(own)), own] < _DOUBTED
        is_checked = self._degrees >= self._count + _MOST_CHECKS
        for row in self._busiest(self._is_member & is_doubted & ~is_checked & ~self._is_settled):
            yield self._with(row, int(self._beliefs[row, :-1].argmax()))

    def _alike(self) -> Iterator[Pair | None]:
        """Questions across two similar groups with few cannot-links: one wrong "no" splits a class in two."""
        groups = self._groups
        for group in np.flatnonzero(groups.sizes[: self._count] > 1) if self._count > 1 else ():
            members = np.flatnonzero(groups.chains == group)
            likeness = self._guesses[members, :-1].mean(axis=0)
            other = int(np.where(np.arange(self._count) == group, -1, likeness).argmax())
            enough = 2 * np.count_nonzero(likeness[other] > likeness[group] * np.array(_ALIKE))
            if -groups.chain_support[group, other] < enough:
                free = members[(groups.support[members, other] == 0) & ~self._is_settled[members]]
                yield from (self._with(row, other) for row in free[np.argsort(-self._reliability[free])[:1]])

    def _with(self, row: int, group: int) -> Pair | None:
        """The next pair for a row: with the group's most reliable member that it has not met yet."""
        groups = self._groups
        met = groups.links.indices[slice(*groups.links.indptr[row : row + 2])]
        if not len(members := np.setdiff1d(np.flatnonzero(groups.chains == group), np.append(met, row))):
            return None
        return _ordered(groups.rows[row], groups.rows[members[self._reliability[members].argmax()]])

    def _busiest(self, is_wanted: np.ndarray) -> np.ndarray:
        rows = np.flatnonzero(is_wanted)
        return rows[np.argsort(-self._degrees[rows], kind="stable")]

    @cached_property
    def _reliability(self) -> np.ndarray:
        """How surely each member is in its group, by its answers and by its features."""
        rows, own = np.arange(len(self._guesses)), self._groups.chains.clip(max=self._count - 1)
        return self._groups.support[rows, own].clip(max=3) + 2 * self._guesses[rows, own]

    @cached_property
    def _beliefs(self) -> np.ndarray:
        """The guesses, updated by each row's answers. Each contradiction raises the assumed error rate."""
        groups = self._groups
        mistakes = min(_MOST_MISTAKES, _MISTAKES + _PER_CONTRADICTION * len(groups.contradicted))
        support = np.where(self._is_member[:, None], groups.support, groups.chain_support[groups.chains])
        logs = np.log(self._guesses + 1e-4)
        logs[:, :-1] += np.log((1 - mistakes) / mistakes) * support
        alone = np.flatnonzero(self._is_member & (groups.sizes[groups.chains] == 1))
        logs[alone, groups.chains[alone]] = -np.inf
        return softmax(logs, axis=1)


def _ordered(a: int, b: int) -> Pair:
    return int(min(a, b)), int(max(a, b))
