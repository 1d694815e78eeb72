"""All candidates, pooled and learned, weighed by the links."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache

import numpy as np
from scipy.special import logsumexp, softmax

from dcluster.algorithms.choice.evidence import evidence, together_share
from dcluster.algorithms.choice.learners import FOLDS, learn
from dcluster.algorithms.choice.pool import Pool
from dcluster.algorithms.constrained.links import Links
from dcluster.algorithms.constrained.models import one_hot
from dcluster.data import ConstraintSet
from dcluster.distances.nearest import sample_rows
from dcluster.measures.external import ari

_SAMPLE_ROWS, _JUDGING_LINKS = 2000, 1000
_TEMPERATURE = 3.0
_CONVINCING, _CONVICTION = 0.5, 10.0  # a rating, and the log odds for each unit above it
_REFUTING = 0.3  # the share of the links that a candidate violates
_MOST_VOTES = 8000  # clusters of all of a panel's fits
_NEGLIGIBLE = 1e-3  # of the leader's weight

Panel = Mapping[int, float]
"""Some candidates by their position, the best first, with weights that add up to 1."""


class Jury:
    """The pool's candidates, then the learned ones, as clusterings of any rows.

    Attributes:
        links: Those that teach and judge the candidates: all, or a sample of very many.
        sample: The rows on which clusterings are compared.
        sampled: (candidates, sample), their labels there.
        together: (candidates, links), the probability that a link's rows share a cluster. For a learned
            candidate it is that of a fit which did not see the link.
        scores: The log evidence of each.
        weights: A tempered posterior.
        is_convinced: Whether the data plainly has clusters, which the links do not refute.
    """

    def __init__(self, pool: Pool, constraints: ConstraintSet, *, n_clusters: int | None, seed: int) -> None:
        self.links = links = Links.of(constraints, most=_JUDGING_LINKS)
        self.learned = learn(pool, links, n_clusters, seed)
        convincing = _convincing(pool, links)
        self.is_convinced = len(convincing) > 0
        self._pooled = pool.labels
        self.n_pooled, self.n_rows = pool.labels.shape
        self.sample = _sample(pool.labels)
        fits = self.fits(range(self.n_pooled, self.n_pooled + len(self.learned)), self.sample)
        self.sampled = np.vstack([pool.labels[:, self.sample], *(each[-1].argmax(axis=0) for each in fits)])
        self.together = np.vstack([links.together(pool.labels), *(each.held_out for each in self.learned)])
        self.scores = evidence(self.together, together_share(self.sampled), links)
        priors = pool.log_prior - logsumexp(pool.log_prior), _learned_prior(pool, convincing, self.sampled)
        self.weights = softmax(self.scores / _TEMPERATURE + np.concatenate(priors))

    def panel(self, size: int) -> Panel:
        """The likeliest candidates, at most `size`."""
        best = np.argsort(-self.weights, kind="stable")[:size]
        best = best[self.weights[best] > _NEGLIGIBLE * self.weights.max()]
        fits = np.where(best < self.n_pooled, 1, FOLDS + 1)
        votes = np.cumsum(fits * (self.sampled[best].max(axis=1).astype(int) + 1))
        best = best[: max(1, np.count_nonzero(votes <= _MOST_VOTES))]
        return dict(zip(best.tolist(), (self.weights[best] / self.weights[best].sum()).tolist(), strict=True))

    def fits(self, candidates: Iterable[int], rows: np.ndarray) -> Iterator[np.ndarray]:
        """The memberships, (fits, clusters, rows), of each candidate. Its last fit has seen all links."""
        features = cache(lambda space: space(rows))
        for candidate in candidates:
            if candidate < self.n_pooled:
                labels = self._pooled[candidate]
                yield one_hot(labels[None, rows], int(labels.max()) + 1)
            else:
                each = self.learned[candidate - self.n_pooled]
                yield each.model.memberships(features(each.space))

    def labels(self, candidate: int, rows: np.ndarray) -> np.ndarray:
        [fits] = self.fits([candidate], rows)
        return fits[-1].argmax(axis=0)

    def votes(self, panel: Panel, rows: np.ndarray, *, power: float = 0.5) -> np.ndarray:
        """(clusters of all fits, rows): memberships, times that power of the fit's share of the weight.

        With the root, the product of two rows' votes is the probability that they are together.
        """
        cases = zip(self.fits(panel, rows), panel.values(), strict=True)
        return np.vstack(
            [np.float32(weight / len(fits)) ** power * fits.reshape(-1, len(rows)) for fits, weight in cases]
        )


def _sample(labelings: np.ndarray) -> np.ndarray:
    """Random rows, and one of each cluster that they miss, which a blend would otherwise lose."""
    rows = sample_rows(labelings.shape[1], _SAMPLE_ROWS)
    for labels in labelings:
        missed = np.flatnonzero(np.isin(labels, labels[rows], invert=True))
        rows = np.union1d(rows, missed[np.unique(labels[missed], return_index=True)[1]])
    return rows


def _convincing(pool: Pool, links: Links) -> np.ndarray:
    """Some of the best rated candidates, if their rating is high and the links do not refute the first.

    The plainest clusters, such as those of a nominal column, need not be the ones that the user means.
    """
    best = np.argsort(-pool.expected, kind="stable")[:40:4]
    violated = np.count_nonzero(links.together(pool.labels[best[:1]]) != links.must)
    return best[(pool.expected[best] > _CONVINCING) & (violated <= _REFUTING * len(links))]


def _learned_prior(pool: Pool, convincing: np.ndarray, sampled: np.ndarray) -> np.ndarray:
    """Together they are as likely as the pool, unless they depart from clusters that the data plainly has.

    Links do not always show that: suggested pairs leave out what all of the pool agrees on.
    """
    learned = sampled[len(pool.labels) :]
    ratings = [
        max([_CONVINCING, *(pool.expected[i] * ari(sampled[i], labels) for i in convincing)])
        for labels in learned
    ]
    shortfalls = pool.expected[convincing].max(initial=_CONVINCING) - np.array(ratings)
    return -_CONVICTION * shortfalls - np.log(max(len(learned), 1))
