"""Reading the table of a source, and finding a local copy that stands in for a download."""

from glob import glob
from pathlib import Path

from dcluster.data.files.locations import split_name
from dcluster.data.formats import SUFFIXES, read_table
from dcluster.data.sources.builtin import read_builtin
from dcluster.data.sources.openml_source import read_openml
from dcluster.data.sources.spec import Source
from dcluster.data.tables.table import Table
from dcluster.errors import InputError


def read_source(source: Source) -> Table:
    """The table at a path or URL, at OpenML, or built in."""
    if source.location:
        return read_table(source.location, source, sha256=source.sha256, members=source.members)
    return read_openml(source.openml) if source.openml else read_builtin(str(source.builtin))


def find_copy(name: str, data_dir: Path) -> Path | None:
    """The file for a dataset that lies least deep in `data_dir`. Letter case matters only to break a tie."""
    if not data_dir.is_dir():
        raise InputError(f"The data directory {data_dir} is not a folder.")
    level, seen = [data_dir], {data_dir.resolve()}
    while level:
        entries = [folder / each for folder in level for each in sorted(glob("*", root_dir=folder))]
        stems = {each: parts[0] for each in entries if (parts := split_name(each.name))[1] in SUFFIXES}
        alike = [entry for entry, stem in stems.items() if stem.casefold() == name.casefold()]
        found = [entry for entry in alike if stems[entry] == name] or alike
        if len(found) > 1:
            raise InputError(f"Both {found[0]} and {found[1]} could be the dataset {name!r}. Keep one.")
        if found:
            return found[0].absolute()
        level = list({e.resolve(): e for e in entries if e.is_dir() and e.resolve() not in seen}.values())
        seen.update(folder.resolve() for folder in level)
    return None
