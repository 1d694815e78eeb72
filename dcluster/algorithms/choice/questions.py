"""The pairs of rows that are most worth asking about."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from dcluster.algorithms.choice.jury import Jury
from dcluster.algorithms.choice.pool import Fits, Pool
from dcluster.algorithms.dendrogram import components
from dcluster.data import ConstraintSet
from dcluster.distances.nearest import sample_rows

_PAIRS, _PARTNERS, _COMMITTEE = 2000, 500, 80
_TYPICAL = 0.4  # the share of each cluster's rows that others are compared with
_DISPUTED = 0.6  # the share of the pairs that may be asked
_SHORTLIST = 3
_ANSWER_VARIANCE = 0.15


Skipped = frozenset[tuple[int, int]]


@dataclass(frozen=True, eq=False)
class Questions:
    """A dataset and its pool, as the source of questions."""

    X: np.ndarray
    fits: Fits
    n_clusters: int | None
    seed: int

    def best(self, known: ConstraintSet, count: int, skipped: Skipped = frozenset()) -> np.ndarray:
        """Up to `count` pairs, (count, 2), on which the good candidates disagree, and that are still open."""
        rng = np.random.default_rng([self.seed, len(known)])
        uses = np.bincount(np.append(known.must_link, known.cannot_link), minlength=len(self.X))
        with threadpool_limits(1):  # as on a worker, so that it rounds alike
            jury = Jury(self._pool, known, n_clusters=self.n_clusters, seed=self.seed)
            # Until something is learned, all candidates may be far off, the more so if none is convincing.
            period = 4 if jury.is_convinced else 2
            at_random = ((len(known) + np.arange(count)) % period == period - 1) & (not jury.learned)
            return _pick(_draw(jury, known, skipped, max(_PAIRS, 2 * count), rng), uses, at_random)

    @cached_property
    def _pool(self) -> Pool:
        return self.fits.pool(np.asarray(self.X))


class _Pairs(NamedTuple):
    """Pairs that may be asked, in random order.

    Attributes:
        rows: (pairs, 2): any row, and its partner.
        is_typical: Whether the partner is typical of its cluster, so that the answer places the other row.
        deviations: (fits, pairs). `deviations.T @ deviations` is the covariance of the committee's answers.
        doubts: The variance of an answer that each fit has by itself.
    """

    rows: np.ndarray
    is_typical: np.ndarray
    deviations: np.ndarray
    doubts: np.ndarray


def _draw(jury: Jury, known: ConstraintSet, skipped: Skipped, size: int, rng: np.random.Generator) -> _Pairs:
    sample, panel = jury.sample, jury.panel(_COMMITTEE)
    votes, partners = jury.votes(panel, sample), sample_rows(len(sample), _PARTNERS)
    together = votes.T @ votes[:, partners]
    typical = _typical(together[partners])
    a = rng.integers(len(sample), size=2 * size)
    b = np.append(rng.choice(np.flatnonzero(typical), size), rng.integers(len(partners), size=size))
    kept = _open(sample[np.column_stack([a, partners[b]])], known, skipped, jury.n_rows)
    a, b = a[kept], b[kept]

    labelings = [fits.argmax(axis=1).astype(np.int16) for fits in jury.fits(panel, sample)]
    counts = np.array([len(each) for each in labelings])
    weights = np.repeat([*panel.values()] / counts, counts)
    says = np.vstack([each[:, a] == each[:, partners[b]] for each in labelings])
    deviations = (np.sqrt(weights)[:, None] * (says - weights @ says)).astype(np.float32)
    doubts = together[a, b] * (1 - together[a, b]) - (deviations**2).sum(axis=0)
    return _Pairs(sample[np.column_stack([a, partners[b]])], typical[b], deviations, doubts)


def _pick(pairs: _Pairs, uses: np.ndarray, at_random: np.ndarray) -> np.ndarray:
    """A pair for each of `at_random`, given the number of links that each row has.

    Each is, of a shortlist of disputed pairs, the one whose answer would most reduce the disagreement over
    all pairs, given those before it, if the answers were Gaussian. Shortlists are random and prefer rows that
    no link has yet: the classes may be in no candidate, and the learners then need answers from all over.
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
    """Which rows are surer of their companions than most of those are of theirs."""
    closeness = together**2
    sureness = closeness.sum(axis=1) / together.sum(axis=1)
    outdone = ((sureness > sureness[:, None]) * closeness).sum(axis=1)
    return outdone <= _TYPICAL * closeness.sum(axis=1)


def _most_disputed(doubts: np.ndarray) -> np.ndarray:
    """The upper share, but none that is far below the top: the candidates may agree on most pairs."""
    top = doubts.max()
    return doubts >= min(top, max(np.quantile(doubts, 1 - _DISPUTED), 0.2 * top))


def _open(pairs: np.ndarray, known: ConstraintSet, skipped: Skipped, n_rows: int) -> np.ndarray:
    """The positions of the pairs whose answer is unknown, at most one for two groups of must-linked rows."""
    group = components(known.must_link, n_rows).astype(np.int64)

    def keys(rows: np.ndarray) -> np.ndarray:
        return np.sort(group[rows], axis=1) @ [n_rows, 1]

    first = np.sort(np.unique(keys(pairs), return_index=True)[1])
    pairs, settled = pairs[first], keys(np.vstack([known.cannot_link, *skipped]))
    return first[(group[pairs[:, 0]] != group[pairs[:, 1]]) & ~np.isin(keys(pairs), settled)]
