"""`run`: a job's datasets, then its stages, then its analyses."""

import math
import os
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import pandas as pd
from distributed import Client

from dcluster.grid.cluster import WAIT_SECONDS, ClusterOptions, connect
from dcluster.grid.progress import Progress
from dcluster.grid.runner import Grid, open_grid
from dcluster.grid.units import Unit
from dcluster.store import Results
from dcluster.store.folder import Folder
from dcluster.store.journal import open_journal, preview_journal
from dcluster.study.inputs import Input, Unloadable, find_data_dir, load_input
from dcluster.study.job import Job, JobSource, open_job
from dcluster.study.plan import SELECT, TRUTH, Plan
from dcluster.study.records import conclude, record_plan, record_run, table_names
from dcluster.study.stages.choices import choice_units, is_essential, rating_units
from dcluster.study.stages.context import Context
from dcluster.study.stages.fits import fit_units, truth_rows
from dcluster.study.stages.gap import gap_units
from dcluster.study.stages.overlap import overlap_units
from dcluster.study.stages.probe import probe_for
from dcluster.study.stages.questions import question_failures, question_units, with_suggested_sets
from dcluster.study.stages.scores import agreement_units, external_units, index_units

Location = str | os.PathLike[str]


def run(
    job: JobSource,
    *,
    out: Location | None = None,
    client: Client | None = None,
    workers: int | None = None,
    data_dir: Location | None = None,
    retry_failed: bool = False,
    wait: float = WAIT_SECONDS,
    progress: bool = True,
) -> Results:
    """Compute what a job still lacks, analyse it, and return the results.

    Args:
        job: A TOML file, the name of a shipped job, or a dict with a job file's keys.
        out: A folder or an fsspec URL; by default `results/<the job's name>`.
        client: A Dask client, whose cluster is left running. Without one, the run uses
            DASK_SCHEDULER_ADDRESS if that is set, and else starts local processes.
        workers: How many local processes; by default one for each core.
        data_dir: A folder to search by dataset name before any download; by default DCLUSTER_DATA_DIR.
        retry_failed: Also redo what failed, crashed, timed out or was skipped.
        wait: The seconds to wait for a worker, whenever the cluster has none. `math.inf` suits a batch queue.
        progress: Whether to report on stderr.

    Raises:
        InputError: The job or an argument is wrong. Nothing was computed.
        RunError: The cluster or the store failed. What had finished is saved; run again to resume.
    """
    with open_job(job) as parsed:
        return run_job(
            parsed,
            destination(parsed, out),
            nullcontext(client) if client else connect(ClusterOptions(workers=workers, wait=wait)),
            data_dir=data_dir,
            retry_failed=retry_failed,
            progress=Progress(silent=not progress),
            wait=wait,
        )


def destination(job: Job, out: Location | None) -> Location:
    return Path("results", job.name) if out is None else out


def run_job(
    job: Job,
    out: Location,
    cluster: AbstractContextManager[Client],
    *,
    data_dir: Location | None,
    retry_failed: bool,
    progress: Progress,
    wait: float = WAIT_SECONDS,
) -> Results:
    """`run`, for a job that is open."""
    search = find_data_dir(data_dir)
    with open_journal(Folder(out), table_names()) as journal:
        with (
            cluster as client,
            open_grid(client, journal.add, progress, probe=probe_for(job), wait=wait) as grid,
        ):
            compute(Context(_plan(job, search, progress), journal, retry_failed), grid)
        progress.say("publishing and analysing")
        results = Results(out)
        conclude(journal, results, job.settings.seed)
    return results


def dry_run(
    job: Job, out: Location, *, data_dir: Location | None, retry_failed: bool, progress: Progress
) -> pd.DataFrame:
    """The fits planned and done, by dataset and algorithm. It writes no result and starts no worker."""
    plan = _plan(job, find_data_dir(data_dir), progress)
    context = with_suggested_sets(Context(plan, preview_journal(Folder(out)), retry_failed), stand_ins=True)
    plan, settled, labelings = context.plan, context.settled_cells("outcomes"), context.labelings()
    cells = [(cell.input.name, cell.entry.algorithm.name, cell.stored_as(labelings)) for cell in plan.cells]
    cells += [(source.name, TRUTH, key) for source, _ in plan.spaces() if (key := plan.truth_cell(source))]
    cells += [
        (name, SELECT, key)
        for name, source in plan.inputs.items()
        for *_, key in plan.choices(source, labelings)
    ]
    planned = Counter((dataset, algorithm) for dataset, algorithm, _ in cells)
    done = Counter((dataset, algorithm) for dataset, algorithm, key in cells if key in settled)
    rows = [(*group, count, done[group], count - done[group]) for group, count in sorted(planned.items())]
    return pd.DataFrame(rows, columns=["dataset", "algorithm", "planned", "done", "to_do"])


def _plan(job: Job, data_dir: Path | None, progress: Progress) -> Plan:
    loaded: list[Input | Unloadable] = []
    progress.say(f"datasets: {len(job.datasets):,} to load")
    for spec in job.datasets:
        loaded.append(source := load_input(spec, job, data_dir))
        if isinstance(source, Unloadable):
            progress.say(f"{source.name}: not loaded. {source.message}")
            continue
        if treatment := source.dataset.treatment:
            more = f"; and {len(treatment) - 3} more, in datasets.treatment" if len(treatment) > 3 else ""
            progress.say(f"{source.name}: {'; '.join(treatment[:3])}{more}")
        if source.dataset.y is None and any(entry.wants_classes for entry in job.entries):
            progress.say(f'{source.name}: has no target, so its cells with {{from = "classes"}} are left out')
    return Plan.of(job, loaded)


def compute(context: Context, grid: Grid, *, deadline: float = math.inf) -> None:
    """Record the plan, and run its stages. Past the `deadline`, the first stage's fits stay pending."""
    job, inputs, journal = context.plan.job, context.plan.inputs, context.journal

    def stage(name: str, units: Iterable[Unit], *, chunked: bool = False, until: float = math.inf) -> None:
        """With `chunked`, a large dataset's units run here, and spread its chunks over the cluster."""
        large: list[Unit] = []

        def whole() -> Iterator[Unit]:
            for unit in units:
                if chunked and unit.data and inputs[unit.data].is_large:
                    large.append(unit)
                else:
                    yield unit

        grid.run(name, whole(), lambda dataset: inputs[dataset].shared(), deadline=until)
        grid.run_here(f"{name} in chunks", large, lambda dataset: inputs[dataset].arrays())
        journal.flush()

    record_run(journal, job)
    unasked, context = context, with_suggested_sets(context)
    record_plan(context)
    for rows in truth_rows(context):
        journal.add(rows)
    if deadline < math.inf:
        stage("essential fits", fit_units(context, combining=False, only=is_essential))
    stage("fits", fit_units(context, combining=False), until=deadline)
    stage("rating the pool", rating_units(context))
    if job.settings.constraints and job.settings.constraints.suggested:
        stage("questions", question_units(unasked))
        for failure in question_failures(unasked):
            warnings.warn(failure, RuntimeWarning, stacklevel=2)
        context = with_suggested_sets(unasked)
        stage("fits with constraints", fit_units(context, combining=False))
    if job.settings.select:
        record_plan(context)  # now the pool behind each choice is known
        stage("choices", choice_units(context))
    if any(entry.algorithm.combines for entry in job.entries):
        record_plan(context)  # now the members of each combination are known
        stage("combinations", fit_units(context, combining=True))
    stage("overlap", overlap_units(context), chunked=True)
    scorers = agreement_units, external_units, index_units
    stage("scores", (unit for scorer in scorers for unit in scorer(context)), chunked=True)
    stage("gap statistic", gap_units(context))
