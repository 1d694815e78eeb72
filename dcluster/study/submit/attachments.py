"""The files of a submitted job that only the client has, and that therefore travel with it."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

from dcluster.data import DatasetSpec
from dcluster.data.files.locations import is_url
from dcluster.data.sources.sources import find_copy
from dcluster.data.sources.spec import COMPANIONS, Source
from dcluster.errors import InputError

MAX_BYTES = 2**28
_KEYS = ("path", "text_model")

S = TypeVar("S", bound=Source)


@dataclass(frozen=True)
class Attachments:
    """The contents of the files that travel with a job, by their paths on the client.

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
            remote = (
                spec
                for spec in specs
                if not spec.labels and any(each.is_remote for each in spec.sources or (spec,))
            )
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
            given = {key: getattr(source, key, None) for key in _KEYS}
            changes: dict[str, object] = {
                k: str(copy_of(str(v))) for k, v in given.items() if v in self.moved
            }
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
