"""Tables on stdout: aligned for people, CSV or JSON for programs."""

import csv
import json
import math
import re
import shutil
import sys
import textwrap
from typing import TYPE_CHECKING, Any

from dcluster.cli.options import Style
from dcluster.text import spreadsheet_text

if TYPE_CHECKING:
    import pandas as pd

_LIST_ITEMS = 12
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def print_frame(frame: "pd.DataFrame", style: Style = Style.TABLE, *, digits: int = 4) -> None:
    """Print a table. CSV and JSON keep every digit; undefined is an empty field or null."""
    header = [str(name) for name in frame.columns]
    rows = list(zip(*(_column(frame.iloc[:, position]) for position in range(len(header))), strict=True))
    if style is Style.JSON:
        lines = (json.dumps(dict(zip(header, row, strict=True)), default=str) for row in rows)
        print("[" + ",\n ".join(lines) + "]")
    elif style is Style.CSV:
        csv.writer(sys.stdout, lineterminator="\n").writerows(map(_field, row) for row in [header, *rows])
    else:
        _print_aligned(header, rows, digits)


def print_text(text: str, indent: str = "") -> None:
    """Print a paragraph, wrapped to the terminal."""
    width = min(100, shutil.get_terminal_size().columns)
    wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
    wrapper.initial_indent, wrapper.subsequent_indent = indent, indent and f"{indent}  "
    print(wrapper.fill(printable(text)))


def _column(series: "pd.Series") -> list[Any]:
    """Plain Python values. Whole numbers that pandas made floats to hold a null are whole again."""
    values = [None if gap else _plain(value) for value, gap in zip(series, series.isna(), strict=True)]
    known = [value for value in values if value is not None]
    if len(known) < len(values) and all(isinstance(value, float) and value.is_integer() for value in known):
        return [None if value is None else int(value) for value in values]
    return values


def _plain(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def _field(value: Any) -> Any:
    if isinstance(value, list | dict):
        return json.dumps(value, default=str)
    return spreadsheet_text(value) if isinstance(value, str) and value != "-inf" else value


def _print_aligned(header: list[str], rows: list[tuple[Any, ...]], digits: int) -> None:
    columns = []
    for position, name in enumerate(header):
        values = [row[position] for row in rows]
        texts = [printable(name), *(_text(value, digits) for value in values)]
        numeric = any(type(value) in (int, float) for value in values)
        width = max(map(len, texts))
        texts.insert(1, "-" * width)
        columns.append([text.rjust(width) if numeric else text.ljust(width) for text in texts])
    for line in zip(*columns, strict=True):
        print("  ".join(line).rstrip())


def _text(value: Any, digits: int) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        is_plain = value == 0 or 10**-digits <= abs(value) < 1e9
        return f"{value:.{digits}f}" if is_plain else f"{value:.{digits - 1}g}"
    if isinstance(value, list):
        items = [_text(item, digits) for item in value[:_LIST_ITEMS]]
        return f"[{', '.join(items)}{f', ... ({len(value):,} in all)' if len(value) > _LIST_ITEMS else ''}]"
    return printable(str(value))


def printable(text: str) -> str:
    """Text from a file cannot move the cursor or recolour the terminal."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)
