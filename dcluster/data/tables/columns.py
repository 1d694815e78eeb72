"""Finding a column by its name, and reading its cells as text or as numbers."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dcluster.errors import InputError, suggest

BLANK = ("", "?", ".", "na", "n/a", "#n/a", "<na>", "nan", "null", "#null!", "\\n")
"""What people and programs write for a gap in any column, in lower case."""
MISSING = (
    *BLANK,
    *(f".{letter}" for letter in "_abcdefghijklmnopqrstuvwxyz"),  # SAS and Stata
    *("*", "..", ":", "missing", "n.a.", "#na", "nat", "-nan", "1.#qnan", "1.#ind", "-1.#ind"),
)
"""With the marks that are gaps among numbers and dates, but could be categories."""
NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"


def match_column(name: str, names: Sequence[str]) -> str | None:
    """The column called `name`, or else the only one that differs from it in letter case or spacing."""
    if name in names:
        return name
    alike = [other for other in names if folded(other) == folded(name)]
    return alike[0] if len(alike) == 1 else None


def folded(text: str) -> str:
    """The text without what people vary in typing: letter case, spacing and the forms of characters."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def find_column(name: str, names: Sequence[str], role: str) -> str:
    """As `match_column`, but the column has to exist. `role` is the setting that named it."""
    found = match_column(name, names)
    if found is None:
        raise InputError(f"{role}: there is no column {name!r}. {suggest(name, names)}")
    return found


def is_id_name(name: str) -> bool:
    """Whether a column is named as ids and row numbers are: id, row, Nr., customer_id, CustomerID."""
    return is_key_name(name) or bool(re.fullmatch(r"(?i)index|row([_ ]?number_*)?|nr\.?|no\.|#", name))


def is_key_name(name: str) -> bool:
    """Whether a column's name has the word id: id, customer_id, CustomerID, id_client."""
    return bool(re.fullmatch(r"(?i:(.*[_ .-])?(uu|gu)?id|id[_ .-].*)|.*[a-z]I[dD]", name))


def is_text(kind: pa.DataType) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind)


def is_number(kind: pa.DataType) -> bool:
    checks = (pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean, pa.types.is_decimal)
    return any(check(kind) for check in checks)


def has_cells(kind: pa.DataType) -> bool:
    """Whether a column holds text, numbers or categories, and not dates, lists or the like."""
    return is_text(kind) or is_number(kind) or pa.types.is_dictionary(kind)


def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """The cells as text without the spaces around it."""
    return pc.utf8_trim_whitespace(column.cast(pa.large_string()))


def present_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """As `as_text`, with null for each way of writing that a value is missing."""
    text = as_text(column)
    if pa.types.is_dictionary(column.type):  # A declared category is one, even if it is called NA.
        return text
    return pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(MISSING)), None, text)


def matches(text: pa.ChunkedArray, pattern: str) -> np.ndarray:
    """Which cells match a regular expression. Null does not."""
    return pc.match_substring_regex(text, pattern).fill_null(False).to_numpy(zero_copy_only=False)


def is_present(column: pa.ChunkedArray) -> np.ndarray:
    return column.is_valid().to_numpy(zero_copy_only=False)


def as_numbers(column: pa.ChunkedArray) -> np.ndarray | None:
    """The cells as float64, correctly rounded, with NaN where missing; None if one of them is a word."""
    if pa.types.is_decimal(column.type):
        column = as_text(column)  # Arrow's direct conversion is not correctly rounded.
    for prepare in (lambda cells: cells, present_text):  # Most columns need no cleaning.
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return prepare(column).cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    return None


def parse_number(text: str) -> int | float:
    """Text that matches `NUMBER`, as an int if it is whole."""
    number = int(text) if text.lstrip("+-").isdigit() else float(text)
    return int(number) if isinstance(number, float) and number.is_integer() else number
