"""Columns that could make features, but look like ids, classes or dates."""

import re

import numpy as np

from dcluster.data.columns import as_numbers, is_id_name, is_text, matches
from dcluster.data.notes import Action, Note
from dcluster.data.table import Table

_LABEL_NAMES = ("class", "label", "target", "cluster")
_LIKE_A_LABEL = r"(?i)(.*[_ ])?(class|label|target|cluster|species|outcome|category|group)(e?s|[_ ]?id)?"
_LIKE_A_DATE = r"(?i)(.*[_ ])?(date|datetime|timestamp)([_ ].*)?"
_DATE_RANGES = ((36_526, 49_310), (19_000_101, 20_991_231))  # 2000 to 2034 in a spreadsheet, and YYYYMMDD
_FEWEST_COUNTED = 10  # Fewer rows may rise in steps of one by chance.


def reason_to_leave_out(table: Table, name: str, *, has_target: bool) -> str | None:
    """Why a column is left out although it could make a feature, if it is."""
    if not has_target and name.lower() in _LABEL_NAMES:
        return "looks like a target but is not set as one"
    return "looks like an id" if _numbers_the_rows(table, name) else None


def suspicion(table: Table, name: str, numbers: np.ndarray) -> Note | None:
    """A warning about a numeric feature that may be none, where the signs are too weak to leave it out."""
    column, whole = table.column(name), bool((numbers == np.round(numbers)).all())
    if numbers.min() == numbers.max():
        return None
    if len(numbers) >= _FEWEST_COUNTED and whole and (np.diff(numbers) == 1).all():
        sign = "counts the rows"
    elif whole and (is_id_name(name) or (is_text(column.type) and matches(column, r"^\s*0\d+\s*$").any())):
        sign = "looks like an id or a code"
    elif whole and re.fullmatch(_LIKE_A_LABEL, name):
        sign = "is named like a column of classes"
    elif re.fullmatch(_LIKE_A_DATE, name):
        sign = "is named like a date"
    elif whole and any(first <= numbers.min() and numbers.max() <= last for first, last in _DATE_RANGES):
        sign = "may hold dates"
    else:
        return None
    return Note(f"used {name!r} as a feature, although it {sign}; drop it if it is none", Action.DOUBTED)


def _numbers_the_rows(table: Table, name: str) -> bool:
    """Whether a column is named like an id and holds whole numbers, of which few repeat."""
    if not is_id_name(name):
        return False
    numbers = as_numbers(table.column(name))
    if numbers is None:
        return False
    return bool((numbers == np.round(numbers)).all()) and len(np.unique(numbers)) > len(numbers) / 2
