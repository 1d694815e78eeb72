"""`submit`: a job whose driver runs on the cluster, so that the client can go."""

import math
import sys
import time
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self, TypeVar

from distributed import Client

from dcluster.aliases import Location
from dcluster.data import DatasetSpec
from dcluster.data.files.locations import is_url
from dcluster.data.sources.sources import find_copy
from dcluster.data.sources.spec import COMPANIONS, Source
from dcluster.errors import InputError, RunError
from dcluster.grid.cluster import connect
from dcluster.grid.hosting import launch
from dcluster.grid.modules import importable
from dcluster.grid.monitor import Monitor
from dcluster.grid.options import ClusterOptions
from dcluster.grid.progress import Progress
from dcluster.store.activity import STOPPED, SUBMITTED, live_claim
from dcluster.store.folder import Folder
from dcluster.store.journal import open_journal
from dcluster.store.lock import InUseError, LostError, in_use
from dcluster.study.following import announce_wait, followed_journal
from dcluster.study.inputs.inputs import find_data_dir
from dcluster.study.job.job import Job
from dcluster.study.records.records import table_names
from dcluster.study.sharing import unseen_files, why_not_shared
from dcluster.study.workflow import run_in

_START_SECONDS = 120.0  # for the driver to get a thread, and for an earlier driver to let go of the folder

MAX_BYTES = 2**28
_KEYS = ("path", "text_model")

S = TypeVar("S", bound=Source)


def submit(
    job: Job,
    out: Location,
    where: ClusterOptions,
    *,
    data_dir: Location | None,
    retry_failed: bool,
    progress: Progress,
) -> None:
    """Hand a job to a cluster, and return once its driver has started there."""
    if not (where.client or where.is_remote):
        raise InputError(
            "submit needs a cluster that stays up: give --scheduler or --scheduler-file. "
            "To compute on this machine, use `dcluster run`."
        )
    folder, search = Folder(out), find_data_dir(data_dir)
    search = search and search.resolve()
    if claim := live_claim(folder):
        raise in_use(folder, claim.holder)
    with connect(where) as client, closing(Monitor(client, where.wait)) as monitor:
        monitor.wait_for_worker()
        progress.say(f"cluster: {monitor}")
        if fault := why_not_shared(client, folder):
            raise InputError(
                f"{fault} A submitted job writes its results from the cluster, so --out must be a folder or "
                "bucket that this machine and every worker can write. `dcluster run` needs none."
            )
        attachments = Attachments.of(job.datasets, search, partial(unseen_files, client))
        if count := len(attachments.files):
            progress.say(f"sending {count:,} file{'s' * (count > 1)} that the cluster does not see")
        bare = job.without_code()
        driver = Driver(bare, folder.location, search, retry_failed, attachments, uuid.uuid4().hex.encode())
        announce_wait(folder, progress)
        with open_journal(folder, table_names()) as journal:
            journal.commit(finished=False)
            folder.remove(STOPPED)
            folder.write(SUBMITTED, driver.token)
        running, deadline = launch(client, driver), time.monotonic() + _START_SECONDS
        while not (running.done() or live_claim(folder) or time.monotonic() > deadline):
            monitor.refresh()
            time.sleep(0.2)
        if running.done() and (failure := running.exception() or running.result()):
            folder.remove(SUBMITTED)
            raise RunError(f"The job could not run on the cluster. {failure}")


@dataclass(frozen=True)
class Driver:
    """Runs a job on the cluster. It starts only while the results folder holds its `token`.

    Attributes:
        job: The job without its estimators and plug-ins. They are imported once its modules are in place.
    """

    job: Job
    out: str
    data_dir: Path | None
    retry_failed: bool
    attachments: "Attachments"
    token: bytes

    def __call__(self, client: Client) -> None:
        folder = Folder(self.out)
        try:
            with importable(self.job.modules, ".") as search:
                sys.path[:] = search
                self._run(client, folder)
        except KeyboardInterrupt:  # its worker is going, and Dask starts it again elsewhere
            folder.remove(STOPPED)
            raise
        except LostError as error:  # the folder's notes are the new holder's
            sys.exit(str(error))
        except Exception as error:
            is_known = isinstance(error, InputError | RunError)
            self._end(folder, cause := str(error) if is_known else f"{type(error).__name__}: {error}")
            sys.exit(cause)
        self._end(folder, None)

    def _run(self, client: Client, folder: Folder) -> None:
        datasets, data_dir = self.attachments.unpack(Path.cwd(), self.job.datasets, self.data_dir)
        job, progress = replace(self.job, datasets=datasets).with_code(), Progress(silent=True)
        where, deadline = ClusterOptions(client=client, wait=math.inf), time.monotonic() + _START_SECONDS
        while self._is_wanted(folder):
            try:
                with followed_journal(folder, table_names(), progress) as journal:
                    if self._is_wanted(folder):  # `cancel` may have come just before the lease
                        run_in(journal, job, where, find_data_dir(data_dir), self.retry_failed, progress)
                return
            except InUseError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(1)

    def _is_wanted(self, folder: Folder) -> bool:
        return folder.read(SUBMITTED) == self.token

    def _end(self, folder: Folder, cause: str | None) -> None:
        with suppress(RunError):
            if self._is_wanted(folder):
                if cause:
                    folder.write(STOPPED, cause.encode(errors="replace"))
                folder.remove(SUBMITTED)


@dataclass(frozen=True)
class Attachments:
    """The contents of the files that only the client has, and that travel with a job, by their paths.

    Attributes:
        moved: The paths that the job names and that are to be read from these files.
    """

    files: Mapping[str, bytes]
    moved: Collection[str]

    @classmethod
    def of(
        cls, specs: Sequence[DatasetSpec], data_dir: Path | None, unseen: Callable[[list[str]], set[str]]
    ) -> Self:
        """Read the datasets' files that the cluster lacks. `unseen` picks those out of a list of paths."""
        needed = {path: _files(Path(path)) for spec in specs for path in _paths(spec)}
        if data_dir:
            unlabelled = [spec for spec in specs if not spec.labels]
            remote = [spec for spec in unlabelled if any(each.is_remote for each in spec.sources or (spec,))]
            copies = filter(None, (find_copy(str(spec.name), data_dir) for spec in remote))
            needed[str(data_dir)] = [file for copy in copies for file in _files(copy)]
        lacking = unseen([file for files in needed.values() for file in files])
        moved = [path for path, files in needed.items() if lacking.intersection(files)]
        sizes = {file: Path(file).stat().st_size for path in moved for file in needed[path]}
        if sum(sizes.values()) > MAX_BYTES:
            raise InputError(
                f"The cluster does not see {max(sizes, key=sizes.__getitem__)}, and at most "
                f"{MAX_BYTES >> 20} MiB of files travel with a job. "
                "Put the data in a folder or bucket that the workers can read."
            )
        return cls({file: Path(file).read_bytes() for file in sizes}, moved)

    def unpack(
        self, folder: Path, specs: Sequence[DatasetSpec], data_dir: Path | None
    ) -> tuple[list[DatasetSpec], Path | None]:
        """Write the files below `folder`. Returns `specs` and `data_dir` with their paths pointing there."""

        def copy_of(path: str) -> Path:
            return folder / path.lstrip("/")

        def relocated(source: S) -> S:
            changes: dict[str, object] = {}
            for key in _KEYS:
                if (path := getattr(source, key, None)) in self.moved:
                    changes[key] = str(copy_of(str(path)))
            for key in COMPANIONS:
                if paths := getattr(source, key, ()):
                    changes[key] = tuple(str(copy_of(each)) if each in self.moved else each for each in paths)
            if sources := getattr(source, "sources", None):
                changes["sources"] = tuple(map(relocated, sources))
            return source.model_copy(update=changes)

        for path, content in self.files.items():
            copy_of(path).parent.mkdir(parents=True, exist_ok=True)
            copy_of(path).write_bytes(content)
        if str(data_dir) in self.moved:
            data_dir = copy_of(str(data_dir))
        return [*map(relocated, specs)], data_dir if data_dir and data_dir.is_dir() else None


def _paths(spec: DatasetSpec) -> Iterator[str]:
    """The local paths that a dataset names. `expand` has made them absolute."""
    given = [getattr(source, key) for source in (spec, *spec.sources) for key in _KEYS]
    given += [path for key in COMPANIONS for path in getattr(spec, key) or ()]
    return (path for path in given if path and not is_url(path) and Path(path).is_absolute())


def _files(path: Path) -> list[str]:
    return [str(each) for each in (path, *path.rglob("*")) if each.is_file()]
