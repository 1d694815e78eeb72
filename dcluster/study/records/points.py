"""A flat sketch of each dataset, so that its clusterings can be drawn from the results alone."""

import numpy as np
import pyarrow as pa
from sklearn.decomposition import PCA, KernelPCA

from dcluster.hashing import derive_seed
from dcluster.preprocess import apply_view
from dcluster.store.tables import TABLES
from dcluster.study.inputs.inputs import Input

MAX_POINTS = 2000


def points(source: Input, view: str) -> pa.Table:
    """A sample of the view's rows, on their first two principal axes if they have more than two.

    The ends of a dataset's only constraint set are added, so that the constraints can be drawn too. A matrix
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
    # A large dataset is scaled by the sample's own statistics, which saves a pass and looks the same.
    sample = apply_view(np.asarray(X[rows]), view) if source.is_large else source.arrays().view(view)[rows]
    sample = sample[:, rows] if is_matrix else source.metric_in(view).coordinates(sample)
    projected = is_matrix or sample.shape[1] > 2
    flat = np.zeros((len(rows), 2))
    if is_matrix:
        if scale := sample.max():
            scaling = KernelPCA(2, kernel="precomputed", random_state=0)
            flat = scaling.fit_transform(-((sample / scale) ** 2) / 2).round(6) * scale
    elif not projected:
        flat[:, : sample.shape[1]] = sample
    elif len(rows) > 1 and (scale := np.abs(sample := sample - sample.mean(axis=0)).max()):
        flat = PCA(2, random_state=0).fit_transform(sample / scale).round(6) * scale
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
