"""Classifiers of rows whose group is known. They guide the questions, and are candidates too."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from dcluster.algorithms.constrained.forest import fit_forest
from dcluster.algorithms.constrained.logistic import fit_classes
from dcluster.algorithms.constrained.models import SoftClusters, one_hot

FOREST, LOGISTIC = "extra-trees", "logistic"

_TREES, _SPREAD = 20, 7.0
_VALUES_WEIGHT = 3.0


class Classifier(NamedTuple):
    """A classifier to fit on one space of features."""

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
    """Each makes a fit for each line of `seen`, (fits, rows), which marks the rows to learn from."""
    members = one_hot(classes, n_classes)
    for space, Z in features.items():
        if space[1] in ("values", "leading", "pool"):
            yield Classifier(
                FOREST,
                space,
                partial(fit_forest, Z, classes, n_classes, seen, _TREES, int(rng.integers(2**31))),
            )
        if space[1] not in ("values", "leading"):
            sparse = space[1] in ("columns", "steps")
            yield Classifier(
                LOGISTIC, space, partial(fit_classes, Z, members, seen, spread=_SPREAD, sparse=sparse)
            )


def prior_weights(spaces: list[str]) -> np.ndarray:
    """By the names of their spaces. Trees on the columns' own values are the surest bet on tables."""
    weights = np.array([_VALUES_WEIGHT if name == "values" else 1.0 for name in spaces])
    return weights / weights.sum()
