"""Tests of one column, in words and in standard SQL. As in SQL, a gap passes only a test for gaps."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from dcluster.selection.explain.traits import Categories, Numbers


class Condition(NamedTuple):
    """`holds` marks the rows that pass it."""

    text: str
    sql: str
    holds: np.ndarray


def beyond(column: Numbers, low: float, high: float, *, is_above: bool) -> Condition:
    """At or above, or else below, the roundest number that is over `low` and at most `high`."""
    bound = np.ceil((low + high) / 2) if column.is_date else _roundest(low, high)
    if column.is_date:
        text = f"{'from' if is_above else 'before'} {column.written(bound)}"
        value = literal(column.written(bound))
    else:
        value = np.format_float_positional(bound, trim="-") if 1e-6 < abs(bound) < 1e15 else f"{bound:z.17g}"
        text = f"{'>=' if is_above else '<'} {value}"
    holds = column.values >= bound if is_above else column.values < bound
    return Condition(
        f"{column.name} {text}", f"{identifier(column.name)} {'>=' if is_above else '<'} {value}", holds
    )


def among(column: Categories, codes: Iterable[int]) -> Condition:
    values, name = [column.categories[code] for code in sorted(codes)], identifier(column.name)
    named = [literal(value) for value in values if value is not None]
    tests = (
        [f"{name} = {named[0]}" if len(named) == 1 else f"{name} IN ({', '.join(named)})"] if named else []
    )
    tests += [f"{name} IS NULL"] * (None in values)
    words = ["missing" if value is None else value for value in values]
    text = f"is {words[0]}" if len(words) == 1 else f"in ({', '.join(words)})"
    return Condition(f"{column.name} {text}", _any(tests), np.isin(column.codes, [*codes]))


def mentions(column: str, words: list[str], holds: np.ndarray) -> Condition:
    """The words have only small letters and digits, so none is a pattern."""
    tests = [f"lower({identifier(column)}) LIKE {literal(f'%{word}%')}" for word in words]
    listed = " or ".join(map(repr, words))
    return Condition(f"{column} contains {listed if len(words) == 1 else f'({listed})'}", _any(tests), holds)


def case(rules: Iterable[tuple[str, str | int, float]]) -> str:
    """From each rule's SQL, value and precision. The most precise is tried first."""
    ordered = sorted(rules, key=lambda rule: -rule[2])
    lines = [
        f"  WHEN {sql} THEN {literal(value) if isinstance(value, str) else value}\n"
        for sql, value, _ in ordered
    ]
    return f"CASE\n{''.join(lines)}END" if lines else "NULL"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _any(tests: list[str]) -> str:
    return tests[0] if len(tests) == 1 else f"({' OR '.join(tests)})"


def _roundest(low: float, high: float) -> float:
    tries = (float(f"{low / 2 + high / 2:.{digits}e}") for digits in range(17))
    if low < 0 < high:
        return 0.0
    return next((each for each in tries if low < each < high and not _is_step(low, high)), float(high))


def _is_step(low: float, high: float) -> bool:
    """Counts read better as ">= 3" than as ">= 2.5"."""
    return low % 1 == 0 and high == low + 1
