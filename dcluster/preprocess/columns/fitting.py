"""Fitting an encoder: deciding what becomes of each column of a table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dcluster.data.cells.amounts import is_pandas, unit_of, unit_of_type
from dcluster.data.cells.categories import levels
from dcluster.data.cells.dates import holds_dates
from dcluster.data.cells.missing import CODES, UNDECLARED, Missing, numbers_among
from dcluster.data.cells.vectors import is_vector, is_written_vector
from dcluster.data.sources.roles import Roles
from dcluster.data.tables.columns import as_numbers, has_cells, is_text
from dcluster.data.tables.layout import setting
from dcluster.data.tables.limits import check_shape
from dcluster.data.tables.notes import Note, left_out
from dcluster.data.tables.table import Table
from dcluster.errors import InputError
from dcluster.preprocess.columns.amounts import dates_left_out, fit_amounts, fit_dates, fit_ordinal
from dcluster.preprocess.columns.columns import Column, Fitted, Numeric, fit_column, fit_nominal, fit_numbers
from dcluster.preprocess.columns.donors import Donors
from dcluster.preprocess.columns.doubts import are_codes, is_named_as_target, no_amounts, reminder
from dcluster.preprocess.columns.encoder import Encoder, with_gaps
from dcluster.preprocess.columns.texts import fit_text
from dcluster.preprocess.columns.vectors import fit_vectors, gap_rows
from dcluster.preprocess.ordering import drawn_rows

_HEAD_ROWS = 100
_MEDIAN_VALUES = 2**22  # A matrix with more has its medians taken from a sample.
_MEDIAN_ROWS = 5000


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
    roles.missing.check(table.names, table.source)
    for name in roles.features:
        found = _fit(roles, name)
        if isinstance(found, Note):
            notes.append(_allowed(roles, name, found))
            continue
        fitted.append(found)
        notes += found.notes
    if not fitted:
        raise no_features_error(table.source, notes)
    check_shape(f"{table.source}, once encoded,", len(table), sum(each.values.shape[1] for each in fitted))

    varies = [bool((np.fmin.reduce(each.values) < np.fmax.reduce(each.values)).any()) for each in fitted]
    if any(varies):
        constant = [each.column.name for each, kept in zip(fitted, varies, strict=True) if not kept]
        notes += [_allowed(roles, name, left_out(name, "is constant")) for name in constant]
        fitted = [each for each, kept in zip(fitted, varies, strict=True) if kept]
    columns = tuple(each.column for each in fitted)
    encoder = Encoder(columns, (*roles.features,), missing=roles.missing, dropped=(*roles.dropped,))
    return joined(encoder, fitted, notes, by_median=roles.fills_by_median)


def fit_matrix(X: np.ndarray, names: Sequence[str], missing: Missing | None, *, is_named: bool) -> Encoded:
    """The encoder of numbers that all make features, with NaN for gaps. `X` is changed.

    Without a `missing`, no number is a code for a gap.
    """
    sample = drawn_rows(X, _MEDIAN_ROWS) if X.size > _MEDIAN_VALUES and len(X) > _MEDIAN_ROWS else X
    medians, lows, highs = np.median(sample, axis=0), X.min(axis=0), X.max(axis=0)
    columns: list[Column] = [*map(Numeric, names, medians.tolist())]
    notes = []
    if missing:
        missing.check(names, "X")
        columns = [*map(Numeric, names, medians.tolist(), lows.tolist(), highs.tolist())]
        may_have_gaps = np.isnan(lows) | np.isin(lows, CODES) | np.isin(highs, CODES) | bool(missing.values)
        for j in np.flatnonzero(may_have_gaps).tolist():
            own = missing.within(names[j])
            numbers = np.where(np.isin(X[:, j], numbers_among(own.values)), np.nan, X[:, j])
            found = fit_numbers(names[j], numbers, own.real)
            if isinstance(found, Note):
                found = Fitted(Numeric(names[j], 0.0), np.full((len(X), 1), np.nan), [])
            columns[j], X[:, j] = found.column, found.values[:, 0]
            notes += found.notes
    return _filled(Encoder((*columns,), (*names,), is_named, missing=missing or UNDECLARED), X, notes)


def joined(encoder: Encoder, fitted: list[Fitted], notes: list[Note], *, by_median: bool = False) -> Encoded:
    """The fitted columns side by side. A single one, which may be large, is not copied."""
    parts = [each.values for each in fitted]
    X = np.require(np.hstack(parts, dtype=np.float64) if len(parts) > 1 else parts[0], np.float64, ["C", "W"])
    cells = {each.column.name: each.cells for each in fitted if each.cells is not None}
    return _filled(encoder, X, notes, by_median=by_median)._replace(cells=cells)


def gaps_by_feature(X: np.ndarray, names: Sequence[str]) -> dict[str, np.ndarray]:
    """For each feature that has NaN, those rows."""
    is_gap = np.isnan(X[rows := gap_rows(X)])
    return {names[j]: rows[is_gap[:, j]] for j in np.flatnonzero(is_gap.any(axis=0)).tolist()}


def _filled(encoder: Encoder, X: np.ndarray, notes: list[Note], *, by_median: bool = False) -> Encoded:
    if not by_median:
        is_blank = encoder.is_blank(X)
        rows = X[~is_blank] if is_blank.any() and not is_blank.all() else X
        encoder = replace(encoder, donors=Donors.of(rows, encoder.blocks, encoder.usual))
    filled = gaps_by_feature(X, encoder.feature_names)
    return Encoded(encoder, encoder.fill(X), notes + encoder.gap_notes(X), filled, {})


def readable_columns(roles: Roles, encoder: Encoder) -> pa.Table:
    """The numbers of a vector tell a person nothing."""
    table = roles.table
    embedded = {each.name for each in encoder.columns if each.kind == "vector"}

    def is_readable(name: str, column: pa.ChunkedArray) -> bool:
        kind = column.type
        is_amount = pa.types.is_temporal(kind) or bool(unit_of_type(kind)) or is_pandas(kind, "period")
        is_plain = has_cells(kind) or is_amount
        return is_plain and name != roles.target and not (name in embedded and is_written_vector(column))

    return table.data.select([name for name in table.names if is_readable(name, table.column(name))])


def no_features_error(source: str, notes: list[Note]) -> InputError:
    """The refusal of a table without a feature, with why its first columns were left out."""
    reasons = (note.text for note in notes[:5])
    return InputError("; ".join([f"{source} has no column to use as a feature", *reasons]) + ".")


def _fit(roles: Roles, name: str) -> Fitted | Note:
    kind, is_used, missing = roles.kinds.get(name), name in roles.used, roles.missing.within(name)
    table, is_asked_for = with_gaps(roles.table, name, missing), bool(kind) or is_used
    column = table.column(name)
    if name == roles.id:
        return Note(f"took {name!r} for the rows' ids")
    if not is_asked_for and roles.target is None and is_named_as_target(name):
        return left_out(name, "looks like a target but is not set as one")
    if column.null_count == len(column):
        return left_out(name, "is empty")
    if kind == "text":
        return fit_text(table, name, roles.text_model)
    is_plain = kind == "nominal" or _starts_with_numbers(column)
    if not is_plain and (
        found := _fit_by_type(table, name, is_asked_for=is_asked_for, is_numeric=bool(kind), unit=roles.unit)
    ):
        return found
    found = fit_column(table, name, kind, missing.real)
    if isinstance(found, Note):
        if kind is None and is_written_vector(column):  # A few, such as "[0, 10]", are categories.
            return fit_vectors(table, name)
        return fit_column(table, name, kind, missing.real, insist=True) if is_used else found
    if kind or not isinstance(found.column, Numeric):
        return found
    numbers = found.values[~np.isnan(found.values)]
    if not is_used and (note := no_amounts(roles, name, numbers)):
        return note
    if are_codes(table, name, numbers) and (codes := fit_nominal(table, name, missing.real, insist=False)):
        return found if is_used and isinstance(codes, Note) else codes
    return found if is_used else found._replace(notes=found.notes + reminder(name, numbers))


def _fit_by_type(
    table: Table, name: str, *, is_asked_for: bool, is_numeric: bool, unit: bool
) -> Fitted | Note | None:
    """Of vectors, ordered categories, amounts and dates. None for any other column."""
    column = table.column(name)
    if is_vector(column.type) or (is_numeric and is_written_vector(column)):
        return fit_vectors(table, name, unit=unit)
    if order := levels(column):
        return fit_ordinal(table, name, order)
    if amount := unit_of(column, is_asked_for=is_asked_for):
        return fit_amounts(table, name, amount)
    if is_pandas(column.type, "period"):
        return fit_dates(table, name)
    if (is_asked_for or not pa.types.is_dictionary(column.type)) and holds_dates(column):
        return fit_dates(table, name) if is_asked_for else dates_left_out(name)
    return None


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
