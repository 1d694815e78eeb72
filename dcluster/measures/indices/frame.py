"""`dcluster.score`: labelings in any usual form, scores as a DataFrame."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from dcluster.data import NOISE, as_labels, as_matrix
from dcluster.data.arrays import is_lazy
from dcluster.data.labels import named_labelings
from dcluster.distances.given import read_given
from dcluster.distances.metric import Metric
from dcluster.errors import InputError
from dcluster.measures.indices.registry import expand_names
from dcluster.measures.indices.scoring import gather, score_labelings


def score(
    X: Any, labelings: Any, indices: str | Iterable[str] | None = None, *, metric: str = "euclidean"
) -> pd.DataFrame:
    """Internal validity indices of clusterings of `X`.

    Args:
        X: An array, a DataFrame, a SciPy sparse matrix or a Dask array. Categories and gaps in a table are
            encoded and filled, with a warning. Long work runs on the active Dask client, if there is one.
        labelings: One labeling per item of a sequence or mapping, or per column of a DataFrame; or a single
            labeling. -1 and missing labels are noise.
        indices: Names, "package.module:function", or "all". By default every built-in index but "gap".
        metric: As for `knn`. An index that needs coordinates is computed on unit rows under "cosine", and is
            undefined under "manhattan", "gower" and "precomputed".

    Returns:
        A row per labeling and a column per index, with NaN where the index is undefined. In its `attrs`,
        "reasons" is {labeling: {index: why it is undefined}}, "approximate" lists the indices that were
        estimated from a sample, and "noise_share" is {labeling: the share of its rows that are noise}.
    """
    names = expand_names("all" if indices is None else indices)
    return score_frame(*read_given(gather(X), metric), labelings, names)


def score_frame(X: Any, metric: Metric, labelings: Any, names: list[str]) -> pd.DataFrame:
    """`score`, for a matrix whose metric is settled."""
    X = as_matrix(gather(X)) if is_lazy(X) else X
    keys, codes = _encode(labelings, X.shape[0])
    scores = score_labelings(metric.space(X), codes, names)
    frame = pd.DataFrame(scores.values, index=keys, columns=names)
    frame.attrs = {
        "reasons": {
            key: {name: reason for name, reason in zip(names, reasons, strict=True) if reason}
            for key, reasons in zip(keys, scores.reasons, strict=True)
            if any(reasons)
        },
        "approximate": frame.columns[scores.approximate.any(axis=0)].tolist(),
        "noise_share": dict(zip(keys, (codes == NOISE).mean(axis=1).tolist(), strict=True)),
    }
    return frame


def _encode(labelings: Any, n_rows: int) -> tuple[pd.Index, np.ndarray]:
    """The labelings' names, and their codes with one labeling to a row."""
    named = named_labelings(labelings.compute() if is_lazy(labelings) else labelings, "labelings")
    codes = np.empty((len(named), n_rows), dtype=np.int32)
    for (key, labels), row in zip(named, codes, strict=True):
        encoded = as_labels(labels)
        if len(encoded) != n_rows:
            hint = " If its columns are the labelings, transpose it." if len(named) == n_rows else ""
            raise InputError(
                f"Labeling {key!r} has {len(encoded):,} labels, but X has {n_rows:,} rows.{hint}"
            )
        row[:] = encoded
    return pd.Index([key for key, _ in named], name="labeling", tupleize_cols=False), codes
