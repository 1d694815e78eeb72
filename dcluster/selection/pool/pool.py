"""The pool: the clusterings that were made without constraints, and that can be chosen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np

from dcluster.data.tables.sampling import sample_rows
from dcluster.distances.nearest import all_clustered, follow_nearest, nearest_rows
from dcluster.errors import RunError
from dcluster.hashing import array_digest
from dcluster.measures.external import ari, canonical
from dcluster.parallel import one_native_thread
from dcluster.preprocess.checksums import row_hashes
from dcluster.selection.kinds import Kind
from dcluster.selection.limits import Limits
from dcluster.selection.pool.candidates import is_given
from dcluster.selection.pool.fits import Fit, compact
from dcluster.selection.pool.rating import rate
from dcluster.selection.pool.similarity import mutual_ari, together_share
from dcluster.selection.views.views import Views

T = TypeVar("T")

COMPARED_ROWS = 2000

_ROUGH_COUNTS = (2, 3, 4, 5, 6, 8, 10, 12)
_AS_GOOD, _SAME = 0.01, 0.95  # a difference in expected ARI, and an ARI between two fits
_VOTERS, _VOTING_ROWS = 60, 5000
_DOUBT = 0.12  # the temperature of the votes, in units of r (1 - r) for the best rating r
_FINE_POWER, _FINEST = 2.0, 20  # votes on vectors fall by this power of the count, up to this count
_LEAD = 1e-9


@one_native_thread()
def ratings(views: Views, fits: Sequence[Fit], labels: np.ndarray, limits: Limits, seed: int) -> np.ndarray:
    """Each fit's rating, with the most central of the well-rated ones raised to the lead.

    The rows are put in their canonical order, so that the one given does not matter.
    """
    views, labels = views.in_order(), np.array([compact(canonical(each[views.order])) for each in labels])
    expected = rate(views, fits, labels, seed)
    penalties = np.array([limits.size_penalty(each) for each in labels])
    is_allowed = _within(limits, labels) | [is_given(fit) for fit in fits]
    if (rated := expected * penalties * is_allowed).max() > 0:
        central = _central(views, labels, expected * penalties, rated)
        if central != rated.argmax():
            expected[central] = rated.max() / penalties[central] + _LEAD
    return expected


def _central(views: Views, labels: np.ndarray, votes: np.ndarray, rated: np.ndarray) -> int:
    """The labeling with the highest product of `rated` and its mean ARI with those of the highest `votes`.

    Which of many close ratings is highest depends on the seed, and their medoid much less. The higher the
    best rating, the fewer others have a say. The leader stays if it is nearly the same clustering.
    """
    distinct = {array_digest(labels[i]): i for i in np.argsort(-votes, kind="stable")[::-1]}.values()
    voters, rivals = (sorted(distinct, key=lambda i: (-by[i], i))[:_VOTERS] for by in (votes, rated))
    among, rows = np.union1d(voters, rivals), sample_rows(labels.shape[1], _VOTING_ROWS)
    X, best = views.main[rows], votes.max()
    similarities = mutual_ari(all_clustered(X, labels[np.ix_(among, rows)]))
    weights = np.exp((votes[among] - best) / (_DOUBT * best * max(1 - best, 0.01)))
    if views.geometry.kind.is_embedding:  # its many fine cuts are all alike, and would outvote a coarse one
        weights /= np.clip(labels[among].max(axis=1) + 1.0, 1, _FINEST) ** _FINE_POWER
    central, leader = (similarities @ weights * rated[among]).argmax(), rated[among].argmax()
    is_other = similarities[central, leader] < _SAME and rated[among[central]] > 0
    return int(among[central] if is_other else rated.argmax())


def _within(limits: Limits, labelings: np.ndarray) -> np.ndarray:
    """Which labelings have an allowed number of clusters, without small ones unless that leaves none."""
    fewest, most = limits.fewest, limits.most(labelings.shape[1])
    if limits.counts or limits.min_size:
        sizeable = np.array([limits.n_sizeable(labels) for labels in labelings], int)
        if (is_sound := (fewest <= sizeable) & (sizeable <= most)).any():
            return is_sound
    counts = labelings.max(axis=1).astype(int) + 1
    return (fewest <= counts) & (counts <= most)


@dataclass(frozen=True, eq=False)
class RatedFits:
    """Fits with their labels, (fits, rows), and the ARI that each can expect without constraints."""

    fits: Sequence[Fit]
    labels: np.ndarray
    expected: np.ndarray

    def eligible(self, limits: Limits, order: np.ndarray | None = None) -> "RatedFits":
        """One fit for each distinct labeling whose number of clusters is within the limits, the best first.

        The user's own candidates all stay. `order` is the rows' canonical order, if they are not in it.
        """
        fewest, most = limits.fewest, limits.most(self.labels.shape[1])
        is_fit, is_labeling = _within(limits, self.labels), [is_given(fit) for fit in self.fits]
        expected = self.expected * [limits.size_penalty(labels) for labels in self.labels]
        distinct: dict[tuple[str, str], int] = {}
        for i in np.argsort(-expected, kind="stable"):
            if is_fit[i] or is_labeling[i]:
                method = self.fits[
                    i
                ].method  # a user's algorithm is ranked even if one of ours agrees with it
                owner = self.fits[i].key if is_labeling[i] else method.algorithm.name * method.is_own
                distinct.setdefault((owner, array_digest(self.labels[i])), i)
        if not (kept := list(distinct.values())):
            wanted = limits.exact or (f"{fewest} to {most}" if limits.counts else "two or more")
            raise RunError(
                f"No clustering could be chosen: no fit of the pool succeeded with {wanted} clusters."
            )
        if (twin := self._twin_with_rule(kept, expected, order)) is not None:
            expected[twin] = expected[kept[0]]
            kept.insert(0, kept.pop(kept.index(twin)))
        return RatedFits([self.fits[i] for i in kept], self.labels[kept], expected[kept])

    def _twin_with_rule(
        self, ranked: list[int], expected: np.ndarray, order: np.ndarray | None
    ) -> int | None:
        """A fit that is as good as the leader, agrees with it on the leader's subsample, and can `predict`.

        A leader without `predict` gives each other row its nearest fitted row's label, which frays borders.
        Taking its twin helps a little on touching blobs of many rows.
        """
        leader, n_rows = self.fits[ranked[0]].method, self.labels.shape[1]
        if leader.has_rule or leader.subset is None or 2 * leader.subset > n_rows:
            return None
        own, seen = self.labels[ranked[0]], sample_rows(n_rows, leader.subset)
        seen = seen if order is None else order[seen]
        seen = seen[own[seen] >= 0]
        for i in ranked:
            labels, is_as_good = self.labels[i], expected[i] >= expected[ranked[0]] - _AS_GOOD
            is_rival = is_as_good and self.fits[i].method.has_rule and labels.max() == own.max()
            if is_rival and ari(own[seen], labels[seen]) >= _SAME:
                return i
        return None


@dataclass(frozen=True, eq=False)
class Pool(RatedFits):
    """Rated fits whose labels are those that a model would give: no row is noise, and equal rows agree."""

    views: Views

    @classmethod
    def of(cls, rated: RatedFits, views: Views) -> Self:
        labels, first_equal = rated.labels.copy(), _first_equal(views)
        for fit, own in zip(rated.fits, labels, strict=True):
            if (own < 0).any():
                own[:] = _without_noise(own, views, fit.view, fit.method.subset)
            if first_equal is not None and (alike := canonical(own[first_equal])).max() == own.max():
                own[:] = alike
        return cls(rated.fits, labels, rated.expected, views)

    @classmethod
    def rough(cls, views: Views) -> Self:
        """A stand-in of Voronoi partitions around random rows, to ask questions before any fit is done."""
        X, rng = views.main, np.random.default_rng(0)
        distinct = np.unique(X[views.row_subset(COMPARED_ROWS)], axis=0)
        counts = [min(count, len(distinct)) for count in _ROUGH_COUNTS]
        labels = [canonical(nearest_rows(X, rng.choice(distinct, count, replace=False))) for count in counts]
        return cls([], np.array(labels), np.zeros(len(labels)), views)

    def derived(self, make: Callable[["Pool"], T]) -> T:
        """What `make` gives for this pool. It is made once, and kept as long as the pool."""
        if make not in self._derived:
            self._derived[make] = make(self)
        return self._derived[make]

    @cached_property
    def _derived(self) -> dict[object, Any]:
        return {}

    @property
    def n_rows(self) -> int:
        return self.labels.shape[1]

    @property
    def kind(self) -> Kind:
        return self.views.geometry.kind

    @property
    def log_prior(self) -> np.ndarray:
        """Each candidate's unnormalised log probability before any constraint."""
        return self.expected / self.kind.prior_scale

    @cached_property
    def n_clusters(self) -> np.ndarray:
        """Each candidate's number of clusters."""
        return self.labels.max(axis=1).astype(int) + 1

    @cached_property
    def shares(self) -> np.ndarray:
        """The share of all pairs of rows that each candidate puts together."""
        return together_share(self.labels[:, self.compared_rows])

    @cached_property
    def compared_rows(self) -> np.ndarray:
        """The rows on which clusterings are compared: random ones, and one of each cluster that they miss."""
        rows = sample_rows(self.n_rows, COMPARED_ROWS)
        for labels, count in zip(self.labels, self.n_clusters, strict=True):
            for missed in np.flatnonzero(np.bincount(labels[rows], minlength=count) == 0):
                rows = np.union1d(rows, [np.argmax(labels == missed)])
        return rows


def _without_noise(labels: np.ndarray, views: Views, view: str, size: int | None) -> np.ndarray:
    """The labels with each noise row in the cluster of its nearest clustered row, among those fitted on."""
    filled = follow_nearest(views.fitted(view, size), labels[views.row_subset(size)])
    return canonical(filled[views.order.argsort() if size is None else views.nearest(view, size)])


def _first_equal(views: Views) -> np.ndarray | None:
    """For each row, the first one in canonical order with its values; None if no two are equal."""
    hashes = row_hashes(views.X)
    distinct, first = np.unique(hashes[views.order], return_index=True)
    return views.order[first][distinct.searchsorted(hashes)] if len(first) < len(hashes) else None
