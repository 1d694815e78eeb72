"""The compiled search for a row's donors. Unlike a matrix product, it rounds alike in chunks of any size."""

import numpy as np

from dcluster.jit import kernel

_TIE = 1 + 1e-9  # Distances within this ratio are equal, so that a column's unit breaks no tie.


@kernel()
def search(rows: np.ndarray, donors: np.ndarray, count: int) -> np.ndarray:
    """The `count` nearest of (features, donors) to each row with NaN, with their medoid first."""
    found = np.zeros((len(rows), count), np.intp)
    squares, least = np.empty(donors.shape[1]), np.empty(count)
    for i in range(len(rows)):
        row, nearest = rows[i], found[i]
        squares[:], least[:] = 0, np.inf
        for j in range(len(row)):
            value, others = row[j], donors[j]
            if not np.isnan(value):
                for donor in range(len(squares)):
                    squares[donor] += (value - others[donor]) ** 2
        for donor in range(len(squares)):
            square = squares[donor] * _TIE
            if square < least[-1]:
                place = count - 1
                while place and square < least[place - 1]:
                    least[place], nearest[place] = least[place - 1], nearest[place - 1]
                    place -= 1
                least[place], nearest[place] = squares[donor], donor
        medoid = _medoid(row, donors, nearest)
        nearest[0], nearest[medoid] = nearest[medoid], nearest[0]
    return found


@kernel()
def _medoid(row: np.ndarray, donors: np.ndarray, among: np.ndarray) -> int:
    """The position in `among` of the donor that is closest to the others in the features that `row` lacks."""
    best, least = 0, np.inf
    for a in range(len(among)):
        total = 0.0
        for b in among:
            square = 0.0
            for j in range(len(row)):
                if np.isnan(row[j]):
                    square += (donors[j, among[a]] - donors[j, b]) ** 2
            total += np.sqrt(square)
        if total < least / _TIE:  # Of two that are as typical, the nearer one stays.
            best, least = a, total
    return best
