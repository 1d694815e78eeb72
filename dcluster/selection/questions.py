"""The pairs of rows, and the single rows, that are most worth asking about."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dcluster.algorithms.dendrogram import components
from dcluster.data import ConstraintSet
from dcluster.distances.nearest import sample_rows
from dcluster.parallel import one_native_thread
from dcluster.selection.answers import Answer, Answers
from dcluster.selection.ensemble import Ensemble, FittedRows
from dcluster.selection.limits import Limits
from dcluster.selection.pool import SAMPLE_ROWS
from dcluster.selection.posterior import Posterior
from dcluster.selection.views import Views

_PAIRS, _PARTNERS, _COMMITTEE = 2000, 500, 80
_TYPICAL = 0.4  # the share of each cluster's rows that others are compared with
_DISPUTED = 0.6  # the share of the pairs that may be asked
_SHORTLIST = 3
_ANSWER_VARIANCE = 0.15

Pairs = Collection[tuple[int, ...]]


@dataclass(frozen=True, eq=False)
class Questions:
    """A pool as the source of questions, about all of its rows or just the `allowed` ones."""

    views: Views
    pool: Any
    limits: Limits
    seed: int
    allowed: np.ndarray | None = None

    def pair(self, answers: Answers) -> tuple[int, int] | None:
        """The pair to ask about next, or None if none is open."""
        if self.pool is None:
            rng = np.random.default_rng(len(answers.standing))
            a, b = sorted(rng.choice(answers.n_rows, 2, replace=False).tolist())
            return a, b
        return next(((a, b) for a, b in self.pairs(answers, 1).tolist()), None)

    def likely_groups(self, answers: Answers, row: int) -> list[Any]:
        """The names of the groups, the likeliest for that row first."""
        X = self.views.main
        return sorted(answers.groups, key=lambda name: np.abs(X[answers.groups[name]] - X[row]).sum(1).min())

    def doubtful(self, answers: Answers) -> list[Answer]:
        """The answers and constraints that the others make unlikely, the least likely first."""
        return []

    @one_native_thread()
    def pairs(self, answers: Answers, count: int) -> np.ndarray:
        """Up to `count` pairs, (count, 2), on which the good candidates disagree, and that are still open."""
        known, skipped = answers.constraints, answers.unsure(2)
        rng = np.random.default_rng([self.seed, len(known)])
        posterior, committee = self._committee(known)
        rows = self._rows()
        sample = posterior.sample if rows is self.pool.sample else FittedRows(self.pool, rows)
        drawn = _draw(committee, [*committee.fits(sample)], rows, max(_PAIRS, 2 * count), rng)
        drawn = drawn.take(_open(drawn.rows, known, skipped, self.pool.n_rows))
        # Until something is learned, all candidates may be far off, the more so if none is convincing.
        period = 4 if posterior.is_convinced else 2
        at_random = ((len(known) + np.arange(count)) % period == period - 1) & (not posterior.learned)
        uses = np.bincount(np.append(known.must_link, known.cannot_link), minlength=self.pool.n_rows)
        return _pick(drawn, uses, at_random)

    @one_native_thread()
    def row(self, answers: Answers) -> int | None:
        """A row to put into one of `groups` of rows, or into a new one. None if every row has been asked.

        It is drawn from the rows that the committee is least sure to put with any group.
        """
        known, groups = answers.constraints, answers.groups.values()
        skipped = [row for (row,) in answers.unsure(1)]
        if self.pool is None:
            return next((row for row in range(answers.n_rows) if (row,) not in answers.standing), None)
        asked = np.concatenate([np.array([*skipped], dtype=np.intp), *groups])
        rows = np.setdiff1d(self._rows(), asked)
        if not len(rows):
            return None
        committee = self._committee(known)[1]

        def votes(positions: np.ndarray) -> np.ndarray:
            return committee.votes(committee.memberships(FittedRows(self.pool, positions)))

        own, doubts = votes(rows), np.ones(len(rows))
        for group in groups:
            doubts = np.minimum(doubts, 1 - votes(group).mean(axis=1) @ own)
        rng = np.random.default_rng([self.seed, len(asked)])
        return int(rng.choice(rows[_most_disputed(doubts.clip(min=0))]))

    def _committee(self, known: ConstraintSet) -> tuple[Posterior, Ensemble]:
        posterior = Posterior(self.pool, known, limits=self.limits, seed=self.seed)
        return posterior, posterior.ensemble(posterior.weights, _COMMITTEE)

    def _rows(self) -> np.ndarray:
        if self.allowed is None or len(self.allowed) == self.pool.n_rows:
            return self.pool.sample
        return self.allowed[sample_rows(len(self.allowed), SAMPLE_ROWS)]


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
    """The upper share, but none that is far below the top: the candidates may agree on most pairs."""
    top = doubts.max()
    return doubts >= min(top, max(np.quantile(doubts, 1 - _DISPUTED), 0.2 * top))


def _open(pairs: np.ndarray, known: ConstraintSet, skipped: Pairs, n_rows: int) -> np.ndarray:
    """The positions of the pairs whose answer is unknown, at most one for two groups of must-linked rows."""
    group = components(known.must_link, n_rows).astype(np.int64)

    def keys(rows: np.ndarray) -> np.ndarray:
        return np.sort(group[rows], axis=1) @ [n_rows, 1]

    first = np.sort(np.unique(keys(pairs), return_index=True)[1])
    pairs, settled = pairs[first], keys(np.vstack([known.cannot_link, *skipped]))
    return first[(group[pairs[:, 0]] != group[pairs[:, 1]]) & ~np.isin(keys(pairs), settled)]
