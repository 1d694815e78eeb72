"""Clusterings as pictures."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from dcluster.report.drawing import COLOURS, GREY, MARKERS, MISSING, WIDTH
from dcluster.report.source import Source

_LAYERS = 4  # drawn in one go, the last cluster would bury those that it overlaps


@dataclass(frozen=True)
class Picture:
    """Rows of the table `points`, with a label for each, under a title and a note."""

    points: pd.DataFrame
    labels: np.ndarray
    title: str
    note: str


def on_view(points: pd.DataFrame, view: str) -> pd.DataFrame:
    """One dataset's points in the order of the rows: on `view`, or on another if that one has none stored."""
    shown = view if (points.view == view).any() else points.view.min()
    return points[points.view == shown].sort_values("row")


def sampled_labels(source: Source, fit_ids: Sequence[str]) -> dict[str, np.ndarray]:
    """Each fit's labels for its dataset's rows in `points`, in the order of the rows."""
    rows = source.query(
        """
        select fit_id, list_select(labels, places) as labels
        from labels join fits using (fit_id) join (
            select dataset, list(distinct "row" + 1 order by "row" + 1) as places from points group by dataset
        ) using (dataset)
        where fit_id in (select unnest(?::text[]))
        """,
        [list(fit_ids)],
    )
    return dict(zip(rows.fit_id, rows.labels, strict=True))


def look(cluster: int) -> dict[str, Any]:
    """A cluster's colour and marker. When the colours run out, they return with another marker."""
    if cluster < 0:
        return {"color": MISSING, "marker": "."}
    turn, colour = divmod(cluster, len(COLOURS))
    return {"color": COLOURS[colour], "marker": MARKERS[turn % len(MARKERS)]}


def match(labels: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Renumber clusters after those of `reference` that they share most rows with, to share their colours."""
    pairs, shared = np.unique(np.stack([labels, reference]), axis=1, return_counts=True)
    numbers: dict[int, int] = {-1: -1}
    taken = {-1}
    for own, other in pairs.T[np.argsort(-shared, kind="stable")]:
        if own not in numbers and other not in taken:
            numbers[own] = other
            taken.add(other)
    unmatched = [own for own in np.unique(labels) if own not in numbers]
    numbers.update({own: number for number, own in enumerate(unmatched, reference.max() + 1)})
    return np.array([numbers[own] for own in labels])


def sheet(
    pictures: Sequence[Picture | None], columns: int, *, group: int = 1, side: float | None = None
) -> Figure:
    """Small square pictures in rows, each `side` inches wide. None leaves a gap.

    Each `group` neighbours belong together, and share a frame.

    They share one axes and become one bitmap: as hundreds of axes and vector dots, they would take a
    minute and tens of megabytes.
    """
    side = side or WIDTH / columns
    pitch, rows = 1 + 0.36 / side, -(-len(pictures) // columns)
    figure = Figure(figsize=(side * columns, side * pitch * rows))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, columns), ylim=(-pitch * rows, 0))
    axes.set_axis_off()
    axes.set_rasterization_zorder(0)
    places, labels = [], []
    for at, picture in enumerate(pictures):
        if picture is None:
            continue
        left, bottom = at % columns + 0.02, -pitch * (at // columns + 1) + 0.05
        if at % group == 0:
            axes.add_artist(Rectangle((left, bottom), group - 0.04, 0.94, fill=False, color=MISSING, lw=0.6))
        axes.text(left, bottom + 0.94 + 0.19 / side, picture.title, size=8, weight="bold")
        axes.text(left, bottom + 0.94 + 0.055 / side, picture.note, size=7.5, color=GREY)
        places.append(_centred(picture.points) * 0.87 + (left + 0.48, bottom + 0.47))
        labels.append(picture.labels)
    place, label = np.concatenate(places), np.concatenate(labels)
    label = np.where(label < 0, -1, label % (len(COLOURS) * len(MARKERS)))
    for layer in range(_LAYERS):
        for cluster in np.unique(label):
            dots = place[layer::_LAYERS][label[layer::_LAYERS] == cluster]
            axes.plot(*dots.T, linestyle="", ms=1.3 + 0.45 * side, mew=0, zorder=-1, **look(cluster))
    return figure


def _centred(points: pd.DataFrame) -> np.ndarray:
    """In a square of side 1 around the origin. Both axes have one scale, so that distances are true."""
    xy = points[["x", "y"]].fillna(0).to_numpy()
    low, high = xy.min(axis=0), xy.max(axis=0)
    return (xy - (low + high) / 2) / ((high - low).max() or 1)
