"""Choosing a clustering: a job with a `[select]` section, run like any other."""

import math
import time
import warnings
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from distributed import Client

from dcluster.algorithms.choice.questions import Questions
from dcluster.algorithms.validation import check_count
from dcluster.data import ConstraintSet, as_constraints, as_labels
from dcluster.data.arrays import is_lazy
from dcluster.errors import InputError
from dcluster.grid.cluster import WAIT_SECONDS, ClusterOptions, connect
from dcluster.grid.progress import Progress
from dcluster.grid.runner import open_grid
from dcluster.hashing import derive_seed
from dcluster.preprocess import Dataset, as_dataset
from dcluster.store import Results
from dcluster.store.folder import Folder
from dcluster.store.journal import open_journal
from dcluster.study.inputs import Input
from dcluster.study.job import Job
from dcluster.study.plan import Plan
from dcluster.study.records import conclude, table_names
from dcluster.study.schema import SelectSettings, Settings
from dcluster.study.select.files import ANSWERS, LABELS, write_labels
from dcluster.study.select.hints import contradiction_warning, from_labels, merged
from dcluster.study.select.selection import Selection, read_selection
from dcluster.study.stages.candidates import candidates
from dcluster.study.stages.context import Context
from dcluster.study.workflow import Location, compute

MIN_ROWS, MAX_ROWS = 4, 2_000_000


def select(
    X: Any,
    *,
    must_link: Any = None,
    cannot_link: Any = None,
    labels: Any = None,
    n_clusters: int | None = None,
    client: Client | None = None,
    workers: int | None = None,
    wait: float = WAIT_SECONDS,
    out: Location | None = None,
    time_budget: float | None = None,
    random_state: int = 0,
    progress: bool = False,
) -> Selection:
    """Fit a pool of clusterings to the rows of X, and choose by the constraints, or without any.

    Args:
        X: An array of numbers, unscaled; or a DataFrame, whose columns are treated as those of a file.
            A warning says what was encoded, filled in or left out.
        must_link: Pairs of row numbers that belong together.
        cannot_link: Pairs that do not. Contradictions give a warning.
        labels: A class for some of the rows, and -1 or a missing value for the others.
        n_clusters: The number of clusters, if it is known.
        client: A Dask client, whose cluster is left running. Without one, as for `run`.
        workers: How many local processes; by default one for each core.
        wait: The seconds to wait for a worker, whenever the cluster has none.
        out: A folder to keep the fits in. A later call with other constraints reuses them.
        time_budget: Seconds. Fits that would not end in time are left out.
        random_state: The seed.
        progress: Whether to report on stderr.

    Raises:
        InputError: An argument is wrong. Nothing was computed.
        RunError: The cluster or the store failed, or no candidate succeeded.
    """
    started = time.monotonic()
    dataset = as_dataset(X)
    n_rows = len(dataset.X)
    constraints = as_constraints(must_link, cannot_link, n_rows)
    if labels is not None:
        if len(y := as_labels(labels)) != n_rows:
            raise InputError(f"There are {len(y):,} labels for {n_rows:,} rows.")
        constraints = merged([constraints, from_labels(y)])
    request = Request(dataset, n_clusters, random_state, time_budget, "dcluster.select(...)")
    if dataset.treatment:
        warnings.warn(f"X: {'; '.join(dataset.treatment)}.", stacklevel=2)
    if warning := contradiction_warning(constraints, n_rows, None):
        warnings.warn(warning, stacklevel=2)
    cluster = nullcontext(client) if client else connect(ClusterOptions(workers=workers, wait=wait))
    with TemporaryDirectory(prefix="dcluster-select-") if out is None else nullcontext(out) as folder:
        reporter, keep = Progress(silent=not progress), out is not None
        selection, _ = request.run(
            constraints, folder, cluster, reporter, started=started, publish=keep, wait=wait
        )
    return selection


@dataclass(frozen=True)
class Request:
    """What a user asks of `select`, checked, but for the constraints. `command` says how to ask it again."""

    dataset: Dataset
    n_clusters: int | None
    seed: int
    time_budget: float | None
    command: str
    id_column: str = "id"

    def __post_init__(self) -> None:
        n_rows = len(self.dataset.X)
        if not MIN_ROWS <= n_rows <= MAX_ROWS:
            raise InputError(f"select takes {MIN_ROWS} to {MAX_ROWS:,} rows, and the data has {n_rows:,}.")
        if not is_lazy(self.dataset.X) and not np.ptp(self.dataset.X, axis=0).any():
            raise InputError("All rows are the same, so there is nothing to cluster.")
        if self.n_clusters is not None:
            check_count("n_clusters", self.n_clusters, least=2, rows=n_rows)
        check_count("The seed", self.seed, least=0)
        budget = self.time_budget
        if budget is not None and not (isinstance(budget, int | float) and budget > 0):
            raise InputError(f"The time budget must be a number of seconds above 0, not {budget!r}.")

    def run(
        self,
        constraints: ConstraintSet,
        out: Location,
        cluster: AbstractContextManager[Client],
        progress: Progress,
        *,
        started: float,
        publish: bool = True,
        wait: float = WAIT_SECONDS,
    ) -> tuple[Selection, Questions]:
        """Choose. `started` is when the time budget began; `publish` writes tables, report and labels."""
        source, job = Input(self.dataset, None, [constraints] if len(constraints) else []), self._job()
        with open_journal(Folder(out), [*table_names(), LABELS, ANSWERS]) as journal:
            context = Context(Plan.of(job, [source]), journal, retry_failed=False, retry_unlucky=True)
            with cluster as client, open_grid(client, journal.add, progress, probe=None, wait=wait) as grid:
                compute(context, grid, deadline=self._deadline(started))
            results, [found] = Results(out), candidates(context, [source])
            if publish:
                progress.say("publishing")
                conclude(journal, results, job.settings.seed)
            questions = Questions(self.dataset.X, found.fits, self.n_clusters, derive_seed(job.settings.seed))
            selection = read_selection(results, constraints, questions)
            if publish:
                write_labels(journal.folder, self.dataset, selection.labels, self.id_column)
        return selection, questions

    def _job(self) -> Job:
        section = SelectSettings(n_clusters=self.n_clusters and int(self.n_clusters))
        settings = Settings(seed=int(self.seed), select=section, indices=[], datasets=[{}], algorithms=[])
        return Job("select", f"# {self.command}\n", settings, datasets=[], entries=[], indices=[])

    def _deadline(self, started: float) -> float:
        """When fitting stops, so that choosing and writing end within the budget too."""
        if self.time_budget is None:
            return math.inf
        return started + max(0.3 * self.time_budget, self.time_budget - 12 - 1e-4 * len(self.dataset.X))
