"""Finding the rows of the data that a file of labels or constraints names."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dcluster.data.tables.arrays import is_lazy
from dcluster.data.tables.columns import (
    as_numbers,
    as_text,
    folded,
    has_cells,
    is_id_name,
    is_key_name,
    is_present,
    matches,
    present_text,
)
from dcluster.data.tables.layout import UNKNOWN, Layout, setting
from dcluster.errors import InputError
from dcluster.parallel import compute, share

Texts: TypeAlias = pa.ChunkedArray
MatchBy = Literal["id", "number", "order"]
Spelling = Callable[[Texts], Texts]

_MOMENT = r"^(\d{4}-\d\d-\d\d)[T ]([\d:]{8})(?:(\.\d*[1-9])0*|\.0+)?(?:Z|\+00:?00|([-+]\d\d):?(\d\d))?$"


@dataclass(frozen=True)
class DataRows:
    """What a file of labels or constraints needs to know of the data.

    Attributes:
        ids: The values of the id column, if there is one. It may be a Dask array.
        others: The other columns that may hold ids, by name.
        layout: The settings that the data was read with.
        table: All its columns, if they are in memory. A file may name rows by those that it has too.
        is_id_found: Whether dcluster found the id column, so that the user may not know of it.
        match_by: What the user said that whole numbers in such a file are.
    """

    n_rows: int
    ids: Any = None
    id_column: str | None = None
    others: Mapping[str, Any] = field(default_factory=dict)
    layout: Layout = UNKNOWN
    table: pa.Table | None = None
    is_id_found: bool = False
    match_by: MatchBy | None = None

    def columns(self) -> Iterator[tuple[str, Any]]:
        """All columns that can name a row, the id column first."""
        if self.ids is not None:
            yield self.id_column or "", self.ids
        yield from self.others.items()


def is_row_names(name: str) -> bool:
    """Whether a column has the name that unnamed row names get from dcluster, pandas, Dask or R."""
    pattern = (
        r"column1|index|Unnamed: 0(\.\d+)?|__index_level_0__|__null_dask_index__|\.\.\.1|(?i:row\.?names?)"
    )
    return bool(re.fullmatch(pattern, name))


def row_header(names: Sequence[str]) -> str:
    """The name for row numbers beside data with those columns: `row`, unless that is one of them."""
    header, taken = "row", {*map(folded, names)}
    while header in taken:
        header = f"{header}_" if header != "row" else "row_number"
    return header


def is_row_header(name: str) -> bool:
    return bool(re.fullmatch(r"row(_number_*)?", name))


def plain_id(table: pa.Table, names: Sequence[str]) -> str | None:
    """The one column among `names` that is named as an id, and gives every row a value of its own.

    Of several, `id` comes before `order_id`, and that before `nr`.
    """
    found = [name for name in names if is_id_name(name) and _names_each_row(table[name])]
    for some in ([name for name in found if folded(name) == "id"], [*filter(is_key_name, found)], found):
        if some:
            return some[0] if len(some) == 1 else None
    return None


def _names_each_row(column: pa.ChunkedArray) -> bool:
    if not has_cells(column.type) or not is_present(present_text(column)).all():
        return False
    numbers = as_numbers(column)
    return len(as_ids(column).unique()) == len(column) and (numbers is None or not (numbers % 1).any())


def can_hold_ids(kind: pa.DataType) -> bool:
    return has_cells(kind) or pa.types.is_timestamp(kind) or pa.types.is_date(kind)


def as_ids(values: Any) -> Texts:
    is_arrow = isinstance(values, pa.ChunkedArray)
    return as_text(values if is_arrow else pa.chunked_array([pa.array(np.asarray(values))])).fill_null("")


def plain(ids: Texts) -> Texts:
    """Without what programs add: the apostrophe of '=x, 7.0 for 7, R's 1e+05, and the zeros of a time."""
    if (is_power := matches(ids, r"^\d(\.\d+)?e\+(0\d|1[0-4])$")).any():
        numbers = pc.if_else(is_power, ids, None).cast(pa.float64())
        ids = pc.coalesce(numbers.cast(pa.decimal128(18, 3), safe=False).cast(ids.type), ids)
    ids = pc.replace_substring_regex(ids, _MOMENT, r"\1 \2\3\4\5")
    return pc.replace_substring_regex(ids, r"^'|^(-?\d+)\.0+$| 00:00:00$", r"\1")


def unpadded(ids: Texts) -> Texts:
    """Also without the zeros of 007, which pandas, R and spreadsheets drop."""
    return pc.replace_substring_regex(plain(ids), r"^0+(\d+)$", r"\1")


def loose(ids: Texts) -> Texts:
    """Also in lower case. This shows what a wrong id may mean, and never matches one."""
    return pc.utf8_lower(unpadded(ids))


def find_ids(ids: Any, wanted: Any, spelling: Spelling = plain) -> np.ndarray:
    """The row of each wanted id, or -1. Failing the id itself, it is the only one of the same `spelling`."""
    wanted = as_ids(wanted)
    ids, numbers = _alike(ids, wanted) if is_lazy(ids) else (as_ids(ids), np.arange(len(ids)))
    found = pc.index_in(wanted, ids)
    if found.null_count:
        counts = (spelt := spelling(ids)).value_counts()
        shared = counts.field("values").filter(pc.greater(counts.field("counts"), 1))
        sought = spelling(wanted)
        found = pc.coalesce(found, pc.if_else(pc.is_in(sought, shared), None, pc.index_in(sought, spelt)))
    return np.append(numbers, -1)[found.fill_null(-1).to_numpy()]


def named_rows(ids: Any, wanted: Any, locate: Callable[[int], str], spelling: Spelling = plain) -> np.ndarray:
    """As `find_ids`, but an id that no row has is refused at its place in the file."""
    if (unknown := (rows := find_ids(ids, wanted, spelling)) < 0).any():
        position = int(np.argmax(unknown))
        name, hint = as_ids(wanted)[position].as_py(), ""
        if (alike := find_ids(ids, [name], loose)[0]) >= 0:
            hint = f" One has {as_ids(ids[alike : alike + 1])[0].as_py()!r}."
            hint += " Did a spreadsheet drop the zeros?" * name.isdecimal()
        elif name.isdecimal() and unknown.all():
            hint = f" If these are row numbers, give {setting('match_by', 'number')}."
        raise InputError(f"{locate(position)}: no row has the id {name!r}.{hint}")
    return rows


def row_numbers(names: Any) -> np.ndarray:
    """The names as numbers, or -1 for those that are no row numbers, such as 007."""
    text = plain(as_ids(names))
    return pc.if_else(matches(text, r"^(0|[1-9]\d{0,17})$"), text, "-1").cast(pa.int64()).to_numpy()


def counts_lines(text: Texts) -> bool:
    """Whether it is 0, 1, 2, ... or 1, 2, 3, ..., as pandas and R write. Joined frames start again at 0."""
    numbers = row_numbers(text)
    goes_on = (np.diff(numbers) == 1) | ((numbers[1:] == 0) & (numbers[:1] == 0))
    return len(numbers) > 0 and numbers[0] in (0, 1) and bool(goes_on.all())


def _alike(ids: Any, wanted: Texts) -> tuple[Texts, np.ndarray]:
    """Those ids of a Dask array that look like a wanted one, and their rows."""
    from dask import delayed

    sought, starts = share(loose(wanted).unique()), np.cumsum([0, *ids.chunks[0][:-1]])
    blocks = zip(ids.to_delayed(), starts, strict=True)
    rows = pd.concat(compute([delayed(_in_block)(*block, sought) for block in blocks], label="Finding ids"))
    if (repeated := rows[rows.index.duplicated()]).size:
        raise InputError(f"Row {repeated.iloc[0]} of the data: the id {repeated.index[0]!r} was used before.")
    return as_ids(rows.index), rows.to_numpy()


def _in_block(ids: np.ndarray, start: int, sought: pa.Array) -> pd.Series:
    rows = np.flatnonzero(pc.is_in(loose(as_ids(ids)), sought).to_numpy())
    return pd.Series(start + rows, index=ids[rows])
