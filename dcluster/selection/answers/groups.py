"""The classes that constraints reveal: rows that are must-linked within, and cannot-linked between."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from dcluster.algorithms.hierarchical.dendrogram import components
from dcluster.data import ConstraintSet, sample_constraints
from dcluster.selection.answers.correlation_clustering import divided

MOST_DISPUTED = 2000  # a contradicted chain with more constraints than this falls apart into single rows
_TESTS, _ESTABLISHED = 3, 3  # to deduce a chain's group: rows that bore a deduction out, and the group's size


@dataclass(frozen=True, eq=False)
class KnownGroups:
    """Must-links join rows into *chains*. The *groups* are chains that all have cannot-links with each other.

    Attributes:
        rows: The constrained rows, in order. All other arrays are over these.
        chains: Each row's chain. The groups are the first `n_groups`.
        links: (rows, rows), 1 for a must-link and -1 for a cannot-link.
    """

    rows: np.ndarray
    chains: np.ndarray
    n_groups: int
    links: csr_array

    @classmethod
    def of(cls, constraints: ConstraintSet, named: Iterable[np.ndarray] = ()) -> Self:
        """Find the chains and groups. Each of the `named` sets of rows is a group, and these come first."""
        pairs, named = np.vstack([constraints.must_link, constraints.cannot_link]), [*named]
        rows = np.unique(np.concatenate([pairs.ravel(), *named]))
        ends = rows.searchsorted(pairs)
        signs = np.where(np.arange(len(pairs)) < len(constraints.must_link), 1, -1)
        links = csr_array((np.tile(signs, 2), (ends.T.ravel(), ends.T[::-1].ravel())), (len(rows),) * 2)
        chains = _chains(ends, signs, links)
        for number, members in enumerate(named):
            chains[rows.searchsorted(members)] = -1 - number
        firsts = [rows.searchsorted(members[0]) for members in named]
        chains = _adopted(chains, links) if named else chains
        chains = np.unique(chains, return_inverse=True)[1]
        groups = _mutually_apart(chains, links, chains[firsts].tolist())
        order = np.append(groups, np.setdiff1d(chains, groups)).astype(np.intp)
        return cls(rows, order.argsort()[chains], len(groups), links)

    @cached_property
    def between(self) -> csr_array:
        """(chains, chains): the must-links between their rows, less the cannot-links."""
        return _between(self.chains, self.links)

    @cached_property
    def classes(self) -> np.ndarray:
        """Each row's group, or -1. A chain that is apart from all groups but one is taken to be of that one.

        That holds only if no class is still unknown. So some rows must have been apart from all groups but
        one, and then have joined it. Very small groups take no part, but each calls for more such rows.
        """
        sizes, count = np.bincount(self.chains), self.n_groups
        found = np.where(np.arange(len(sizes)) < count, np.arange(len(sizes)), -1)
        if len(large := np.flatnonzero(sizes[:count] >= _ESTABLISHED)) > 1:
            n_apart = ((self.links @ _members(self.chains)[:, large]) < 0).sum(axis=1)
            n_tests = np.count_nonzero(n_apart[np.isin(self.chains, large)] == len(large) - 1)
            if n_tests >= len(large) + _TESTS * (1 + count - len(large)):
                is_open = self.between[count:][:, large].toarray() >= 0
                found[count:] = np.where(is_open.sum(axis=1) == 1, large[is_open.argmax(axis=1)], -1)
        return found[self.chains]

    @cached_property
    def members(self) -> list[np.ndarray]:
        """The rows of each group, by `classes`."""
        return [self.rows[self.classes == group] for group in range(self.n_groups)]

    @property
    def coverage(self) -> float:
        """The share of the constrained rows that have a group."""
        return np.count_nonzero(self.classes >= 0) / max(1, len(self.rows))

    def implied(self, most: int) -> ConstraintSet:
        """Up to `most` random pairs of the rows that have a group, linked as their groups say."""
        drawn = sample_constraints(self.classes, max(most, 0), 0)
        return ConstraintSet(self.rows[drawn.must_link], self.rows[drawn.cannot_link])


def _members(chains: np.ndarray) -> csr_array:
    shape = len(chains), chains.max(initial=-1) + 1
    return csr_array((np.ones(len(chains), int), (np.arange(len(chains)), chains)), shape)


def _between(chains: np.ndarray, links: csr_array) -> csr_array:
    members = _members(chains)
    return (members.T @ links @ members).tocsr()


def _chains(ends: np.ndarray, signs: np.ndarray, links: csr_array) -> np.ndarray:
    """The components of the must-links. One that holds a cannot-link is divided so as to break few links."""
    chains = components(ends[signs > 0], links.shape[0]).astype(np.intp)
    first, second = chains[ends.T]
    for chain in np.unique(first[(first == second) & (signs < 0)]):
        rows = np.flatnonzero(chains == chain)
        parts = np.arange(len(rows))
        if np.count_nonzero(is_inside := (first == chain) & (second == chain)) <= MOST_DISPUTED:
            parts = divided(rows.searchsorted(ends[is_inside]), signs[is_inside])
        chains[rows] = chains.max() + 1 + parts
    return chains


def _adopted(chains: np.ndarray, links: csr_array) -> np.ndarray:
    """Merge each chain into the named group that its links favour most, if any. Named groups are below 0."""
    names, numbers = np.unique(chains, return_inverse=True)
    pull = _between(numbers, links)[:, : np.count_nonzero(names < 0)].toarray()
    return np.where((pull.max(axis=1) > 0) & (names >= 0), names[pull.argmax(axis=1)], names)[numbers]


def _mutually_apart(chains: np.ndarray, links: csr_array, groups: list[int]) -> list[int]:
    """Extend `groups` greedily by the largest chain that is cannot-linked to all of them."""
    between = _between(chains, links)
    merits = np.bincount(chains) + np.bincount(chains, np.diff(links.indptr)) / (links.nnz + 1)
    is_apart = (between[groups].toarray() < 0).all(axis=0)
    is_apart[groups] = False
    while is_apart.any():
        groups.append(best := int(np.where(is_apart, merits, -1).argmax()))
        is_apart &= between[[best]].toarray()[0] < 0
        is_apart[best] = False
    return groups
