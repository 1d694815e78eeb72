"""A column's categories: which cells are gaps, which are one value in two spellings, and their order."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dcluster.data.tables.columns import BLANK, NUMBER, as_text, folded, matches, parse_number

ZERO_PADDED = r"^\s*0\d\d+\s*$"
"""A code such as 007. Months and hours have a zero before one digit only."""

_NAMES_AMONG = {"NA": "[A-Z]{2,5}", "Na": "[A-Z][a-z]*", "Nan": "[A-Z][a-z]*"}  # as beside EU, Ca and Ann
_SHORTEST_WORD = 3  # Letter case may be all that tells shorter codes apart, such as Aa and AA.


def gaps_among(cells: Collection[str], real: Collection[str] = ()) -> list[str]:
    """Those of a column's distinct cells that are gaps. NA is none beside codes such as EU and APAC."""
    blanks = [cell for cell in cells if cell.lower() in BLANK and cell not in real]
    if not _NAMES_AMONG.keys() & blanks:
        return blanks
    others = [cell for cell in cells if cell.lower() not in BLANK]
    is_truths = {*others} <= {"TRUE", "FALSE", "YES", "NO"}  # beside which R writes NA

    def is_name(cell: str) -> bool:
        like = _NAMES_AMONG.get(cell)
        return like is not None and 2 * sum(bool(re.fullmatch(like, each)) for each in others) > len(others)

    return [cell for cell in blanks if is_truths or not is_name(cell)]


def category_text(column: pa.ChunkedArray, real: Collection[str] = ()) -> pa.ChunkedArray:
    """The cells as text, with null for gaps. A declared category is one, even if it is called NA."""
    text = as_text(column)
    if pa.types.is_dictionary(column.type):
        return text
    gaps = gaps_among(text.unique().drop_null().to_pylist(), real)
    return pc.if_else(pc.is_in(text, pa.array(gaps, text.type)), None, text) if gaps else text


def twins(values: Sequence[str]) -> list[list[str]]:
    """The groups of values that differ only in letter case, spacing or a final full stop."""
    groups = defaultdict(list)
    for value in values:
        groups[folded(value).rstrip(".")].append(value)
    return [group for group in groups.values() if len(group) > 1]


def retyped(values: Sequence[str]) -> dict[str, str]:
    """The values that are another one typed anew, as RED is red, each with that other one.

    Short codes count only if the column has such a word too.
    """

    def is_plain(value: str) -> bool:
        return value in (value.lower(), value.upper(), value.title(), value.capitalize())

    groups = [group for group in twins(values) if " " in group[0] or all(map(is_plain, group))]
    if not any(len(group[0]) >= _SHORTEST_WORD or folded(group[0]) == "no" for group in groups):
        return {}
    return {value: first for first, *others in groups for value in others}


def categories(text: pa.ChunkedArray, *, as_written: bool) -> tuple[np.ndarray, list[str]]:
    """Each cell's position among the sorted distinct values (-1 for null), and those values.

    If all are numbers they are sorted as numbers, and 1.0 is the same as 1. Unless they are taken
    `as_written`, a word in several spellings goes by its commonest.
    """
    distinct, counts = text.drop_null().value_counts().flatten()
    cells = distinct.to_pylist()
    keys: list = cells
    if matches(distinct, NUMBER).all():
        keys = [*map(parse_number, cells)]
    elif not as_written:
        same = retyped([cell for _, cell in sorted(zip(-counts.to_numpy(), cells, strict=True))])
        keys = [same.get(cell, cell) for cell in cells]
    names = {key: str(key) for key in sorted(set(keys))}
    names |= {key: cell for key, cell in zip(keys, cells, strict=True) if re.fullmatch(r"0\d+", cell)}
    position = {key: code for code, key in enumerate(names)}
    codes = np.array([*(position[key] for key in keys), -1], dtype=np.int32)
    return codes[pc.index_in(text, distinct).fill_null(-1).to_numpy(zero_copy_only=False)], [*names.values()]


def levels(column: pa.ChunkedArray) -> list[str] | None:
    """The categories of an ordered column, from the lowest; None for any other column."""
    if not (pa.types.is_dictionary(column.type) and column.type.ordered):
        return None
    longest_first = sorted((chunk.dictionary for chunk in column.chunks), key=len, reverse=True)
    return as_text(pa.chunked_array(longest_first)).unique().drop_null().to_pylist()
