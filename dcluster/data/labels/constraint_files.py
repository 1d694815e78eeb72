"""Reading constraints from a table with the columns a, b and link."""

import re
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from typing import NamedTuple

import numpy as np

from dcluster.data.labels.companions import read_companion
from dcluster.data.labels.constraints import ConstraintSet
from dcluster.data.labels.ids import DataRows, as_ids, find_ids, named_rows, row_numbers
from dcluster.data.tables.columns import BLANK, as_text, find_column, match_column
from dcluster.data.tables.layout import Layout, setting
from dcluster.data.tables.table import Table
from dcluster.errors import InputError
from dcluster.text import plain_text

_COLUMNS, _OPTIONAL = ("a", "b", "link"), ("group", "step", "replaced")
_IS_MUST_LINK = {
    **dict.fromkeys(("mustlink", "must", "ml", "same", "yes", "y", "true", "1", "+1"), True),
    **dict.fromkeys(("cannotlink", "cannot", "cl", "different", "no", "n", "false", "0", "-1"), False),
}
_UNANSWERED = (*BLANK, "skip")


def read_constraints(path: str | PathLike, data: DataRows) -> ConstraintSet:
    """The constraints in a file. `a` and `b` are ids, or row numbers from 0.

    A pair whose link is blank has not been answered, and is passed over.
    """
    return read_pairs_and_groups(str(path), data)[0]


class AnswerLine(NamedTuple):
    """A pair with whether it is a must-link, or one row with its group. None is "unsure".

    Lines with the same `step`, unless that is blank, were one act.
    """

    names: tuple[str, ...]
    value: bool | str | None
    step: str


def read_answer_lines(path: str, layout: Layout) -> list[AnswerLine]:
    """The lines of a constraints file that may also have the columns group, step and replaced.

    A line whose `b` is blank puts row `a` into a group. One that a later line overrules has its link or its
    group under `replaced`.
    """
    table = _read(path, layout)
    a, b, link, group, step, replaced = (_texts(table, name) for name in (*_COLUMNS, *_OPTIONAL))
    is_pair = b != ""
    said = np.where(replaced != "", replaced, np.where(is_pair, link, group))
    values = np.array([plain_text(name) or None for name in np.where(is_pair, "", said)], object)
    is_link = is_pair & _is_answered(said)
    values[is_link] = _must_links(table.keep(is_link), said[is_link]).tolist()
    _refuse_loops(table, is_pair & (a == b))
    names = (tuple(map(plain_text, pair if pair[1] else pair[:1])) for pair in zip(a, b, strict=True))
    return [*map(AnswerLine, names, values, step)]


def read_pairs_and_groups(path: str, data: DataRows) -> tuple[ConstraintSet, list[tuple[int, str]]]:
    """The constraints of such a file, and the rows that it puts into groups. It may be a pipe."""
    table = _read(path, data.layout)
    is_placed = (_texts(table, "group") != "") & (_texts(table, "b") == "")
    table = table.keep(is_used := is_placed | _is_answered(_texts(table, "link")))
    a, b, is_pair = _texts(table, "a"), _texts(table, "b"), ~is_placed[is_used]
    must = _must_links(table.keep(is_pair), _texts(table, "link")[is_pair])
    rows = _rows(table, np.column_stack([a, np.where(is_pair, b, a)]).ravel().tolist(), data).reshape(-1, 2)
    _refuse_loops(table, is_pair & (rows[:, 0] == rows[:, 1]))
    groups = zip(rows[~is_pair, 0].tolist(), map(plain_text, _texts(table, "group")[~is_pair]), strict=True)
    return ConstraintSet(rows[is_pair][must], rows[is_pair][~must]), [*groups]


def naming_column(names: Sequence[str], data: DataRows, source: str) -> str | None:
    """The column of the data whose ids the `names` are, or None if they are row numbers.

    Unless the user has said which, it is the one that has the most of them. Two that have all are refused.
    """
    if data.match_by == "number":
        return None
    if data.ids is not None and (data.match_by == "id" or not data.is_id_found):
        return data.id_column or ""
    readings: dict[str | None, np.ndarray] = {column: find_ids(ids, names) for column, ids in data.columns()}
    if data.match_by != "id":
        readings = {None: np.where((numbers := row_numbers(names)) < data.n_rows, numbers, -1)} | readings
    if not readings:
        raise InputError(f"{source} is to be matched by id, but the data has no ids. Give --id COLUMN.")
    best = max(readings, key=lambda column: (readings[column] >= 0).sum())
    for column, rows in readings.items():
        if (rows >= 0).all() and (rows != readings[best]).any():
            first = "row numbers from 0" if best is None else f"values of {best!r}"
            remedy = setting("match_by", "number") if best is None else setting("id", best)
            raise InputError(
                f"{source} may name rows by {first} or by values of {column!r}, which mean other rows. "
                f"Give {remedy} or {setting('id', column)}."
            )
    return best


def _read(path: str, layout: Layout) -> Table:
    """The rows below any header, with the columns named by their roles."""

    def has_columns(table: Table) -> bool:
        header, _ = _header(table)
        return all(match_column(name, header) for name in _COLUMNS)

    header, table = _header(read_companion(path, layout, has_columns, header=False))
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


def _is_answered(links: np.ndarray) -> np.ndarray:
    return np.array([link.lower() not in _UNANSWERED for link in links], dtype=bool)


def _refuse_loops(table: Table, is_loop: np.ndarray) -> None:
    if is_loop.any():
        entry = int(np.argmax(is_loop))
        raise InputError(f"{table.locate(entry)}: {_texts(table, 'a')[entry]} is paired with itself.")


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
    def locate(position: int) -> str:
        return table.locate(position // 2)

    if not ends:
        return np.empty(0, np.int64)
    if (column := naming_column(ends, data, table.source)) is not None:
        return named_rows(dict(data.columns())[column], ends, locate)
    rows = row_numbers(ends)
    if (is_row := (rows >= 0) & (rows < data.n_rows)).all():
        return rows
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
