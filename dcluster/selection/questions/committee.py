"""Query by committee: pairs on which the good candidates disagree. Many can be asked at a time."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from dcluster.algorithms.hierarchical.dendrogram import components
from dcluster.data import ConstraintSet
from dcluster.data.tables.sampling import sample_rows
from dcluster.selection.choice.ensemble import Ensemble, FittedRows
from dcluster.selection.choice.posterior import Posterior
from dcluster.selection.pool.pool import Pool

_PAIRS, _PARTNERS, _COMMITTEE = 2000, 500, 80
_TYPICAL = 0.4  # the share of each cluster's rows that others are compared with
_DISPUTED = 0.6  # the share of the pairs that may be asked
_SHORTLIST = 3
_ANSWER_VARIANCE = 0.15

Pairs = Collection[tuple[int, ...]]


def disputed_pairs(
    pool: Pool,
    posterior: Posterior,
    rows: np.ndarray,
    known: ConstraintSet,
    skipped: Pairs,
    at_random: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Up to `len(at_random)` open pairs of `rows`. Where that mask is true, the pair is a random one."""
    committee = posterior.ensemble(posterior.weights, _COMMITTEE)
    batch = posterior.compared if rows is pool.compared_rows else FittedRows(pool, rows)
    drawn = _draw(committee, [*committee.fits(batch)], rows, max(_PAIRS, 2 * len(at_random)), rng)
    drawn = drawn.take(open_pairs(drawn.rows, known, skipped, pool.n_rows))
    uses = np.bincount(np.append(known.must_link, known.cannot_link), minlength=pool.n_rows)
    return _pick(drawn, uses, at_random)


class _Pairs(NamedTuple):
    """Pairs that may be asked, in random order.

    Attributes:
        rows: (pairs, 2): any row, and its partner.
        is_typical: Whether the partner is typical of its cluster, so that the answer places the other row.
        deviations: (fits, pairs). `deviations.T @ deviations` is the covariance of the committee's answers.
        doubts: The variance of each pair's answer within the fits, which is due to soft memberships.
    """

    rows: np.ndarray
    is_typical: np.ndarray
    deviations: np.ndarray
    doubts: np.ndarray

    def take(self, kept: np.ndarray) -> "_Pairs":
        return _Pairs(self.rows[kept], self.is_typical[kept], self.deviations[:, kept], self.doubts[kept])


def _draw(
    committee: Ensemble, fits: list[np.ndarray], rows: np.ndarray, size: int, rng: np.random.Generator
) -> _Pairs:
    """Twice `size` random pairs of `rows`, for which each member has the memberships in `fits`."""
    votes = committee.votes(np.vstack([each.reshape(-1, len(rows)) for each in fits]))
    partners = sample_rows(len(rows), _PARTNERS)
    together = votes.T @ votes[:, partners]
    typical = _typical(together[partners])
    a = rng.integers(len(rows), size=2 * size)
    b = np.append(rng.choice(np.flatnonzero(typical), size), rng.integers(len(partners), size=size))

    labelings = [each.argmax(axis=1).astype(np.int16) for each in fits]
    counts = np.array([len(each) for each in labelings])
    weights = np.repeat(committee.weights / counts, counts)
    says = np.vstack([each[:, a] == each[:, partners[b]] for each in labelings])
    deviations = (np.sqrt(weights)[:, None] * (says - weights @ says)).astype(np.float32)
    doubts = together[a, b] * (1 - together[a, b]) - (deviations**2).sum(axis=0)
    return _Pairs(rows[np.column_stack([a, partners[b]])], typical[b], deviations, doubts)


def _pick(pairs: _Pairs, uses: np.ndarray, at_random: np.ndarray) -> np.ndarray:
    """A pair for each of `at_random`, given the number of constraints that each row has.

    Each is, of a shortlist of disputed pairs, the one whose answer would most reduce the disagreement over
    all pairs, given those before it, if the answers were Gaussian. Shortlists are random and prefer rows that
    have no constraint: the classes may be in no candidate, and learners then need answers from all over.
    """
    residual, chosen = pairs.deviations.copy(), []
    listed, is_open = np.zeros(len(pairs.rows)), np.ones(len(pairs.rows), dtype=bool)
    for is_random in at_random[: len(pairs.rows)]:
        disputes = (residual**2).sum(axis=0)
        if is_random:
            shortlist = np.flatnonzero(is_open)[-1:]
        else:
            preferred = is_open & pairs.is_typical
            eligible = np.flatnonzero(preferred if preferred.any() else is_open)
            disputed = eligible[_most_disputed((disputes + pairs.doubts)[eligible])]
            shortlist = disputed[np.lexsort((listed[disputed], uses[pairs.rows[disputed, 0]]))[:_SHORTLIST]]
        variances = disputes + _ANSWER_VARIANCE
        gains = ((residual[:, shortlist].T @ residual) ** 2).sum(axis=1) / variances[shortlist]
        chosen.append(best := shortlist[gains.argmax()])
        listed[shortlist] += 1
        uses[pairs.rows[best]] += 1
        is_open[best] = False
        step = 1 / (variances[best] + np.sqrt(variances[best] * _ANSWER_VARIANCE))
        residual -= step * np.outer(residual[:, best], residual[:, best] @ residual)
    return np.sort(pairs.rows[chosen], axis=1)


def _typical(together: np.ndarray) -> np.ndarray:
    """Mark the rows nearest the core of their cluster, by co-assignment probability."""
    closeness = together**2
    sureness = closeness.sum(axis=1) / together.sum(axis=1)
    outdone = ((sureness > sureness[:, None]) * closeness).sum(axis=1)
    return outdone <= _TYPICAL * closeness.sum(axis=1)


def _most_disputed(doubts: np.ndarray) -> np.ndarray:
    """A mask of the most disputed pairs, without any far below the top: most may not be disputed at all."""
    top = doubts.max()
    return doubts >= min(top, max(np.quantile(doubts, 1 - _DISPUTED), 0.2 * top))


def open_pairs(pairs: np.ndarray, known: ConstraintSet, skipped: Pairs, n_rows: int) -> np.ndarray:
    """The positions of the pairs whose answer is unknown, at most one for two groups of must-linked rows."""
    group = components(known.must_link, n_rows).astype(np.int64)

    def keys(rows: np.ndarray) -> np.ndarray:
        return np.sort(group[rows], axis=1) @ [n_rows, 1]

    first = np.sort(np.unique(keys(pairs), return_index=True)[1])
    pairs, settled = pairs[first], keys(np.vstack([known.cannot_link, *skipped]))
    return first[(group[pairs[:, 0]] != group[pairs[:, 1]]) & ~np.isin(keys(pairs), settled)]
