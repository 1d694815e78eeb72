"""Finding a job, reading it, and checking all of it before any work."""

import os
import sys
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import invalidate_caches
from pathlib import Path
from typing import Any

from dcluster.data import DatasetSpec, expand, redact
from dcluster.errors import InputError, suggest
from dcluster.grid.modules import find_modules
from dcluster.selection.pool.candidates import PoolEntry
from dcluster.study.job.checks import check_job
from dcluster.study.job.entries import parse_candidate
from dcluster.study.job.job import Job, parse_each
from dcluster.study.job.places import describe, line_of
from dcluster.study.job.schema import CandidatesFile, Include, Misplaced, Settings, at, validate
from dcluster.study.job.shipped import shipped_jobs

MAX_JOB_BYTES = 2**22

JobSource = str | os.PathLike[str] | Mapping[str, Any]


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
    with _importing_beside(file) as folders:
        with _placed(file):
            job = _parse(file)
        yield replace(job, modules=find_modules(job.own_modules - {"__main__"}, folders))


def read_candidates(path: str | os.PathLike[str]) -> list[PoolEntry]:
    """The `[[candidates]]` of a TOML file. Their modules are looked for as a job's are."""
    if not Path(path).expanduser().is_file():
        raise InputError(f"There is no file {redact(os.fspath(path))}.")
    file = _read(path, Path())
    with _importing_beside(file), _placed(file):
        return parse_each(parse_candidate, validate(CandidatesFile, file.content), "candidates")


@contextmanager
def _importing_beside(file: _File) -> Iterator[list[str]]:
    folders = [*{str(file.folder): 0, os.getcwd(): 0}]
    added = [folder for folder in folders if folder not in sys.path]
    sys.path.extend(added)
    invalidate_caches()
    try:
        yield folders
    finally:
        sys.path[:] = [entry for entry in sys.path if entry not in added]


def _parse(file: _File) -> Job:
    settings = validate(Settings, file.content)
    job = Job(file.name, redact(file.text), settings, []).with_code()
    job = replace(job, datasets=_datasets(file, settings, ()))
    check_job(job)
    return job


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
            found = _datasets(file, validate(Settings, file.content), (*including, identity))
    specs = {spec.name: spec for spec in found}
    for name in include.only or ():
        if name not in specs:
            hint = suggest(name, map(str, specs))
            raise Misplaced(("only",), f"{include.job} has no dataset {name!r}. {hint}")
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
            beside = [str(Path(shown).parent / file.name) for file in path.parent.glob("*.toml")]
            hint = suggest(shown, [*shipped_jobs(), *beside])
            raise InputError(f"{redact(shown)} is neither a job file nor a shipped job. {hint}")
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
