"""Weka's ARFF format, dense and sparse.

As in Weka, commas and white space both separate values, and keywords may be in any letter case. As in
SciPy, @relation may be missing, and values between commas may hold spaces. SciPy's reader has no string
attributes or sparse rows, and liac-arff no dates or rows separated by spaces.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

import pyarrow as pa

from dcluster.data.tables.layout import setting
from dcluster.data.tables.limits import MAX_CELLS
from dcluster.data.tables.table import Table
from dcluster.errors import InputError

_WORD = r"""[^\x00- ,{}'"%]+"""
_TOKEN = re.compile(rf"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|%.*|[{{}}'"]|{_WORD}""")
_SPACED_TOKEN = re.compile(f"{_TOKEN.pattern}(?: +{_WORD})*")
_KEYWORDS = re.compile(r"""^(\s*(@('[^']*'|"[^"]*"|[^{%])*|\{.*)|)""")  # or a sparse row
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "a": "\a", "b": "\b", "f": "\f", "v": "\v"}
_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?[dDfF]?|NaN|Infinity)", re.ASCII)
_BRACES = ("{", "}")

Value = float | int | str | None


class _Malformed(Exception):
    """Something is wrong on the current line."""


@dataclass
class _Attribute:
    name: str
    kind: Literal["numeric", "nominal", "string", "date", "relational"]
    codes: dict[str, int] = field(default_factory=dict)

    @property
    def omitted(self) -> Value:
        """The value of a cell that a sparse row leaves out: zero, which is also the first category."""
        return 0 if self.kind == "numeric" or self.codes else None

    def read(self, token: str) -> Value:
        if token == "?":
            return None
        text = _unquote(token)
        if self.kind == "numeric":
            if not _NUMBER.fullmatch(text.strip()):
                raise _Malformed(f"{text!r} is not a number, as attribute {self.name!r} must be")
            return float(text.strip().rstrip("dDfF"))
        if self.kind == "nominal":
            if text not in self.codes:
                raise _Malformed(f"{text!r} is not a declared value of attribute {self.name!r}")
            return self.codes[text]
        return text

    def column(self, values: tuple[Value, ...]) -> pa.Array:
        if self.kind == "nominal":
            names = pa.array(list(self.codes), pa.string())
            return pa.DictionaryArray.from_arrays(pa.array(values, pa.int32()), names)
        return pa.array(values, pa.float64() if self.kind == "numeric" else pa.string())


class _Lines:
    """The tokens of each line that has any, and the number of the line last read."""

    def __init__(self, text: str, token: re.Pattern[str]) -> None:
        self._token = token
        self._lines = enumerate(re.split(r"\r\n|\r|\n", text), start=1)
        self.number = 1

    def __iter__(self) -> Iterator[list[str]]:
        for number, line in self._lines:
            start = 0 if self._token is _TOKEN else len(_KEYWORDS.findall(line)[0][0])
            tokens = _TOKEN.findall(line, 0, start) + self._token.findall(line, start)
            if tokens and tokens[-1].startswith("%"):
                tokens.pop()
            if tokens:
                self.number = number
                if "'" in tokens or '"' in tokens:
                    raise _Malformed("a quote is never closed")
                yield tokens


def parse(text: str, source: str) -> Table:
    """The table in an ARFF file. Dates and relational attributes are read as text, and are no features."""
    faults = []
    for lines in (_Lines(text, token) for token in (_TOKEN, _SPACED_TOKEN)):
        try:
            return _table(lines, source)
        except _Malformed as error:
            faults.append((lines.number, error))
    number, fault = max(faults, key=lambda each: each[0])  # of the reading that got further
    raise InputError(f"{source}, line {number}: {fault}.")


def _table(lines: _Lines, source: str) -> Table:
    rows: list[list[Value]] = []
    numbers, weighted = [], False
    attributes = _header(lines)
    for tokens in lines:
        if (len(rows) + 1) * len(attributes) > MAX_CELLS:  # A short sparse file can get there.
            raise _Malformed(f"the table has grown past the limit of {MAX_CELLS:,} cells")
        if len(tokens) > 3 and tokens[-3::2] == ["{", "}"] and _NUMBER.fullmatch(tokens[-2]):
            tokens, weighted = tokens[:-3], True
        rows.append((_sparse_row if tokens[0] == "{" else _dense_row)(tokens, attributes))
        numbers.append(lines.number)

    columns = zip(*rows, strict=True) if rows else [()] * len(attributes)
    return Table(
        source,
        pa.table({each.name: each.column(values) for each, values in zip(attributes, columns, strict=True)}),
        lambda row: f"{source}, line {numbers[row]}",
        notes=("ignored the weights of the rows",) if weighted else (),
        ignored={a.name: _unused(a.name, a.kind) for a in attributes if a.kind in ("date", "relational")},
    )


def _unquote(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return re.sub(r"\\([0-3][0-7]{2}|[0-7]{1,2}|.)", _unescape, token[1:-1])


def _unescape(match: re.Match) -> str:
    escape = match[1]
    return chr(int(escape, 8)) if escape[0] in "01234567" else _ESCAPES.get(escape, escape)


def _header(lines: _Lines) -> list[_Attribute]:
    attributes: dict[str, _Attribute] = {}
    depth = 0  # of relational attributes, whose inner attributes are no columns
    for keyword, *rest in lines:
        if keyword.lower() == "@attribute":
            attribute = _attribute(rest)
            if depth == 0 and attributes.setdefault(attribute.name, attribute) is not attribute:
                raise _Malformed(f"attribute {attribute.name!r} is declared twice")
            depth += attribute.kind == "relational"
        elif keyword.lower() == "@relation" and not attributes:
            continue
        elif keyword.lower() == "@end" and depth:
            depth -= 1
        elif keyword.lower() == "@data" and attributes and not depth and not rest:
            return list(attributes.values())
        else:
            expected = "@end" if depth else "a line with only @data" if attributes else None
            raise _Malformed(f"expected @attribute{f' or {expected}' if expected else ''}, not {keyword!r}")
    raise _Malformed("the file ends before @data")


def _attribute(tokens: list[str]) -> _Attribute:
    if len(tokens) < 2 or tokens[0] in _BRACES:
        raise _Malformed("@attribute needs a name and a type")
    name, kind = _unquote(tokens[0]), tokens[1].lower()
    if kind == "{":
        if tokens[-1] != "}" or any(token in _BRACES for token in tokens[2:-1]):
            raise _Malformed(f"the values of attribute {name!r} must be in one pair of braces on one line")
        values = [_unquote(token) for token in tokens[2:-1]]
        if len(set(values)) < len(values):
            raise _Malformed(f"attribute {name!r} declares a value twice")
        return _Attribute(name, "nominal", {value: code for code, value in enumerate(values)})
    match kind:
        case "numeric" | "real" | "integer":  # Weka ignores what follows, such as a range.
            return _Attribute(name, "numeric")
        case "string" | "date" | "relational":
            return _Attribute(name, kind)
    raise _Malformed(f"attribute {name!r} has the unknown type {tokens[1]!r}")


def _dense_row(tokens: list[str], attributes: list[_Attribute]) -> list[Value]:
    if "{" in tokens or "}" in tokens:
        raise _Malformed("a brace is out of place")
    if len(tokens) != len(attributes):
        raise _Malformed(f"{len(tokens)} values, but {len(attributes)} attributes are declared")
    return [attribute.read(token) for attribute, token in zip(attributes, tokens, strict=True)]


def _sparse_row(tokens: list[str], attributes: list[_Attribute]) -> list[Value]:
    inner = tokens[1:-1]
    if tokens[-1] != "}" or len(inner) % 2 or any(token in _BRACES for token in inner):
        raise _Malformed("a sparse row is pairs of an index and a value, in braces")
    row = [attribute.omitted for attribute in attributes]
    previous = -1
    for index, token in zip(inner[::2], inner[1::2], strict=True):
        if not (re.fullmatch(r"[0-9]{1,10}", index) and previous < int(index) < len(attributes)):
            raise _Malformed(f"index {index!r} is out of order, or not from 0 to {len(attributes) - 1}")
        previous = int(index)
        row[previous] = attributes[previous].read(token)
    return row


def _unused(name: str, kind: str) -> str:
    hint = f"; to use it, give {setting('numeric', name)}" if kind == "date" else ""
    return f"is a {kind} attribute{hint}"
