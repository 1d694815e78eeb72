"""Simple rules for choosing among clusterings. Each returns the position of its choice among `labelings`.

A job hands over the candidates in the order of a hash, so taking the first of equals is a random tie-break.
"""

import numpy as np

from dcluster.data import ConstraintSet
from dcluster.measures.agreement import constraint_scores
from dcluster.selection.pool.similarity import mutual_ari


def cobs(labelings: np.ndarray, must_link: np.ndarray, cannot_link: np.ndarray) -> int:
    """The clustering that satisfies the most constraints (Van Craenendonck and Blockeel 2017)."""
    satisfied, _ = constraint_scores(labelings, ConstraintSet(must_link, cannot_link))
    return int(satisfied.argmax())


def agreement(labelings: np.ndarray, must_link: np.ndarray, cannot_link: np.ndarray) -> int:
    """The clustering that agrees best with the constraints, corrected for chance."""
    satisfied, corrected = constraint_scores(labelings, ConstraintSet(must_link, cannot_link))
    return int(np.lexsort([-satisfied, -np.nan_to_num(corrected, nan=-np.inf)])[0])


def medoid(labelings: np.ndarray) -> int:
    """The clustering with the highest mean ARI with all the others. It needs no constraints."""
    return int(mutual_ari(labelings + 1).mean(axis=1).argmax())
