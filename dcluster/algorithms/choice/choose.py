"""From a pool and constraints to one clustering."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from dcluster.algorithms.choice.blend import Blend, best_blend
from dcluster.algorithms.choice.corrections import estimate_trust, follow_links, sharpened
from dcluster.algorithms.choice.evidence import agreement
from dcluster.algorithms.choice.jury import Jury, Panel
from dcluster.algorithms.choice.learners import Learned
from dcluster.algorithms.choice.pool import Pool
from dcluster.algorithms.constrained.links import Links
from dcluster.algorithms.constrained.models import one_hot
from dcluster.algorithms.constrained.spaces import principal
from dcluster.data import ConstraintSet
from dcluster.distances.nearest import sample_rows
from dcluster.measures.external import ari, canonical

VERSION = 4
"""Raise it when the same pool and constraints give another choice or other questions, to have them redone."""

ENOUGH_CONSTRAINTS = 20  # to check a clustering against

_BLOCK_ROWS = 5000
_UNAIDED_TEMPERATURE = 0.03
_VOTERS, _STARTS = 30, 6
_WORTH_BLENDING = 0.005  # of expected ARI
_SURE = 0.9


@dataclass(frozen=True)
class Choice:
    """The result, and what became of the candidates: the pool's, then the learned ones.

    Attributes:
        is_blend: Whether the result combines candidates, and is not the leading one alone.
        n_moved: The rows that their own constraints then moved to another cluster.
        n_judging: The links that the candidates were judged on: all, or a sample of very many.
        mistakes: The estimated share of them that are wrong, if they are enough to tell.
        scores: The log evidence of each candidate, or its expected ARI if there are no constraints.
        weights: Its share of the vote.
        satisfied: The links that it satisfies; if it is learned, in the fits that left them out.
        agreements: Its ARI on the links, likewise.
        similarities: Its ARI with the result.
    """

    labels: np.ndarray
    is_blend: bool
    n_moved: int
    n_judging: int
    mistakes: float | None
    learned: list[Learned]
    scores: np.ndarray
    weights: np.ndarray
    satisfied: np.ndarray
    agreements: np.ndarray
    similarities: np.ndarray


def choose(pool: Pool, constraints: ConstraintSet, *, n_clusters: int | None, seed: int) -> Choice:
    """Weigh the candidates by the constraints, blend the likely ones, and let links correct their rows."""
    jury = Jury(pool, constraints, n_clusters=n_clusters, seed=seed)
    links, joined = jury.links, jury.together > 0.5
    if len(links):
        scores, weights, panel = jury.scores, jury.weights, jury.panel(_VOTERS)
        blended, is_blend = _blended(jury, panel, n_clusters)
        blended = _filled(blended, pool.views["standard"], n_clusters or 2)
        labels, mistakes = _corrected(jury, panel, blended, Links.of(constraints))
        while len(kept := np.unique(labels)) < (n_clusters or 2):
            labels = np.where(np.isin(blended, kept), labels, blended)
    else:
        scores, weights = pool.expected, softmax(pool.expected / _UNAIDED_TEMPERATURE)
        blended = labels = pool.labels[weights.argmax()]
        is_blend, mistakes = False, 0.0
    return Choice(
        labels=canonical(labels),
        is_blend=is_blend,
        n_moved=int((labels != blended).sum()),
        n_judging=len(links),
        mistakes=mistakes if len(links) >= ENOUGH_CONSTRAINTS else None,
        learned=jury.learned,
        scores=scores,
        weights=weights,
        satisfied=(joined == links.must).sum(axis=1),
        agreements=agreement(joined, links.must, np.ones((1, len(links))))[0],
        similarities=np.array([ari(each, labels[jury.sample]) for each in jury.sampled]),
    )


def _blended(jury: Jury, panel: Panel, n_clusters: int | None) -> tuple[np.ndarray, bool]:
    """The panel's clustering, and whether that is a blend and not its leader alone."""
    votes, leader = jury.votes(panel, jury.sample), next(iter(panel))
    starts = jury.sampled[[*panel][:_STARTS]]
    blend = best_blend(votes, starts, n_clusters)
    blocks = _blocks(np.arange(jury.n_rows))
    if blend and blend.expected_ari > Blend.of(votes, starts[0]).expected_ari + _WORTH_BLENDING:
        return np.concatenate([blend.place(jury.votes(panel, rows)) for rows in blocks]), True
    return np.concatenate([jury.labels(leader, rows) for rows in blocks]), False


def _filled(labels: np.ndarray, X: np.ndarray, fewest: int) -> np.ndarray:
    """If a learned cluster stayed empty, the widest cluster is cut across its longest axis in its place."""
    labels = np.unique(labels, return_inverse=True)[1]
    for new in range(labels.max() + 1, fewest):
        members = [np.flatnonzero(labels == cluster) for cluster in range(new)]
        rows = max(members, key=lambda rows: (len(rows) * X[rows].var(axis=0).sum(), len(rows)))
        along = principal(X.__getitem__, rows[sample_rows(len(rows), _BLOCK_ROWS)], 1)(rows)[:, 0]
        count = np.clip(np.count_nonzero(along < 0), 1, len(rows) - 1)
        labels[rows[np.argsort(along, kind="stable")[:count]]] = new
    return labels


def _corrected(jury: Jury, panel: Panel, labels: np.ndarray, links: Links) -> tuple[np.ndarray, float]:
    """The labels once the links have moved their own rows, and the share of links that seem wrong."""
    names, sampled = np.unique(labels[jury.sample], return_inverse=True)
    members = one_hot(sampled, len(names))
    # Each of the panel's clusters passes its votes on to those of the result, as it shares their rows.
    shares = members @ jury.votes(panel, jury.sample).T + 1e-6
    shares, sizes = shares / shares.sum(axis=0), members.mean(axis=1, dtype=np.float64)

    def memberships(rows: np.ndarray) -> np.ndarray:
        return np.hstack([shares @ jury.votes(panel, block, power=1) for block in _blocks(rows)])

    trust = estimate_trust(memberships(np.unique(jury.links.pairs)), sizes, jury.links)
    rows = np.unique(links.pairs)
    before = sharpened(memberships(rows), sizes, trust.sharpness).astype(np.float32)
    after = follow_links(before, links, trust.mistakes)[0]
    # Other rows stay where the blend put them, which suits the ARI better than their likeliest cluster.
    moves = (after.argmax(axis=0) != before.argmax(axis=0)) | (after.max(axis=0) > _SURE)
    moves &= np.isin(labels[rows], names)
    corrected = labels.copy()
    corrected[rows[moves]] = names[after.argmax(axis=0)[moves]]
    return corrected, trust.mistakes


def _blocks(rows: np.ndarray) -> list[np.ndarray]:
    return np.array_split(rows, -(-len(rows) // _BLOCK_ROWS))
