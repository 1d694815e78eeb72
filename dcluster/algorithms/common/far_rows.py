"""A few rows so far from all others that their squares swamp the differences between those."""

from typing import NamedTuple

import numpy as np

from dcluster.parallel import spans

# How many times the others' sum of squares the far rows must have, to mislead:
SWAMPS_VARIANCES = 10.0  # a method that regularises by a share of the variance of all rows
SWAMPS_DIGITS = 1e6  # any method, by rounding

_FEW, _MANY = 0.05, 1 / 3  # of the rows
_GAP_OF_FEW = 10.0  # A long tail has no such step between one distance and the next.
_GAP_OF_MANY = 1000.0  # as that of a code for missing values, and not of a distant cluster
_MEDIAN_ROWS, _BLOCK_ROWS = 64, 4096


class FarRows(NamedTuple):
    """The far rows, if any, and the ball around the median that holds all others."""

    rows: np.ndarray
    centre: np.ndarray
    radius: float
    gap: float  # the distance of the nearest far row, in radii

    @classmethod
    def of(cls, X: np.ndarray, swamping: float) -> "FarRows":
        """The few rows beyond a gap, if their sum of squares is over `swamping` times that of the others."""
        some = np.sort(X[:: len(X) // _MEDIAN_ROWS + 1], axis=0)
        centre = some[len(some) // 2]
        steps = (X[start:stop] - centre for start, stop in spans(len(X), _BLOCK_ROWS))
        squares = np.concatenate([np.einsum("ij,ij->i", step, step) for step in steps])
        n_few, n_many = (max(1, int(share * len(X))) for share in (_FEW, _MANY))
        n_near = max(len(X) - n_many, min(len(X), 3))
        highest = np.sort(np.partition(squares, n_near - 1)[n_near - 1 :])
        gaps = np.where(np.arange(len(highest) - 1, 0, -1) <= n_few, _GAP_OF_FEW, _GAP_OF_MANY)
        for at in np.flatnonzero((highest[:-1] > 0) & (highest[:-1] < highest[1:] / gaps**2)):
            is_far = squares > highest[at]
            if squares[is_far].sum() / swamping > squares[~is_far].sum():
                radius, beyond = np.sqrt(highest[at : at + 2]).tolist()
                return cls(np.flatnonzero(is_far), centre, radius, beyond / radius)
        return cls(np.empty(0, np.intp), centre, float(np.sqrt(highest[-1])), 1.0)

    def __str__(self) -> str:
        more = f" and {len(self.rows) - 1:,} more are" if len(self.rows) > 1 else " is"
        return f"Row {self.rows[0]}{more} {self.gap:,.3g} times as far from the median as any other"
