"""Which of the known groups a row is likely to be in, quickly enough to be asked after every answer."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from dcluster.algorithms.constrained.models import one_hot
from dcluster.data.tables.sampling import sample_rows
from dcluster.selection.answers.groups import KnownGroups
from dcluster.selection.choice.classifiers import classifiers
from dcluster.selection.choice.ensemble import FittedRows
from dcluster.selection.choice.features import Spaces, feature_spaces
from dcluster.selection.pool.pool import Pool

_TRAINING_ROWS, _FOLDS, _VOTERS = 500, 5, 40
_MOST_ROWS, _MOST_JUDGED = 400, 2000  # to train on, and to check. Further rows are taken as answered.
_MOST_CLASSIFIED = 20  # groups. More are told apart by the pool's candidates alone.
_TEMPERATURE, _CLASSIFIERS_TEMPERATURE = 3.0, 7.0
_POOL_SHARE = 0.17


class Guesses(NamedTuple):
    """Probabilities, (rows, groups + 1), of which the last is that of a group that is not known yet.

    Attributes:
        known: For the constrained rows, cross-validated.
        asked: For the rows that `guess` was asked about.
        weights: A weight for each of the pool's candidates, by how well it explains the groups.
    """

    known: np.ndarray
    asked: np.ndarray
    weights: np.ndarray


class Guesser:
    """Averages a few classifiers, and the votes of the pool's clusters for the groups that they hold."""

    def __init__(self, pool: Pool) -> None:
        self._pool, self._width = pool, int(pool.n_clusters.max())

    def guess(self, groups: KnownGroups, asked: np.ndarray, rng: np.random.Generator) -> Guesses:
        """The probabilities of the groups for the constrained and the `asked` rows. There must be a group."""
        count, learned = groups.n_groups, _some_of_each(groups.classes, rng)
        judged = np.union1d(learned, sample_rows(len(groups.rows), _MOST_JUDGED))
        rows = np.append(groups.rows[judged], asked)
        train = judged.searchsorted(learned)
        classes = groups.classes[learned]
        votes, weights = self._votes(rows, train, classes, count)
        found = votes[:, :count] / (1 - votes[:, count:])
        if 2 <= count <= _MOST_CLASSIFIED:
            classified = self._classified(rows, train, classes, count, rng)
            found = _POOL_SHARE * found + (1 - _POOL_SHARE) * classified
        unknown = (votes[:, count:] + 1 / (len(train) + 1)) / 2
        found = np.hstack([found * (1 - unknown), unknown])
        known = one_hot(groups.classes % (count + 1), count + 1).T
        known[judged] = found[: len(judged)]
        return Guesses(known, found[len(judged) :], weights)

    def unexplored(self, rows: np.ndarray, seen: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """A score for `rows` that is high in large clusters which hold no `seen` row."""
        labels, each = self._pool.labels, np.arange(len(weights))[:, None]
        worth = np.sqrt(self._sizes) * weights[:, None]
        worth[each, labels[:, seen]] = 0
        return worth[each, labels[:, rows]].sum(axis=0)

    def _votes(
        self, rows: np.ndarray, train: np.ndarray, classes: np.ndarray, count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The pool's vote on each row's group, and the candidates' weights by leave-one-out likelihood.

        Within a cluster, the rows' groups are modelled by a Dirichlet process.
        """
        labels = self._pool.labels[:, rows].astype(np.intp)
        clusters = np.arange(len(labels))[:, None] * self._width + labels[:, train]
        sizes = np.bincount(classes, minlength=count)
        base = np.append((sizes + sizes.mean()) / 2, 1) / (len(train) + 1)
        alike, mates = (_n_equal(each) for each in (clusters * count + classes, clusters))
        evidence = np.log((alike + base[classes]) / (mates + 1)).sum(axis=1)
        weights = softmax(evidence / _TEMPERATURE + self._pool.log_prior)
        votes, best = np.zeros((len(rows), count + 1)), np.argsort(-weights, kind="stable")[:_VOTERS]
        for own, weight in zip(labels[best], weights[best] / weights[best].sum(), strict=True):
            cells = np.bincount(own[train] * (count + 1) + classes, minlength=(own.max() + 1) * (count + 1))
            counts = cells.reshape(-1, count + 1)[own] + base
            counts[train, classes] -= 1
            votes += weight * counts / counts.sum(axis=1, keepdims=True)
        return votes, weights

    def _classified(
        self, rows: np.ndarray, train: np.ndarray, classes: np.ndarray, count: int, rng: np.random.Generator
    ) -> np.ndarray:
        fitted, folds = FittedRows(self._pool, rows), rng.permutation(len(train)) % _FOLDS
        features = {name: fitted.features(space) for name, space in self._spaces.items()}
        seen = folds != np.arange(_FOLDS)[:, None]
        models = [*classifiers({name: Z[train] for name, Z in features.items()}, classes, count, seen, rng)]
        each_fold = np.array([model.fit().memberships(features[model.space]) for model in models])
        found = each_fold.mean(axis=1)
        found[:, :, train] = each_fold[:, folds, :, train].transpose(1, 2, 0)
        fit = np.log(found[:, classes, train] + 0.1).sum(axis=1)
        return np.einsum("l,lgr->rg", softmax(fit / _CLASSIFIERS_TEMPERATURE), found)

    @cached_property
    def _spaces(self) -> Spaces:
        """The classifiers' features. A rough pool uses only the main view, which is quickest to make."""
        pool = self._pool
        views = pool.kind.learning_views if pool.fits else (pool.kind.main_view,)
        return feature_spaces(pool, views, sample_rows(pool.n_rows, _TRAINING_ROWS))

    @cached_property
    def _sizes(self) -> np.ndarray:
        compared = self._pool.labels[:, self._pool.compared_rows]
        return np.array([np.bincount(labels, minlength=self._width) / len(labels) for labels in compared])


def _some_of_each(classes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The positions that have a class. Of very many, a random subset that misses no class."""
    known = rng.permutation(np.flatnonzero(classes >= 0))
    return np.union1d(known[:_MOST_ROWS], known[np.unique(classes[known], return_index=True)[1]])


def _n_equal(values: np.ndarray) -> np.ndarray:
    """For each value, how many others equal it."""
    _, positions, counts = np.unique(values, return_inverse=True, return_counts=True)
    return counts[positions].reshape(values.shape) - 1
