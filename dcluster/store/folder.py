"""A results folder, on disk or in an object store, in which a file appears whole or not at all."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import IO

import fsspec
from fsspec.asyn import AsyncFileSystem
from fsspec.implementations.local import LocalFileSystem

from dcluster.data import redact
from dcluster.errors import InputError, RunError

_BLOCK = 16 * 2**20


def checksum(content: bytes) -> str:
    """MD5, since S3 gives that of a file without its being downloaded."""
    return hashlib.md5(content, usedforsecurity=False).hexdigest()


def unguarded() -> None:
    """Allow every change to a folder."""


class Folder:
    """Files by their names relative to a path or an fsspec URL.

    Attributes:
        guard: Called before a file is written, moved or removed. It raises `RunError` to forbid that.
    """

    def __init__(self, location: str | os.PathLike[str]) -> None:
        location = os.fspath(location)
        self.shown = redact(location)
        if "://" not in location:
            self.fs, self.root = LocalFileSystem(), str(Path(location).expanduser().resolve())
        elif self.shown != location:
            raise InputError(f"{self.shown}: give credentials in the environment, not in the URL.")
        else:
            try:
                self.fs, self.root = fsspec.url_to_fs(location, use_listings_cache=False)
            except (ImportError, ValueError) as error:
                raise InputError(f"Cannot use {self.shown}: {error}") from error
        self.is_local = isinstance(self.fs, LocalFileSystem)
        self.location = self.root if self.is_local else location  # the same from any working folder
        self.guard: Callable[[], None] = unguarded

    def path(self, name: str) -> str:
        """The file's full path within `fs`."""
        return f"{self.root.rstrip('/')}/{name}"

    def read(self, name: str) -> bytes | None:
        """The file's content, or None if there is no such file."""
        with self._explained("read"), suppress(FileNotFoundError, NotADirectoryError):
            return self.fs.cat_file(self.path(name))
        return None

    def checksum(self, name: str, expected: str | None = None) -> str | None:
        """The file's `checksum`, or None if there is no such file.

        An object that its store shows to have the `expected` one is not read.
        """
        path, state = self.path(name), hashlib.md5(usedforsecurity=False)
        with self._explained("read"), suppress(FileNotFoundError, NotADirectoryError):
            if expected and not self.is_local and self.fs.info(path).get("ETag") == f'"{expected}"':
                return expected
            with self.fs.open(path, "rb") as file:
                while block := file.read(_BLOCK):
                    state.update(block)
            return state.hexdigest()
        return None

    def modified(self, name: str) -> datetime:
        """When the file was written."""
        with self._explained("read"):
            return self.fs.modified(self.path(name))

    def names(self, subfolder: str = "") -> list[str]:
        """The entries of a subfolder; none if it does not exist."""
        with self._explained("read"), suppress(FileNotFoundError, NotADirectoryError):
            entries = self.fs.ls(self.path(subfolder), detail=False)
            return sorted(entry.rstrip("/").rpartition("/")[2] for entry in entries)
        return []

    def write(self, name: str, content: bytes, timeout: float | None = None) -> None:
        """Create or replace a file, durably. A reader sees the old content or the new.

        An upload that can be cancelled, as one to S3 can, fails after `timeout` seconds, retries included.
        """
        self.guard()
        with self._explained("write to"):
            if self.is_local:
                with _replacing(Path(self.path(name))) as file:
                    file.write(content)
            elif isinstance(self.fs, AsyncFileSystem):
                self.fs.pipe_file(self.path(name), content, timeout=timeout)
            else:
                self.fs.pipe_file(self.path(name), content)

    def create(self, name: str, content: bytes) -> None:
        """Make a file unless it exists, by the store's own condition. Reading it back tells who made it.

        A store that ignores the condition replaces the file. One that rejects it gets a look and a `write`.
        """
        self.guard()
        for _ in range(2):  # a clash with another request passes, and a rejection lasts
            with suppress(Exception):  # stores report a file that exists in many ways
                if self.is_local:
                    _create(Path(self.path(name)), content)
                else:
                    self.fs.pipe_file(self.path(name), content, mode="create")
                return
            if self.read(name) is not None:
                return
        self.write(name, content)

    @contextmanager
    def writing(self, name: str) -> Iterator[IO[bytes]]:
        """`write`, for content that comes bit by bit. If the block fails, nothing changes."""
        opened = _replacing(Path(self.path(name))) if self.is_local else self._uploading(name)
        with self._explained("write to", OSError), opened as file:
            yield file
            self.guard()

    @contextmanager
    def _uploading(self, name: str) -> Iterator[IO[bytes]]:
        with self.fs.transaction, self.fs.open(self.path(name), "wb") as file:
            yield file

    def move(self, name: str, target: str) -> None:
        """Give a file another name, which must be free."""
        self.guard()
        with self._explained("write to"):
            if self.is_local:
                Path(self.path(target)).parent.mkdir(parents=True, exist_ok=True)
                Path(self.path(name)).rename(self.path(target))
            else:
                self.fs.cp_file(self.path(name), self.path(target))
                self.fs.rm_file(self.path(name))

    def remove(self, name: str) -> None:
        """Delete a file that nothing needs any more. One that stays does no harm."""
        with suppress(Exception):
            self.guard()
            self.fs.rm_file(self.path(name))

    def remove_if_empty(self, subfolder: str) -> None:
        """Delete a subfolder on a disk, unless it holds anything. An object store has no empty folders."""
        if self.is_local:
            with suppress(OSError):
                Path(self.path(subfolder)).rmdir()

    @contextmanager
    def _explained(self, action: str, errors: type[Exception] = Exception) -> Iterator[None]:
        """Turn a failure into one message. Each fsspec backend has errors of its own."""
        try:
            yield
        except errors as error:
            cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
            raise RunError(f"Cannot {action} {self.shown}: {redact(cause).rstrip('.')}.") from error


def _create(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("xb")
    try:
        with file:
            file.write(content)
    except OSError:  # the disk is full
        path.unlink()
        raise


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.tmp")  # Parquet readers pass over hidden files
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    with suppress(OSError):  # Windows and some network file systems cannot sync a folder
        descriptor = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
