"""Reading what a Python caller passes as X and as `candidates`."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dcluster.data.cells.missing import Missing
from dcluster.data.labels.labels import named_labelings
from dcluster.data.tables.arrays import is_lazy, is_sparse
from dcluster.errors import InputError
from dcluster.preprocess import Dataset, as_dataset, read_dataset
from dcluster.selection.pool.candidates import RESERVED_NAMES
from dcluster.selection.pool.own import OwnCandidates
from dcluster.selection.row_names import RowNames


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


def own_candidates(given: Any, default_pool: bool, names: RowNames, X: Any = None) -> OwnCandidates:
    """Sort `candidates` into labelings and estimators, or read their file."""
    if is_toml(given):
        from dcluster.study.job.files import read_candidates  # with the indices and all else of a job

        folder = str(Path(given).expanduser().resolve().parent)
        return OwnCandidates(entries=read_candidates(given), folder=folder, default_pool=default_pool)
    found = _by_name(given)
    estimators = {name: each for name, each in found.items() if _is_estimator(each)}
    if taken := sorted(estimators.keys() & RESERVED_NAMES):
        raise InputError(f"The results use the name {taken[0]!r} themselves. Give the candidate another.")
    labelings = {name: names.classes(each) for name, each in found.items() if name not in estimators}
    data = X.tocsr() if is_sparse(X) else X if isinstance(X, pd.DataFrame | np.ndarray) else None
    return OwnCandidates(
        labelings=labelings,
        estimators=estimators,
        data=data if estimators else None,
        default_pool=default_pool,
    )


def _by_name(given: Any) -> dict[str, Any]:
    """Each candidate by its name. An estimator without one goes by its class, and a labeling by position."""
    given = {} if given is None else [given] if _is_estimator(given) else given
    given = [*given] if isinstance(given, Iterator) else given
    if isinstance(given, list | tuple) and given and all(map(_is_named_estimator, given)):
        name, count = Counter(name for name, _ in given).most_common(1)[0]
        if count > 1:
            raise InputError(f"Two candidates are named {name!r}. Give one another name.")
        given = dict(given)
    if isinstance(given, list | tuple) and any(map(_is_estimator, given)):
        named = [(type(each).__name__ if _is_estimator(each) else i, each) for i, each in enumerate(given)]
        counts = Counter(name for name, _ in named)
        given = {name if counts[name] == 1 else f"{name} {i}": each for i, (name, each) in enumerate(named)}
    for each in given.values() if isinstance(given, Mapping) else [given]:
        if not (pd.api.types.is_list_like(each) or _is_estimator(each)):
            raise InputError(
                f"candidates must be labels, estimators, or the path of a .toml file, not {each!r}."
            )
    return {str(name): each for name, each in named_labelings(given, "candidates")}


def is_toml(given: object) -> bool:
    return isinstance(given, str | os.PathLike) and os.fspath(given).lower().endswith(".toml")


def _is_named_estimator(pair: Any) -> bool:
    return isinstance(pair, tuple) and len(pair) == 2 and _is_estimator(pair[1])


def _is_estimator(candidate: Any) -> bool:
    return any(callable(getattr(candidate, method, None)) for method in ("fit", "fit_predict"))
