"""From what a Python caller passes as X to a dataset."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from dcluster.data.cells.missing import Missing
from dcluster.data.tables.arrays import is_lazy, is_sparse
from dcluster.errors import InputError
from dcluster.preprocess import Dataset, as_dataset, read_dataset


def dataset_of(
    X: Any,
    metric: str,
    weights: Any,
    text: Any,
    text_model: Any,
    missing: Missing,
    before_chunks: Callable[[], None],
) -> Dataset:
    """Read a path, or encode rows in memory. `before_chunks` is called before large data is read."""
    if not (weights is None or isinstance(weights, Mapping)):
        raise InputError(f"weights maps columns to numbers, as in {{'price': 3}}, and is not {weights!r}.")
    if is_sparse(X) and metric not in ("auto", "cosine", "euclidean"):
        raise InputError(f"select takes a sparse matrix under the cosine or euclidean metric, not {metric}.")
    if isinstance(X, str | os.PathLike):
        reading = {
            "text": [text] if isinstance(text, str) else text or (),
            "text_model": text_model and os.fspath(text_model),
            "missing_values": missing.values,
            "not_missing": missing.real,
        }
        return read_dataset(X, used=[*(weights or ())], before_chunks=before_chunks, **reading)
    if is_lazy(X):
        before_chunks()
    return as_dataset(
        X,
        text=text,
        text_model=text_model,
        used=[*(weights or ())],
        unit=metric != "euclidean",
        missing=None if metric == "precomputed" else missing,
    )


def with_index_as_ids(dataset: Dataset, index: pd.Index) -> Dataset:
    """The dataset with the labels of a DataFrame's index as its rows' ids."""
    ids, name = np.array([*map(str, index)], dtype=object), None if index.name is None else str(index.name)
    return replace(dataset, ids=ids, id_column=name, is_id_found=False)
