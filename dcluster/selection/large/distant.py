"""Small groups that lie far from the other rows, which a random sample would miss.

One pass measures each row's distance to a few random rows, and keeps some far rows from each band of
distance. A group is a ball of those, well away from the ordinary rows and with nearly nothing around it.
A long tail is none, since it grows denser towards the ordinary rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from dcluster.algorithms.spaces import Space
from dcluster.data.large.chunks import map_chunks
from dcluster.data.tables.sampling import sample_rows, some_of_each
from dcluster.distances.nearest import NearestRows
from dcluster.parallel import one_native_thread, spans
from dcluster.preprocess import fit_view
from dcluster.selection.views.islands import Islands
from dcluster.selection.views.tables import Subset
from dcluster.selection.views.views import BLOCK_ROWS, Transformer, Views

FEWEST_ROWS, MOST_GROUPS = 15, 10

_REFERENCES, _NEIGHBOUR = 256, 4  # a group of under 0.5% of the rows seldom has that many of them
_BANDS, _OF_A_BAND = 24, 400
_LEAST_GAP = 0.25  # of the rows' root mean square distance from their mean
_LEAST_STEPS = 1.5  # between the values of a column, so that the next count up is no group
_MOST_AROUND = 0.1  # of a group's rows
_SEEDS = 200


class DistantGroup(NamedTuple):
    """A group far from the other rows: some of its rows, its estimated size, and the ball that holds it."""

    rows: np.ndarray
    size: float
    centre: np.ndarray
    radius: float


class _Far(NamedTuple):
    """Some far rows, with their bands of distance and their coordinates, and each band's full count."""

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
    """Finds the rows whose distance to the `references` is over `threshold`. `usual` is the median."""

    scaler: Transformer
    references: np.ndarray
    usual: float
    threshold: float

    @one_native_thread()
    def far_rows(self, start: int, X: np.ndarray) -> _Far:
        search, parts = NearestRows(self.references), []
        for first, stop in spans(len(X), 4 * BLOCK_ROWS):
            points = self.scaler.transform(np.asarray(X[first:stop], np.float64))
            distances = search.neighbours(points, _NEIGHBOUR)[0][:, -1]
            rows = np.flatnonzero(distances > self.threshold)
            excess = (distances[rows] - self.usual) / max(self.threshold - self.usual, 1e-3)
            bands = (2 * np.log2(excess)).clip(0, _BANDS - 1).astype(np.intp)
            parts.append(
                _Far(start + first + rows, bands, points[rows], np.bincount(bands, minlength=_BANDS))
            )
        return _Far.merged(parts)


def screening_view(random: Views) -> Transformer:
    """The view in which to look for distant groups, fitted on `random` rows.

    Numbers are standardised, and keep their long tails. Categories and flags are left out, since a rare one
    is no group.
    """
    if not random.geometry.kind.is_table:
        return random.scaler(random.geometry.view)
    is_flag = np.isin(random.X, (0, 1)).all(axis=0) & random.X.any(axis=0)
    is_nominal = random.geometry.per_feature([block.kind == "nominal" for block in random.geometry.blocks])
    numbers = Subset(np.flatnonzero(~(is_flag | is_nominal)))
    return Space((numbers, fit_view(numbers.transform(random.X), "standard")))


def distant_groups(
    X: Any, random: np.ndarray, scaler: Transformer, least: float, most: float
) -> list[DistantGroup]:
    """The largest distant groups of `least` to `most` rows in X, an array. `random` are random rows of X."""
    if not (points := scaler.transform(random)).size:
        return []
    references = points[sample_rows(len(points), _REFERENCES)]
    distances = NearestRows(references).neighbours(points, _NEIGHBOUR)[0][:, -1]
    usual, high = np.quantile(distances, [0.5, 0.95])
    screen = _Screen(scaler, references, usual, 2 * high - usual)
    found: list[_Far] = []
    for part in map_chunks(_Screen.far_rows, screen, X, label="Looking for distant groups"):
        found = [_Far.merged([*found, part])]
    groups = (
        _groups(found[0], points[distances <= screen.threshold]) if len(found[0].rows) >= FEWEST_ROWS else ()
    )
    return sorted((g for g in groups if least <= g.size < most), key=lambda g: -g.size)[:MOST_GROUPS]


def islands_of(groups: list[DistantGroup], scaler: Transformer, sampled: np.ndarray) -> Islands:
    """A ball around each distant group, and each feature's range over the other `sampled` rows."""
    centres, radii = np.array([g.centre for g in groups]), np.array([g.radius for g in groups])
    balls = Islands(scaler, centres, radii, sampled.min(axis=0), sampled.max(axis=0))
    others = sampled[balls.of_rows(sampled) < 0]
    return replace(balls, low=others.min(axis=0), high=others.max(axis=0))


def _groups(far: _Far, ordinary: np.ndarray) -> Iterator[DistantGroup]:
    """Yield the groups. A ball is tried first where neighbours are nearest, relative to the ordinary rows."""
    points, search = far.points, NearestRows(ordinary)
    weights = far.counts[far.bands] / np.bincount(far.bands)[far.bands]
    gaps = search.neighbours(points, 1)[0][:, 0]
    spacing = NearestRows(points).neighbours(points, FEWEST_ROWS)[0][:, -1]
    steps = [np.median(np.diff(values)) for values in map(np.unique, ordinary.T) if len(values) > 1]
    least_gap = max(_LEAST_GAP * np.sqrt(ordinary.var(axis=0).sum()), _LEAST_STEPS * max(steps, default=0))
    is_open, is_free = (gaps > least_gap) & (spacing < gaps), np.ones(len(points), bool)
    for _ in range(_SEEDS):
        if not len(seeds := np.flatnonzero(is_open)):
            return
        seed = seeds[np.argmin(spacing[seeds] / gaps[seeds])]
        is_near = np.linalg.norm(points - points[seed], axis=1) <= max(gaps[seed] / 2, spacing[seed])
        centre = np.average(points[is_near], axis=0, weights=weights[is_near])
        gap = search.neighbours(centre[None], 1)[0].item()
        distances = np.linalg.norm(points - centre, axis=1)
        inside, around = (distances <= gap / 2) & is_free, (gap / 2 < distances) & (distances <= 0.75 * gap)
        size = weights[inside].sum()
        if gap > least_gap and inside.sum() >= FEWEST_ROWS and weights[around].sum() <= _MOST_AROUND * size:
            yield DistantGroup(far.rows[inside], size, centre, gap / 2)
            is_free &= ~inside
        is_open &= is_free & ~is_near
