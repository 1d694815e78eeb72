"""One fit of one algorithm: what identifies it, how it is made, and what comes of it."""

import inspect
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from dcluster.algorithms.base import Algorithm
from dcluster.algorithms.common.rules import DecisionRule
from dcluster.algorithms.registry import accepts, load_estimator, parameters
from dcluster.data import redact
from dcluster.distances.metric import EUCLIDEAN, Metric
from dcluster.hashing import derive_seed, digest
from dcluster.measures.external import canonical
from dcluster.selection.pool.estimator_rules import has_rule, rule_of
from dcluster.selection.pool.placing import placer
from dcluster.selection.views.catalog import versioned
from dcluster.selection.views.views import Views

MOST_CHARACTERS = 2000  # of a fit's warnings, or of its error


@dataclass(frozen=True, kw_only=True)
class Method:
    """An algorithm with its estimator's class.

    Attributes:
        defaults: The parameters that can be set, with their defaults.
        subset: Fit on this many random rows, and place the others as new rows.
        has_rule: Whether a fit keeps a rule for new rows. Otherwise they follow their nearest fitted row.
        own_name: Set if the user added it to the pool of `select`. It is hashed in place of the algorithm's
            name, which is the user's label, so that renaming changes no seed.
    """

    algorithm: Algorithm
    estimator: type
    defaults: Mapping[str, Any]
    subset: int | None = None
    has_rule: bool = False
    own_name: str | None = None

    @property
    def is_own(self) -> bool:
        return self.own_name is not None

    @staticmethod
    def of(algorithm: Algorithm, subset: int | None = None) -> "Method":
        estimator = load_estimator(algorithm.estimator)
        free = {name: value for name, value in parameters(estimator).items() if name not in algorithm.fixed}
        return Method(
            algorithm=algorithm,
            estimator=estimator,
            defaults=free,
            subset=subset,
            has_rule=has_rule(estimator),
        )

    def metric_argument(self, metric: Metric) -> dict[str, str]:
        """The `metric` argument that the estimator needs for `metric.coordinates`, if it needs one."""
        name = "manhattan" if metric.name == "gower" else metric.name
        return {"metric": name} if name in self.algorithm.metrics else {}

    def runs_under(self, metric: Metric) -> bool:
        return metric.has_coordinates or not self.algorithm.reads_rows or bool(self.metric_argument(metric))

    def changed(self, params: Mapping[str, Any]) -> dict[str, Any]:
        """The parameters that differ from the defaults. Only those count in a fit's key."""

        def is_default(name: str, value: Any) -> bool:
            default = self.defaults.get(name, inspect.Parameter.empty)
            alike = type(default) is type(value) or (type(default) is float and type(value) is int)
            return alike and bool(default == value)

        return {name: value for name, value in sorted(params.items()) if not is_default(name, value)}

    def draws_seed(self, params: Mapping[str, Any]) -> bool:
        """Whether a fit needs a seed from us: it is random, and its parameters give none."""
        return self.algorithm.randomized and self.seed_in(params) is None

    def seed_in(self, params: Mapping[str, Any]) -> int | None:
        seed = params.get(self.algorithm.seed_argument)
        return seed if type(seed) is int else None


@dataclass(slots=True, kw_only=True)
class Fit:
    """A method with its parameters, on a view of a dataset.

    Attributes:
        params: The parameters that were set.
        changed: The parameters that differ from the estimator's defaults.
        group: Identifies what the cuts of one tree or embedding share.
        key: Identifies the fit. It depends on no dataset's name, no position in a job, and no true label.
        is_ordered: Whether it sees the rows in their canonical order, as the pool of `select` does.
    """

    method: Method
    view: str
    params: dict[str, Any]
    changed: dict[str, Any]
    seed: int | None
    group: str
    key: str
    metric: Metric = EUCLIDEAN
    is_ordered: bool = False

    @classmethod
    def of(
        cls,
        method: Method,
        params: dict[str, Any],
        view: str,
        data_hash: str,
        *,
        seed: int,
        draw: int = 0,
        constraints_hash: str | None = None,
        members_hash: str | None = None,
        metric: Metric = EUCLIDEAN,
        is_ordered: bool = False,
        **more: Any,
    ) -> Self:
        """A fit with its keys. Its seed is derived from what is fitted, the run's `seed` and `draw`.

        An ordered fit's seed leaves out the data's hash, which changes with the rows' order and the units.
        """
        algorithm, changed = method.algorithm, method.changed(params)
        shared = {name: value for name, value in changed.items() if name not in algorithm.cut_parameters}
        content: list[object] = [
            metric.identify(data_hash, versioned(view)),
            method.own_name or algorithm.name,
            shared,
            constraints_hash,
            members_hash,
        ]
        content += [method.subset] if method.subset else []
        content += ["ordered"] if is_ordered else []
        drawn_for = [view, *content[1:]] if is_ordered else content
        own = derive_seed(seed, draw, drawn_for) if method.draws_seed(params) else method.seed_in(params)
        placing = ["predict"] if method.subset and hasattr(method.estimator, "predict") else []
        group = digest(content, algorithm.version, own, *placing)
        key = digest(group, changed)
        return cls(
            method=method,
            view=view,
            params=params,
            changed=changed,
            seed=own,
            group=group,
            key=key,
            metric=metric,
            is_ordered=is_ordered,
            **more,
        )

    def arguments(self) -> dict[str, Any]:
        """The arguments of the estimator's constructor."""
        name = self.method.algorithm.seed_argument
        takes_seed = name in self.method.defaults or name != "random_state"  # else the global seed is set
        seeded = {name: self.seed} if self.seed is not None and takes_seed else {}
        return {
            **self.changed,
            **self.method.algorithm.fixed,
            **self.method.metric_argument(self.metric),
            **seeded,
        }


def fit_id(dataset: str, constraint_set: int | str | None, key: str, *names: str) -> str:
    """What the result tables call a fit. `names` tell apart entries and views of a job that share it."""
    return digest(dataset, constraint_set, key, *names)


def estimates(group: Sequence[Fit], n_rows: int, n_features: int) -> tuple[float, float]:
    """The seconds and the bytes that the fits of one group need."""
    method = group[0].method
    given = method.subset or n_rows, n_features, {**method.defaults, **group[0].arguments()}
    try:
        seconds = max(0.0, method.algorithm.seconds(*given)) + 2e-6 * n_rows * (len(group) - 1)
        return seconds, method.algorithm.memory(*given)
    except (TypeError, ValueError, ArithmeticError):  # an invalid parameter: the fit will report it
        return 0.0, 0.0


@dataclass(frozen=True)
class Recipe:
    """How to make the labels of a group: fits that differ at most in how a tree or an embedding is cut."""

    estimator: type
    arguments: Mapping[str, Any]
    cuts: list[Mapping[str, Any]] | None
    """Each fit's cut parameters; None for one fit of an estimator that has none."""
    view: str
    subset: int | None
    metric: Metric = EUCLIDEAN
    seed: int | None = None
    is_ordered: bool = False

    @classmethod
    def of(cls, group: Sequence[Fit]) -> Self:
        method, arguments = group[0].method, group[0].arguments()
        names = method.algorithm.cut_parameters
        cuts = [{name: fit.params.get(name, method.defaults[name]) for name in names} for fit in group]
        shared = {name: arguments[name] for name in arguments if name not in names}
        fit = group[0]
        own: list[Mapping[str, Any]] | None = [*cuts] if names else None
        return cls(
            method.estimator, shared, own, fit.view, method.subset, fit.metric, fit.seed, fit.is_ordered
        )

    def rows(self, views: Views) -> np.ndarray:
        """What the estimator is fitted on."""
        views = self._among(views)
        is_whole = self.subset is None and not self.is_ordered
        return self.metric.coordinates(
            views.view(self.view) if is_whole else views.fitted(self.view, self.subset)
        )

    def start(self, X: np.ndarray) -> Any:
        """A new estimator. If it has cuts, the tree or embedding that they share is built."""
        estimator = self.estimator(**self.arguments)
        return estimator if self.cuts is None else estimator.prepare(X.copy())

    def finish(self, estimator: Any, X: np.ndarray, index: int, **extras: Any) -> np.ndarray:
        """Make the fit at `index` of the group, and return the canonical labels of the fitted rows."""
        if self.cuts is not None:
            labels = estimator.set_params(**self.cuts[index]).cut()
        elif hasattr(estimator, "fit_predict") and (not extras or accepts(estimator.fit_predict, extras)):
            labels = estimator.fit_predict(X.copy(), **extras)
        else:
            estimator.fit(X.copy(), **extras)
            labels = estimator.labels_
        return checked_labels(labels, len(X))

    def label(self, estimator: Any, views: Views, index: int, **extras: Any) -> np.ndarray:
        """As `finish`, but with the rows outside the subset labelled too."""
        labels = self.finish(estimator, self.rows(views), index, **extras)
        views = self._among(views)
        if self.subset is not None:
            return canonical(placer(self.view, self.subset, labels, rule_of(estimator)).place(views))
        if self.is_ordered:
            labels[views.order] = labels.copy()
        return canonical(labels)

    def _among(self, views: Views) -> Views:
        return views.for_select(self.view) if self.is_ordered else views


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """A fit's canonical labels, or why it has none.

    Attributes:
        status: "ok", "failed", "crashed", "timeout" or "skipped".
        details: The estimator's `details_`, as JSON.
        rule: The estimator's decision rule, if it has one and was fitted in this process.
    """

    status: str = "ok"
    labels: np.ndarray | None = None
    message: str | None = None
    seconds: float | None = None
    warnings: str | None = None
    details: str | None = None
    rule: DecisionRule | None = None

    @classmethod
    def of(cls, estimator: Any, labels: np.ndarray, seconds: float, warnings: Sequence[str]) -> Self:
        details = getattr(estimator, "details_", None)
        return cls(
            labels=compact(labels),
            seconds=seconds,
            warnings=redact("\n".join(dict.fromkeys(warnings))[:MOST_CHARACTERS]) or None,
            details=None if details is None else json.dumps(details, default=_plain, sort_keys=True),
            rule=rule_of(estimator),
        )


def checked_labels(given: Any, n_rows: int) -> np.ndarray:
    """Check the labels that an estimator returned, and number the clusters from 0."""
    labels = np.asarray(given)
    if labels.shape != (n_rows,):
        raise ValueError(f"the estimator gave labels of shape {labels.shape} for {n_rows:,} rows")
    if labels.dtype.kind in "fO" and any(label is None or label != label for label in labels):
        raise ValueError("the estimator left some rows without a label; noise is -1")
    return canonical(labels)


def compact(labels: np.ndarray) -> np.ndarray:
    """The labels in the smallest integer type that holds them."""
    return labels.astype(np.min_scalar_type(-int(labels.max(initial=0)) - 1))


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
