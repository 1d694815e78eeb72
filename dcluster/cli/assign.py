"""`dcluster assign`."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from itertools import chain
from typing import IO, TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from dcluster.cli import options
from dcluster.errors import InputError

if TYPE_CHECKING:
    from dcluster.store.written import Written

_PARQUET = (".parquet", ".pq")
_NOT_WRITTEN = (".tsv", ".xlsx", ".xls", ".json", ".arff", ".npy", ".zip", ".gz", ".bz2", ".xz")


@options.with_reading
@options.with_cluster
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
    levels: Annotated[
        bool, Option("--levels", help="Add each row's cluster and name at every level.")
    ] = False,
    *,
    cluster: options.Flags,
    reading: options.Flags,
) -> None:
    """Put new rows into the clusters that `dcluster select` chose.

    It writes each row's id, cluster, certainty and cluster_name. Columns are matched by name, in any order.
    Large Parquet is labelled in chunks: on threads, unless a cluster option is given.
    """
    import numpy as np

    from dcluster.data import redact
    from dcluster.data.cells.missing import Missing
    from dcluster.data.sources.spec import parse_spec
    from dcluster.grid.chunks import ChunkCluster
    from dcluster.grid.options import ClusterOptions
    from dcluster.grid.progress import Progress
    from dcluster.selection.model.batches import Remarks, Work
    from dcluster.selection.model.files import label_file
    from dcluster.selection.model.parts import read_model
    from dcluster.session.folder.files import assignment_columns

    if given := sorted({"nominal", "numeric"} & reading.keys()):
        print(f"Warning: --{given[0]} is ignored, since the model knows each column's type.", file=sys.stderr)
    layout, loaded, remarks = parse_spec(data, **reading), read_model(model), Remarks()
    destination = None if out in (None, "-") else _destination(str(out), data)
    earlier = loaded.encoder.missing
    missing = Missing((*earlier.values, *layout.missing_values), (*earlier.real, *layout.not_missing))
    work = Work(
        replace(loaded.encoder, missing=missing), loaded.labeller, loaded.assigning(with_levels=levels)
    )
    used, total = set[int](), 0.0

    def tables() -> Iterator[dict[str, Any]]:
        nonlocal total
        for batch in found.batches:
            used.update(np.unique(batch.values["cluster"]).tolist())
            total += batch.values["certainty"].sum()
            yield assignment_columns(found.header, batch.ids, batch.values, remarks.n_rows)
            remarks.add(batch)

    with ChunkCluster(ClusterOptions(**cluster)) as chunks, Progress().chunks():
        found = label_file(work, data, loaded.layout, layout, id_column, loaded.id_column, chunks.start)
        with _writing(*destination) if destination else nullcontext(sys.stdout.buffer) as file:
            is_parquet = destination and destination[1].lower().endswith(_PARQUET)
            (_write_parquet if is_parquet else _write_csv)(file, tables())
    for note in (*found.notes, *remarks.treatment):
        print(f"{'standard input' if data == '-' else redact(data)}: {note}", file=sys.stderr)
    print(
        f"Assigned {remarks.n_rows:,} row{'s' * (remarks.n_rows > 1)} to {len(used - {-1}):,} of the "
        f"{len(loaded.labeller.clusters):,} clusters, with a mean certainty of {total / remarks.n_rows:.2f}.",
        file=sys.stderr,
    )
    if remarks.warning:
        print(f"Warning: {remarks.warning}", file=sys.stderr)


def _destination(out: str, data: str) -> tuple["Written", str]:
    """The record and the name of the file. Only an unchanged output of this command may be replaced."""
    from dcluster.data import redact
    from dcluster.store.folder import Folder
    from dcluster.store.written import Written

    parent, slash, name = out.replace(os.sep, "/").rpartition("/")
    folder = Folder((parent or slash) if slash else ".")
    if not name or folder.fs.isdir(folder.path(name)):
        raise InputError(f"--out names a file, but {redact(out)} is a folder.")
    if name.lower().endswith(_NOT_WRITTEN):
        raise InputError(f"--out writes CSV or Parquet, so end its name in .csv or .parquet, not {name!r}.")
    if data == out or ("://" not in data and Folder(data).root == Folder(out).root):
        raise InputError(f"{redact(out)} is the data itself. Choose another --out.")
    written = Written(folder, f".{name}.dcluster")
    if not written.is_replaceable(name):
        cause = "was changed since assign wrote it" if written.checksums else "is not an output of assign"
        raise InputError(f"{redact(out)} exists, and {cause}. Delete it, or choose another --out.")
    return written, name


@contextmanager
def _writing(written: "Written", name: str) -> Iterator[IO[bytes]]:
    with written.folder.writing(name) as file:
        yield file
    written.checksums[name] = written.folder.checksum(name) or ""
    written.save()


def _write_csv(file: IO[bytes], tables: Iterator[dict[str, Any]]) -> None:
    from dcluster.session.folder.files import to_csv

    for number, columns in enumerate(tables):
        columns["certainty"] = columns["certainty"].round(4)
        rows = zip(*(each.tolist() for each in columns.values()), strict=True)
        file.write(to_csv(None if number else [*columns], rows))
    file.flush()


def _write_parquet(file: IO[bytes], tables: Iterator[dict[str, Any]]) -> None:
    import pyarrow.parquet as pq

    from dcluster.session.folder.files import assignment_table

    first = assignment_table(next(tables))
    with pq.ParquetWriter(file, first.schema) as writer:
        for table in chain([first], map(assignment_table, tables)):
            writer.write_table(table)
