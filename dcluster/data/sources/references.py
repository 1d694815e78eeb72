"""Classes in files of their own, and the names of the datasets that several such files make.

In the layout of clustbench, NAME.data.gz has its classes in NAME.labels0.gz, NAME.labels1.gz and so on.
"""

import glob
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePath

from dcluster.data.files.locations import is_http, is_url, redact, split_name
from dcluster.data.files.patterns import Folder, companions, matches
from dcluster.errors import InputError

_DATA = re.compile(r"(.*)\.data(\.gz|\.bz2|\.xz)?", re.DOTALL)
_LABELS = re.compile(r"\.labels\d+")


def is_clustbench(labels: str) -> bool:
    """Whether a file of labels is named as those of clustbench are."""
    return bool(_LABELS.fullmatch(split_name(labels)[1]))


def labels_beside(location: str) -> list[str]:
    """The files of labels that clustbench would have for the data at `location`."""
    if not is_http(location) and (data := _DATA.fullmatch(location)):
        with suppress(InputError):
            found = matches(f"{glob.escape(data[1])}.labels[0-9]*")
            return [file for file in found if is_clustbench(file)]
    return []


def references(
    patterns: Sequence[str], name: str, base_dir: Folder, *, is_named: bool
) -> list[tuple[str, str]]:
    """Each file that `patterns` name for the data `name`, after the name of the dataset that it makes.

    A first path that is no pattern keeps `name`, unless it has a number of clustbench and the user chose no
    name. Failing that, labels0 keeps it. So no name depends on which other files there are.
    """
    files = [*dict.fromkeys(file for each in companions(patterns, name, base_dir) for file in _listed(each))]
    if len(files) == 1 and _matched_nothing(files[0]):
        return [(name, files[0])]
    is_path = is_http(patterns[0]) or glob.escape(patterns[0]) == patterns[0]
    if is_path and (is_named or not is_clustbench(files[0])):
        plain = files[0]
    else:
        plain = next((file for file in files if split_name(file)[1] == ".labels0"), "")
    return [(name if file == plain else f"{name}.{_tag(file, name)}", file) for file in files]


def _listed(location: str) -> list[str]:
    """A URL's pattern without a match stays, for its dataset to report."""
    with suppress(InputError):
        return matches(location) if is_url(location) else [location]
    return [location]


def _matched_nothing(file: str) -> bool:
    return not (is_http(file) or glob.escape(file) == file or os.path.exists(file))


def _tag(file: str, name: str) -> str:
    """What the file's name adds to that of the data, or else the name of its folder."""
    stem, suffix = split_name(file)
    if is_clustbench(file):
        return suffix[1:]
    return re.sub(rf"^{re.escape(name)}($|[-_. ]+)", "", stem) or PurePath(redact(file)).parent.name
