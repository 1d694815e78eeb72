"""Dates and timestamps, typed or written out, as days since 1970."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dcluster.data.cells.amounts import PER_SECOND, SECONDS_A_DAY, is_pandas
from dcluster.data.tables.columns import has_cells, is_number, is_present, matches, present_text
from dcluster.data.tables.table import Table
from dcluster.errors import InputError

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d|\d{4})"
    rf"|(\d\d?[-. ]+{_MONTH}|{_MONTH} \d\d?,?)[- ](\d\d|\d{{4}})"
)
DATE = rf"(?i)^({_DAY})([ T].*)?$"
DATE_OR_TIME = rf"(?i)^({_DAY}|\d\d?:\d\d(:\d\d)?)([ T].*)?$"

_YEAR_LAST = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)([ Tt].*|)$"
_FIRST_OF_1900S = 69  # POSIX's rule for a year of two digits


def holds_dates(column: pa.ChunkedArray) -> bool:
    """Whether a column is of a type for dates or timestamps, or is text of which most is such."""
    if not has_cells(column.type) or is_number(column.type):
        return _is_typed(column.type)
    text = present_text(column)
    return bool(2 * matches(text, DATE).sum() > is_present(text).sum())


def read_days(table: Table, name: str, day_first: bool | None = None) -> tuple[np.ndarray, bool | None]:
    """The days since 1970-01-01 UTC with NaN where missing, and whether 01/02/2020 has its day first.

    If `day_first` is None the column has to settle it, and it stays None if no cell is written that way.
    """
    column = table.column(name)
    if column.null_count == len(column):
        return np.full(len(column), np.nan), day_first
    if is_pandas(column.type, "period"):
        column = pa.chunked_array([pa.array(column.to_pandas().dt.start_time)])
    if _is_typed(column.type):
        moments = column.cast(pa.timestamp("ms")) if pa.types.is_date(column.type) else column
        ticks = moments.cast(pa.int64()).cast(pa.float64(), safe=False).to_numpy()
        return ticks / PER_SECOND[moments.type.unit] / SECONDS_A_DAY, day_first
    if not has_cells(column.type):
        raise InputError(f"{table.source}: column {name!r} is of type {column.type}, not dates.")
    text = present_text(column)
    distinct = pc.unique(text).drop_null()
    found = pc.index_in(text, distinct).fill_null(-1).to_numpy()
    written = pd.Series(distinct.to_pylist(), dtype=object)

    def cell(among: np.ndarray | pd.Series) -> str:
        first = int(np.argmax(among))
        return f"{table.locate(int(np.argmax(found == first)))}: {written[first]!r} in column {name!r}"

    parts = written.str.extract(_YEAR_LAST)
    first, second = parts[0].astype(float), parts[1].astype(float)
    if day_first is None and ((first > 12).any() or (second > 12).any()):
        day_first = bool((first > 12).sum() >= (second > 12).sum())
    if day_first is None and (ambiguous := first.notna() & (first != second)).any():
        raise InputError(
            f"{cell(ambiguous)} may have the day or the month first, and no other row settles it. "
            "Write the dates year first, as in 2020-01-31."
        )
    year_first = written.where(first.isna(), _year_first(parts.fillna("0"), bool(day_first)))
    days = _days(year_first.where(matches(distinct, DATE)))
    if (unread := np.isnan(days)).any():
        order = f" with the {'day' if day_first else 'month'} first, as in the other rows"
        is_ordered = day_first is not None and first.notna()[np.argmax(unread)]
        raise InputError(f"{cell(unread)} is not a date{order if is_ordered else ''}. Correct or empty it.")
    return np.append(days, np.nan)[found], day_first


def _is_typed(kind: pa.DataType) -> bool:
    return pa.types.is_date(kind) or pa.types.is_timestamp(kind)


def _year_first(parts: pd.DataFrame, day_first: bool) -> pd.Series:
    day, month = (parts[0], parts[1]) if day_first else (parts[1], parts[0])
    century = np.where(parts[2].astype(int) < _FIRST_OF_1900S, "20", "19").astype(object)
    year = parts[2].where(parts[2].str.len() == 4, century + parts[2])
    return year + "-" + month.str.zfill(2) + "-" + day.str.zfill(2) + parts[3]


def _days(written: pd.Series) -> np.ndarray:
    """NaN where it is no date. ISO 8601 is read a hundred times as fast as the other forms."""
    days = np.full(len(written), np.nan)
    for form in ("ISO8601", "mixed"):
        unread = np.isnan(days)
        moments = pd.to_datetime(written[unread], format=form, utc=True, errors="coerce")
        ticks = moments.dt.tz_localize(None).to_numpy("datetime64[us]") - np.datetime64(0, "us")
        days[unread] = ticks / np.timedelta64(1, "s") / SECONDS_A_DAY
    return days
