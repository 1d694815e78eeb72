"""`run`: a job's datasets, then its stages, then its analyses."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from dcluster.aliases import Location, TableRows
from dcluster.errors import RunError
from dcluster.grid.lazy import LazyGrid
from dcluster.grid.options import WAIT_SECONDS, ClusterOptions
from dcluster.grid.progress import Progress
from dcluster.grid.units import Unit
from dcluster.measures.indices.registry import EXPECTED_ARI, STABILITY
from dcluster.selection.pool.candidates import GIVEN
from dcluster.store import Results
from dcluster.store.folder import Folder
from dcluster.store.journal import Journal, preview_journal
from dcluster.study.doubts import doubts_after, doubts_before
from dcluster.study.following import followed_journal
from dcluster.study.inputs.inputs import Input, Unloadable, find_data_dir, load_input
from dcluster.study.inputs.ledger import Ledger
from dcluster.study.inputs.numbering import numbered
from dcluster.study.job.files import JobSource, open_job
from dcluster.study.job.job import Job
from dcluster.study.job.sets import FILE
from dcluster.study.records import records
from dcluster.study.records.plan import Plan, planned_pools
from dcluster.study.stages.choices import SELECT, choice_cells, choice_units
from dcluster.study.stages.expected_ari import ExpectedAriStage
from dcluster.study.stages.fits import TRUTH, fit_units, truth_cell, unfitted_rows
from dcluster.study.stages.index_cells import IndexStage, index_cell_rows, labelled_fits, missing_units
from dcluster.study.stages.measures import measure_units
from dcluster.study.stages.overlap import overlap_units
from dcluster.study.stages.probe import probe_for
from dcluster.study.stages.questions import AskedSets
from dcluster.study.stages.rating import PlannedPool, rating_units
from dcluster.study.stages.refits import StabilityStage, gap_units
from dcluster.study.stages.sampled import SubsetFits
from dcluster.study.stages.scores import agreement_units, external_units, index_units
from dcluster.warn import warn

if TYPE_CHECKING:
    from distributed import Client


def run(
    job: JobSource,
    *,
    out: Location | None = None,
    client: "Client | None" = None,
    workers: int | None = None,
    data_dir: Location | None = None,
    retry_failed: bool = False,
    wait: float = WAIT_SECONDS,
    progress: bool = True,
) -> Results:
    """Compute what a job still lacks, analyse it, and return the results.

    Parameters
    ----------
    job : path, str or dict
        A TOML file, the name of a shipped job, or a dict with a job file's keys.
    out : path, default=None
        A folder or an fsspec URL; by default `results/<the job's name>`.
    client : distributed.Client, default=None
        A Dask client, whose cluster is left running. Without one, the run uses DASK_SCHEDULER_ADDRESS if that
        is set, and else starts local processes, if there is work to do.
    workers : int, default=None
        How many local processes; by default one for each core.
    data_dir : path, default=None
        A folder to search by dataset name before any download; by default DCLUSTER_DATA_DIR.
    retry_failed : bool, default=False
        Also redo what failed, crashed, timed out or was skipped.
    wait : float, default=30.0
        The seconds to wait for a worker, whenever the cluster has none. `math.inf` suits a batch queue.
    progress : bool, default=True
        Whether to report on stderr.

    Returns
    -------
    results : `Results`
        The tables in `out`. That folder also has `report.html`.

    Raises
    ------
    InputError
        The job or an argument is wrong. Nothing was computed.
    RunError
        The cluster or the store failed. What had finished is saved; run again to resume.

    Examples
    --------
    >>> import dcluster
    >>> job = {
    ...     "datasets": [{"builtin": "iris"}],
    ...     "algorithms": [{"name": "ward", "n_clusters": [2, 3]}],
    ...     "indices": ["silhouette"],
    ... }
    >>> results = dcluster.run(job, out="study", workers=1, progress=False)
    >>> results.query("select n_clusters, round(ari, 2) as ari from fits order by all")
       n_clusters   ari
    0           2  0.57
    1           3  0.72
    """
    with open_job(job) as parsed:
        where, shown = ClusterOptions.of(client, workers, wait), Progress(silent=not progress)
        return run_job(parsed, destination(parsed, out), where, data_dir, retry_failed, shown)


def destination(job: Job, out: Location | None) -> Location:
    return Path("results", job.name) if out is None else out


def run_job(
    job: Job,
    out: Location,
    where: ClusterOptions,
    data_dir: Location | None,
    retry_failed: bool,
    progress: Progress,
) -> Results:
    """Run a job that `open_job` has read, and return the results."""
    search = find_data_dir(data_dir)
    with followed_journal(Folder(out), records.table_names(), progress) as journal:
        return run_in(journal, job, where, search, retry_failed, progress)


def run_in(
    journal: Journal,
    job: Job,
    where: ClusterOptions,
    data_dir: Path | None,
    retry_failed: bool,
    progress: Progress,
) -> Results:
    """Run a job into a results folder whose journal the caller has opened."""
    sampled = SubsetFits()

    def sink(rows: TableRows) -> None:
        journal.add(sampled.without_fitted(rows))

    with LazyGrid(where, sink, progress, probe_for(job), job.modules) as grid, progress.chunks():
        loaded = _load(job, data_dir, progress, grid.start)
        stages = _Stages(Ledger(journal, retry_failed), grid, loaded, sampled)
        records.record_run(journal, job)
        _compute(_plan(job, loaded, stages.ledger, _ask(job, stages)), stages)
    for doubt in doubts_after(job, stages.ledger):
        warn(doubt)
    progress.say("publishing and analysing")
    results = Results(journal.folder.shown)
    records.conclude(journal, results, job)
    return results


def dry_run(
    job: Job, out: Location, data_dir: Location | None, retry_failed: bool, progress: Progress
) -> pd.DataFrame:
    """The fits planned and done, by dataset and algorithm. It writes no result and starts no worker."""
    loaded = _load(job, find_data_dir(data_dir), progress, lambda: None)
    if all(isinstance(each, Unloadable) for each in loaded.values()):
        raise RunError("No dataset could be loaded.")
    ledger = Ledger(preview_journal(Folder(out)), retry_failed)
    plan = _plan(job, loaded, ledger, AskedSets(ledger, job, *_to_ask(job, loaded)))
    settled, labelings = ledger.settled_cells("outcomes"), ledger.labelings()
    cells = [(cell.input.name, cell.method.algorithm.name, cell.stored_as(labelings)) for cell in plan.cells]
    cells += [(source.name, TRUTH, truth_cell(source)) for source, _ in plan.truth_spaces]
    for name, source in plan.inputs.items():
        cells += [(name, each.own_fit.algorithm, each.own_fit.cell) for each in source.sets if each.own_fit]
    for pool in plan.pools:
        cells += [(pool.source.name, SELECT, each.cell) for each in choice_cells(pool, labelings)]
    planned = Counter((dataset, algorithm) for dataset, algorithm, _ in cells)
    done = Counter((dataset, algorithm) for dataset, algorithm, key in cells if key in settled)
    rows = [(*group, count, done[group], count - done[group]) for group, count in sorted(planned.items())]
    return pd.DataFrame(rows, columns=["dataset", "algorithm", "planned", "done", "to_do"])


@dataclass(frozen=True)
class _Stages:
    """Runs units of work on the cluster, each with its dataset, and commits their result rows."""

    ledger: Ledger
    grid: LazyGrid
    loaded: Mapping[str, Input | Unloadable]
    sampled: SubsetFits

    def run(self, name: str, units: Iterable[Unit], *, chunked: bool = False) -> None:
        """Run a stage. With `chunked`, a large dataset's units run on the client, as Dask array work."""
        inputs = {name: each for name, each in self.loaded.items() if isinstance(each, Input)}
        large: list[Unit] = []

        def whole() -> Iterator[Unit]:
            for unit in units:
                if chunked and unit.data and inputs[unit.data].is_large:
                    large.append(unit)
                else:
                    yield self.sampled.reduced(unit, inputs.get(unit.data or ""))

        self.grid.run(name, whole(), lambda data: self.sampled.input(data) or inputs[data].shared())
        for rows in self.sampled.labelled():
            self.ledger.journal.add(rows)
        self.grid.run_here(f"{name} in chunks", large, lambda dataset: inputs[dataset].arrays())
        self.ledger.journal.flush()


def _load(
    job: Job, data_dir: Path | None, progress: Progress, before_chunks: Callable[[], object]
) -> dict[str, Input | Unloadable]:
    loaded = {}
    for doubt in doubts_before(job):
        warn(doubt)
    progress.say(f"datasets: {len(job.datasets):,} to load")
    for done, spec in enumerate(job.datasets):
        progress.note(f"datasets: {done:,}/{len(job.datasets):,} loaded")
        source = load_input(spec, job, data_dir, before_chunks)
        loaded[source.name] = source
        if isinstance(source, Unloadable):
            progress.say(f"{source.name}: not loaded. {source.message}")
            continue
        if treatment := source.dataset.treatment:
            more = f"; and {len(treatment) - 3} more, in datasets.treatment" if len(treatment) > 3 else ""
            progress.say(f"{source.name}: {'; '.join(treatment[:3])}{more}")
        for fault in filter(None, map(source.fault_in, source.made)):
            progress.say(f"{source.name}: {fault}")
        if source.dataset.y is None and any(entry.wants_classes for entry in job.entries):
            progress.say(f'{source.name}: has no target, so its cells with {{from = "classes"}} are left out')
    return loaded


def _to_ask(job: Job, loaded: Mapping[str, Input | Unloadable]) -> tuple[list[Input], list[PlannedPool]]:
    """The datasets to ask about, which have classes and no constraints file, and any pools for `suggest`."""
    labelled = [each for each in loaded.values() if isinstance(each, Input) and each.dataset.y is not None]
    inputs = [each for each in labelled if job.askers and all(own.source != FILE for own in each.sets)]
    wants_pools = any("suggest" in asker.plugin.wants for asker in job.askers)
    return inputs, planned_pools(job, inputs) if wants_pools else []


def _ask(job: Job, stages: _Stages) -> AskedSets:
    """Run the question strategies. They come before the plan, which depends on their constraint sets."""
    ledger, (inputs, pools) = stages.ledger, _to_ask(job, stages.loaded)
    if pools:
        cells = [cell for pool in pools for cell in pool.cells()]
        stages.run("fits of the pool", fit_units(ledger, cells, job.settings.timeout))
        stages.run("rating the pool", rating_units(ledger, pools))
    sets = AskedSets(ledger, job, inputs, pools)
    if inputs:
        stages.run("questions", sets.units())
    return sets


def _plan(job: Job, loaded: Mapping[str, Input | Unloadable], ledger: Ledger, asked: AskedSets) -> Plan:
    complete = {**loaded, **{each.name: each for each in asked.inputs()}}
    inputs = numbered((each for each in complete.values() if isinstance(each, Input)), ledger)
    return Plan.of(job, (complete | {each.name: each for each in inputs}).values())


def _compute(plan: Plan, stages: _Stages) -> None:
    """Record the plan, and run its stages."""
    ledger, journal, settings = stages.ledger, stages.ledger.journal, plan.job.settings
    inputs, timeout = plan.inputs, settings.timeout
    records.record_plan(journal, plan)
    for rows in unfitted_rows(ledger, plan.truths, plan.cells):
        journal.add(rows)
    first = [cell for cell in plan.cells if not (cell.combines or cell.role == GIVEN)]
    stages.run("fits", fit_units(ledger, first, timeout))
    combinations = [cell for cell in plan.cells if cell.combines]
    if plan.pools or combinations:
        records.record_cells(journal, "derived_cells", plan.derived_cells(ledger.labelings()))
        stages.run("rating the pool", rating_units(ledger, plan.pools))
        stages.run("choices", choice_units(ledger, plan.pools, timeout))
        stages.run("combinations", fit_units(ledger, combinations, timeout))
    stages.run("overlap", overlap_units(ledger, plan.spaces, settings.overlap), chunked=True)
    scorers = (
        agreement_units(ledger, inputs),
        external_units(ledger, inputs),
        measure_units(ledger, inputs, plan.job.measures, timeout),
        index_units(ledger, inputs, timeout),
    )
    stages.run("scores", chain(*scorers), chunked=True)
    if plan.gap:
        stages.run("gap statistic", gap_units(ledger, plan.cells, plan.gap, settings.seed, timeout))
    _staged_indices(plan, stages)


def _staged_indices(plan: Plan, stages: _Stages) -> None:
    """Compute the indices that need a stage of their own: the expected ARI and stability."""
    ledger, settings, names = stages.ledger, plan.job.settings, {index.name for index in plan.job.indices}
    if not names & {EXPECTED_ARI.name, STABILITY.name}:
        return
    fits, wanted = labelled_fits(ledger), list[IndexStage]()
    if EXPECTED_ARI.name in names:
        wanted.append(ExpectedAriStage(ledger, plan.inputs, plan.cells, fits, settings.seed))
    if STABILITY.name in names:
        wanted.append(StabilityStage(ledger, plan.cells, settings.seed, settings.timeout))
    rows = (row for each in wanted for row in index_cell_rows(each, fits))
    records.record_cells(ledger.journal, "index_cells", rows)
    for each in wanted:
        stages.run(each.index.name, missing_units(ledger, each, fits))
