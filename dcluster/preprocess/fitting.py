"""Fitting an encoder: deciding what becomes of each column of a table."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dcluster.data.columns import as_numbers, has_cells, is_text
from dcluster.data.dates import holds_dates
from dcluster.data.layout import setting
from dcluster.data.limits import check_shape
from dcluster.data.notes import Note, left_out
from dcluster.data.roles import Roles
from dcluster.data.vectors import is_vector, is_written_vector
from dcluster.errors import InputError
from dcluster.preprocess.columns import Fitted, Numeric, fit_column
from dcluster.preprocess.dates import dates_left_out, fit_dates
from dcluster.preprocess.doubts import reason_to_leave_out, suspicion
from dcluster.preprocess.encoder import Encoder
from dcluster.preprocess.texts import fit_text
from dcluster.preprocess.vectors import fit_vectors

_HEAD_ROWS = 100


class Encoded(NamedTuple):
    """An encoder, its fitted rows, what was done to them, and the `filled` and `cells` of a `Dataset`."""

    encoder: Encoder
    X: np.ndarray
    notes: list[Note]
    filled: dict[str, np.ndarray]
    cells: dict[str, np.ndarray]


def fit_encoder(roles: Roles) -> Encoded:
    """The encoder of a table's features, and what it makes of them."""
    table, fitted, notes = roles.table, [], []
    if roles.text_model and "text" not in roles.kinds.values():
        raise InputError(f"A text model is given, but no column of text. Give {setting('text', 'COLUMN')}.")
    for name in roles.features:
        found = _fit(roles, name)
        if isinstance(found, Note):
            notes.append(_allowed(roles, name, found))
            continue
        fitted.append(found)
        notes += found.notes
        if name not in roles.kinds and name not in roles.used and isinstance(found.column, Numeric):
            notes += filter(None, [suspicion(table, name, found.values[:, 0])])
    if not fitted:
        raise no_features_error(table.source, notes)
    check_shape(f"{table.source}, once encoded,", len(table), sum(each.values.shape[1] for each in fitted))

    varies = [bool((each.values != each.values[0]).any()) for each in fitted]
    if any(varies):
        constant = [each.column.name for each, kept in zip(fitted, varies, strict=True) if not kept]
        notes += [_allowed(roles, name, left_out(name, "is constant")) for name in constant]
        fitted = [each for each, kept in zip(fitted, varies, strict=True) if kept]
    return joined(fitted, tuple(roles.features), notes)


def joined(fitted: list[Fitted], inputs: tuple[str, ...], notes: list[Note]) -> Encoded:
    """The fitted columns side by side. A single one, which may be large, is not copied."""
    parts = [each.values for each in fitted]
    X = np.require(np.hstack(parts, dtype=np.float64) if len(parts) > 1 else parts[0], np.float64, ["C", "W"])
    filled = {
        name: each.filled for each in fitted if each.filled is not None for name in each.column.feature_names
    }
    cells = {each.column.name: each.cells for each in fitted if each.cells is not None}
    return Encoded(Encoder(tuple(each.column for each in fitted), inputs), X, notes, filled, cells)


def readable_columns(roles: Roles, encoder: Encoder) -> pa.Table:
    """The numbers of a vector tell a person nothing."""
    table = roles.table
    embedded = {each.name for each in encoder.columns if each.kind == "vector"}

    def is_readable(name: str, column: pa.ChunkedArray) -> bool:
        is_plain = has_cells(column.type) or pa.types.is_temporal(column.type)
        return is_plain and name != roles.target and not (name in embedded and is_written_vector(column))

    return table.data.select([name for name in table.names if is_readable(name, table.column(name))])


def no_features_error(source: str, notes: list[Note]) -> InputError:
    """The refusal of a table without a feature, with why its first columns were left out."""
    reasons = (note.text for note in notes[:5])
    return InputError("; ".join([f"{source} has no column to use as a feature", *reasons]) + ".")


def _fit(roles: Roles, name: str) -> Fitted | Note:
    table, kind, is_used = roles.table, roles.kinds.get(name), name in roles.used
    column, has_target = table.column(name), roles.target is not None
    if not kind and not is_used and (reason := reason_to_leave_out(table, name, has_target=has_target)):
        return left_out(name, reason)
    if column.null_count == len(column):
        return left_out(name, "is empty")
    if kind == "text":
        return fit_text(table, name, roles.text_model)
    if kind == "nominal" or _starts_with_numbers(column):
        return fit_column(table, name, kind)
    if is_vector(column.type) or (kind == "numeric" and is_written_vector(column)):
        return fit_vectors(table, name, unit=roles.unit)
    if (kind or is_used or not pa.types.is_dictionary(column.type)) and holds_dates(column):
        if kind or is_used:
            return fit_dates(table, name)
        return dates_left_out(name)
    found = fit_column(table, name, kind)
    if isinstance(found, Note) and is_written_vector(column):  # A few, such as "[0, 10]", are categories.
        return fit_vectors(table, name)
    return fit_column(table, name, kind, insist=True) if isinstance(found, Note) and is_used else found


def _starts_with_numbers(column: pa.ChunkedArray) -> bool:
    """Spares the many numeric columns of a text file a search for dates and vectors."""
    head = as_numbers(column[:_HEAD_ROWS]) if is_text(column.type) else None
    return head is not None and not np.isnan(head).all()


def _allowed(roles: Roles, name: str, note: Note) -> Note:
    """The note that a column is left out, unless it has to make features."""
    if name in roles.used or roles.kinds.get(name) == "text":
        reason = note.text.removeprefix(left_out(name, "").text)
        raise InputError(f"{roles.table.source}: column {name!r} cannot make features, as it {reason}.")
    return note
