"""Two coordinates for each row, to draw a clustering in the view in which it was found."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from dcluster.algorithms.constrained.models import one_hot
from dcluster.algorithms.graphs.fuzzy_graph import fuzzy_graph
from dcluster.algorithms.spaces import Space
from dcluster.distances.nearest import NearestRows
from dcluster.parallel import one_native_thread
from dcluster.selection.choice.choose import Choice
from dcluster.selection.views.layout import lay_out

_AXES, _NEIGHBOURS = 30, 10
_CROWD = 10  # clusters. A projection of more squeezes most of them into a corner.
CLEAR, _CLEARER = 0.88, 0.05  # the `clarity` that is good enough, and the gain that is worth a layout

METHODS = {
    "plain": "The axes are its features.",
    "discriminant": "The axes are the two directions that best part the clusters.",
    "layout": "Neighbours are drawn close together; sizes and long distances mean little.",
}


class Sketch(NamedTuple):
    """Coordinates of shape (rows, 2), and which of `METHODS` gave them."""

    places: np.ndarray
    method: str


def sketch_of(choice: Choice, labels: np.ndarray, rows: np.ndarray) -> tuple[str, Sketch]:
    """The name of the leading candidate's view, and a sketch of `rows` in it that parts the `labels`."""
    pool, leader = choice.chooser.pool, choice.chooser.order[choice.rank - 1]
    views = [fit.view for fit in pool.fits] + [each.view for each in choice.chooser.posterior.learned]
    return views[leader], sketch(pool.views.view(views[leader])[rows], labels[rows])


@one_native_thread()
def sketch(X: np.ndarray, labels: np.ndarray) -> Sketch:
    """A projection if that shows the clusters apart, or else a layout of the neighbour graph."""
    if X.shape[1] <= 2:
        return Sketch(np.column_stack([X, np.zeros(len(X))])[:, :2], "plain")
    Z = Space().principal(X, _AXES).transform(X).astype(np.float64)
    parted = _discriminants(Z, np.unique(labels, return_inverse=True)[1])
    flat = np.column_stack([parted, np.zeros(len(X))])[:, :2]
    before, is_crowded = clarity(flat, labels), len(np.unique(labels)) > _CROWD
    if len(X) <= 4 * _NEIGHBOURS or (before >= CLEAR and not is_crowded):
        return Sketch(flat, "discriminant")
    graph = fuzzy_graph(np.hstack([Z, _scaled(parted)]), _NEIGHBOURS + 1)
    places = lay_out(graph, 6 * _scaled(flat)).astype(float)
    is_clearer = clarity(places, labels) > before + (-_CLEARER if is_crowded else _CLEARER)
    return Sketch(places, "layout") if is_clearer else Sketch(flat, "discriminant")


def _discriminants(Z: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Fisher's axes, shrunk so that noise cannot part the clusters. Ties go to the axis of most variance."""
    members = one_hot(labels, labels.max() + 1)
    centres = (members @ Z / members.sum(axis=1, keepdims=True))[labels]
    total, within = Z.T @ Z / len(Z), (Z - centres).T @ (Z - centres) / len(Z)
    ridge = (0.03 + Z.shape[1] / len(Z)) * np.trace(total) / Z.shape[1] + 1e-12
    axes = eigh(total - 0.95 * within, within + ridge * np.eye(Z.shape[1]))[1][:, ::-1]
    return Z @ axes[:, : max(2, labels.max())]


def _scaled(Z: np.ndarray) -> np.ndarray:
    return Z / (np.sqrt(Z.var(axis=0).sum()) or 1.0)


def clarity(places: np.ndarray, labels: np.ndarray) -> float:
    """The share of the rows' neighbours on the plane that are of their cluster."""
    neighbours = NearestRows(places).neighbours(places, min(6, len(places)))[1][:, 1:]
    return float(np.mean(labels[neighbours] == labels[:, None]))
