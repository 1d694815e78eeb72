"""A user's scikit-learn estimator or pipeline, as a fit of the pool.

The estimator is cloned and fitted like one of ours. A model keeps only its labels or its centres, so nothing
is ever pickled to disk.
"""

import inspect
from collections.abc import Iterator
from typing import Any, Self

import cloudpickle
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import get_tags

from dcluster.algorithms.base import Algorithm
from dcluster.algorithms.common.clusterer import Inductive
from dcluster.algorithms.common.rules import Centres, Rule
from dcluster.algorithms.registry import class_version, source_version
from dcluster.errors import InputError
from dcluster.hashing import array_digest, digest
from dcluster.preprocess import Dataset
from dcluster.preprocess.columns.blocks import located
from dcluster.selection.pool.candidates import OWN_ROWS
from dcluster.selection.pool.fits import Fit, Method
from dcluster.selection.pool.placing import rule_of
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
        self.labels_ = fitted.fit_predict(rows)
        self.rule_ = self._rule(fitted, X) if _has_rule(fitted) else None
        return self

    def _rule(self, fitted: Any, X: np.ndarray) -> Rule | None:
        """The fit's own rule. For a pipeline, its clusters' means in X, if they give every row its label."""
        if self.rows is None:
            return rule_of(fitted) if isinstance(fitted, Inductive) else Centres(fitted.cluster_centers_)
        clusters = np.unique(self.labels_)
        rule = Centres(np.array([X[self.labels_ == each].mean(axis=0) for each in clusters]))
        return rule if np.array_equal(clusters[rule.predict(X)], self.labels_) else None


def estimator_fit(name: str, estimator: Any, dataset: Dataset, views: Views, seed: int) -> Fit:
    """The fit of an estimator to the data in its own units.

    A pipeline's own space is unknown, so the rows that it does not see are placed in the data's main view.
    """
    geometry, steps = views.geometry, [*_steps(estimator)]
    size = OWN_ROWS if len(views.X) > OWN_ROWS and geometry.metric != "precomputed" else None
    is_plain = len(steps) == 1 and geometry.kind.is_table
    rows = None if is_plain else _input(steps, dataset, views.row_subset(size))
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
        has_rule=_has_rule(estimator),
        is_own=True,
    )
    view, identity = "raw" if is_plain else geometry.view, geometry.identify(dataset.data_hash)
    fit = Fit.of(method, {}, view, identity, seed=seed)
    fit.params = {"name": name, "estimator": ", ".join(type(step).__name__ for step in steps)}  # to be shown
    return fit


def code_of(estimator: Any) -> list[Any]:
    """The classes and functions that an estimator is made of."""
    parts = [estimator, *_params(estimator).values()]
    classes = [type(each) for each in parts if hasattr(each, "fit") or hasattr(each, "fit_predict")]
    return classes + [each for each in parts if inspect.isfunction(each)]


def check_estimator(name: str, estimator: Any) -> None:
    if inspect.isclass(estimator):
        raise InputError(f"The candidate {name!r} is a class. Give an instance: {estimator.__name__}().")
    if not hasattr(estimator, "fit_predict"):
        last = type([*_steps(estimator)][-1]).__name__
        raise InputError(f"The candidate {name!r} does not cluster: {last} has no fit_predict method.")


def _has_rule(estimator: Any) -> bool:
    from sklearn.cluster import KMeans, MiniBatchKMeans  # which takes a while, and most runs need neither

    return isinstance([*_steps(estimator)][-1], Inductive | KMeans | MiniBatchKMeans)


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


def _input(steps: list[Any], dataset: Dataset, rows: np.ndarray | slice) -> Any:
    """The encoded rows; or for a pipeline that encodes them itself, the table's columns or its texts."""
    tags = get_tags(steps[0]).input_tags if hasattr(steps[0], "__sklearn_tags__") else None
    texts = [
        block.name
        for block in dataset.blocks
        if block.kind == "vector" and block.name in dataset.column_names
    ]
    if tags and tags.string and not tags.two_d_array and texts:
        return _columns(dataset, rows)[texts].fillna("").agg(" ".join, axis="columns").tolist()
    is_column_transformer = hasattr(steps[0], "transformers")
    if is_column_transformer or (tags and tags.categorical and len(steps) > 1):
        return _columns(dataset, rows)
    is_named = len(steps) > 1 and dataset.feature_names[0] != "0"
    return pd.DataFrame(dataset.X[rows], columns=dataset.feature_names) if is_named else dataset.X[rows]


def _columns(dataset: Dataset, rows: np.ndarray | slice) -> pd.DataFrame:
    """The columns that are clustered. Numbers are as encoded, with their gaps filled."""
    numbers = {
        b.name: dataset.X[rows, span.start] for b, span in located(dataset.blocks) if b.kind == "numeric"
    }
    if dataset.table is None:
        return pd.DataFrame(numbers)
    names = [block.name for block in dataset.blocks if block.name in dataset.column_names]
    return dataset.table.select(names).to_pandas().iloc[rows].reset_index(drop=True).assign(**numbers)


def _version(name: str, estimator: Any, rows: Any) -> str:
    """A hash of the estimator's parameters, its code and its input, so that any change has it refitted."""
    try:
        content = cloudpickle.dumps((clone(estimator, safe=False), rows))
    except Exception as error:  # an estimator may hold anything
        raise InputError(
            f"The candidate {name!r} cannot be copied: {type(error).__name__}: {error}"
        ) from error
    sources = [
        class_version(each) if inspect.isclass(each) else source_version(each) for each in code_of(estimator)
    ]
    return digest(array_digest(np.frombuffer(content, np.uint8)), sources)
