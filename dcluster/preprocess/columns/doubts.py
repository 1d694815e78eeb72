"""Columns of numbers that are no amounts: ids, codes, dates and classes."""

import re

import numpy as np
import pandas as pd

from dcluster.data.cells.categories import ZERO_PADDED
from dcluster.data.sources.roles import Roles
from dcluster.data.tables.columns import is_id_name, is_key_name, is_text, matches
from dcluster.data.tables.layout import setting
from dcluster.data.tables.notes import Action, Note, left_out
from dcluster.data.tables.table import Table
from dcluster.preprocess.columns.amounts import dates_left_out

_LABEL_NAMES = ("class", "label", "target", "cluster")
_LIKE_A_LABEL = r"(?i)(.*[_ ])?(class|label|target|cluster|species|outcome|category|group)(e?s)?"
_LIKE_A_DATE = r"(?i)(?!.*[_ ]to[_ ]date$)(.*[_ ])?(date|datetime|timestamp)([_ ].*)?"
_SERIAL_DATES = (18_264, 54_789)  # 1950 to 2049 in a spreadsheet
_FEWEST_COUNTED = 10  # Fewer rows may rise in steps of one by chance.


def is_named_as_target(name: str) -> bool:
    return name.lower() in _LABEL_NAMES


def no_amounts(roles: Roles, name: str, numbers: np.ndarray) -> Note | None:
    """The note that a column is left out, if its `numbers` plainly name the rows or are dates."""
    low, high = numbers.min(), numbers.max()
    if re.fullmatch(_LIKE_A_DATE, name) and _SERIAL_DATES[0] <= low <= high <= _SERIAL_DATES[1]:
        return dates_left_out(name)
    if not _are_whole(numbers):
        return None
    if is_id_name(name) and len(np.unique(numbers)) > len(numbers) / 2:
        return left_out(name, "looks like an id")
    n_rows = roles.n_rows or len(roles.table)
    is_counter = high - low + 1 == n_rows >= _FEWEST_COUNTED and (np.diff(numbers) > 0).all()
    if is_counter and len(numbers) == len(roles.table) and len(roles.features) > 1:
        return left_out(name, f"counts the rows; to use it, give {setting('numeric', name)}")
    if 19_000_101 <= low <= high <= 20_991_231:
        days = pd.to_datetime(np.unique(numbers).astype(int).astype(str), format="%Y%m%d", errors="coerce")
        return dates_left_out(name) if days.notna().all() else None
    return None


def are_codes(table: Table, name: str, numbers: np.ndarray) -> bool:
    """Whether whole numbers are categories: their column is named like store_id, or has one such as 007."""
    column = table.column(name)
    return _are_whole(numbers) and (
        is_key_name(name) or (is_text(column.type) and bool(matches(column, ZERO_PADDED).any()))
    )


def reminder(name: str, numbers: np.ndarray) -> list[Note]:
    """A note on a feature whose name suggests that it was not meant as one."""
    is_label = re.fullmatch(_LIKE_A_LABEL, name) and _are_whole(numbers)
    if numbers.min() == numbers.max() or not (is_label or re.fullmatch(_LIKE_A_DATE, name)):
        return []
    like = "a column of classes" if is_label else "a date"
    text = f"used {name!r} as a feature, although it is named like {like}; drop it if it is none"
    return [Note(text, Action.DOUBTED)]


def _are_whole(numbers: np.ndarray) -> bool:
    return bool((numbers == np.round(numbers)).all())
