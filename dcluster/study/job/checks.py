"""The checks that span several parts of a job."""

from collections import Counter
from collections.abc import Iterable

from dcluster.errors import suggest
from dcluster.preprocess.datasets.metrics import check_metric_views
from dcluster.selection.pool.candidates import GIVEN
from dcluster.study.job.job import Job
from dcluster.study.job.places import Place
from dcluster.study.job.schema import Misplaced, at

MAX_CELLS = 2_000_000


def check_job(job: Job) -> None:
    _check_inputs(job)
    _check_metric(job)
    _check_askers(job)
    if name := _repeated(str(spec.name) for spec in job.datasets):
        raise Misplaced(("datasets",), f"Two datasets are named {name!r}. Give one another name.")
    if name := _repeated(job.view_names):
        raise Misplaced(("views",), f"Two views are named {name!r}. Give one a label.")
    _check_size(job)


def _repeated(names: Iterable[str]) -> str | None:
    return next((name for name, count in Counter(names).items() if count > 1), None)


def _place(job: Job, position: int) -> Place:
    """The key path in the job file of one of `job.entries`."""
    n_algorithms = len(job.settings.algorithms)
    return ("algorithms", position) if position < n_algorithms else ("strategies", position - n_algorithms)


def _check_inputs(job: Job) -> None:
    plain = [entry for entry in job.entries if not (entry.algorithm.combines or entry.use_constraints)]
    available = {name for entry in plain for name in (entry.algorithm.name, entry.shown)}
    available |= {GIVEN for spec in job.datasets if spec.candidates}
    for position, entry in enumerate(job.entries):
        verb = "chooses among" if entry.plugin else "combines"
        if entry.algorithm.combines and not available:
            message = f"{entry.algorithm.name} {verb} other algorithms' clusterings, and this job has none."
            raise Misplaced((*_place(job, position), "name"), message)
        if unknown := sorted((entry.inputs or set()) - available):
            verb = "choose among" if entry.plugin else "combine"
            message = f"This job has no {unknown[0]!r} to {verb}. {suggest(unknown[0], available)}"
            raise Misplaced((*_place(job, position), "inputs"), message)


def _check_metric(job: Job) -> None:
    metric = job.settings.metric or "euclidean"
    with at("views"):
        check_metric_views(metric, job.settings.views_under(metric).values())
    owners = {"The job's metric": metric} | {f"The metric of {v.name}": v.metric for v in job.transformers}
    for owner, name in owners.items():
        for position, entry in enumerate(job.entries):
            if name not in (None, "euclidean") and "metric" in entry.axes and not entry.plugin:
                message = f"{owner} is {name}, so an algorithm cannot have its own. Remove one of them."
                raise Misplaced((*_place(job, position), "metric"), message)


def _check_askers(job: Job) -> None:
    if name := _repeated(asker.label for asker in job.askers):
        raise Misplaced(("questions",), f"Two question strategies are named {name!r}. Give one a label.")
    for asker in job.askers:
        if "suggest" in asker.plugin.wants and job.settings.select is None:
            raise Misplaced(("questions",), f"{asker.label} needs a [select] section to suggest pairs.")
        if asker.view is not None and asker.view not in job.view_names:
            hint = suggest(str(asker.view), job.view_names)
            raise Misplaced(("questions",), f"This job has no view {asker.view!r} for {asker.label}. {hint}")


def _check_size(job: Job) -> None:
    settings, sets = job.settings, 1
    if sampling := settings.constraints:
        sources = len(job.askers) + (not sampling.suggested)
        sets = sampling.sets * len(sampling.size) * len(sampling.wrong) * sources
    each = 0
    for entry in job.entries:
        repeats = settings.repeats if entry.algorithm.randomized else 1
        each += entry.size * repeats * (sets if entry.use_constraints else 1)
    if (cells := each * len(job.datasets) * len(job.view_names)) > MAX_CELLS:
        raise Misplaced((), f"The grid has {cells:,} cells, and the limit is {MAX_CELLS:,}. Split the job.")
