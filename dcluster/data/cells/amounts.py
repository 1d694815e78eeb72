"""Columns that hold amounts without being numbers: durations, times of day and intervals."""

from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dcluster.data.tables.columns import (
    as_numbers,
    as_text,
    has_cells,
    is_present,
    is_text,
    matches,
    present_text,
)
from dcluster.data.tables.table import Table
from dcluster.errors import InputError

Unit = Literal["duration", "time", "interval"]

PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
SECONDS_A_DAY = 86_400

_DAYS_A_MONTH = 365.2425 / 12
_DURATION = r"^-?\d+ days?(,? \+?\d\d?:\d\d:\d\d(\.\d+)?)?$"  # as pandas and Python write one
_CLOCK = r"^\d+:[0-5]\d(:[0-5]\d(\.\d+)?)?$"


def is_pandas(kind: pa.DataType, name: str) -> bool:
    """Whether it is pandas' type "period" or "interval"."""
    return getattr(kind, "extension_name", None) == f"pandas.{name}"


def unit_of_type(kind: pa.DataType) -> Unit | None:
    if pa.types.is_duration(kind) or pa.types.is_interval(kind):
        return "duration"
    if is_pandas(kind, "interval") and not pa.types.is_temporal(kind.subtype):
        return "interval"
    return "time" if pa.types.is_time(kind) else None


def unit_of(column: pa.ChunkedArray, *, is_asked_for: bool) -> Unit | None:
    """What a column's amounts are, if it has any. Text such as 12:30 counts only if it is asked for."""
    if not is_text(column.type):
        return unit_of_type(column.type)
    half = is_present(text := present_text(column)).sum() / 2
    if matches(text, _DURATION).sum() > half:
        return "duration"
    return "time" if is_asked_for and matches(text, _CLOCK).sum() > half else None


def read_amounts(table: Table, name: str, unit: Unit) -> np.ndarray:
    """Durations and times of day in seconds, or the midpoints of intervals. A gap is NaN."""
    column, kind = table.column(name), table.column(name).type
    if column.null_count == len(column):
        return np.full(len(column), np.nan)
    if unit == "interval" and is_pandas(kind, unit):
        return pd.IntervalIndex(column.to_pandas()).mid.to_numpy(np.float64)
    if pa.types.is_interval(kind):
        parts = np.array([each or [np.nan] * 3 for each in column.to_pylist()], np.float64)
        return parts @ [_DAYS_A_MONTH * SECONDS_A_DAY, SECONDS_A_DAY, 1e-9]
    if pa.types.is_duration(kind) or pa.types.is_time(kind):
        ticks = column.cast(pa.int32() if kind.bit_width == 32 else pa.int64())
        return ticks.cast(pa.float64(), safe=False).to_numpy() / PER_SECOND[kind.unit]
    if unit == "interval" and has_cells(kind) and (numbers := as_numbers(column)) is not None:
        return numbers
    if unit == "interval" or not has_cells(kind):
        raise InputError(f"{table.source}: column {name!r} is of type {kind}, and holds no {unit}s.")
    text = present_text(column)
    if (faulty := is_present(text) & ~matches(text, f"{_DURATION}|{_CLOCK}")).any():
        cell = table.cell(name, text, faulty)
        raise InputError(f"{cell} is no {unit} such as 12:30:00. Correct or empty it.")
    whole = pc.replace_substring_regex(text, r"^(\d+:\d\d)$", r"\1:00")
    return (pd.to_timedelta(whole.to_pandas()) / pd.Timedelta(seconds=1)).to_numpy(np.float64)


def shown_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """`as_text`, but with durations, intervals and periods as pandas prints them."""
    if not (unit_of_type(column.type) or is_pandas(column.type, "period")):
        return as_text(column)
    return pa.chunked_array(
        [pa.array(column.to_pandas().map(str, na_action="ignore"), pa.large_string(), from_pandas=True)]
    )
