"""Giving each column of a table its role: a feature, the target, the id, or none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from dcluster.data.cells.amounts import unit_of_type
from dcluster.data.cells.missing import UNDECLARED, Missing, find_gaps
from dcluster.data.cells.numerals import respell
from dcluster.data.cells.vectors import is_vector
from dcluster.data.formats.footers import without_footers
from dcluster.data.labels.ids import plain_id
from dcluster.data.labels.labels import encode_target
from dcluster.data.sources.spec import Source
from dcluster.data.tables.columns import as_text, find_column, has_cells, is_present
from dcluster.data.tables.limits import MAX_CATEGORIES
from dcluster.data.tables.notes import Action, Note, left_out
from dcluster.data.tables.table import Table
from dcluster.errors import InputError

ColumnType = Literal["numeric", "nominal", "text"]


@dataclass(frozen=True)
class Roles:
    """A table's rows of data, and what its columns are for.

    Attributes:
        features: The columns that may make features.
        kinds: Those of them whose type the user has set.
        used: Those of them that must make features.
        text_model: What embeds the columns of text; None for the default.
        unit: Whether sparse vectors are scaled to length 1.
        noise: Further labels of the target that mean noise; None if the user said nothing of it.
        missing: What the user said of the values that stand for gaps.
        fills_by_median: Whether a gap gets its column's median, and not the value of a similar row.
        dropped: The columns that the user wants left out, of the features and of all that is written.
        n_rows: Those of a large table, of which `table` is a sample.
    """

    table: Table
    features: Sequence[str]
    kinds: Mapping[str, ColumnType] = field(default_factory=dict)
    target: str | None = None
    id: str | None = None
    notes: Sequence[Note] = ()
    used: Sequence[str] = ()
    text_model: str | None = None
    unit: bool = True
    noise: Sequence[str] | None = None
    missing: Missing = UNDECLARED
    fills_by_median: bool = False
    dropped: Sequence[str] = ()
    n_rows: int | None = None

    def with_found_id(self) -> "Roles":
        """With the column that is plainly the id, unless the user has named one."""
        placed = {*self.kinds, *self.used, *self.dropped, self.target}
        names = [name for name in self.table.names if name not in placed]
        return self if self.id else replace(self, id=plain_id(self.table.data, names))


def assign_roles(table: Table, settings: Source, used: Sequence[str] = ()) -> Roles:
    """The roles under the column settings of a source. The columns `used` must make features."""
    roles = name_roles(table, settings, used)
    columns, kinds, n_notes = [*roles.features], roles.kinds, len(table.notes)
    table = respell(
        table, [name for name in columns if kinds.get(name) in (None, "numeric")], settings.decimal
    )
    table = without_footers(table, columns)
    if settings.missing == "drop":
        table = _complete_rows(table, roles)
    if len(table) == 0:
        raise InputError(f"{table.source} has no {'complete ' if settings.missing == 'drop' else ''}rows.")
    return replace(roles, table=table, notes=[*map(Note, table.notes), *roles.notes[n_notes:]])


def name_roles(table: Table, settings: Source, used: Sequence[str] = ()) -> Roles:
    """`assign_roles`, but it leaves the cells and the rows as they are."""

    def find(role: str, *wanted: str) -> list[str]:
        return [find_column(column, table.names, f"{table.source}: {role}") for column in wanted]

    dropped = find("drop", *settings.drop)
    own_target = None if table.target in dropped else table.target
    target = find("target", settings.target)[0] if settings.target else own_target
    id_column = find("id", settings.id)[0] if settings.id else None
    used = [find_column(name, table.names, table.source) for name in used]
    texts = find("text", *settings.text)
    for name in (*used, *texts):
        if name in (target, id_column, *dropped):
            role = "is the target" if name == target else "is the id" if name == id_column else "is dropped"
            raise InputError(f"{table.source}: column {name!r} {role}, so it cannot make features.")
    numeric = [] if settings.numeric == "all" else find("numeric", *settings.numeric)
    nominal = find("nominal", *settings.nominal)
    placed = {target, id_column, *dropped, *used, *texts, *numeric, *nominal}
    ignored = [column for column in table.ignored if column not in placed]
    no_features = {target, id_column, *dropped, *ignored}
    columns = [column for column in table.names if column not in no_features]
    kinds: dict[str, ColumnType] = dict.fromkeys(columns if settings.numeric == "all" else numeric, "numeric")
    kinds |= dict.fromkeys(nominal, "nominal")
    kinds |= dict.fromkeys(texts, "text")

    said = [*map(Note, table.notes)]
    said += [Note(f"dropped {column!r} as asked", Action.DROPPED) for column in dropped]
    said += [left_out(column, table.ignored[column]) for column in ignored]
    return Roles(
        table,
        columns,
        kinds,
        target,
        id_column,
        said,
        used,
        settings.text_model,
        noise=settings.noise,
        missing=Missing(settings.missing_values, settings.not_missing),
        fills_by_median=settings.missing == "median",
        dropped=dropped,
    )


def read_classes(
    table: Table, name: str, noise: Sequence[str] | None = None
) -> tuple[np.ndarray, tuple[str, ...], list[Note]]:
    """The target column as codes, the names of the classes, and what was done to get there."""
    y, class_names, said = encode_target(cells_of(table, name, "target"), name, noise)
    if not class_names:
        raise InputError(f"{table.source}: the target {name!r} gives no row a class.")
    if len(class_names) > max(MAX_CATEGORIES, len(y) / 2):
        raise InputError(
            f"{table.source}: the target {name!r} has {len(class_names):,} different values in "
            f"{len(y):,} rows. A target holds classes, not measurements or ids."
        )
    return y, class_names, said


def read_ids(table: Table, name: str) -> np.ndarray:
    """The id column as text. Every row must have an id of its own."""
    ids = as_text(cells_of(table, name, "id")).fill_null("").to_numpy(zero_copy_only=False)
    if (blank := ids == "").any():
        raise InputError(f"{table.locate(int(np.argmax(blank)))}: the id in column {name!r} is missing.")
    if (repeated := pd.Index(ids).duplicated()).any():
        row = int(np.argmax(repeated))
        raise InputError(f"{table.locate(row)}: the id {ids[row]!r} in column {name!r} was used before.")
    return ids


def _complete_rows(table: Table, roles: Roles) -> Table:
    complete = np.ones(len(table), dtype=bool)
    for name in (*roles.features, *filter(None, [roles.target])):
        column = table.column(name)
        if has_cells(column.type):
            complete &= ~find_gaps(column, roles.missing.within(name))
        elif is_vector(column.type) or unit_of_type(column.type) or name in (*roles.kinds, *roles.used):
            complete &= is_present(column)
    if complete.all():
        return table
    return table.keep(complete, f"dropped {(~complete).sum():,} rows with missing values")


def cells_of(table: Table, name: str, role: str) -> pa.ChunkedArray:
    column = table.column(name)
    if not has_cells(column.type):
        raise InputError(f"{table.source}: column {name!r} is of type {column.type}, which makes no {role}.")
    return column
