"""Views that a job makes with a scikit-learn transformer, or that have a metric of their own."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import clone

from dcluster.algorithms.registry import load_estimator, parameters
from dcluster.data import redact
from dcluster.distances.metric import Metric
from dcluster.errors import InputError, suggest
from dcluster.hashing import array_digest, derive_seed
from dcluster.parallel import one_native_thread
from dcluster.preprocess import Dataset, apply_view
from dcluster.preprocess.datasets.metrics import METRICS, as_distances
from dcluster.preprocess.scaling.views import VIEWS, check_view
from dcluster.selection.views.catalog import VIEW_RECIPES
from dcluster.study.job.axes import listed, plain_points, read_axes, read_label, read_name, variant_name
from dcluster.study.job.schema import at
from dcluster.study.job.seeding import globally_seeded

MAX_VALUES = 2**27  # of one view of one dataset

_KEYWORDS = ("name", "label", "base", "metric", "params")
_INHERITED = ("cosine", "manhattan")  # the job's other metrics are about its columns, which a view replaces


@dataclass(frozen=True, eq=False)
class MadeView:
    """A dataset's rows in a view, or why that failed. The hash is of the values, not of the transformer."""

    metric: Metric
    X: np.ndarray | None
    data_hash: str
    fault: str | None = None


@dataclass(frozen=True)
class ViewEntry:
    """A view that a job defines, for one combination of its transformer's parameters.

    Attributes:
        name: What the results call the view.
        path: The import path of `maker`; None for a scaling alone.
        maker: A transformer, its class, or a function that returns one.
        base: The scaling that comes first.
    """

    name: str
    path: str | None
    maker: Any
    params: dict[str, Any]
    base: str
    metric: str | None

    def make(self, dataset: Dataset, job_metric: Metric, job_seed: int) -> MadeView:
        """Fit the transformer on all rows, without their classes, and return the view or its failure."""
        metric = Metric(self.metric or (job_metric.name if job_metric.name in _INHERITED else "euclidean"))
        try:
            X = self._rows(dataset, derive_seed("view", job_seed, dataset.data_hash))
            X = as_distances(X) if metric.name == "precomputed" else X
        except Exception as error:  # a transformer may raise anything, and costs only its own cells
            cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            fault = redact(f"the view {self.name} could not be made. {cause}")
            return MadeView(metric, None, f"{dataset.data_hash} {fault}", fault)
        return MadeView(metric, X, array_digest(X))

    def _rows(self, dataset: Dataset, seed: int) -> np.ndarray:
        if not isinstance(dataset.X, np.ndarray):
            raise InputError("It needs the data in memory: set max_rows.")
        X = apply_view(dataset.X, self.base)
        if self.maker is not None:
            with one_native_thread(), globally_seeded(seed):
                X = self._transformer(seed).fit_transform(X.copy())
        shape = X.shape if issparse(X) else np.shape(X)
        if len(shape) != 2 or shape[0] != len(dataset.X) or not shape[1]:
            raise InputError(f"It has the shape {shape}, for {len(dataset.X):,} rows.")
        if shape[0] * shape[1] > MAX_VALUES:
            raise InputError(f"It has {shape[0] * shape[1]:,} values, and the limit is {MAX_VALUES:,}.")
        X = np.ascontiguousarray(X.toarray() if issparse(X) else X, dtype=np.float64)
        if not np.isfinite(X).all():
            raise InputError("It has values that are not finite.")
        return X

    def _transformer(self, seed: int) -> Any:
        """A new, unfitted transformer. Each `random_state` in it that is not set gets the seed."""
        is_instance = _is_instance(self.maker)
        made = clone(self.maker, safe=False) if is_instance else self.maker(**self.params)
        if not hasattr(made, "set_params"):
            return made
        made.set_params(**self.params if is_instance else {})
        unset = (name for name, value in made.get_params().items() if value is None)
        return made.set_params(**{name: seed for name in unset if name.split("__")[-1] == "random_state"})


def parse_views(content: Mapping[str, Any]) -> list[ViewEntry]:
    name = read_name(content, "view", "sklearn.decomposition:PCA")
    with at("name"):
        maker = _maker(name)
    with at("base"):
        base = check_view(content.get("base", "raw")) if maker is not None else name
        if maker is None and "base" in content:
            raise InputError(f"{name} is a scaling itself, so it takes no base.")
    with at("metric"):
        if (metric := content.get("metric")) not in (None, *(metrics := set(METRICS) - {"auto"})):
            raise InputError(
                f"A view cannot be measured by {metric!r}. {suggest(str(metric), metrics)} "
                "A transformer's own parameter of that name is params.metric."
            )
    with at("params"):
        if not isinstance(nested := content.get("params", {}), Mapping):
            raise InputError("It must be a table of the transformer's parameters.")
    params = {key: value for key, value in content.items() if key not in _KEYWORDS} | dict(nested)
    axes = read_axes(params, name, *_signature(maker), _KEYWORDS)
    label, entries = read_label(content), []
    for point in plain_points(axes, "view"):
        settings = {key: content[key] for key in ("base", "metric") if key in content} | point
        stem = label or name.rpartition(":")[2]
        shown = variant_name(stem, settings, listed(params) if label else settings)
        if shown in (*VIEWS, *VIEW_RECIPES):
            with at("label" if label else "name"):
                raise InputError(f"dcluster has a view {shown!r} of its own. Give this one another label.")
        entries.append(ViewEntry(shown, None if maker is None else name, maker, point, base, metric))
    return entries


def _maker(name: str) -> Any:
    if ":" not in name:
        check_view(name)
        return None
    maker = load_estimator(name)
    if not (hasattr(maker, "fit_transform") or (callable(maker) and not inspect.isclass(maker))):
        raise InputError(f"{name} has no fit_transform, and is no function that returns a transformer.")
    return maker


def _is_instance(maker: Any) -> bool:
    return hasattr(maker, "fit_transform") and not inspect.isclass(maker)


def _signature(maker: Any) -> tuple[Callable[..., Any] | None, Mapping[str, Any]]:
    """The class or function that takes the parameters (None for an instance), and their defaults."""
    if maker is None or _is_instance(maker):
        return None, maker.get_params() if hasattr(maker, "get_params") else {}
    return maker, parameters(maker)
