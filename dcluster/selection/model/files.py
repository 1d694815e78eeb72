"""Labelling the rows of a file with a model."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from dcluster.data.cells.numerals import respell
from dcluster.data.files.locations import reading, redact
from dcluster.data.formats.footers import without_footers
from dcluster.data.formats.parquet import as_table, open_parts
from dcluster.data.labels.companions import read_like
from dcluster.data.labels.ids import as_ids, plain_id, row_header
from dcluster.data.large.table import LargeTable
from dcluster.data.sources.roles import cells_of, read_ids
from dcluster.data.tables.columns import find_column, is_id_name, match_column
from dcluster.data.tables.layout import UNKNOWN, Layout
from dcluster.data.tables.table import Table
from dcluster.errors import InputError
from dcluster.preprocess.columns.columns import Numeric
from dcluster.preprocess.datasets.chunked import is_large
from dcluster.selection.model.batches import Batch, Work


class LabelledFile(NamedTuple):
    """A file's rows in order: one batch, or many if it is large Parquet.

    `header` names the column of their ids, or else of their numbers. `notes` say how the file was read.
    """

    header: str
    batches: Iterator[Batch]
    notes: list[str]


def label_file(
    work: Work,
    location: str,
    usual: Layout,
    layout: Layout = UNKNOWN,
    id_column: str | None = None,
    usual_id: str | None = None,
    before_chunks: Callable[[], object] = lambda: None,
) -> LabelledFile:
    """Label a file's rows. What neither `layout` nor the file settles is taken from the model's `usual` one.

    The ids are in `id_column`, or else in `usual_id` if the file has that, or in a plain id column.
    """
    is_chunked = is_large(location)
    notes, encoder, is_id_named = [], work.encoder, bool(id_column)
    features = [column.name for column in encoder.columns]

    def fits(table: Table) -> bool:
        return not encoder.is_named or all(match_column(name, table.names) for name in features)

    table = _heading(location) if is_chunked else read_like(location, usual, fits, layout)
    if id_column:
        id_column = find_column(id_column, table.names, f"{table.source}: id")
    elif usual_id and not (id_column := match_column(usual_id, table.names)):
        notes.append(f"has no column {usual_id!r}")
    others = [name for name in table.names if name not in (id_column, *table.ignored) or name in features]
    names = work.needed(others, table.source)
    spare = [name for name in table.names if name not in (*names, *encoder.dropped)]
    if is_chunked:
        if id_column:
            cells_of(table, id_column, "id")
        before_chunks()
        large = LargeTable.of_parquet(
            location, lambda every: set(every) - {*names, id_column, *filter(is_id_name, spare)}
        )
        if not id_column and (found := plain_id(large.head.data, spare)) and large.names_each_row(found):
            id_column = found
        return LabelledFile(
            id_column or row_header(table.names), work.of_table(large, names, id_column), notes
        )

    kinds = zip(names, encoder.columns, strict=False)
    numbers = (
        names if encoder.is_spread(others) else [name for name, each in kinds if isinstance(each, Numeric)]
    )
    table = without_footers(respell(table, numbers, layout.decimal), names)
    if not len(table):
        raise InputError(f"{table.source} has no rows.")
    id_column, ids = id_column or plain_id(table.data, spare), None
    if id_column:
        ids = (
            read_ids(table, id_column) if is_id_named else as_ids(cells_of(table, id_column, "id")).to_numpy()
        )
    batch = work.of_rows(Table(table.source, table.data.select(others), table.locate))
    return LabelledFile(
        id_column or row_header(table.names), iter([batch._replace(ids=ids)]), [*table.notes, *notes]
    )


def _heading(location: str) -> Table:
    with reading(location):
        parts = open_parts(location)
        return as_table(parts.schema.empty_table(), redact(location), keys=parts.columns.keys)
