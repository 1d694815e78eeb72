"""Conditions on one column, in words and in SQL. As in SQL, a missing value meets only a test for that."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dcluster.selection.explain.sql import any_of, contains, literal
from dcluster.selection.explain.traits import Categories, Numbers


class Condition(NamedTuple):
    """A condition, and in `holds` the rows that meet it. Most are discarded, so `sql` is made on demand."""

    text: str
    sql: Callable[[], str]
    holds: np.ndarray


def beyond(column: Numbers, low: float, high: float, *, is_above: bool) -> Condition:
    """The condition `>= t`, or `< t`, where t is the roundest number over `low` and at most `high`."""
    bound = np.ceil((low + high) / 2) if column.unit in ("date", "time", "duration") else _roundest(low, high)
    sign, shown = ">=" if is_above else "<", column.written(bound)
    if column.unit in ("date", "time"):
        text, value = f"{'from' if is_above else 'before'} {shown}", literal(shown)
    elif column.unit == "duration":
        text, value = f"{sign} {shown}", f"INTERVAL '{bound:.0f}' SECOND"
    else:
        value = np.format_float_positional(bound, trim="-") if 1e-6 < abs(bound) < 1e15 else f"{bound:z.17g}"
        text = f"{sign} {value}"
    holds = column.values >= bound if is_above else column.values < bound
    return Condition(f"{column.name} {text}", lambda: f"{column.sql()} {sign} {value}", holds)


def among(column: Categories, codes: Iterable[int]) -> Condition:
    values, holds = [column.categories[code] for code in sorted(codes)], np.isin(column.codes, [*codes])
    words = ["missing" if value is None else value for value in values]
    text = f"is {words[0]}" if len(words) == 1 else f"in ({', '.join(words)})"
    return Condition(f"{column.name} {text}", lambda: column.cells.among(holds), holds)


def mentions(
    column: str, heading: str, words: list[str], texts: pa.ChunkedArray, holds: np.ndarray
) -> Condition:
    def sql() -> str:
        return any_of([test for word in words for test in contains(heading, word, texts)])

    listed = " or ".join(map(repr, words))
    return Condition(f"{column} contains {listed if len(words) == 1 else f'({listed})'}", sql, holds)


def _roundest(low: float, high: float) -> float:
    tries = (float(f"{low / 2 + high / 2:.{digits}e}") for digits in range(17))
    if low < 0 < high:
        return 0.0
    return next((each for each in tries if low < each < high and not _is_step(low, high)), float(high))


def _is_step(low: float, high: float) -> bool:
    """Whether these are consecutive whole numbers. Counts read better as ">= 3" than as ">= 2.5"."""
    return low % 1 == 0 and high == low + 1
