"""The files that paths and patterns name."""

import glob
import os
from collections.abc import Iterable
from pathlib import Path

from dcluster.data.files.locations import filesystem, is_http, is_url, natural_order, reading, redact
from dcluster.errors import InputError

NAME = "{name}"

Folder = str | os.PathLike


def anchored(path: str, base_dir: Folder) -> str:
    return path if is_url(path) else os.path.abspath(Path(base_dir, os.path.expanduser(path)))


def matches(pattern: str, base_dir: Folder = ".") -> list[str]:
    """The locations that match, in natural order. A file of exactly that name is the only match."""
    literal = anchored(pattern, base_dir)
    if is_http(pattern) or glob.escape(pattern) == pattern or os.path.exists(literal):
        return [literal]
    if found := _glob(pattern, base_dir):
        return found
    raise InputError(f"No file matches {redact(literal)}.")


def companions(patterns: Iterable[str], name: str, base_dir: Folder = ".") -> tuple[str, ...]:
    """The files that go with the dataset `name`, made absolute.

    A URL, and a pattern that matches nothing, stay patterns: their faults are those of one dataset, and
    show when it is loaded.
    """
    return tuple(each for pattern in patterns for each in _companions(pattern, name, base_dir))


def _companions(pattern: str, name: str, base_dir: Folder) -> list[str]:
    named = anchored(pattern.replace(NAME, name), base_dir)
    if is_http(pattern):
        return [named]
    if is_url(pattern):
        return [pattern.replace(NAME, glob.escape(name))]
    if os.path.exists(literal := anchored(pattern, base_dir)):
        return [literal]
    if glob.escape(pattern) == pattern or os.path.exists(named):
        return [named]
    pattern = pattern.replace(NAME, glob.escape(name))
    return _glob(pattern, base_dir) or [anchored(pattern, glob.escape(os.path.abspath(base_dir)))]


def _glob(pattern: str, base_dir: Folder) -> list[str]:
    if is_url(pattern):
        with reading(pattern):
            fs, path = filesystem(pattern)
            prefix = pattern.removesuffix(path) if pattern.endswith(path) else None
            found = [prefix + each if prefix else fs.unstrip_protocol(each) for each in fs.glob(path)]
    else:
        relative = glob.glob(os.path.expanduser(pattern), root_dir=base_dir, recursive=True)
        found = [os.path.abspath(Path(base_dir, each)) for each in relative]
    return sorted(found, key=natural_order)
