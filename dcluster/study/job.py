"""Finding a job, reading it, and checking all of it before any work."""

import os
import sys
import tomllib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import invalidate_caches
from pathlib import Path
from typing import Any

from dcluster.data import DatasetSpec, expand, redact
from dcluster.errors import InputError, suggest
from dcluster.grid.modules import Modules, find_modules
from dcluster.measures import indices
from dcluster.preprocess.metrics import check_metric_views
from dcluster.study.entries import Entry, parse_entry
from dcluster.study.places import describe, line_of
from dcluster.study.schema import Include, Misplaced, Settings, at, validate
from dcluster.study.shipped import shipped_jobs

MAX_CELLS = 2_000_000
MAX_JOB_BYTES = 2**22

JobSource = str | os.PathLike[str] | Mapping[str, Any]


@dataclass(frozen=True)
class Job:
    """A validated job.

    Attributes:
        text: Its file, without any secret that a URL in it held.
        modules: Its own code that lies beside that file, or in the working folder.
    """

    name: str
    text: str
    settings: Settings
    datasets: list[DatasetSpec]
    entries: list[Entry]
    indices: list[indices.Index]
    modules: Sequence[Modules] = ()


@dataclass(frozen=True)
class _File:
    name: str
    shown: str
    folder: Path
    text: str
    content: Mapping[str, Any]


@contextmanager
def open_job(source: JobSource) -> Iterator[Job]:
    """The job in a file, a shipped job, or a mapping with a job file's keys.

    During the block, modules beside the job file and in the working folder can be imported.
    """
    file = _read(source, Path())
    folders = [*{str(file.folder): 0, os.getcwd(): 0}]
    added = [folder for folder in folders if folder not in sys.path]
    sys.path.extend(added)
    invalidate_caches()
    try:
        with _placed(file):
            job = _parse(file)
        names = [*(entry.algorithm.name for entry in job.entries), *(index.name for index in job.indices)]
        own = {name.partition(":")[0] for name in names if ":" in name} - {"__main__"}
        yield replace(job, modules=find_modules(own, folders))
    finally:
        sys.path[:] = [entry for entry in sys.path if entry not in added]


def with_code(job: Job) -> Job:
    """A job that was sent without its `entries` and `indices`, with them."""
    entries = [*map(parse_entry, job.settings.algorithms)]
    return replace(job, entries=entries, indices=_indices(job.settings))


def _indices(settings: Settings) -> list[indices.Index]:
    names = indices.expand_names(indices.DEFAULT if settings.indices is None else settings.indices)
    return [*map(indices.resolve, names)]


def _parse(file: _File) -> Job:
    settings = validate(Settings, file.content)
    entries = []
    for position, content in enumerate(settings.algorithms):
        with at("algorithms", position):
            entries.append(parse_entry(content))
    _check_inputs(entries)
    _check_metric(settings, entries)
    with at("indices"):
        measures = _indices(settings)
    datasets = _datasets(file, settings, ())
    if repeated := [name for name, count in Counter(spec.name for spec in datasets).items() if count > 1]:
        raise Misplaced(("datasets",), f"Two datasets are named {repeated[0]!r}. Give one another name.")
    _check_size(settings, len(datasets), entries)
    return Job(file.name, redact(file.text), settings, datasets, entries, measures)


def _check_inputs(entries: list[Entry]) -> None:
    available = {
        entry.algorithm.name for entry in entries if not (entry.algorithm.combines or entry.use_constraints)
    }
    for position, entry in enumerate(entries):
        if entry.algorithm.combines and not available:
            message = f"{entry.algorithm.name} combines other algorithms' clusterings, and this job has none."
            raise Misplaced(("algorithms", position, "name"), message)
        if unknown := sorted((entry.inputs or set()) - available):
            message = f"This job has no {unknown[0]!r} to combine. {suggest(unknown[0], available)}"
            raise Misplaced(("algorithms", position, "inputs"), message)


def _check_metric(settings: Settings, entries: list[Entry]) -> None:
    if (metric := settings.metric or "euclidean") == "euclidean":
        return
    with at("views"):
        check_metric_views(metric, settings.views_under(metric).values())
    for position, entry in enumerate(entries):
        if "metric" in entry.axes:
            message = (
                f"The job's metric is {metric}, so an algorithm cannot have its own. Remove one of them."
            )
            raise Misplaced(("algorithms", position, "metric"), message)


def _check_size(settings: Settings, n_datasets: int, entries: list[Entry]) -> None:
    sets = settings.constraints.sets * len(settings.constraints.size) if settings.constraints else 1
    each = sum(
        entry.size
        * (settings.repeats if entry.algorithm.randomized else 1)
        * (sets if entry.use_constraints else 1)
        for entry in entries
    )
    if (cells := each * n_datasets * len(settings.views)) > MAX_CELLS:
        raise Misplaced((), f"The grid has {cells:,} cells, and the limit is {MAX_CELLS:,}. Split the job.")


def _datasets(file: _File, settings: Settings, including: tuple[str, ...]) -> list[DatasetSpec]:
    specs = []
    for position, content in enumerate(settings.datasets):
        with at("datasets", position):
            if "job" in content:
                specs += _included(validate(Include, content), file, including)
            else:
                specs += expand(validate(DatasetSpec, content), file.folder)
    return specs


def _included(include: Include, parent: _File, including: tuple[str, ...]) -> list[DatasetSpec]:
    with at("job"):
        file = _read(include.job, parent.folder)
        identity = str(file.folder / file.name)
        if identity in including:
            raise InputError(f"{file.shown} includes itself.")
        with _placed(file):
            specs = {
                spec.name: spec
                for spec in _datasets(file, validate(Settings, file.content), (*including, identity))
            }
    for name in include.only or ():
        if name not in specs:
            raise Misplaced(
                ("only",), f"{include.job} has no dataset {name!r}. {suggest(name, map(str, specs))}"
            )
    changes = include.model_dump(include={"collection", "max_rows"}, exclude_none=True)
    return [
        validate(DatasetSpec, specs[name].model_dump(exclude_unset=True) | changes)
        for name in include.only or specs
    ]


@contextmanager
def _placed(file: _File) -> Iterator[None]:
    try:
        yield
    except Misplaced as error:
        line = line_of(file.text, error.place)
        where = [file.shown, f"line {line}" if line else "", describe(error.place)]
        raise InputError(redact(f"{', '.join(filter(None, where))}: {error}")) from None


def _read(source: JobSource, base: Path) -> _File:
    if isinstance(source, Mapping):
        return _File("job", "The job", Path.cwd(), repr(dict(source)), source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"A job is a file, the name of a shipped job or a dict, not {type(source).__name__}."
        )
    shown = os.fspath(source)
    path = base / os.path.expanduser(shown)
    if not path.is_file():
        if shown not in shipped_jobs():
            near = [
                *shipped_jobs(),
                *(str(Path(shown).parent / file.name) for file in path.parent.glob("*.toml")),
            ]
            raise InputError(
                f"{redact(shown)} is neither a job file nor a shipped job. {suggest(shown, near)}"
            )
        path = shipped_jobs()[shown]
    try:
        if path.stat().st_size > MAX_JOB_BYTES:
            raise InputError(f"{shown} is over {MAX_JOB_BYTES >> 20} MiB, which is too large for a job file.")
        text = path.read_text(encoding="utf-8-sig")
        return _File(path.stem, shown, path.resolve().parent, text, tomllib.loads(text))
    except OSError as error:
        raise InputError(f"Cannot read {shown}: {error.strerror}.") from error
    except UnicodeDecodeError:
        raise InputError(f"{shown} is not UTF-8 text, as TOML has to be. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{shown} is not valid TOML: {error}.") from None
