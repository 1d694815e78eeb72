"""Merging constraints, deriving them from labels, and finding their contradictions."""

from collections.abc import Iterable

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order, connected_components

from dcluster.data import ConstraintSet, sample_constraints
from dcluster.data.labels.constraints import NO_CONSTRAINTS

_ALL_PAIRS, _PAIRS_PER_ROW = 1000, 4
_CHAINS_NAMED, _CHAIN_ROWS = 5, 12


def merged(sets: Iterable[ConstraintSet]) -> ConstraintSet:
    """The constraints of all the sets."""
    sets = [NO_CONSTRAINTS, *sets]
    return ConstraintSet(np.vstack([s.must_link for s in sets]), np.vstack([s.cannot_link for s in sets]))


def answered(pairs: np.ndarray, y: np.ndarray) -> ConstraintSet:
    """Pairs of rows, as must-links or cannot-links according to their classes."""
    together = y[pairs[:, 0]] == y[pairs[:, 1]]
    return ConstraintSet(pairs[together], pairs[~together])


def from_labels(y: np.ndarray) -> ConstraintSet:
    """Constraints among the labelled rows: all pairs up to 1,000, or else about five for each row.

    The five are random pairs, and a chain through each class so that no row is left out.
    """
    rows = np.flatnonzero(y >= 0)
    rows = rows[np.argsort(y[rows], kind="stable")]
    chain = answered(np.column_stack([rows[:-1], rows[1:]]), y)
    return merged([chain, sample_constraints(y, max(_ALL_PAIRS, _PAIRS_PER_ROW * len(rows)), 0)])


def contradictions(constraints: ConstraintSet, n_rows: int) -> tuple[int, list[list[int]]]:
    """How many cannot-links part rows that must-links join, and the shortest chain for the first few."""
    must, cannot = constraints.must_link, constraints.cannot_link
    graph = coo_array((np.ones(len(must)), tuple(must.T)), shape=(n_rows, n_rows)).tocsr()
    group = connected_components(graph, directed=False)[1]
    broken = cannot[group[cannot[:, 0]] == group[cannot[:, 1]]]
    chains = []
    for first, last in broken[:_CHAINS_NAMED].tolist():
        following = breadth_first_order(graph, last, directed=False)[1]
        chain = [first]
        while chain[-1] != last:
            chain.append(int(following[chain[-1]]))
        chains.append(chain)
    return len(broken), chains


def contradiction_warning(constraints: ConstraintSet, n_rows: int, ids: np.ndarray | None) -> str | None:
    """A warning that lists the contradictions, if there are any. Rows go by their `ids`, if given."""
    count, chains = contradictions(constraints, n_rows)
    if not count:
        return None
    lines = ["The constraints contradict each other. All are kept, and weighed as evidence."]
    for chain in chains:
        names = [str(row if ids is None else ids[row]) for row in chain]
        names = [*map(repr, names)] if ids is not None and ids.dtype.kind != "i" else names
        if len(names) > _CHAIN_ROWS:
            names[_CHAIN_ROWS - 3 : -2] = [f"({len(names) - _CHAIN_ROWS + 1:,} more)"]
        lines.append(f"  must-link {' - '.join(names)}, but cannot-link {names[0]} - {names[-1]}")
    if count > len(chains):
        lines.append(f"  and {count - len(chains):,} more")
    return "\n".join(lines)
