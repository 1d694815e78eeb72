"""Values that stand for a gap: those that a user declares, and codes such as 999 or -9999."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dcluster.data.cells.categories import category_text
from dcluster.data.tables.columns import (
    NUMBER,
    as_numbers,
    as_text,
    has_cells,
    is_number,
    is_present,
    match_column,
    matches,
)
from dcluster.data.tables.layout import setting
from dcluster.errors import InputError

_NINES = [10**digits - 1 for digits in range(2, 11)]
_POSITIVE = [
    *(nines - less for nines in _NINES for less in (0, 1, 2)),  # surveys tell "refused" from "don't know"
    *(float(f"{nines}.{fraction}") for nines in _NINES[:5] for fraction in (9, 99, 999, 9999)),
    *(nines // 9 * digit for nines in _NINES[1:] for digit in (7, 8)),
    *(999.25, 32767, 32768, 65535, 2**31 - 1, 2**31),  # of well logs, and the ends of integer types
]
_ROUNDED = [float(np.float32(code)) for code in _POSITIVE if code % 1]
CODES = np.array(
    sorted({-9, *(sign * code for code in (*_POSITIVE, *_ROUNDED) for sign in (1, -1))}), np.float64
)
"""The numbers that are commonly written for a missing value."""

_MOST_PRICES = 200
_SHORT, _SHORT_DISTANCE = 100, 3  # A code of two digits could be chance, so it has to lie further out.


def is_code(numbers: np.ndarray, low: float, high: float) -> np.ndarray:
    """Which numbers are `CODES` that are out of place in a column whose real values are `low` to `high`.

    Such a code lies further outside that range than the range is wide, or is -99, -999 and so on in a
    column that is never negative.
    """
    found = (numbers < low) | (numbers > high)
    if found.any():
        values = numbers[found]
        needed = (high - low) * np.where(np.abs(values) < _SHORT, _SHORT_DISTANCE, 1)
        is_far = (np.maximum(low - values, values - high) > needed) & (high > low)
        found[found] = np.isin(values, CODES) & (is_far | (np.isin(-values, _NINES) & (low >= 0)))
    return found


def real_range(numbers: np.ndarray, real: Sequence[float] = ()) -> tuple[float, float]:
    """The least and the greatest number that is no code. The numbers in `real` are none."""
    low, high = np.fmin.reduce(numbers, initial=np.inf), np.fmax.reduce(numbers, initial=-np.inf)
    if low in CODES or high in CODES:
        others = numbers[~np.isin(numbers, CODES) & ~np.isnan(numbers)]
        if len(others):
            is_gap = is_code(numbers, others.min(), others.max())
            kept = numbers[~(is_gap & (numbers < 0) if _are_prices(others) else is_gap)]
            low, high = np.nanmin(kept), np.nanmax(kept)
    present = [number for number in real if number in numbers]
    return float(min([low, *present])), float(max([high, *present]))


def _are_prices(numbers: np.ndarray) -> bool:
    """Whether most end in a 9, as 19.99 and 499 do. Beside those, 999 is a price too."""
    distinct = np.unique(numbers)[:_MOST_PRICES]
    return len(distinct) > 1 and sum(f"{each:.7g}".endswith("9") for each in distinct) > 0.7 * len(distinct)


def as_values(given: Any) -> tuple[str, ...]:
    """A value, several, or a mapping from columns to those, each as VALUE or COLUMN=VALUE."""
    if isinstance(given, Mapping):
        return tuple(f"{column}={value}" for column, values in given.items() for value in as_values(values))
    values = () if given is None else given if isinstance(given, list | tuple | set | np.ndarray) else [given]
    if any(isinstance(value, bool) or not isinstance(value, str | Real) for value in values):
        raise InputError(f'Missing values are numbers or text, such as [999, "unknown"], not {given!r}.')
    return tuple(str(value).strip() for value in values)


@dataclass(frozen=True)
class Missing:
    """What a user said of a table's gaps. Each entry is a VALUE, for all columns, or COLUMN=VALUE.

    Attributes:
        values: Those that stand for a gap.
        real: Those that do not, although they look it.
    """

    values: tuple[str, ...] = ()
    real: tuple[str, ...] = ()

    @classmethod
    def of(cls, values: Any, real: Any = None) -> Self:
        return cls(as_values(values), as_values(real))

    def check(self, names: Sequence[str], source: str) -> None:
        """Refuse an entry whose column is not among `names`, since it would silently change nothing."""
        for entry in (*self.values, *self.real):
            column, _, _ = entry.rpartition("=")
            if column and not match_column(column, names):
                raise InputError(f"{source} has no column {column!r}, which {entry!r} is about.")

    def within(self, name: str) -> "Missing":
        """The values that hold for one column. An entry that names the column overrules one that does not."""
        values, real = _entries(self.values, name), _entries(self.real, name)
        return Missing(
            tuple(value for value, is_own in values.items() if is_own or value not in real),
            tuple(value for value in real if not values.get(value)),
        )


UNDECLARED = Missing()


def declaring(value: str) -> str:
    """The setting that makes a value a gap, for a message."""
    return setting("missing_values", value).replace("--missing-values", "--missing", 1)


def numbers_among(values: Sequence[str]) -> list[float]:
    """Those that are numbers, also as a column of float32 holds them."""
    numbers = [float(value) for value in values if re.match(NUMBER, value)]
    return numbers + [float(np.float32(each)) for each in numbers if each % 1]


def blanked(column: pa.ChunkedArray, values: Sequence[str]) -> pa.ChunkedArray:
    """The column with null for each of the `values`. Letter case does not matter, and 999.0 is 999."""
    if not (values and has_cells(column.type)):
        return column
    if is_number(column.type):
        numbers, is_gap = column, False
    else:
        text = as_text(column)
        numbers = pc.if_else(matches(text, NUMBER), text, None)
        is_gap = pc.is_in(pc.utf8_lower(text), pa.array([value.lower() for value in values]))
    is_listed = np.isin(numbers.cast(pa.float64(), safe=False).to_numpy(), numbers_among(values))
    is_gap = pc.or_(is_listed, is_gap).to_numpy(zero_copy_only=False)
    return column.take(pa.array(np.arange(len(column)), mask=is_gap)) if is_gap.any() else column


def find_gaps(column: pa.ChunkedArray, missing: Missing) -> np.ndarray:
    """Which cells of a column of text, numbers or categories are gaps, given what holds `within` it."""
    column = blanked(column, missing.values)
    numbers = None if pa.types.is_dictionary(column.type) else as_numbers(column)
    if numbers is None:
        return ~is_present(category_text(column, missing.real))
    return np.isnan(numbers) | is_code(numbers, *real_range(numbers, numbers_among(missing.real)))


def _entries(entries: Sequence[str], name: str) -> dict[str, bool]:
    """The values for a column, each with whether its entry names that column."""
    parts = sorted(entry.rpartition("=") for entry in entries)
    return {value: bool(column) for column, _, value in parts if not column or match_column(column, [name])}
