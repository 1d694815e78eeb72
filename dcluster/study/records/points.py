"""Each dataset on a plane, so that its clusterings can be drawn from the results alone."""

import numpy as np
import pyarrow as pa
from sklearn.decomposition import PCA, KernelPCA

from dcluster.hashing import derive_seed
from dcluster.preprocess import apply_view
from dcluster.store.tables import TABLES
from dcluster.study.inputs.inputs import Input

MAX_POINTS = 2000


def points(source: Input, view: str) -> pa.Table:
    """Random rows of a view, on their first two principal axes if there are more than two features.

    If the dataset has just one constraint set, its rows are added, so that it can be drawn too. A matrix
    of distances is drawn by classical scaling.
    """
    X, y = source.dataset.X, source.dataset.y
    random = np.random.default_rng(derive_seed("points", len(X)))
    rows = random.choice(len(X), min(len(X), MAX_POINTS), replace=False)
    if len(source.sets) == 1:
        pairs = source.sets[0].constraints
        rows = np.append(rows, np.concatenate([pairs.must_link, pairs.cannot_link])[:MAX_POINTS])
    rows = np.unique(rows)
    is_matrix = source.metric_in(view).name == "precomputed"
    # A large dataset is scaled by these rows' own statistics, which saves a pass and looks the same.
    drawn = apply_view(np.asarray(X[rows]), view) if source.is_large else source.arrays().view(view)[rows]
    drawn = drawn[:, rows] if is_matrix else source.metric_in(view).coordinates(drawn)
    projected = is_matrix or drawn.shape[1] > 2
    flat = np.zeros((len(rows), 2))
    if is_matrix:
        if scale := drawn.max():
            scaling = KernelPCA(2, kernel="precomputed", random_state=0)
            flat = scaling.fit_transform(-((drawn / scale) ** 2) / 2).round(6) * scale
    elif not projected:
        flat[:, : drawn.shape[1]] = drawn
    elif len(rows) > 1 and (scale := np.abs(drawn := drawn - drawn.mean(axis=0)).max()):
        flat = PCA(2, random_state=0).fit_transform(drawn / scale).round(6) * scale
    truth = pa.nulls(len(rows)) if y is None else np.asarray(y[rows])
    columns = [
        [source.name] * len(rows),
        [view] * len(rows),
        source.numbers(rows),
        *flat.T,
        truth,
        [projected] * len(rows),
    ]
    return pa.table(columns, schema=TABLES["points"])
