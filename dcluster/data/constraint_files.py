"""Reading constraints from a table with the columns a, b and link."""

import re
from collections.abc import Sequence
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from dcluster.data.arrays import is_lazy
from dcluster.data.columns import MISSING, as_text, find_column, match_column
from dcluster.data.constraints import ConstraintSet
from dcluster.data.formats import read_companion
from dcluster.data.layout import Layout
from dcluster.data.table import Table
from dcluster.errors import InputError
from dcluster.parallel import compute, share

_COLUMNS = ("a", "b", "link")
_IS_MUST_LINK = {
    **dict.fromkeys(("mustlink", "must", "ml", "same", "yes", "y", "true", "1", "+1"), True),
    **dict.fromkeys(("cannotlink", "cannot", "cl", "different", "no", "n", "false", "0", "-1"), False),
}
_UNANSWERED = (*MISSING, "skip")

Ids = Sequence[str] | np.ndarray


def read_constraints(path: str | PathLike, *, n_rows: int, ids: Ids | None = None) -> ConstraintSet:
    """The constraints in a file. `a` and `b` are values of `ids` if given, else row numbers from 0.

    A pair whose link is blank has not been answered, and is passed over.
    """
    table, columns = _find_columns(read_companion(str(path), Layout(header=False)))
    answered = [link.lower() not in _UNANSWERED for link in _texts(table, columns[2])]
    table = table.keep(np.array(answered, dtype=bool))
    a, b, links = (_texts(table, column) for column in columns)
    must = _must_links(table, links)
    ends = [end for pair in zip(a, b, strict=True) for end in pair]
    rows = _numbered_rows(table, ends, n_rows) if ids is None else _identified_rows(table, ends, ids)
    pairs = rows.reshape(-1, 2)
    if (loops := pairs[:, 0] == pairs[:, 1]).any():
        entry = int(np.argmax(loops))
        raise InputError(f"{table.locate(entry)}: {a[entry]} is paired with itself.")
    return ConstraintSet(pairs[must], pairs[~must])


def _texts(table: Table, name: str) -> list[str]:
    return as_text(table.column(name)).fill_null("").to_pylist()


def _find_columns(table: Table) -> tuple[Table, list[str]]:
    """The rows below any header, and the columns of a, b and link. Three columns need no header."""
    role = f"{table.source} needs the columns a, b and link"
    if table.names[:1] != ["column1"] or len(table) == 0:  # The format has names of its own.
        return table, [find_column(name, table.names, role) for name in _COLUMNS]
    first = [as_text(column[:1])[0].as_py() or "" for column in table.data.columns]
    is_pair = len(first) == 3 and (_spelling(first[2]) in _IS_MUST_LINK or first[2].lower() in _UNANSWERED)
    if is_pair and not match_column("link", first):
        return table, table.names
    positions = [first.index(find_column(name, first, role)) for name in _COLUMNS]
    return table.keep(np.arange(len(table)) > 0), [table.names[position] for position in positions]


def _spelling(link: str) -> str:
    return re.sub(r"(?<=[a-z])[-_\s]+|\.0*$", "", link.lower().replace("\N{MINUS SIGN}", "-"))


def _must_links(table: Table, links: list[str]) -> np.ndarray:
    spellings = [_spelling(link) for link in links]
    for entry, spelling in enumerate(spellings):
        if spelling not in _IS_MUST_LINK:
            raise InputError(
                f"{table.locate(entry)}: link is {links[entry]!r}, but must be must-link or cannot-link "
                "(or ML/CL, same/different, yes/no, 1/0, 1/-1), or blank."
            )
    if "0" in spellings and "-1" in spellings:
        raise InputError(
            f"{table.locate(spellings.index('0'))}: link is 0, but other links are -1, so it may mean "
            "cannot-link or unknown. Write -1, or leave it blank."
        )
    return np.array([_IS_MUST_LINK[spelling] for spelling in spellings], dtype=bool)


def _numbered_rows(table: Table, ends: list[str], n_rows: int) -> np.ndarray:
    rows = []
    for position, end in enumerate(ends):
        if not (number := re.fullmatch(r"(0|-?[1-9]\d{0,17})(\.0*)?", end)):  # 007 is an id
            raise InputError(
                f"{table.locate(position // 2)}: {end!r} is not a row number. "
                "To use ids, name the id column of the data with --id (in a job, id)."
            )
        rows.append(int(number[1]))
    for position, row in enumerate(rows):
        if not 0 <= row < n_rows:
            hint = " The file seems to count from 1." if max(rows) == n_rows and min(rows) > 0 else ""
            raise InputError(
                f"{table.locate(position // 2)}: there is no row {row}; the rows are 0 to {n_rows - 1}.{hint}"
            )
    return np.array(rows, dtype=np.int64)


def _identified_rows(table: Table, ends: list[str], ids: Ids) -> np.ndarray:
    def find(names: list[str]) -> np.ndarray:
        return find_ids(ids, names) if is_lazy(ids) else pd.Index(ids).astype(str).get_indexer(names)

    rows = find(ends)
    if (rows < 0).any():  # An apostrophe keeps a spreadsheet from running an id, and pandas turns 7 into 7.0.
        rows = np.where(rows < 0, find([re.sub(r"^'|(?<=\d)\.0$", "", end) for end in ends]), rows)
    if (unknown := rows < 0).any():
        position = int(np.argmax(unknown))
        end, hint = ends[position], ""
        if end.isdecimal():
            padded = ["0" * count + end for count in range(1, 20)]
            if (found := find(padded) >= 0).any():
                hint = f" One has {padded[int(np.argmax(found))]!r}; did a spreadsheet drop the zeros?"
            else:
                hint = " If these are row numbers, name no id column."
        raise InputError(f"{table.locate(position // 2)}: no row has the id {end!r}.{hint}")
    return rows


def find_ids(ids: Any, wanted: Sequence[str]) -> np.ndarray:
    """The row of each wanted id in a Dask array of ids, or -1."""
    from dask import delayed

    distinct, starts = share(pd.Index(wanted).unique()), np.cumsum([0, *ids.chunks[0][:-1]])
    blocks = zip(ids.to_delayed(), starts, strict=True)
    rows = pd.concat(compute([delayed(_find)(*block, distinct) for block in blocks], label="Finding ids"))
    if (repeated := rows[rows.index.duplicated()]).size:
        raise InputError(f"Row {repeated.iloc[0]} of the data: the id {repeated.index[0]!r} was used before.")
    return rows.reindex(wanted, fill_value=-1).to_numpy()


def _find(ids: np.ndarray, start: int, wanted: pd.Index) -> pd.Series:
    rows = np.flatnonzero(pd.Index(ids).isin(wanted))
    return pd.Series(start + rows, index=ids[rows])
