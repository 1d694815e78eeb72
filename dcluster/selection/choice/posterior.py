"""All candidates, pooled and learned, weighed by the constraints."""

import numpy as np
from scipy.special import logsumexp, softmax

from dcluster.algorithms.constrained.constraints import WeightedConstraints
from dcluster.data import ConstraintSet
from dcluster.measures.external import ari
from dcluster.selection.answers.groups import KnownGroups
from dcluster.selection.choice.ensemble import Ensemble, FittedRows, Learned, Member, Pooled, member_labels
from dcluster.selection.choice.learners import LearnedCandidate, learn
from dcluster.selection.choice.likelihood import log_evidence, log_scale_fit
from dcluster.selection.limits import Limits
from dcluster.selection.pool.pool import Pool
from dcluster.selection.pool.similarity import together_share

_MOST_CONSTRAINTS = 1000
_TEMPERATURE = 3.0  # divides the log evidence, so that several good candidates share the vote
_CONVINCING = 0.5  # a candidate with a higher rating is taken to show real clusters
_REFUTING = 0.3  # unless the leader violates more than this share of the constraints
_LEARNED_PENALTY = 10.0  # the log odds that a learner loses for each unit of rating that it gives up
_MOST_VOTERS = 8000
_SUPERVISED_ODDS, _SUPERVISED_POWER = 8.0, 6
_NEGLIGIBLE = 1e-3  # a candidate with less than this share of the leader's weight is left out


class Posterior:
    """How likely each candidate is, given the constraints. The pool's come first, then the learned ones.

    Attributes:
        constraints: The constraints that train and score the candidates. Of very many, a random subset.
        compared: The rows on which clusterings are compared.
        compared_labels: Each candidate's labels on those rows.
        together: (candidates, constraints), the probability that a constraint's rows share a cluster. For a
            learned candidate it is that of a fit which did not see the constraint.
        scores: Each candidate's log evidence.
        weights: Each candidate's tempered posterior probability.
    """

    def __init__(
        self,
        pool: Pool,
        constraints: ConstraintSet,
        *,
        limits: Limits,
        seed: int,
        groups: KnownGroups | None = None,
        learns: bool = True,
    ) -> None:
        self.constraints = weighted = WeightedConstraints.of(constraints, most=_MOST_CONSTRAINTS)
        self.compared = FittedRows(pool, pool.compared_rows)
        self.compared_labels = pool.labels[:, pool.compared_rows]
        self.together = weighted.together(pool.labels)
        self.scores, shares = log_evidence(self.together, pool.shares, weighted), pool.shares
        self.learned, self._features = (
            learn(pool, self.scores, weighted, groups, limits, seed) if learns else ([], {})
        )
        self._members: list[Member] = [*map(Pooled, range(len(pool.labels)), pool.n_clusters.tolist())]
        if self.learned:
            self._members += [each.member for each in self.learned]
            labels = np.array([member_labels(e.member, self._features, self.compared) for e in self.learned])
            held_out = np.array([each.held_out for each in self.learned])
            self.compared_labels = np.vstack([self.compared_labels, labels])
            self.together = np.vstack([self.together, held_out])
            shares = np.append(shares, own := together_share(labels))
            self.scores = np.append(self.scores, log_evidence(held_out, own, weighted))
        convincing = _convincing(pool, weighted)
        pooled_prior = pool.log_prior - logsumexp(pool.log_prior)
        prior = np.append(pooled_prior, _learned_prior(pool, convincing, self.compared_labels))
        logs = self.scores / _TEMPERATURE + prior
        if groups:
            logs[len(pool.labels) :] += _supervised_prior(self.learned, groups)
        if pool.kind.uses_link_rate and not weighted.must.all():
            logs += log_scale_fit(self.together, shares, weighted)
        self.weights = softmax(logs)

    def ensemble(self, weights: np.ndarray, size: int) -> Ensemble:
        """The candidates of most weight, at most `size`."""
        best = np.argsort(-weights, kind="stable")[:size]
        best = best[weights[best] > _NEGLIGIBLE * weights.max()]
        n_voters = np.cumsum([np.prod(self._members[i].shape) for i in best])
        best = best[: max(1, np.count_nonzero(n_voters <= _MOST_VOTERS))]
        members = tuple(self._members[i] for i in best)
        used = {m.features: self._features[m.features] for m in members if isinstance(m, Learned)}
        return Ensemble(members, weights[best] / weights[best].sum(), used)


def _convincing(pool: Pool, constraints: WeightedConstraints) -> np.ndarray:
    """Some of the best rated candidates, if their rating is high and the constraints do not refute the first.

    The plainest clusters, such as those of a nominal column, need not be the ones that the user means.
    Letting the constraints refute them helps on such data.
    """
    best = np.argsort(-pool.expected, kind="stable")[:40:4]
    violated = np.count_nonzero(constraints.together(pool.labels[best[:1]]) != constraints.must)
    return best[(pool.expected[best] > _CONVINCING) & (violated <= _REFUTING * len(constraints))]


def _supervised_prior(learned: list[LearnedCandidate], groups: KnownGroups) -> np.ndarray:
    """The log prior odds of each classifier of the groups, against the other learned candidates.

    High odds help a little on tables and on texts. They fall fast as rows are in no group or alone in
    one, which helps where the classes are too many for the answers to have found them all.
    """
    is_supervised = np.array([each.is_supervised for each in learned], bool)
    odds = _SUPERVISED_ODDS * (groups.coverage * groups.completeness) ** _SUPERVISED_POWER
    return is_supervised * np.log(odds * len(learned) / max(1, is_supervised.sum()) + 1e-3)


def _learned_prior(pool: Pool, convincing: np.ndarray, compared_labels: np.ndarray) -> np.ndarray:
    """The learners' log prior. Together they equal the pool, unless they depart from convincing clusters.

    This helps on shapes of which only some are named: a classifier would absorb the others.
    """
    learned = compared_labels[len(pool.labels) :]
    ratings = [
        max([_CONVINCING, *(pool.expected[i] * ari(compared_labels[i], labels) for i in convincing)])
        for labels in learned
    ]
    shortfalls = pool.expected[convincing].max(initial=_CONVINCING) - np.array(ratings)
    return -_LEARNED_PENALTY * shortfalls - np.log(max(len(learned), 1))
