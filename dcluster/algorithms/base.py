"""What the grid needs to know about an algorithm, and what it may ask of an estimator."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dcluster.algorithms.partitioners import Partitioner
from dcluster.aliases import SupportsFitPredict

Params = Mapping[str, Any]
Estimate = Callable[[int, int, Params], float]
"""A rough figure from the number of rows, the number of features and all of an estimator's parameters."""

CONSTRAINT_ARGUMENTS = ("must_link", "cannot_link")
ANY_METRIC = ("cosine", "manhattan", "precomputed")
WITHOUT_COORDINATES = ("manhattan", "precomputed")


def _linear_seconds(rows: int, features: int, params: Params) -> float:
    return 1e-3 + 1e-6 * rows * features


def _linear_bytes(rows: int, features: int, params: Params) -> float:
    return 16.0 * rows * features


@dataclass(frozen=True)
class Algorithm:
    """An estimator's registration. List it in `ALGORITHMS` in any module of `algorithms.catalog`.

    Attributes:
        name: What a job calls it.
        estimator: Its class, as "package.module:Class". It is imported when needed.
        summary: One sentence, for `dcluster list algorithms` and the docs.
        version: Raise it when the same parameters give other labels: stored fits are then redone.
        fixed: Parameters that the name implies, and that a job cannot set.
        cut_parameters: Those that only `Cuttable.cut` reads. Cells that differ in no other share one
            `prepare`.
        randomized: Whether the seed matters, so that `repeats` applies.
        seed_argument: The parameter that takes the seed, if the estimator has it.
        uses_constraints: `fit` takes the two `constraint_arguments`, arrays of row pairs.
        combines: `fit` takes `members=`, a list of `Member`, and runs in a job's second stage.
        metrics: Which of "cosine", "manhattan" and "precomputed" its parameter `metric` is set to, in a job
            under that metric. Gower's is Manhattan on scaled rows. Under cosine any algorithm gets unit rows.
        reads_rows: False if it only counts the rows, and so runs under any metric.
        partitioner: A package that every fit needs. Where it is missing, `select` leaves the algorithm out.
        seconds: The time of a fit on one core. It balances partitions.
        memory: The bytes that a fit surely needs. A fit that needs more than its worker has is skipped.
    """

    name: str
    estimator: str
    summary: str
    version: int | str = 1
    fixed: Params = field(default_factory=dict)
    cut_parameters: tuple[str, ...] = ()
    randomized: bool = False
    seed_argument: str = "random_state"
    uses_constraints: bool = False
    constraint_arguments: tuple[str, str] = CONSTRAINT_ARGUMENTS
    combines: bool = False
    metrics: tuple[str, ...] = ()
    reads_rows: bool = True
    partitioner: Partitioner | None = None
    seconds: Estimate = _linear_seconds
    memory: Estimate = _linear_bytes


@dataclass(frozen=True)
class Member:
    """A clustering to be combined with others by `Consensus`, `LawTopchyJain` or `Collaborative`.

    Parameters
    ----------
    labels : ndarray of shape (n_samples,)
        Each row's cluster, or -1 for noise.
    estimator : estimator, default=None
        An unfitted copy of the estimator that made the labels. `LawTopchyJain` needs it, and `Collaborative`
        splits clusters with it.

    Examples
    --------
    >>> from dcluster.algorithms import Consensus, Genie, KMeans, Member
    >>> X = [[0], [1], [3], [20], [21], [23]]
    >>> members = [Member(kind(2).fit_predict(X), kind(2)) for kind in (KMeans, Genie)]
    >>> Consensus().fit_predict(X, members=members).tolist()
    [0, 0, 0, 1, 1, 1]
    """

    labels: np.ndarray
    estimator: SupportsFitPredict | None = None
