"""The classifiers that learn the answered rows' clusters, as candidates."""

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
