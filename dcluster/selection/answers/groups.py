"""The classes that constraints reveal: rows that are must-linked within, and cannot-linked between."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from dcluster.algorithms.hierarchical.dendrogram import components
from dcluster.data import ConstraintSet
from dcluster.selection.answers.correlation_clustering import divided

MOST_DISPUTED = 2000  # a contradicted chain with more constraints than this falls apart into single rows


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


def _members(chains: np.ndarray) -> csr_array:
    shape = len(chains), chains.max(initial=-1) + 1
    return csr_array((np.ones(len(chains), int), (np.arange(len(chains)), chains)), shape)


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
    members = _members(numbers)
    pull = (members.T @ links @ members[:, : np.count_nonzero(names < 0)]).toarray()
    return np.where((pull.max(axis=1) > 0) & (names >= 0), names[pull.argmax(axis=1)], names)[numbers]


def _mutually_apart(chains: np.ndarray, links: csr_array, groups: list[int]) -> list[int]:
    """Extend `groups` greedily by the largest chain that is cannot-linked to all of them."""
    members = _members(chains)
    between = (members.T @ links @ members).tocsr()
    merits = np.bincount(chains) + np.bincount(chains, np.diff(links.indptr)) / (links.nnz + 1)
    is_apart = (between[groups].toarray() < 0).all(axis=0)
    is_apart[groups] = False
    while is_apart.any():
        groups.append(best := int(np.where(is_apart, merits, -1).argmax()))
        is_apart &= between[[best]].toarray()[0] < 0
        is_apart[best] = False
    return groups
