"""Whether the first row of a table names its columns."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dcluster.data.formats.cells import (
    CellRows,
    is_categorical,
    is_numeral,
    is_numeric,
    is_whole,
    is_word,
    shape,
)
from dcluster.data.formats.subheadings import count_survey_rows
from dcluster.data.tables.columns import as_text

_FEWEST_ROWS = 5  # Fewer do not show a column's range.
_FAR = 3  # times a column's range
_LONG_RUN = 8  # As many numbers are not in order by chance.
_LONGEST_NAME = 3  # words, above a single column of texts
_BY_CHANCE = 1e-3


class _Number(NamedTuple):
    """A number in the first row, compared with the cells below it."""

    text: str
    is_outside: bool
    is_far: bool
    has_other_form: bool
    """Whether it is whole and none below is, or the reverse."""
    chance: float
    """How likely a row of data is to have it."""


def is_header(rows: CellRows, cells: pa.Table, has_full_count: bool | None) -> bool | None:
    """Whether the first of `rows` is a header, or None if it may be either.

    `cells` has all rows. `has_full_count` says whether their number is right with that row, if it is known.
    """
    first, below = rows[0], [[row[i] for row in rows[1:]] for i in range(len(rows[0]))]
    words = [i for i, cell in enumerate(first) if is_word(cell)]
    n_above_numbers = sum(is_numeric(below[i]) for i in words)
    numerals = [i for i, cell in enumerate(first) if is_numeral(cell)]
    if n_above_numbers > len(numerals) or count_survey_rows(rows):
        return True
    new = [i for i in words if pc.index(as_text(cells.column(i)[1:]), first[i]).as_py() < 0]
    unlike = [i for i in new if shape(first[i]) not in map(shape, below[i])]  # unlike P1 above P2
    if has_full_count is not None:
        return (
            bool(n_above_numbers or (not numerals and (new if all(first) else unlike))) or not has_full_count
        )
    if not numerals:
        is_sentence = len(first) == 1 and len(first[0].split()) > _LONGEST_NAME
        return bool(unlike) and (None if is_sentence or len(words) - len(new) >= len(unlike) else True)

    numbers = [_compared(first[i], below[i]) for i in numerals]
    are_names = _are_names(numbers, rows, has_words=bool(unlike))
    values = [_value(number.text) for number in numbers]
    if n_above_numbers:  # which is a name, or a word for a missing value
        are_ordered = _are_ordered(values) and (len(values) > 2 or all(is_whole(n.text) for n in numbers))
        return True if are_ordered or are_names is not False or numbers[0].is_outside else None
    if not first[0] and all(first[1:]) and are_row_names(below[0]):  # as pandas and R head them
        is_counted = below[0] in (_count(0, len(below[0])), _count(1, len(below[0])))
        return True if is_counted or are_names is not False else None
    if unlike and not are_names:
        has_class = any(is_categorical(below[i]) for i in unlike)
        return True if are_names is None and (has_class or is_series_above(rows)) else None
    return are_names


def are_row_names(column: Sequence[str]) -> bool:
    """Whether the cells all differ, and each is a whole number or a few words."""
    is_name = (is_whole(cell) or (is_word(cell) and len(cell.split()) <= 4) for cell in column)
    return len({*column}) == len(column) > 0 and all(is_name)


def is_series_above(rows: CellRows) -> bool:
    """Whether the numbers of the first row form a series, as those of no other row do."""
    series = (_series([_value(cell) for cell in row if is_numeral(cell)]) for row in rows)
    return (first := next(series)) is not None and first not in series


def _are_names(numbers: list[_Number], rows: CellRows, *, has_words: bool) -> bool | None:
    """Whether the numbers in the first row name the columns, or None if they may."""
    texts, has_range = [number.text for number in numbers], len(rows) > _FEWEST_ROWS
    is_odd = any(number.is_outside or number.has_other_form for number in numbers)
    if texts == _count(0, len(texts)) and (has_words or len(texts) == sum(map(bool, rows[0]))):  # pandas
        is_rare = math.prod(number.chance for number in numbers) < _BY_CHANCE
        return True if is_rare or is_odd else None
    have_other_form = has_range and all(number.has_other_form for number in numbers)
    if is_series_above(rows):
        if have_other_form or all(number.is_outside for number in numbers):
            return True
        if has_range or has_words:
            return None
    if has_range and texts == _count(1, len(texts)) and (len(texts) > 2 or is_odd):
        return None
    are_far = len({*texts}) == len(texts) <= 2 * sum(number.is_far for number in numbers)
    is_odd_run = have_other_form and len(texts) > 1 and _are_ordered([*map(_value, texts)])
    return None if are_far or is_odd_run else False


def _compared(text: str, column: Sequence[str]) -> _Number:
    numerals = [cell for cell in column if is_numeral(cell)]
    values = [value for value in map(_value, numerals) if math.isfinite(value)]
    chance = 1.0 if column[:3] == ["1", "2", "3"] else (column.count(text) + 1) / (len(column) + 1)
    if not values or not math.isfinite(value := _value(text)):
        is_odd = not numerals and any(map(is_word, column))
        return _Number(text, is_odd, is_odd, is_odd, chance)
    low, high, is_short = min(values), max(values), len(values) < _FEWEST_ROWS
    spread = max(high - low, is_short * max(-low, high)) or max(abs(high), 1)
    beyond = max(low - value, value - high) / spread
    has_other_form = is_whole(text) not in map(is_whole, numerals)
    is_outside = beyond > (_FAR if is_short else 10 / len(values)) or low > 10 * max(abs(value), 1)
    return _Number(text, is_outside, beyond > _FAR, has_other_form, chance)


def _series(values: list[float]) -> str | None:
    """The kind of series that numbers form, if any."""
    if len(values) < 2 or not _are_ordered(values):
        return None
    steps = np.diff(values)
    is_round = math.isclose(math.remainder(values[0], steps[0]), 0, abs_tol=1e-9)
    if len(values) > (2 if is_round else 3) and np.allclose(steps, steps[0], rtol=1e-6, atol=0):
        return "steps"
    if all(value.is_integer() and 1900 <= value <= 2100 for value in values):
        return "years"
    return "run" if len(values) >= _LONG_RUN else None


def _are_ordered(values: list[float]) -> bool:
    is_sorted = values in (sorted({*values}), sorted({*values}, reverse=True))
    return is_sorted and all(abs(value) < 1e150 for value in values)


def _count(start: int, length: int) -> list[str]:
    return [str(start + i) for i in range(length)]


def _value(numeral: str) -> float:
    """The size of a number whose decimal mark is not yet known: the last mark is taken for it."""
    digits = re.sub(r"[.,](?=.*[.,])|[^\w.,+-]", "", numeral.replace("\N{MINUS SIGN}", "-"))
    try:
        return float(digits.replace(",", "."))
    except ValueError:
        return math.nan
