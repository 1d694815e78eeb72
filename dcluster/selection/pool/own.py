"""What a user adds to the pool: labelings, estimators, and entries of a TOML file."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dcluster.algorithms.common.validation import check_flag
from dcluster.errors import InputError
from dcluster.measures.external import canonical
from dcluster.measures.indices.scoring import degeneracy
from dcluster.selection.pool.candidates import PoolEntry
from dcluster.selection.pool.estimators import check_estimator
from dcluster.selection.pool.fits import Fit, Outcome

_MOST_GIVEN_CLUSTERS = 2000


@dataclass(frozen=True, kw_only=True)
class OwnCandidates:
    """What a user adds to the pool, and whether dcluster's own candidates are in it too."""

    labelings: Mapping[str, np.ndarray] = field(default_factory=dict)
    estimators: Mapping[str, Any] = field(default_factory=dict)
    data: Any = None  # the DataFrame, array or sparse matrix as it was passed, for pipelines that read it
    entries: Sequence[PoolEntry] = ()
    folder: str | None = None  # of the entries' file, beside which their modules may lie
    default_pool: bool = True

    def __post_init__(self) -> None:
        check_flag("default_pool", self.default_pool)
        for name, estimator in self.estimators.items():
            check_estimator(name, estimator)
        if not (self.default_pool or self.labelings or self.estimators or self.entries):
            raise InputError(
                "Without the default pool there is nothing to choose from. Give some candidates."
            )


def checked_labeling(name: str, labels: np.ndarray) -> np.ndarray:
    labels = canonical(labels)
    if reason := degeneracy(labels):
        raise InputError(f"The candidate {name!r} is no clustering: {reason}.")
    if (count := labels.max() + 1) > _MOST_GIVEN_CLUSTERS:
        raise InputError(
            f"The candidate {name!r} has {count:,} clusters; the limit is {_MOST_GIVEN_CLUSTERS:,}."
        )
    return labels


def why_absent(
    planned: Sequence[Fit], outcomes: Mapping[str, Outcome], ranked: Sequence[Fit]
) -> Iterator[str]:
    """A sentence for each estimator or entry of the user's that has no fit among the `ranked` ones."""
    wanted, present = (
        {fit.method.algorithm.name for fit in fits if fit.method.is_own} for fits in (planned, ranked)
    )
    for name in sorted(wanted - present):
        keys = [fit.key for fit in planned if fit.method.is_own and fit.method.algorithm.name == name]
        made = [outcomes[key] for key in keys if key in outcomes]
        if counts := sorted({int(each.labels.max()) + 1 for each in made if each.labels is not None}):
            found = f"{', '.join(map(str, counts))} cluster{'s' * (counts != [1])}"
            reason = f"it found {found}, outside the limits on their number and size"
        else:
            reason = f"its fit failed ({made[0].message})" if made else "the time budget did not suffice"
        yield f"The candidate {name!r} is left out: {reason}."
