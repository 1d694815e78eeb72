"""Classifiers of rows whose group is known. They guide the questions, and are candidates too."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from dcluster.algorithms.constrained.forest import fit_forest
from dcluster.algorithms.constrained.logistic import fit_classes
from dcluster.algorithms.constrained.models import SoftClusters, one_hot

FOREST, LOGISTIC = "extra-trees", "logistic"
SPARSE = "columns", "steps"  # the spaces in which a model should use few features

_TREES, _SPREAD = 20, 7.0
_VALUES_WEIGHT = 3.0  # favouring trees on the columns' own values helps on numeric tables with named rows


class Classifier(NamedTuple):
    """A classifier that is yet to be fitted, on one space of features."""

    algorithm: str
    space: tuple[str, str]
    fit: Callable[[], SoftClusters]


def classifiers(
    features: Mapping[tuple[str, str], np.ndarray],
    classes: np.ndarray,
    n_classes: int,
    seen: np.ndarray,
    rng: np.random.Generator,
) -> Iterator[Classifier]:
    """The classifiers that suit each space. Each is fitted once per row of `seen`, a (fits, rows) mask."""
    members = one_hot(classes, n_classes)
    for space, Z in features.items():
        if space[1] in ("values", "leading", "pool"):
            seed = int(rng.integers(2**31))
            yield Classifier(FOREST, space, partial(fit_forest, Z, classes, n_classes, seen, _TREES, seed))
        if space[1] not in ("values", "leading"):
            fit = partial(fit_classes, Z, members, seen, spread=_SPREAD, sparse=space[1] in SPARSE)
            yield Classifier(LOGISTIC, space, fit)


def prior_weights(spaces: list[str]) -> np.ndarray:
    """The prior probability of each classifier, given the name of its space."""
    weights = np.array([_VALUES_WEIGHT if name == "values" else 1.0 for name in spaces])
    return weights / weights.sum()
