"""One column as features: the fitted transformers of numbers and of categories."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dcluster.data.arrays import LARGEST_VALUE
from dcluster.data.columns import (
    NUMBER,
    as_numbers,
    as_text,
    categories,
    folded,
    has_cells,
    is_present,
    matches,
    near_twins,
    parse_number,
    present_text,
)
from dcluster.data.dates import DATE_OR_TIME
from dcluster.data.layout import Unsettled, setting
from dcluster.data.limits import MAX_CATEGORIES
from dcluster.data.notes import Action, Note, left_out
from dcluster.data.roles import Kind
from dcluster.data.table import Table
from dcluster.errors import InputError
from dcluster.preprocess.blocks import BlockKind

_FEW_CATEGORIES = 5  # Up to this many values count as categories, however short the table.
_DRESSED_NUMBER = r"^[-+−]?[$€£]? ?\d[\d.,' ]* ?[%$€£]?$"  # noqa: RUF001 (the typographic minus)
_PHRASE = r"\pL.*\s.*\pL|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_TRUTH_VALUES = {"false": "0", "true": "1"}
_EXAMPLES = 3


@dataclass(frozen=True)
class Numeric:
    """A column of numbers. A gap gets the median of the fitted rows."""

    kind: ClassVar[BlockKind] = "numeric"
    name: str
    median: float

    @property
    def feature_names(self) -> list[str]:
        return [self.name]

    def transform(self, table: Table, name: str) -> tuple[np.ndarray, list[Note]]:
        """The column `name` of any table as (rows, 1), and a note if it had gaps."""
        column = _readable(table, name, "numeric")
        numbers = as_numbers(column)
        if numbers is None:  # A column of flags holds words once it is saved as text.
            text = present_text(column)
            for word, digit in _TRUTH_VALUES.items():
                text = pc.if_else(pc.equal(pc.utf8_lower(text), word), digit, text)
            if (numbers := as_numbers(text)) is None:
                raise _not_a_number(table, name, text, "Correct or empty it.")
        return self.fill(_in_range(table, name, numbers))

    def fill(self, numbers: np.ndarray) -> tuple[np.ndarray, list[Note]]:
        missing = np.isnan(numbers)
        if not missing.any():
            return numbers[:, None], []
        text = f"filled {missing.sum():,} missing values of {self.name!r} with its median, {self.median:g}"
        return np.where(missing, self.median, numbers)[:, None], [
            Note(text, Action.FILLED, self.name, missing.sum())
        ]


@dataclass(frozen=True, eq=False)
class Nominal:
    """A column of categories, as a 0/1 feature for each, or as one feature if there are two.

    A category that the fitted rows lack gets the features' means, and so favours no cluster.

    Attributes:
        categories: In order. The last is None if the fitted rows had gaps, which are then a category.
        shares: The share of the fitted rows in each.
    """

    kind: ClassVar[BlockKind] = "nominal"
    name: str
    categories: tuple[str | None, ...]
    shares: np.ndarray

    @property
    def feature_names(self) -> list[str]:
        if len(self.categories) == 1:
            return [self.name]
        names = [f"{self.name}={'(missing)' if each is None else each}" for each in self.categories]
        return names[1:] if len(names) == 2 else names

    @property
    def indicators(self) -> np.ndarray:
        """The features of each category."""
        count = len(self.categories)
        return np.eye(count, dtype=bool) if count > 2 else np.arange(count)[:, None] == 1

    def transform(self, table: Table, name: str) -> tuple[np.ndarray, list[Note]]:
        """The column `name` of any table as (rows, features), and notes on its gaps and new categories."""
        column = _readable(table, name, "nominal")
        text = as_text(column)
        distinct = pc.unique(text).drop_null()
        found = pc.index_in(text, distinct).fill_null(-1).to_numpy(zero_copy_only=False)
        codes = self._codes(distinct.to_pylist())[found]
        is_gap = (codes < 0) & ~is_present(present_text(column))
        is_new = (codes < 0) & ~is_gap
        notes, n_gaps = [], int(is_gap.sum())
        if n_gaps:
            said = f"filled {n_gaps:,} missing values of {name!r} with its average"
            if self.categories[-1] is None:
                codes[is_gap] = len(self.categories) - 1
                said = f"gave {n_gaps:,} missing values of {name!r} their own category"
            notes.append(Note(said, Action.FILLED, self.name, n_gaps))
        if is_new.any():
            new = distinct.take(np.unique(found[is_new])).to_pylist()
            shown = ", ".join(repr(each[:40]) for each in new[:_EXAMPLES]) + ", ..." * (len(new) > _EXAMPLES)
            said = f"gave {is_new.sum():,} values of {name!r} with an unseen category ({shown}) its average"
            notes.append(Note(said, None, self.name, is_new.sum()))
        return np.vstack([self.indicators, self.shares @ self.indicators])[codes], notes

    def _codes(self, values: list[str]) -> np.ndarray:
        """The category of each value or -1, and a last -1. Another spelling counts if it is unambiguous."""
        exact = {each: code for code, each in enumerate(self.categories) if each is not None}
        spellings = Counter(map(_spelling, exact))
        alike = {_spelling(each): code for each, code in exact.items() if spellings[_spelling(each)] == 1}
        return np.array([*(exact.get(each, alike.get(_spelling(each), -1)) for each in values), -1])


class Column(Protocol):
    """The fitted transformer of one column."""

    kind: ClassVar[BlockKind]

    @property
    def name(self) -> str: ...

    @property
    def feature_names(self) -> list[str]: ...

    def transform(self, table: Table, name: str) -> tuple[np.ndarray, list[Note]]: ...


class Fitted(NamedTuple):
    """A column's transformer, its features for the fitted rows, what was changed, and any filled rows.

    `cells` has a hash of each cell, if a row's features depend on the other rows.
    """

    column: Column
    values: np.ndarray
    notes: list[Note]
    filled: np.ndarray | None = None
    cells: np.ndarray | None = None


def fit_column(table: Table, name: str, kind: Kind | None, *, insist: bool = False) -> Fitted | Note:
    """The transformer of numbers or categories, or why a column has none.

    Without a `kind`, its type and its cells decide. `insist` keeps categories that look like ids.
    """
    column = table.column(name)
    if kind is not None:
        _readable(table, name, kind)
    elif not has_cells(column.type):
        return left_out(name, f"is of type {column.type}")
    if kind == "nominal" or (pa.types.is_dictionary(column.type) and kind is None):
        return _fit_nominal(table, name, insist=insist or kind is not None)
    numbers = as_numbers(column)
    if numbers is not None:
        return _fit_numeric(name, _in_range(table, name, numbers))

    text = present_text(column)
    half = is_present(text).sum() / 2
    if kind is None and matches(text, DATE_OR_TIME).sum() > half:
        return left_out(name, "holds times of day")
    if kind == "numeric" or (matches(text, NUMBER) | matches(text, _DRESSED_NUMBER)).sum() >= half:
        remedy = f"Correct or empty it, or give {setting('drop', name)} or, for categories, --nominal."
        raise _not_a_number(table, name, text, remedy)
    return _fit_nominal(table, name, insist=insist and len(pc.unique(text).drop_null()) <= MAX_CATEGORIES)


def _fit_numeric(name: str, numbers: np.ndarray) -> Fitted | Note:
    present = numbers[~np.isnan(numbers)]
    if not len(present):
        return left_out(name, "is empty")
    column = Numeric(name, float(np.median(present)))
    return Fitted(column, *column.fill(numbers), filled=np.flatnonzero(np.isnan(numbers)))


def _fit_nominal(table: Table, name: str, *, insist: bool) -> Fitted | Note:
    codes, values = categories(present_text(table.column(name)))
    missing = codes < 0
    mostly_distinct = len(values) > max(_FEW_CATEGORIES, (~missing).sum() / 2)
    if len(values) > MAX_CATEGORIES and insist:
        raise InputError(
            f"{table.source}: column {name!r} has {len(values):,} categories; the limit is {MAX_CATEGORIES}."
        )
    if len(values) > MAX_CATEGORIES or (mostly_distinct and not insist):
        reason = f"has {len(values):,} different values, like an id or free text"
        return left_out(name, reason + _text_hint(table.column(name), name))
    codes = np.where(missing, len(values), codes)
    column = Nominal(
        name, (*values, None) if missing.any() else tuple(values), np.bincount(codes) / len(codes)
    )
    count = len(column.feature_names)
    form = "one 0/1 column" if count == 1 else f"{count} 0/1 columns"
    text = f"encoded nominal {name!r} as {form}" + (", missing being a category" if missing.any() else "")
    note = Note("; ".join([text, *near_twins(repr(name), values)]), Action.ENCODED)
    return Fitted(column, column.indicators[codes], [note] if len(column.categories) > 1 else [])


def _text_hint(column: pa.ChunkedArray, name: str) -> str:
    """How to use a column as text, if most cells have several words, or a script without spaces."""
    text = present_text(column)
    is_phrases = 2 * matches(text, _PHRASE).sum() > is_present(text).sum()
    return f"; to use it, give {setting('text', name)}" if is_phrases else ""


def _readable(table: Table, name: str, kind: Kind) -> pa.ChunkedArray:
    column = table.column(name)
    if column.null_count == len(column):
        return pa.chunked_array([pa.nulls(len(column), pa.string())])
    if not has_cells(column.type):
        raise InputError(f"{table.source}: column {name!r} is of type {column.type}, not {kind}.")
    return column


def _in_range(table: Table, name: str, numbers: np.ndarray) -> np.ndarray:
    if (too_large := np.abs(numbers) > LARGEST_VALUE).any():
        row = int(np.argmax(too_large))
        raise InputError(
            f"{table.locate(row)}: column {name!r} has {numbers[row]}. "
            f"Values must be finite and within ±{LARGEST_VALUE:g}."
        )
    return numbers


def _not_a_number(table: Table, name: str, text: pa.ChunkedArray, remedy: str) -> Unsettled:
    row = int(np.argmax(is_present(text) & ~matches(text, NUMBER)))
    if row == 0 and table.may_start_with_units:
        remedy += f" If the row holds units, give {setting('units', True)}."
    return Unsettled(
        f"{table.locate(row)}: {text[row].as_py()!r} in column {name!r} is not a number.", remedy
    )


def _spelling(value: str) -> object:
    """What stays the same when programs or people write a value anew: 1.0 is 1 and True, and Red is red."""
    text = _TRUTH_VALUES.get(folded(value), folded(value))
    return parse_number(text) if re.match(NUMBER, text, re.ASCII) else text
