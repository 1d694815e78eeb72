"""Replacing and deleting the files that users see, without losing one that is theirs or that they changed."""

import json
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import count

from dcluster.store.folder import Folder, checksum
from dcluster.store.manifest import JOURNAL
from dcluster.store.parts import is_sound
from dcluster.warn import warn

ASIDE = "set-aside"
OF_TABLES, OF_REPORT, OF_CHOICE, OF_ANSWERS = (
    f"{JOURNAL}/written/{name}.json" for name in ("tables", "report", "choice", "answers")
)
"""The records of a results folder. Each has one writer at a time."""

_DRAFTS = f"{JOURNAL}/drafts"


class Written:
    """The checksums of the files that dcluster wrote, which it keeps in the file `record`.

    A file that does not match is moved to the folder `ASIDE`, where it would have been replaced or deleted.
    """

    def __init__(self, folder: Folder, record: str) -> None:
        self.folder, self._record = folder, record
        self.checksums: dict[str, str] = {}
        with suppress(ValueError, TypeError):  # without a record, every file is taken for the user's
            self.checksums = dict(json.loads(folder.read(record) or "{}"))
        self._saved = dict(self.checksums)
        self.moved: dict[str, str] = {}

    def is_intact(self, name: str) -> bool:
        """Whether the file is there as it was written."""
        expected = self.checksums.get(name)
        return expected is not None and self.folder.checksum(name, expected) == expected

    def is_replaceable(self, name: str, by: bytes = b"") -> bool:
        """Whether nothing would be lost. A table's part with no checksum goes by its stamp."""
        expected = self.checksums.get(name)
        if self.folder.checksum(name, expected) in (None, expected, checksum(b""), checksum(by)):
            return True
        return expected is None and self._record == OF_TABLES and is_sound(self.folder, name)

    def write(self, name: str, content: bytes) -> None:
        self.make_room(name, content)
        self.folder.write(name, content)
        self.checksums[name] = checksum(content)

    def write_together(self, files: Mapping[str, bytes | None]) -> None:
        """Replace files, or remove those without content, so that a kill leaves no old one beside a new one.

        All are drafted first, so a full disk changes none. The first is never absent.
        """
        drafts = {name: content for name, content in files.items() if content is not None}
        for name, content in drafts.items():
            self.folder.write(f"{_DRAFTS}/{name}", content)
        for number, name in enumerate(files):
            self.make_room(name, drafts.get(name, b""))
            if number or name not in drafts:
                self.folder.remove(name)
        for name, content in drafts.items():
            self.folder.move(f"{_DRAFTS}/{name}", name)
            self.checksums[name] = checksum(content)

    def remove(self, name: str) -> None:
        self.make_room(name)
        self.folder.remove(name)

    def make_room(self, name: str, by: bytes = b"") -> None:
        """Prepare for the file to be replaced."""
        if not self.is_replaceable(name, by):
            self.moved[name] = set_aside(self.folder, name)
        self.checksums.pop(name, None)

    def save(self) -> None:
        if self.checksums != self._saved:
            self.folder.write(self._record, json.dumps(self.checksums, indent=1, sort_keys=True).encode())
            self._saved = dict(self.checksums)


@contextmanager
def recorded(folder: Folder, record: str) -> Iterator[Written]:
    """A block in which files are written. At its end the record is saved, and a warning names what moved."""
    written = Written(folder, record)
    try:
        yield written
    finally:
        written.save()
        if moved := written.moved:
            where = next(iter(moved.values())) if len(moved) == 1 else f"{ASIDE}/"
            warn(
                f"Moved {listed([*moved])} to {folder.shown.rstrip('/')}/{where}, since "
                f"{'it' if len(moved) == 1 else 'they'} may hold your own work."
            )


def set_aside(folder: Folder, name: str) -> str:
    """Move a file to a free name in the folder `ASIDE`, and give that name."""
    folder.move(name, target := free_name(folder, name))
    return target


def free_name(folder: Folder, name: str) -> str:
    """A name for a file in the folder `ASIDE` that is not taken."""
    stem, suffix = posixpath.splitext(f"{ASIDE}/{name}")
    taken = set(folder.names(posixpath.dirname(stem)))
    names = (f"{stem}{f'-{number}' * (number > 1)}{suffix}" for number in count(1))
    return next(each for each in names if posixpath.basename(each) not in taken)


def listed(names: Sequence[str], most: int = 3) -> str:
    """The first few names, for a message."""
    more = len(names) - most
    return ", ".join(names[:most]) + f" and {more:,} more" * (more > 0)
