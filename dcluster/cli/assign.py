"""`dcluster assign`."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from dcluster.cli import options
from dcluster.errors import InputError

if TYPE_CHECKING:
    from dcluster.store.folder import Folder

_PARQUET = (".parquet", ".pq")
_NOT_WRITTEN = (".tsv", ".xlsx", ".xls", ".json", ".arff", ".npy", ".zip", ".gz", ".bz2", ".xz")


@options.with_reading
def command(
    model: Annotated[str, Argument(metavar="DIR", help="The --out of `dcluster select`, or a saved model.")],
    data: options.Data,
    out: Annotated[
        str | None,
        Option(metavar="FILE", help="CSV, or Parquet if it is named so. [default: standard output]"),
    ] = None,
    id_column: Annotated[
        str | None,
        Option("--id", metavar="COLUMN", help="The column that names each row. [default: select's]"),
    ] = None,
    *,
    reading: options.Flags,
) -> None:
    """Put new rows into the clusters that `dcluster select` chose.

    It writes each row's id, cluster and certainty. Columns are matched by name, in any order.
    """
    import numpy as np

    from dcluster.data import redact
    from dcluster.data.spec import parse_spec
    from dcluster.selection.model import load_model
    from dcluster.selection.model.files import assign_file
    from dcluster.study.select.files import assignment_columns, to_csv

    if given := sorted({"nominal", "numeric"} & reading.keys()):
        print(f"Warning: --{given[0]} is ignored, since the model knows each column's type.", file=sys.stderr)
    layout, loaded = parse_spec(data, **reading), load_model(model)
    destination = None if out in (None, "-") else _destination(str(out))
    found = assign_file(loaded, data, layout, id_column)
    for note in found.notes:
        print(f"{'standard input' if data == '-' else redact(data)}: {note}", file=sys.stderr)

    columns = assignment_columns(found.id_column, found.ids, found.labels, found.certainty)
    if destination and destination[1].lower().endswith(_PARQUET):
        content = _to_parquet(columns)
    else:
        columns["certainty"] = columns["certainty"].round(4)
        content = to_csv([*columns], zip(*(each.tolist() for each in columns.values()), strict=True))
    if destination:
        destination[0].write(destination[1], content)
    else:
        sys.stdout.buffer.write(content)
        sys.stdout.flush()
    used = len(np.unique(found.labels))
    print(
        f"Assigned {len(found.labels):,} row{'s' * (len(found.labels) > 1)} to {used:,} of the "
        f"{loaded.n_clusters:,} clusters, with a mean certainty of {found.certainty.mean():.2f}.",
        file=sys.stderr,
    )
    if found.warning:
        print(f"Warning: {found.warning}", file=sys.stderr)


def _destination(out: str) -> tuple["Folder", str]:
    """The folder and the name of the file. Only an earlier output of this command may be replaced."""
    from dcluster.data import redact
    from dcluster.data.formats import read_table
    from dcluster.store.folder import Folder

    parent, slash, name = out.rpartition("/")
    folder = Folder((parent or slash) if slash else ".")
    if not name or folder.fs.isdir(folder.path(name)):
        raise InputError(f"--out names a file, but {redact(out)} is a folder.")
    if name.lower().endswith(_NOT_WRITTEN):
        raise InputError(f"--out writes CSV or Parquet, so end its name in .csv or .parquet, not {name!r}.")
    if folder.fs.isfile(folder.path(name)) and folder.fs.size(folder.path(name)):
        names = []
        with suppress(InputError):
            names = read_table(out).names
        if names[1:] != ["cluster", "certainty"]:
            raise InputError(f"{redact(out)} exists, and is not an output of assign. Choose another --out.")
    return folder, name


def _to_parquet(columns: Mapping[str, Any]) -> bytes:
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(pa.table(columns), sink := pa.BufferOutputStream())
    return sink.getvalue().to_pybytes()
