"""Reading constraints from a table with the columns a, b and link."""

import re
from dataclasses import replace
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from dcluster.data.columns import MISSING, as_text, find_column, is_id_name, match_column
from dcluster.data.companions import read_companion
from dcluster.data.constraints import ConstraintSet
from dcluster.data.ids import DataRows, as_ids, find_ids, is_row_names, named_rows, row_numbers
from dcluster.data.table import Table
from dcluster.errors import InputError
from dcluster.text import plain_text
from dcluster.warn import warn

_COLUMNS, _OPTIONAL = ("a", "b", "link"), ("group", "step", "replaced")
_IS_MUST_LINK = {
    **dict.fromkeys(("mustlink", "must", "ml", "same", "yes", "y", "true", "1", "+1"), True),
    **dict.fromkeys(("cannotlink", "cannot", "cl", "different", "no", "n", "false", "0", "-1"), False),
}
_UNANSWERED = (*MISSING, "skip")


def read_constraints(path: str | PathLike, data: DataRows) -> ConstraintSet:
    """The constraints in a file. `a` and `b` are ids, or row numbers from 0 if the data has no id column.

    A pair whose link is blank has not been answered, and is passed over.
    """
    return _constraints(_read(str(path), data), data)


class AnswerLine(NamedTuple):
    """A pair with whether it is a must-link, or one row with its group. None is "unsure".

    Lines with the same `step`, unless that is blank, were one act.
    """

    rows: tuple[int, ...]
    value: bool | str | None
    step: str


def read_answer_lines(path: str, data: DataRows) -> list[AnswerLine]:
    """The lines of a constraints file that may also have the columns group, step and replaced.

    A line whose `b` is blank puts row `a` into a group. One that a later line overrules has its link or its
    group under `replaced`.
    """
    return _lines(_read(path, data), data)


def read_pairs_and_groups(path: str, data: DataRows) -> tuple[ConstraintSet, list[AnswerLine]]:
    """The constraints of such a file, and the lines that put a row into a group. It may be a pipe."""
    table = _read(path, data)
    is_placed = (_texts(table, "group") != "") & (_texts(table, "b") == "")
    return _constraints(table, data), _lines(table.keep(is_placed), data)


def _read(path: str, data: DataRows) -> Table:
    """The rows below any header, with the columns named by their roles."""

    def has_columns(table: Table) -> bool:
        header, _ = _header(table)
        return all(match_column(name, header) for name in _COLUMNS)

    header, table = _header(read_companion(path, data.layout, has_columns, header=False))
    needs = f"{table.source} needs the columns a, b and link"
    found = {name: find_column(name, header, needs) for name in _COLUMNS}
    found |= {name: column for name in _OPTIONAL if (column := match_column(name, header))}
    columns = table.data.select([header.index(column) for column in found.values()])
    return replace(table, data=columns.rename_columns([*found]))


def _header(table: Table) -> tuple[list[str], Table]:
    """The names of the columns, and the rows below them. Three columns need no header."""
    if table.names[:1] != ["column1"] or len(table) == 0:  # The format has names of its own.
        return table.names, table
    first = [as_text(column[:1])[0].as_py() or "" for column in table.data.columns]
    is_pair = len(first) == 3 and (_spelling(first[2]) in _IS_MUST_LINK or first[2].lower() in _UNANSWERED)
    if is_pair and not match_column("link", first):
        return [*_COLUMNS], table
    return first, table.keep(np.arange(len(table)) > 0)


def _texts(table: Table, name: str) -> np.ndarray:
    """The cells of a column, which are blank if the file lacks it."""
    return as_ids(table.column(name)).to_numpy() if name in table.names else np.full(len(table), "", object)


def _constraints(table: Table, data: DataRows) -> ConstraintSet:
    table = table.keep(_is_answered(_texts(table, "link")))
    must = _must_links(table, _texts(table, "link"))
    pairs = _pairs(table, _texts(table, "a"), _texts(table, "b"), data)
    return ConstraintSet(pairs[must], pairs[~must])


def _lines(table: Table, data: DataRows) -> list[AnswerLine]:
    a, b, link, group, step, replaced = (_texts(table, name) for name in (*_COLUMNS, *_OPTIONAL))
    is_pair = b != ""
    said = np.where(replaced != "", replaced, np.where(is_pair, link, group))
    values = np.array([plain_text(name) or None for name in np.where(is_pair, "", said)], object)
    is_link = is_pair & _is_answered(said)
    values[is_link] = _must_links(table.keep(is_link), said[is_link]).tolist()
    pairs = _pairs(table, a, np.where(is_pair, b, a), data, is_pair)
    return [*map(AnswerLine, (tuple(sorted({*pair})) for pair in pairs.tolist()), values, step)]


def _is_answered(links: np.ndarray) -> np.ndarray:
    return np.array([link.lower() not in _UNANSWERED for link in links], dtype=bool)


def _pairs(table: Table, a: np.ndarray, b: np.ndarray, data: DataRows, is_pair: Any = True) -> np.ndarray:
    pairs = _rows(table, np.column_stack([a, b]).ravel().tolist(), data).reshape(-1, 2)
    if (loops := (pairs[:, 0] == pairs[:, 1]) & is_pair).any():
        entry = int(np.argmax(loops))
        raise InputError(f"{table.locate(entry)}: {a[entry]} is paired with itself.")
    return pairs


def _spelling(link: str) -> str:
    return re.sub(r"(?<=[a-z])[-_\s]+|\.0*$", "", link.lower().replace("\N{MINUS SIGN}", "-"))


def _must_links(table: Table, links: np.ndarray) -> np.ndarray:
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


def _rows(table: Table, ends: list[str], data: DataRows) -> np.ndarray:
    """By the id column. Without one, by number, or else by the column of the data that has most of them."""

    def locate(position: int) -> str:
        return table.locate(position // 2)

    if not ends:
        return np.empty(0, np.int64)
    if data.ids is not None:
        return named_rows(data.ids, ends, locate)
    rows = row_numbers(ends)
    is_row = (rows >= 0) & (rows < data.n_rows)
    if is_row.all():
        for name in (name for name in data.others if is_row_names(name) or is_id_name(name)):
            if ((named := find_ids(data.others[name], ends)) >= 0).all() and (named != rows).any():
                warn(f"{table.source} is read as row numbers from 0. If it has ids, give --id {name!r}.")
        return rows
    known = [((find_ids(ids, ends) >= 0).sum(), ids) for ids in data.others.values()]
    count, ids = max(known, key=lambda each: each[0], default=(0, None))
    if count > is_row.sum():
        return named_rows(ids, ends, locate)
    position = int(np.argmin(is_row))
    if rows[position] < 0:
        raise InputError(
            f"{locate(position)}: {ends[position]!r} is not a row number. "
            "To use ids, name the id column of the data with --id (in a job, id)."
        )
    hint = " The file seems to count from 1." if rows.max() == data.n_rows and rows.min() > 0 else ""
    raise InputError(
        f"{locate(position)}: there is no row {rows[position]}; the rows are 0 to {data.n_rows - 1}.{hint}"
    )
