"""SQL for the table as its owner has it: with its own spellings, padding and marks for missing values.

A text file has no types, so a database may hold its 007 or True as text, or as a number or a Boolean. These
expressions hold for both, in DuckDB and SQLite.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dcluster.data.tables.columns import BLANK, NUMBER, is_number, is_text, matches
from dcluster.data.tables.table import AS_READ, Writing
from dcluster.text import sql_name, sql_text

_TRUTHS = {"true": "1", "false": "0"}
_NUMERIC_DATE = re.compile(r"(\d+)(\D)(\d+)\D(\d+)")


def any_of(tests: Sequence[str]) -> str:
    return tests[0] if len(tests) == 1 else f"({' OR '.join(tests)})"


def case(rules: Iterable[tuple[str, str | int, float]]) -> str:
    """A CASE expression, from each rule's SQL, value and precision. The most precise is tried first."""
    ordered = sorted(rules, key=lambda rule: -rule[2])
    lines = [
        f"  WHEN {sql} THEN {sql_text(value) if isinstance(value, str) else value}\n"
        for sql, value, _ in ordered
    ]
    return f"CASE\n{''.join(lines)}END" if lines else "NULL"


@dataclass(frozen=True, eq=False)
class Cells:
    """Some cells of a column, from which SQL about the column is written. `is_gap` marks the missing ones.

    Attributes:
        is_file: Whether they are from a text file or a sheet.
        writing: How the file's own text differs from the `values`.
    """

    name: str
    values: pa.ChunkedArray
    is_gap: np.ndarray
    is_file: bool = False
    writing: Writing = AS_READ

    @property
    def column(self) -> str:
        return sql_name(self.writing.headings.get(self.name, self.name))

    def as_number(self) -> str:
        """SQL for the column as a number, which is NULL where the value is missing."""
        codes = [mark for mark in self._marks if re.match(NUMBER, mark)]
        words = [mark for mark in self._marks if mark not in codes]
        sql, replaced = self.column, self.writing.numerals.get(self.name, {})
        may_be_text = not self.is_file or any(words) or replaced
        if is_text(self.values.type) and (may_be_text or self._has(r"^\s*0\d")):
            text = _null_if(self._as_text(), map(sql_text, words))
            for old, new in replaced.items():
                text = f"REPLACE({text}, {sql_text(old)}, {sql_text(new)})"
            if "." in replaced:  # In a column that was loaded as numbers, it is the decimal point.
                is_string = f"typeof({sql}) IN ('text', 'VARCHAR')"
                text = f"CASE WHEN {is_string} THEN {text} ELSE {self._as_text()} END"
            sql = f"CAST({text} AS DOUBLE PRECISION)"
        return _null_if(sql, codes)

    def as_date(self, day_first: bool | None) -> str:
        """SQL for the column in a form that compares with '2020-01-31'."""
        if not is_text(self.values.type):
            return self.column
        text, branches = self._as_text(), {}
        for found in filter(None, map(_NUMERIC_DATE.match, self._distinct(~self.is_gap))):
            order = (1, 3, 4) if len(found[1]) == 4 else (4, 3, 1) if day_first else (4, 1, 3)
            shape = re.sub(r"\d", "_", found[0])
            if len(found[order[0]]) == 4 and shape != "____-__-__":
                parts = (
                    "'0' || " * (len(found[i]) == 1)
                    + f"substr({text}, {found.start(i) + 1}, {len(found[i])})"
                    for i in order
                )
                branches[shape] = " || '-' || ".join(parts)
        if not branches:
            return _null_if(text, map(sql_text, self._marks)) if self._marks else self.column
        longest_first = sorted(branches, key=lambda shape: (-len(shape), shape))
        whens = " ".join(
            f"WHEN {text} LIKE {sql_text(f'{each}%')} THEN {branches[each]}" for each in longest_first
        )
        return f"CASE {whens} ELSE {_null_if(text, map(sql_text, self._marks))} END"

    def among(self, rows: np.ndarray) -> str:
        """An SQL condition that holds for the values in the masked rows, and for no others."""
        cells, name = self._distinct(rows & ~self.is_gap), self.column
        others, has_gaps = self._distinct(~self.is_gap), bool((rows & self.is_gap).any())
        subject, marks = self._trimmed(name), [*map(sql_text, self._marks)] * has_gaps
        are_numbers = all(re.match(NUMBER, cell) for cell in others)
        are_plain_numbers = are_numbers and not any(re.match(r"0\d", cell) for cell in others)
        if pa.types.is_boolean(self.values.type):
            subject, values = name, [cell.upper() for cell in cells]
        elif all(cell.lower() in _TRUTHS for cell in others):
            truths = sorted({cell.lower() for cell in cells})
            subject = f"lower({self._as_text()})"
            values = [sql_text(each) for truth in truths for each in (truth, _TRUTHS[truth])]
            values, marks = values + [mark.lower() for mark in marks], []
        elif is_number(self.values.type) or (self.is_file and are_plain_numbers):
            subject, values, marks = self.as_number(), cells, []
        elif are_numbers:
            subject, values = name, [*map(sql_text, cells)]
        else:
            values = [*map(sql_text, cells)]
            if not self.is_file:  # DuckDB loads a file's yes and no as Booleans, which no mark compares with.
                values, marks = values + marks, []
            # Most programs load a file's NA as NULL, even if it is North America.
            has_gaps |= self.is_file and not self.is_gap.any() and any(c.lower() in BLANK for c in cells)
        tests = [*_is_in(subject, values), *_is_in(self._as_text(), marks)]
        return any_of(tests + [f"{subject} IS NULL"] * has_gaps or ["FALSE"])

    @cached_property
    def _marks(self) -> list[str]:
        """The texts that mean a missing value, such as "NA"."""
        return [mark for mark in self._distinct(self.is_gap) if is_text(self.values.type) or mark != "nan"]

    def _distinct(self, rows: np.ndarray) -> list[str]:
        cells = self.values.filter(rows).cast(pa.large_string())
        return pc.utf8_trim(cells, " ").unique().drop_null().sort().to_pylist()

    def _has(self, pattern: str) -> bool:
        return bool(matches(self.values.cast(pa.large_string()), pattern).any())

    def _as_text(self) -> str:
        return self._trimmed(f"CAST({self.column} AS VARCHAR)")

    def _trimmed(self, sql: str) -> str:
        return f"TRIM({sql})" if self.writing.is_padded or self._has("^ | $") else sql


def contains(name: str, word: str, texts: pa.ChunkedArray) -> list[str]:
    """SQL conditions, one of which holds for each text that has the word in any letter case.

    The word has only small letters and digits, so it is no pattern. SQLite's `lower` changes only A to Z, so
    the spellings with other capitals are listed.
    """
    spellings = set()
    if not word.isascii():
        found = pc.extract_regex(texts, f"(?i)(?P<word>{word})").drop_null()
        spellings = {*pc.struct_field(found, "word").unique().to_pylist()}
    others = sorted(each for each in spellings if any(c.isupper() and not c.isascii() for c in each))
    column = sql_name(name)
    return [
        f"lower({column}) LIKE {sql_text(f'%{word}%')}",
        *(f"{column} LIKE {sql_text(f'%{each}%')}" for each in others),
    ]


def _null_if(sql: str, values: Iterable[str]) -> str:
    for value in values:
        sql = f"NULLIF({sql}, {value})"
    return sql


def _is_in(subject: str, values: Sequence[str]) -> list[str]:
    if not values:
        return []
    return [f"{subject} = {values[0]}" if len(values) == 1 else f"{subject} IN ({', '.join(values)})"]
