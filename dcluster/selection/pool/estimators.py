"""A user's scikit-learn estimator or pipeline, as a fit of the pool.

The estimator is cloned and fitted like one of ours. A model keeps only arrays that stand in for it, so
nothing is ever pickled to disk.
"""

import inspect
import io
from collections.abc import Iterator
from typing import Any, Self

import cloudpickle
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.utils import InputTags, get_tags

from dcluster.algorithms.base import Algorithm
from dcluster.algorithms.registry import class_version, source_version
from dcluster.errors import InputError
from dcluster.hashing import array_digest, digest
from dcluster.preprocess import Dataset
from dcluster.preprocess.columns.blocks import located
from dcluster.selection.pool.candidates import OWN_ROWS
from dcluster.selection.pool.estimator_rules import has_rule, rule_of
from dcluster.selection.pool.fits import Fit, Method
from dcluster.selection.pool.linear_space import stand_in
from dcluster.selection.views.views import Views


class Adapter:
    """Fits a clone of `estimator` to `rows`, or to X if that is None. Unset seeds get `random_state`."""

    def __init__(self, estimator: Any, rows: Any, random_state: int | None = None) -> None:
        self.estimator, self.rows, self.random_state = estimator, rows, random_state

    def fit(self, X: np.ndarray) -> Self:
        fitted, rows = clone(self.estimator, safe=False), X if self.rows is None else self.rows.copy()
        unset = [name for name, value in _params(fitted).items() if value is None]
        if seeds := [name for name in unset if name.rpartition("__")[2] == "random_state"]:
            fitted.set_params(**dict.fromkeys(seeds, self.random_state))
        self.labels_ = labels = np.asarray(fitted.fit_predict(rows))
        *before, last = _steps(fitted)
        if not before and self.rows is None:
            self.rule_ = rule_of(last)
        elif labels.dtype.kind in "biu" and (kept := labels >= 0).sum() > 3:
            for step in before:
                rows = step.transform(rows)
            Z = _numbers(rows)
            has_categories = Z.shape != np.shape(rows)  # one-hot in Z, so the last step's rule does not apply
            self.rule_ = stand_in(X[kept], Z[kept], labels[kept], None if has_categories else rule_of(last))
            if not kept.all():  # noise joins the cluster that is nearest in the pipeline's own space
                self.labels_ = np.where(kept, labels, self.rule_.predict(X))
        return self


def estimator_fit(name: str, estimator: Any, dataset: Dataset, views: Views, given: Any, seed: int) -> Fit:
    """The fit of an estimator to the data in its own units. `given` are the rows as the user passed them.

    Unless it sees a subset, the rows keep their order, since its parameters may refer to them.
    """
    steps = [*_steps(estimator)]
    size = OWN_ROWS if len(views.X) > OWN_ROWS and views.geometry.metric != "precomputed" else None
    rows = _input(steps, dataset, given, views.row_subset(size) if size else slice(None))
    algorithm = Algorithm(
        name=name,
        estimator=f"{__name__}:{Adapter.__name__}",
        summary="An estimator that was given.",
        version=_version(name, estimator, rows),
        fixed={"estimator": estimator, "rows": rows},
        randomized=True,
    )
    method = Method(
        algorithm=algorithm,
        estimator=Adapter,
        defaults={"random_state": None},
        subset=size,
        has_rule=len(steps) > 1 or rows is not None or has_rule(type(steps[0])),
        own_name="estimator",
    )
    fit = Fit.of(
        method, {}, "raw", views.geometry.identify(dataset.data_hash), seed=seed, is_ordered=bool(size)
    )
    fit.params = {"name": name, "estimator": ", ".join(type(step).__name__ for step in steps)}  # to be shown
    return fit


def code_of(estimator: Any) -> list[Any]:
    """The classes, functions and modules that an estimator refers to, at any depth."""
    found = []

    class Collector(cloudpickle.Pickler):
        def reducer_override(self, part: Any) -> Any:
            if inspect.isclass(part) or inspect.isfunction(part) or inspect.ismodule(part):
                found.append(part)
            return super().reducer_override(part)

    Collector(io.BytesIO()).dump(estimator)
    return found


def check_estimator(name: str, estimator: Any) -> None:
    if inspect.isclass(estimator):
        raise InputError(
            f"A candidate is the class {estimator.__name__}. Give an instance: {estimator.__name__}()."
        )
    if not hasattr(estimator, "fit_predict"):
        last = type([*_steps(estimator)][-1]).__name__
        raise InputError(f"The candidate {name!r} does not cluster: {last} has no fit_predict method.")


def _numbers(rows: Any) -> Any:
    if sparse.issparse(rows):
        return sparse.csr_array(rows)
    return np.asarray(pd.get_dummies(rows) if isinstance(rows, pd.DataFrame) else rows, np.float64)


def _params(estimator: Any) -> dict[str, Any]:
    return estimator.get_params() if hasattr(estimator, "get_params") else {}


def _steps(estimator: Any) -> Iterator[Any]:
    """The estimator, or the steps of a pipeline, however they are nested."""
    if hasattr(estimator, "named_steps"):
        yield from (
            each for _, step in estimator.steps if step not in (None, "passthrough") for each in _steps(step)
        )
    else:
        yield estimator


def _input(steps: list[Any], dataset: Dataset, given: Any, rows: np.ndarray | slice) -> Any:
    """What the first step is to be fitted on, or None for the encoded matrix.

    A pipeline that picks columns, encodes categories, reads texts or takes sparse rows gets the user's data.
    """
    tags = _input_tags(steps[0])
    if sparse.issparse(given) and tags.sparse:
        return given[rows]
    if len(steps) == 1:
        return None
    texts = [
        each.name for each in dataset.blocks if each.kind == "vector" and each.name in dataset.column_names
    ]
    if tags.string and not tags.two_d_array and texts:
        return _columns(dataset)[texts].iloc[rows].fillna("").agg(" ".join, axis="columns").tolist()
    parts = [part for step in steps[:-1] for part in (step, *_params(step).values())]  # at any depth
    if any(hasattr(part, "transformers") or _encodes_categories(part) for part in parts):
        return rows_of(_columns(dataset) if given is None else given, rows)
    X = dataset.unfilled if any(map(_imputes, parts)) else dataset.X
    is_named = dataset.feature_names[0] != "0"
    return pd.DataFrame(X[rows], columns=dataset.feature_names) if is_named else X[rows]


def _input_tags(step: Any) -> InputTags:
    return get_tags(step).input_tags if isinstance(step, BaseEstimator) else InputTags()


def _imputes(step: Any) -> bool:
    return hasattr(step, "missing_values")


def _encodes_categories(step: Any) -> bool:
    return _input_tags(step).categorical and not _imputes(step)


def rows_of(data: Any, rows: np.ndarray | slice) -> Any:
    """Some rows of a DataFrame, an array or a CSR matrix, by position."""
    return data.iloc[rows] if isinstance(data, pd.DataFrame) else data[rows]


def _columns(dataset: Dataset) -> pd.DataFrame:
    """The columns of a table that was read from a file, with its numbers parsed."""
    X, frame = dataset.unfilled, pd.DataFrame() if dataset.table is None else dataset.table.to_pandas()
    return frame.assign(
        **{b.name: X[:, span.start] for b, span in located(dataset.blocks) if b.kind == "numeric"}
    )


def _version(name: str, estimator: Any, rows: Any) -> str:
    """A hash of the estimator's name, parameters, code and input, so that any change has it refitted."""
    try:
        content = cloudpickle.dumps((unfitted := clone(estimator, safe=False), rows))
    except Exception as error:  # an estimator may hold anything
        raise InputError(
            f"The candidate {name!r} cannot be copied: {type(error).__name__}: {error}"
        ) from error
    code = code_of(unfitted)
    sources = [class_version(each) if inspect.isclass(each) else source_version(each) for each in code]
    return digest(name, array_digest(np.frombuffer(content, np.uint8)), sources)
