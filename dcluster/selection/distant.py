"""Small groups that lie far from the other rows, which a random sample would miss.

One pass measures each row's distance to a few random rows, and keeps some far rows from each band of
distance. A group is a ball of those, well away from the ordinary rows and with nearly nothing around it.
A long tail is none, since it grows denser towards the ordinary rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from dcluster.data.chunks import map_chunks
from dcluster.data.sampling import sample_rows, some_of_each
from dcluster.distances.nearest import NearestRows
from dcluster.parallel import one_native_thread, spans
from dcluster.selection.views import BLOCK_ROWS, Transformer, Views

FEWEST_ROWS, MOST_GROUPS = 15, 10

_REFERENCES, _NEIGHBOUR = 256, 4  # a group of under 0.5% of the rows seldom has that many of them
_BANDS, _OF_A_BAND = 24, 400
_LEAST_GAP = 0.25  # of the rows' root mean square distance from their mean
_MOST_AROUND = 0.1  # of a group's rows
_SEEDS = 200


class DistantGroup(NamedTuple):
    """Some of its rows, and an estimate of how many it has."""

    rows: np.ndarray
    size: float


class _Far(NamedTuple):
    """Some far rows with their bands and their places in the view, and how many rows each band has."""

    rows: np.ndarray
    bands: np.ndarray
    points: np.ndarray
    counts: np.ndarray

    @classmethod
    def merged(cls, parts: list[Self]) -> Self:
        rows, bands, points = (np.concatenate([each[i] for each in parts]) for i in range(3))
        kept = some_of_each(rows, bands, _OF_A_BAND)
        return cls(rows[kept], bands[kept], points[kept], np.sum([each.counts for each in parts], axis=0))


@dataclass(frozen=True)
class _Screen:
    """A row is far if its distance to the `references` is beyond `fence`. `usual` is the median one."""

    scaler: Transformer
    references: np.ndarray
    usual: float
    fence: float

    @one_native_thread()
    def far_rows(self, start: int, X: np.ndarray) -> _Far:
        search, parts = NearestRows(self.references), []
        for first, stop in spans(len(X), 4 * BLOCK_ROWS):
            points = self.scaler.transform(np.asarray(X[first:stop], np.float64))
            distances = search.neighbours(points, _NEIGHBOUR)[0][:, -1]
            rows = np.flatnonzero(distances > self.fence)
            excess = (distances[rows] - self.usual) / max(self.fence - self.usual, 1e-3)
            bands = (2 * np.log2(excess)).clip(0, _BANDS - 1).astype(np.intp)
            parts.append(
                _Far(start + first + rows, bands, points[rows], np.bincount(bands, minlength=_BANDS))
            )
        return _Far.merged(parts)


def distant_groups(X: Any, random: Views) -> list[DistantGroup]:
    """The largest such groups among the rows of a matrix or a Dask array, of which `random` has a sample."""
    points = random.main
    references = points[sample_rows(len(points), _REFERENCES)]
    distances = NearestRows(references).neighbours(points, _NEIGHBOUR)[0][:, -1]
    usual, high = np.quantile(distances, [0.5, 0.95])
    screen = _Screen(random.scaler(random.geometry.view), references, usual, 2 * high - usual)
    found: list[_Far] = []
    for part in map_chunks(_Screen.far_rows, screen, X, label="Looking for distant groups"):
        found = [_Far.merged([*found, part])]
    groups = _groups(found[0], points[distances <= screen.fence]) if len(found[0].rows) >= FEWEST_ROWS else ()
    return sorted(groups, key=lambda group: -group.size)[:MOST_GROUPS]


def _groups(far: _Far, ordinary: np.ndarray) -> Iterator[DistantGroup]:
    """Balls are tried around the rows that have the closest company, for their gap to the ordinary rows."""
    points, search = far.points, NearestRows(ordinary)
    weights = far.counts[far.bands] / np.bincount(far.bands)[far.bands]
    gaps = search.neighbours(points, 1)[0][:, 0]
    company = NearestRows(points).neighbours(points, FEWEST_ROWS)[0][:, -1]
    least_gap = _LEAST_GAP * np.sqrt(ordinary.var(axis=0).sum())
    is_open, is_free = (gaps > least_gap) & (company < gaps), np.ones(len(points), bool)
    for _ in range(_SEEDS):
        if not len(seeds := np.flatnonzero(is_open)):
            return
        seed = seeds[np.argmin(company[seeds] / gaps[seeds])]
        is_near = np.linalg.norm(points - points[seed], axis=1) <= max(gaps[seed] / 2, company[seed])
        centre = np.average(points[is_near], axis=0, weights=weights[is_near])
        gap = search.neighbours(centre[None], 1)[0].item()
        distances = np.linalg.norm(points - centre, axis=1)
        inside, around = (distances <= gap / 2) & is_free, (gap / 2 < distances) & (distances <= 0.75 * gap)
        size = weights[inside].sum()
        if gap > least_gap and inside.sum() >= FEWEST_ROWS and weights[around].sum() <= _MOST_AROUND * size:
            yield DistantGroup(far.rows[inside], size)
            is_free &= ~inside
        is_open &= is_free & ~is_near
