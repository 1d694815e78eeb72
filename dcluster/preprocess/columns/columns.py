"""One column as features: the fitted transformers of numbers and of categories."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dcluster.data.cells.categories import categories, category_text, twins
from dcluster.data.cells.dates import DATE_OR_TIME
from dcluster.data.cells.missing import declaring, is_code, numbers_among, real_range
from dcluster.data.sources.roles import ColumnType
from dcluster.data.tables.arrays import LARGEST_VALUE
from dcluster.data.tables.columns import (
    BLANK,
    NUMBER,
    as_numbers,
    as_text,
    folded,
    has_cells,
    is_present,
    is_text,
    matches,
    parse_number,
    present_text,
)
from dcluster.data.tables.layout import Unsettled, setting
from dcluster.data.tables.limits import MAX_CATEGORIES
from dcluster.data.tables.notes import Action, Note, left_out
from dcluster.data.tables.table import Table
from dcluster.errors import InputError
from dcluster.preprocess.columns.blocks import BlockKind

_FEW_CATEGORIES = 5  # Up to this many values count as categories, however short the table.
_DRESSED_NUMBER = r"^[-+−]?[$€£]? ?\d[\d.,' ]* ?[%$€£]?$"  # noqa: RUF001 (the typographic minus)
_WITH_UNIT = r"^[-+]?\d[\d,]*(?:\.\d+ ?| )(?P<unit>[\pL°][\pL/²³.]{0,9})$"
_PHRASE = r"\pL.*\s.*\pL|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_TRUTH_VALUES = {"false": "0", "true": "1"}
_EXAMPLES = 3


@dataclass(frozen=True)
class Scalar:
    """A column that makes one feature. `median` is that of the fitted rows."""

    kind: ClassVar[BlockKind] = "numeric"
    gaps_are: ClassVar[str] = "missing values"
    name: str
    median: float

    @property
    def feature_names(self) -> list[str]:
        return [self.name]

    @property
    def usual(self) -> np.ndarray:
        return np.array([self.median])


@dataclass(frozen=True)
class Numeric(Scalar):
    """A column of numbers, which ran from `low` to `high` in the fitted rows."""

    low: float = -LARGEST_VALUE
    high: float = LARGEST_VALUE

    def transform(self, table: Table, name: str) -> tuple[np.ndarray, list[Note]]:
        column = readable(table, name, "numeric")
        numbers = as_numbers(column)
        if numbers is None:  # A column of flags holds words once it is saved as text.
            text = present_text(column)
            for word, digit in _TRUTH_VALUES.items():
                text = pc.if_else(pc.equal(pc.utf8_lower(text), word), digit, text)
            if (numbers := as_numbers(text)) is None:
                raise _not_a_number(table, name, text, "Correct it")
        return _in_range(table, name, numbers)[:, None], []

    def without_codes(self, numbers: np.ndarray, real: Sequence[str]) -> tuple[np.ndarray, list[Note]]:
        """The numbers with NaN for codes such as 999, unless those are `real`; and a note on them."""
        found = is_code(numbers, self.low, self.high)
        if real:
            found &= ~np.isin(numbers, numbers_among(real))
        if not (count := int(found.sum())):
            return numbers, []
        code = _written(numbers[found][0])
        text = (
            f"took {count:,} of the values of {self.name!r} for missing, since {code} is a code for that and "
            f"lies far from the others; if it is real, give {setting('not_missing', code)}"
        )
        return np.where(found, np.nan, numbers), [Note(text, Action.BLANKED, self.name, count)]


@dataclass(frozen=True, eq=False)
class Nominal:
    """A column of categories, as a 0/1 feature for each, or as one feature if there are two.

    A category that the fitted rows lack gets the features' means, and so favours no cluster.

    Attributes:
        categories: In order. The last is None if the fitted rows had gaps, which are then a category.
        shares: The share of the fitted rows in each.
    """

    kind: ClassVar[BlockKind] = "nominal"
    gaps_are: ClassVar[str] = "missing values"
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

    @property
    def usual(self) -> np.ndarray:
        return self.shares @ self.indicators

    def codes(self, features: np.ndarray) -> np.ndarray:
        """The position of each fitted row's category."""
        return features.argmax(axis=1) if features.shape[1] > 1 else features[:, 0].astype(np.intp)

    def says_nothing(self, features: np.ndarray) -> np.ndarray:
        """Which rows had a gap or an unseen category."""
        found = (features == self.usual).all(axis=1)
        return found | (features == self.indicators[-1]).all(axis=1) if self.categories[-1] is None else found

    def transform(self, table: Table, name: str) -> tuple[np.ndarray, list[Note]]:
        column = readable(table, name, "nominal")
        codes = category_codes(column, self.categories)
        is_gap = codes < 0
        if is_gap.any():
            is_gap &= pc.is_in(pc.utf8_lower(as_text(column).fill_null("")), pa.array(BLANK)).to_numpy()
        is_new = (codes < 0) & ~is_gap
        notes, n_gaps = [], int(is_gap.sum())
        if n_gaps:
            said = f"filled {n_gaps:,} missing values of {name!r} with its average"
            if self.categories[-1] is None:
                codes[is_gap] = len(self.categories) - 1
                said = f"gave {n_gaps:,} missing values of {name!r} their own category"
            notes.append(Note(said, Action.FILLED, self.name, n_gaps))
        if is_new.any():
            new = as_text(column.filter(is_new)).unique().to_pylist()
            shown = ", ".join(repr(each[:40]) for each in new[:_EXAMPLES]) + ", ..." * (len(new) > _EXAMPLES)
            said = f"gave {is_new.sum():,} values of {name!r} with an unseen category ({shown}) its average"
            notes.append(Note(said, None, self.name, is_new.sum()))
        return np.vstack([self.indicators, self.usual])[codes], notes


class Column(Protocol):
    """The fitted transformer of one column."""

    kind: ClassVar[BlockKind]
    gaps_are: ClassVar[str]

    @property
    def name(self) -> str: ...

    @property
    def feature_names(self) -> list[str]: ...

    @property
    def usual(self) -> np.ndarray:
        """The median or the mean of each feature."""

    def transform(self, table: Table, name: str) -> tuple[np.ndarray, list[Note]]:
        """The column `name` of any table as (rows, features), with NaN for gaps; and notes."""


class Fitted(NamedTuple):
    """A column's transformer, its features for the fitted rows with NaN for gaps, and what was changed.

    `cells` has a hash of each cell, if a row's features depend on the other rows.
    """

    column: Column
    values: np.ndarray
    notes: list[Note]
    cells: np.ndarray | None = None


def fit_column(
    table: Table, name: str, kind: ColumnType | None, real: Sequence[str] = (), *, insist: bool = False
) -> Fitted | Note:
    """The transformer of numbers or categories, or why a column has none.

    Without a `kind`, its type and its cells decide. `insist` keeps categories that look like ids. The
    values in `real` are no gaps.
    """
    column = table.column(name)
    if kind is not None:
        readable(table, name, kind)
    elif not has_cells(column.type):
        return left_out(name, f"is of type {column.type}")
    if kind == "nominal" or (pa.types.is_dictionary(column.type) and kind is None):
        return fit_nominal(table, name, real, insist=insist or kind is not None, as_written=True)
    numbers = as_numbers(column)
    if numbers is not None and (kind or not np.isnan(numbers).all()):
        return fit_numbers(name, _in_range(table, name, numbers), real)
    if numbers is not None:  # Marks such as .c and .h are gaps only among numbers.
        is_empty = not is_text(column.type) or category_text(column, real).null_count == len(column)
        return left_out(name, "is empty") if is_empty else fit_nominal(table, name, real, insist=insist)

    text = present_text(column)
    half = is_present(text).sum() / 2
    if kind is None and matches(text, DATE_OR_TIME).sum() > half:
        return left_out(name, "holds times of day")
    is_numeral = matches(text, NUMBER) | matches(text, _DRESSED_NUMBER)
    if kind == "numeric" or is_numeral.sum() >= half or _have_a_unit(text):
        remedy = f"Correct it, give {setting('drop', name)} or, for categories, --nominal"
        raise _not_a_number(table, name, text, remedy)
    return fit_nominal(
        table, name, real, insist=insist and len(pc.unique(text).drop_null()) <= MAX_CATEGORIES
    )


def fit_numbers(name: str, numbers: np.ndarray, real: Sequence[str] = ()) -> Fitted | Note:
    """The transformer of numbers with NaN for gaps. Codes such as 999 are gaps too, unless `real`."""
    if np.isnan(numbers).all():
        return left_out(name, "is empty")
    column = Numeric(name, np.nan, *real_range(numbers, numbers_among(real)))
    coded, (numbers, notes) = numbers, column.without_codes(numbers, real)
    if notes and notes[0].n_cells > np.count_nonzero(~np.isnan(numbers)):
        code = _written(coded[np.isnan(numbers) & ~np.isnan(coded)][0])
        raise InputError(
            f"Most of column {name!r} is {code} or the like, which may be a code for missing values. "
            f"If it is, give {declaring(code)}. If it is real, give --not-missing {code!r}."
        )
    return Fitted(
        replace(column, median=float(np.median(numbers[~np.isnan(numbers)]))), numbers[:, None], notes
    )


def fit_nominal(
    table: Table, name: str, real: Sequence[str], *, insist: bool, as_written: bool = False
) -> Fitted | Note:
    """The transformer of categories. Unless they are taken `as_written`, Red and red are one."""
    text = category_text(table.column(name), real)
    codes, values = categories(text, as_written=as_written)
    missing = codes < 0
    mostly_distinct = len(values) > max(_FEW_CATEGORIES, (~missing).sum() / 2)
    if len(values) > MAX_CATEGORIES and insist:
        raise InputError(
            f"{table.source}: column {name!r} has {len(values):,} categories; the limit is {MAX_CATEGORIES}."
        )
    if len(values) > MAX_CATEGORIES or (mostly_distinct and not insist):
        reason = f"has {len(values):,} different values, like an id or free text"
        return left_out(name, reason + _text_hint(table.column(name), name))
    if not as_written and (alike := twins(values)):
        first, second = alike[0][:2]
        raise Unsettled(
            f"{table.locate(pc.index(text, second).as_py())}: {second!r} in column {name!r} may be {first!r} "
            "typed anew, or another category.",
            f"Spell them alike, or keep them apart with {setting('nominal', name)}.",
        )
    codes = np.where(missing, len(values), codes)
    column = Nominal(
        name, (*values, None) if missing.any() else tuple(values), np.bincount(codes) / len(codes)
    )
    count = len(column.feature_names)
    form = "one 0/1 column" if count == 1 else f"{count} 0/1 columns"
    said = f"encoded nominal {name!r} as {form}" + ", missing being a category" * bool(missing.any())
    if n_merged := len(text.unique().drop_null()) - len(values):
        said += f", with {n_merged:,} other spelling{'s' * (n_merged > 1)} merged"
    note = Note(said, Action.ENCODED)
    return Fitted(column, column.indicators[codes], [note] if len(column.categories) > 1 else [])


def category_codes(column: pa.ChunkedArray, known: Sequence[str | None]) -> np.ndarray:
    """Each cell's position among the `known` categories, or -1. An unambiguous respelling counts."""
    exact = {each: code for code, each in enumerate(known) if each is not None}
    spellings = Counter(map(_spelling, exact))
    alike = {_spelling(each): code for each, code in exact.items() if spellings[_spelling(each)] == 1}
    distinct = pc.unique(text := as_text(column)).drop_null()
    codes = np.array(
        [*(exact.get(each, alike.get(_spelling(each), -1)) for each in distinct.to_pylist()), -1]
    )
    return codes[pc.index_in(text, distinct).fill_null(-1).to_numpy(zero_copy_only=False)]


def _have_a_unit(text: pa.ChunkedArray) -> bool:
    """Whether most cells are numbers before one unit, as 3.5 kg is, and too many to be categories."""
    cells = text.unique().drop_null()
    units = pc.struct_field(pc.extract_regex(cells, _WITH_UNIT).drop_null(), "unit")
    return (pc.max(units.value_counts().field("counts")).as_py() or 0) > max(_FEW_CATEGORIES, len(cells) / 2)


def _text_hint(column: pa.ChunkedArray, name: str) -> str:
    """How to use a column as text, if most cells have several words, or a script without spaces."""
    text = present_text(column)
    is_phrases = 2 * matches(text, _PHRASE).sum() > is_present(text).sum()
    return f"; to use it, give {setting('text', name)}" if is_phrases else ""


def readable(table: Table, name: str, kind: ColumnType) -> pa.ChunkedArray:
    """A column that must hold text, numbers or categories."""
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
    row = int(np.argmax(is_word := is_present(text) & ~matches(text, NUMBER)))
    remedy += f", or if it marks a gap give {declaring(text[row].as_py())}."
    if row == 0 and table.may_start_with_units:
        remedy += f" If the row holds units, give {setting('units', True)}."
    return Unsettled(f"{table.cell(name, text, is_word)} is not a number.", remedy)


def _written(code: float) -> str:
    return f"{code:.7g}" if code % 1 else f"{code:.0f}"


def _spelling(value: str) -> object:
    """What stays the same when programs or people write a value anew: 1.0 is 1 and True, and Red is red."""
    text = _TRUTH_VALUES.get(folded(value), folded(value).rstrip("."))
    return parse_number(text) if re.match(NUMBER, text, re.ASCII) else text
