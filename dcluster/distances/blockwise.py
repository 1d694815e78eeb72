"""The radii and pair scores of CBO under any metric, from whole blocks of distances."""

from math import fsum

import numpy as np

from dcluster.distances.pairs import LinkScores
from dcluster.distances.spaces import ALL, Space, stripes
from dcluster.parallel import map_threads, spans

_LINKS = 512  # constraints on each side of a block
_TIE = 1 + 1e-12  # Manhattan sums are often equal but for rounding, and then the larger score counts.


def space_radii(space: Space, rows: np.ndarray, k: int) -> np.ndarray:
    """The distance from each of `rows` to its k-th nearest neighbour."""

    def select(span: tuple[int, int]) -> np.ndarray:
        block = space.between(rows[slice(*span)], ALL)
        block.partition(k)  # rank 0 is the row itself
        return block[:, k].copy()

    found = map_threads(select, stripes(len(rows), len(space)), label="Selecting radii")
    return np.concatenate([np.empty(0), *found])


def space_link_scores(
    space: Space, radii: np.ndarray, must_link: np.ndarray, cannot_link: np.ndarray
) -> LinkScores:
    """`pairs.link_scores`, for constraints between rows of `space`. `radii` is indexed by row too."""
    ends, n_must = np.concatenate([must_link, cannot_link]), len(must_link)

    def compare(rows: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        distances, reach = space.between(rows, others), np.maximum.outer(radii[rows], radii[others])
        shares = np.divide(distances, reach, out=(distances > 0) * 1.0, where=distances < reach)
        return distances, 1 - shares

    def score(span: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        """What some constraints score alone, and each later one with their must-links; and who scored."""
        start, stop = span
        sums, leads = np.zeros(len(ends)), np.zeros(len(ends), bool)
        sums[start:stop] = compare(*ends[start:stop].T)[1].diagonal()
        mine = np.arange(start, min(stop, n_must))
        for first in range(start, len(ends), _LINKS) if len(mine) else ():
            theirs = np.arange(first, min(first + _LINKS, len(ends)))
            (ac, s_ac), (ae, s_ae), (bc, s_bc), (be, s_be) = (
                compare(rows, others) for rows in ends[mine].T for others in ends[theirs].T
            )
            straight, crossed = ac + be, ae + bc
            scores = np.maximum(
                s_ac * s_be * (straight <= _TIE * crossed), s_ae * s_bc * (crossed <= _TIE * straight)
            )
            scores *= mine[:, None] < theirs
            sums[theirs] += scores.sum(axis=0)
            leads[mine] |= scores.any(axis=1)
        return np.array([fsum(sums[:n_must]), fsum(sums[n_must:])]), np.packbits(leads | (sums > 0))

    totals, scoring = np.zeros(2), np.zeros(len(ends), bool)
    for sums, flags in map_threads(score, spans(len(ends), _LINKS), label="Scoring pairs"):
        totals += sums
        scoring |= np.unpackbits(flags, count=len(ends)).view(bool)
    return LinkScores(float(totals[0]), float(totals[1]), int(scoring.sum()))
