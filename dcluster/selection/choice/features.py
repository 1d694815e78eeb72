"""The features that candidates are learned on. None depends on a constraint."""

from collections.abc import Iterator, Sequence

import numpy as np

from dcluster.algorithms.spaces import Clip, Indicators, Space, Thresholds
from dcluster.selection.choice.ensemble import Features
from dcluster.selection.pool.pool import Pool
from dcluster.selection.views.neighbourhoods import ByNeighbours
from dcluster.selection.views.principal import SideBySide

_MOST_COLUMNS, _MOST_FEATURES, _MOST_STEPPED = 100, 500, 20  # the widest data to learn on column by column
_ANCHORS, _NEIGHBOURS = 5000, 10
_THRESHOLDS = np.array([0.08, 0.25, 0.5, 0.75, 0.92])

Spaces = dict[tuple[str, str], Features]
"""Feature spaces, by their view and a name that is unique within that view."""


def feature_spaces(pool: Pool, views: Sequence[str], training_rows: np.ndarray) -> Spaces:
    """The feature spaces that suit the pool's data, fitted on `training_rows`."""
    return {(each.view, name): each for name, each in _named(pool, views, training_rows)}


def _named(pool: Pool, views: Sequence[str], training_rows: np.ndarray) -> Iterator[tuple[str, Features]]:
    first = views[0]
    if pool.kind.is_embedding:
        yield (
            "linear",
            Features(
                first,
                _with_surroundings(pool.views.fitted(first, _ANCHORS), pool.views.view(first)[training_rows]),
            ),
        )
        return
    plain = {view: Space((Clip(8.0),) if view == "standard" else ()) for view in views}
    rows = {view: pool.views.view(view)[training_rows] for view in views}
    for view, X in rows.items():
        linear = plain[view].principal(X, 50)
        yield "linear", Features(view, linear)
        yield "leading", Features(view, linear.principal(X, 12))
        yield "kernel", Features(view, linear.gaussian_kernel(X))
        if view == first:
            yield "whitened", Features(view, linear.principal(X, 50, whiten=0.8))
    n_features = pool.views.X.shape[1]
    is_narrow = n_features <= (_MOST_FEATURES if pool.views.geometry.has_categories else _MOST_COLUMNS)
    if "quantile" in views and is_narrow:
        yield from (("values", Features(view, plain[view])) for view in views)
        yield "columns", Features(first, plain[first].centred(rows[first]))
        if n_features <= _MOST_STEPPED:
            yield "steps", Features("quantile", Space((Thresholds(_THRESHOLDS),)).centred(rows["quantile"]))
        else:
            yield "columns", Features("quantile", plain["quantile"].centred(rows["quantile"]))
    if len(coarse := np.flatnonzero(pool.n_clusters <= 20)):
        # In these features rows are close if many of the candidates put them together.
        some = coarse[:: -(-len(coarse) // 50)]
        labels = pool.labels[np.ix_(some, training_rows)].T
        space = Space((Indicators.of(labels),)).principal(labels, 40)
        yield "pool", Features(first, space, tuple(some.tolist()))


def _with_surroundings(anchors: np.ndarray, X: np.ndarray) -> Space:
    """Each vector beside the mean of its nearest `anchors` and the mean of theirs, centred on the rows X."""
    anchors, count = anchors.astype(np.float32), int(np.clip(len(anchors) // 8, 1, _NEIGHBOURS))
    theirs = ByNeighbours(anchors, anchors, count).transform(anchors)
    mean = ByNeighbours(anchors, np.hstack([anchors, theirs], dtype=np.float32), count)
    return Space((SideBySide((Space(), Space((mean,)))),)).centred(X)
