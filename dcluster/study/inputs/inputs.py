"""A job's datasets, loaded, with their constraint sets and the labelings that were computed elsewhere."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dcluster.data import DatasetSpec, read_labelings, redact
from dcluster.data.files.locations import split_name
from dcluster.data.tables.arrays import is_lazy
from dcluster.data.tables.limits import MAX_CELLS
from dcluster.data.tables.notes import Note
from dcluster.data.tables.sampling import sample_rows
from dcluster.distances.metric import EUCLIDEAN, Metric
from dcluster.errors import InputError
from dcluster.measures.external import canonical
from dcluster.preprocess import Dataset, apply_view, load_dataset
from dcluster.preprocess.datasets.blanks import spread_blanks
from dcluster.preprocess.datasets.subsets import take
from dcluster.selection.large.sample import Sample
from dcluster.selection.pool.fits import compact
from dcluster.selection.views.catalog import VIEW_RECIPES, versioned
from dcluster.selection.views.geometry import Geometry
from dcluster.selection.views.views import Views
from dcluster.study.job.job import Job
from dcluster.study.job.sets import PlannedSet, file_sets, random_sets
from dcluster.study.job.transformers import MadeView

_NO_NAME = re.compile(r"(?i)(labels?|clusters?|class|pred\w*|column|[xvy]|)[ _]?\d*")


class Arrays(Views):
    """A dataset's arrays, as a worker receives them. The worker makes the views, so X is sent only once.

    A job's own fits see the rows in the order given.
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        geometry: Geometry | None = None,
        made: Mapping[str, np.ndarray] | None = None,
        blank: ArrayLike = (),
    ) -> None:
        super().__init__(X, geometry, blank)
        self.y, self._made, self._for_select = y, made or {}, Views(X, geometry, blank)

    @property
    def nbytes(self) -> int:
        return int(self.X.nbytes) + sum(rows.nbytes for rows in self._made.values())

    def view(self, name: str) -> Any:
        """The rows in a view. Only the latest plain scaling is cached, and it may be a Dask array."""
        if name in self._made:
            return self._made[name]
        if name in VIEW_RECIPES:
            return self._for_select.view(name)
        if name not in self._views:
            self._views = {name: apply_view(self.unscaled, name)}
        return self._views[name]

    def row_subset(self, size: int | None) -> np.ndarray:
        return sample_rows(len(self.X), size or len(self.X))

    def for_select(self, view: str | None = None) -> Views:
        if view:
            self._for_select.forget_scalings(but=view)
        return self._for_select

    def all_views(self) -> Views:
        """The same data with every view cached, as choosing among candidates needs."""
        return self.for_select()


@dataclass(frozen=True)
class Input:
    """A loaded dataset."""

    dataset: Dataset
    collection: str | None
    sets: list[PlannedSet]
    metric: Metric = EUCLIDEAN
    views: Mapping[str, str] = field(default_factory=dict)
    """The view that is used for each that the job names. Under some metrics, the default becomes "raw"."""
    geometry: Geometry = field(default_factory=Geometry)
    """How `select` compares its rows."""
    sample: Sample | None = None
    """The sample that these rows are, if `select` drew them from a larger dataset."""
    made: Mapping[str, MadeView] = field(default_factory=dict)
    """The views that come from a transformer, or have a metric of their own."""
    given: Mapping[str, np.ndarray] = field(default_factory=dict)
    """The labelings that were computed elsewhere."""
    blank: ArrayLike = ()
    """The rows in which every value is missing."""

    @property
    def shared_sets(self) -> list[PlannedSet]:
        """The constraint sets for all methods: all but those kept for the question strategy that asked."""
        return [each for each in self.sets if each.own_fit is None]

    def numbers(self, rows: np.ndarray) -> np.ndarray:
        """The numbers in the user's data of the rows at these positions. The result tables use them."""
        return self.sample.rows[rows] if self.sample else rows

    @property
    def name(self) -> str:
        return self.dataset.name

    @property
    def is_large(self) -> bool:
        """Whether X is a Dask array, which the workers read and the client never holds."""
        return not isinstance(self.dataset.X, np.ndarray)

    @property
    def memory(self) -> float:
        """The bytes that a worker needs for the dataset: for its own copy, the sandbox's, and one view."""
        return 3.0 * (self.dataset.X.nbytes + sum(rows.nbytes for rows in self._made_rows.values()))

    def view_for(self, view: str) -> str:
        return self.views.get(view, view)

    def fault_in(self, view: str) -> str | None:
        """Why the view could not be made, or None if it could."""
        return self.made[view].fault if view in self.made else None

    def shape_in(self, view: str) -> tuple[int, int]:
        n_rows, n_features = self._made_rows.get(view, self.dataset.X).shape
        return n_rows, n_features

    def content_in(self, view: str) -> tuple[str, str]:
        """A hash of the matrix that the view starts from, and the name of the scaling applied to it."""
        return (self.made[view].data_hash, "raw") if view in self.made else (self.dataset.data_hash, view)

    def metric_in(self, view: str) -> Metric:
        """The metric for scores in a view: the job's, but Euclidean in a view that only `select` uses."""
        if view in self.made:
            return self.made[view].metric
        return self.metric if view in self.views.values() and view not in VIEW_RECIPES else EUCLIDEAN

    def space(self, view: str) -> str:
        """A hash of the view's rows and its metric. It is part of the key of every stored score."""
        data_hash, scaling = self.content_in(view)
        data_hash = self.geometry.identify(data_hash) if view in VIEW_RECIPES else data_hash
        return self.metric_in(view).identify(data_hash, versioned(scaling))

    def arrays(self) -> Arrays:
        return Arrays(self.dataset.X, self.dataset.y, self.geometry, self._made_rows, self.blank)

    @property
    def _made_rows(self) -> dict[str, np.ndarray]:
        return {name: view.X for name, view in self.made.items() if view.X is not None}

    def shared(self) -> object:
        """The `arrays` to send to workers. A large dataset is assembled on the worker that needs it whole."""
        if not self.is_large:
            return self.arrays()
        import dask

        return dask.delayed(Arrays)(self.dataset.X, self.dataset.y)


@dataclass(frozen=True)
class Unloadable:
    """A dataset that could not be loaded, and why. The run goes on without it."""

    name: str
    collection: str | None
    message: str


def find_data_dir(data_dir: str | os.PathLike[str] | None) -> Path | None:
    """The folder to search before any download: the one given, or else DCLUSTER_DATA_DIR."""
    chosen = data_dir or os.environ.get("DCLUSTER_DATA_DIR")
    if chosen and not Path(chosen).expanduser().is_dir():
        raise InputError(f"The data folder {chosen} does not exist.")
    return Path(chosen).expanduser() if chosen else None


def load_input(
    spec: DatasetSpec, job: Job, data_dir: Path | None, before_chunks: Callable[[], object] = lambda: None
) -> Input | Unloadable:
    try:
        if spec.max_rows and job.settings.metric == "precomputed":
            raise InputError("max_rows cannot sample a precomputed matrix, whose columns are its rows too.")
        dataset = load_dataset(spec, data_dir=data_dir, before_chunks=before_chunks)
        given, notes = _read_given(spec, dataset)
        dataset, blank = spread_blanks(_for_select(dataset, job) if job.settings.select else dataset)
        sets = _sets(spec, dataset, job)
        dataset = replace(dataset, table=None, large_table=None, notes=(*dataset.notes, *map(Note, notes)))
        metric = Metric.of(job.settings.metric or "euclidean", dataset)
        made = {view.name: view.make(dataset, metric, job.settings.seed) for view in job.transformers}
        views = job.settings.views_under(metric.name) | {name: name for name in made}
        geometry = Geometry.of(dataset, job.settings.metric or "auto") if job.settings.select else Geometry()
        return Input(
            dataset, spec.collection, sets, metric, views, geometry, made=made, given=given, blank=blank
        )
    except InputError as error:
        return Unloadable(str(spec.name), spec.collection, str(error))


def _for_select(dataset: Dataset, job: Job) -> Dataset:
    """Load a large dataset into memory if `select` needs that: for categories, vectors or other metrics."""
    is_plain = all(block.kind == "numeric" for block in dataset.blocks)
    if not is_lazy(dataset.X) or (is_plain and job.settings.metric in (None, "auto", "euclidean")):
        return dataset
    if dataset.X.size > MAX_CELLS:
        raise InputError(
            f"In a job, select needs this data in memory, where the limit is {MAX_CELLS:,} values. "
            "Set max_rows, or use `dcluster select`."
        )
    return take(dataset, np.arange(len(dataset.X)))


def _sets(spec: DatasetSpec, dataset: Dataset, job: Job) -> list[PlannedSet]:
    """The constraint sets from files or random pairs. `numbered` gives them their numbers later."""
    sampling = job.settings.constraints
    if files := spec.files("constraints"):
        return [*file_sets(dataset, files, holds_out=bool(sampling and sampling.held_out))]
    if sampling is None or sampling.suggested or dataset.y is None:
        return []
    return [*random_sets(dataset, sampling, job.settings.seed)]


def _read_given(spec: DatasetSpec, dataset: Dataset) -> tuple[dict[str, np.ndarray], list[str]]:
    """The labelings in the dataset's `candidates` files by name, renumbered, and notes for the user."""
    given: dict[str, np.ndarray] = {}
    notes, noise = [], spec.noise if spec.candidate_noise is None else spec.candidate_noise
    for file in spec.files("candidates"):
        frame = read_labelings(file, dataset.rows(), noise=noise)
        notes += [f"{redact(file)}: {note}" for note in frame.attrs["notes"]]
        for column, labels in frame.items():
            name = str(column)
            if _NO_NAME.fullmatch(name):
                name = _file_name(file, dataset.name) + f" {name}" * (frame.shape[1] > 1)
            if name in given:
                raise InputError(f"Two candidates are named {name!r}. Rename the one in {redact(file)}.")
            given[name] = compact(canonical(labels))
    return given, notes


def _file_name(file: str, dataset: str) -> str:
    """A labeling's name from its path: "dbscan" for both `iris-dbscan.csv` and `dbscan/iris.csv`."""
    stem = split_name(file)[0]
    rest = re.sub(rf"(?<![^\W_]){re.escape(dataset)}(?![^\W_])", "", stem, count=1).strip("-_. ")
    return rest or PurePath(redact(file)).parent.name or stem
