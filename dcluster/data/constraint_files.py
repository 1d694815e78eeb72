"""Reading constraints from a table with the columns a, b and link."""

import re
from collections.abc import Sequence
from itertools import compress
from os import PathLike
from typing import Any, NamedTuple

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
from dcluster.text import plain_text

_COLUMNS, _OPTIONAL = ("a", "b", "link"), ("group", "step", "replaced")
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
    return _constraints(*_read(str(path)), n_rows, ids)


class AnswerLine(NamedTuple):
    """A pair with whether it is a must-link, or one row with its group. None is "unsure".

    Lines with the same `step`, unless that is blank, were one act.
    """

    rows: tuple[int, ...]
    value: bool | str | None
    step: str


def read_answer_lines(path: str, *, n_rows: int, ids: Ids | None) -> list[AnswerLine]:
    """The lines of a constraints file that may also have the columns group, step and replaced.

    A line whose `b` is blank puts row `a` into a group. One that a later line overrules has its link or its
    group under `replaced`.
    """
    return _lines(*_read(path), n_rows, ids)


def read_pairs_and_groups(
    path: str, *, n_rows: int, ids: Ids | None
) -> tuple[ConstraintSet, list[AnswerLine]]:
    """The constraints of such a file, and the lines that put a row into a group. It may be a pipe."""
    table, columns = _read(path)
    names, b = _texts(table, columns["group"]) if "group" in columns else [], _texts(table, columns["b"])
    is_placed = np.array([bool(name) and not end for name, end in zip(names, b, strict=False)], bool)
    lines = _lines(table.keep(is_placed), columns, n_rows, ids) if is_placed.any() else []
    return _constraints(table, columns, n_rows, ids), lines


def _read(path: str) -> tuple[Table, dict[str, str]]:
    return _find_columns(read_companion(path, Layout(header=False)))


def _constraints(table: Table, columns: dict[str, str], n_rows: int, ids: Ids | None) -> ConstraintSet:
    table = table.keep(_is_answered(_texts(table, columns["link"])))
    must = _must_links(table, _texts(table, columns["link"]))
    pairs = _pairs(table, _texts(table, columns["a"]), _texts(table, columns["b"]), n_rows, ids)
    return ConstraintSet(pairs[must], pairs[~must])


def _lines(table: Table, columns: dict[str, str], n_rows: int, ids: Ids | None) -> list[AnswerLine]:
    def cells(name: str) -> list[str]:
        return _texts(table, columns[name]) if name in columns else [""] * len(table)

    a, b, replaced = cells("a"), cells("b"), cells("replaced")
    said = [
        old or (link if end else name)
        for old, link, name, end in zip(replaced, cells("link"), cells("group"), b, strict=True)
    ]
    is_pair = np.array([*map(bool, b)], bool)
    is_link, must = is_pair & _is_answered(said), np.zeros(len(table), bool)
    must[is_link] = _must_links(table.keep(is_link), [*compress(said, is_link)])
    pairs = _pairs(table, a, [end or first for first, end in zip(a, b, strict=True)], n_rows, ids, is_pair)
    values = [
        bool(must[i]) if is_link[i] else None if is_pair[i] else plain_text(said[i]) or None
        for i in range(len(a))
    ]
    rows = [tuple(sorted({*pair})) for pair in pairs.tolist()]
    return [*map(AnswerLine, rows, values, cells("step"))]


def _is_answered(links: list[str]) -> np.ndarray:
    return np.array([link.lower() not in _UNANSWERED for link in links], dtype=bool)


def _pairs(
    table: Table, a: list[str], b: list[str], n_rows: int, ids: Ids | None, is_pair: np.ndarray | bool = True
) -> np.ndarray:
    ends = [end for pair in zip(a, b, strict=True) for end in pair]
    rows = _numbered_rows(table, ends, n_rows) if ids is None else _identified_rows(table, ends, ids)
    pairs = rows.reshape(-1, 2)
    if (loops := (pairs[:, 0] == pairs[:, 1]) & is_pair).any():
        entry = int(np.argmax(loops))
        raise InputError(f"{table.locate(entry)}: {a[entry]} is paired with itself.")
    return pairs


def _texts(table: Table, name: str) -> list[str]:
    return as_text(table.column(name)).fill_null("").to_pylist()


def _find_columns(table: Table) -> tuple[Table, dict[str, str]]:
    """The rows below any header, and the columns by their roles. Three columns need no header."""
    role = f"{table.source} needs the columns a, b and link"
    if table.names[:1] != ["column1"] or len(table) == 0:  # The format has names of its own.
        return table, _roles(table.names, table.names, role)
    first = [as_text(column[:1])[0].as_py() or "" for column in table.data.columns]
    is_pair = len(first) == 3 and (_spelling(first[2]) in _IS_MUST_LINK or first[2].lower() in _UNANSWERED)
    if is_pair and not match_column("link", first):
        return table, dict(zip(_COLUMNS, table.names, strict=True))
    return table.keep(np.arange(len(table)) > 0), _roles(first, table.names, role)


def _roles(header: list[str], names: list[str], role: str) -> dict[str, str]:
    found = {name: find_column(name, header, role) for name in _COLUMNS}
    found |= {name: column for name in _OPTIONAL if (column := match_column(name, header))}
    return {name: names[header.index(column)] for name, column in found.items()}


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
