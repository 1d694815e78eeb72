"""CSV and its relatives. Every cell is read as text, so that nothing is guessed before its role is known.

Lines above the table are emptied rather than cut off, so that every line keeps its number.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

import pyarrow as pa
import pyarrow.csv

from dcluster.data.formats import headings
from dcluster.data.formats.headings import LOOK_AHEAD, is_numeral, is_word
from dcluster.data.layout import Layout, Unsettled, setting
from dcluster.data.limits import check_shape
from dcluster.data.table import Table
from dcluster.errors import InputError

_SEPARATORS = ("\t", ";", ",", "|")  # A comma comes late, because it also occurs within numbers and names.
_SPACE = " "  # stands for any run of spaces and tabs
_SEP_LINE = re.compile(rb'(?i)\n*"?sep=([ -~\t])"?[,;\t]*\n')
_COMMENTS = re.compile(rb"(\n*([#%]+([ \t](?!of )[^\n]*)?)\n)+")  # but '# of rooms' names a column

Record = tuple[int, list[str]]
"""The line on which a row starts, and its cells."""


def parse(content: bytes, source: str, layout: Layout, *, n_rows: int | None = None) -> Table:
    """The table in UTF-8 `content`."""
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    content = _from_line(content, (layout.skip_rows or 0) + 1)
    separator, comment = layout.separator, b""
    if declared := _SEP_LINE.match(content):
        separator = separator or declared[1].decode()
        content = _from_line(content, declared[0].count(b"\n") + 1)
    if layout.skip_rows is None and (comments := _COMMENTS.match(content)):
        content, comment = _from_line(content, comments[0].count(b"\n") + 1), comments[2].lstrip(b"#% \t")
    separator = separator or _find_separator(content)
    if separator == _SPACE:
        content, comment = _single_spaced(content), _single_spaced(comment)

    head = _head(content, separator, source)
    if not head:
        raise InputError(f"{source} is empty{' below the skipped rows' if layout.skip_rows else ''}.")
    titles = headings.count_titles([cells for _, cells in head]) if layout.skip_rows is None else 0
    (line, first), *below = head[titles:]
    check_shape(source, content.count(b"\n") - line, len(first))
    if names := _commented_names(comment, separator, first):
        line, first, below = line - 1, names, head[titles:]
    elif below:
        first = _squared(first, below, quoted=_from_line(content, line).lstrip(b"\n").startswith(b'"'))
    body = _from_line(content, below[0][0]) if below else b""

    def locate(row: int) -> str:
        records = chain([(line, first)], _records(body, separator, source))
        return f"{source}, line {next(islice(records, row, None))[0]}"

    cells = [headings.text_columns([first], len(first)), _cells(body, separator, len(first), source)]
    return headings.as_table(pa.concat_tables(cells), source, locate, layout, titles=titles, n_rows=n_rows)


def _from_line(content: bytes, line: int) -> bytes:
    """`content` with the lines before `line` emptied."""
    *before, rest = content.split(b"\n", line - 1)
    return b"\n" * len(before) + rest if len(before) == line - 1 else b""


def _single_spaced(content: bytes) -> bytes:
    content = re.sub(rb"  +", b" ", content.replace(b"\t", b" "))
    return content.replace(b"\n ", b"\n").replace(b" \n", b"\n").strip(b" ")


def _head(content: bytes, separator: str, source: str) -> list[Record]:
    """The first records that hold anything, with their cells stripped."""
    records = ((line, [c.strip() for c in cells]) for line, cells in _records(content, separator, source))
    return list(
        islice(((line, cells) for line, cells in records if any(cells) or len(cells) == 1), LOOK_AHEAD)
    )


def _find_separator(content: bytes) -> str:
    """The separator that cuts most of the first rows into the same number of cells."""
    sample = content[: content.find(b"\n", 1 << 20) + 1 or None]
    counts, last = {}, {}
    for separator in (*_SEPARATORS, _SPACE):
        text = _single_spaced(sample) if separator == _SPACE else sample
        try:
            rows = [cells for _, cells in _head(text, separator, "")]
        except InputError:  # With the wrong separator, a long line is one overlong cell.
            continue
        widths = Counter(len(row) for row in rows[len(rows) // 2 :])
        width = max(widths, key=lambda width: (widths[width], width), default=1)
        if width > 1 and not (separator == _SPACE and _is_prose(rows, width)):
            alike = [row for row in rows if len(row) == width]
            counts[separator], last[separator] = len(alike), alike[-1]
    if spaced := last.get(_SPACE):  # Spaces also occur within text, so they need more evidence.
        numbers = list(map(is_numeral, spaced))
        if all(numbers) and "\t" not in counts and counts[_SPACE] == max(counts.values()):
            return _SPACE
        alone = len(counts) == 1 and (len(spaced) > 2 or numbers[0])
        if not (alone or sum(numbers) > 1) or any(cell.endswith(_SEPARATORS) for cell in spaced):
            del counts[_SPACE]
    return max(counts, key=counts.__getitem__, default=",")


def _is_prose(rows: list[list[str]], width: int) -> bool:
    """Whether lines that were cut at spaces are mostly words, and often of another number than `width`."""
    lines = rows[list(map(len, rows)).index(width) :]
    words = [word for line in lines for word in line]
    is_ragged = 5 * sum(len(line) != width for line in lines) >= len(lines)
    return is_ragged and 4 * sum(map(is_numeral, words)) < len(words)


def _commented_names(comment: bytes, separator: str, first: list[str]) -> list[str]:
    """The column names in a last comment, where NumPy writes them."""
    names = [name.strip() for name in comment.decode().split(separator)]
    fit = len(names) == len(first) and all(map(is_word, names)) and any(map(is_numeral, first))
    return names if fit else []


def _squared(first: list[str], below: list[Record], *, quoted: bool) -> list[str]:
    """The first row, mended if it lacks or adds a closing separator, or omits R's column of row names."""
    width = len(below[0][1])
    if len(first) > width and not any(first[width:]):
        return first[:width]
    if len(first) == width - 1:
        if not any(cells[-1] for _, cells in below):
            return [*first, ""]
        if quoted:
            return ["", *first]
    return first


def _records(content: bytes, separator: str, source: str, *, strict: bool = False) -> Iterator[Record]:
    """Each record that is not a blank line. Slower than Arrow, but it knows the lines."""
    text = io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")
    reader = csv.reader(text, delimiter=separator, skipinitialspace=separator != _SPACE, strict=strict)
    lines, line = io.BytesIO(content), 1
    try:
        for cells in reader:
            raw = b"".join(islice(lines, reader.line_num + 1 - line))
            if raw.strip(b" \n"):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{source}, line {line}: a quote is misplaced or never closed ({error}).") from None


def _cells(body: bytes, separator: str, width: int, source: str) -> pa.Table:
    # Arrow would take the rest of the file for an unclosed cell, and a quote after a space for text.
    if body and body.count(b'"') % 2 == 0 and (separator == _SPACE or f'{separator} "'.encode() not in body):
        names = [str(i) for i in range(width)]
        try:
            return pyarrow.csv.read_csv(
                pa.BufferReader(re.sub(rb"(?m)^ +$", b"", body) if b"\n " in body else body),
                pyarrow.csv.ReadOptions(column_names=names, block_size=1 << 26, use_threads=False),
                pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
        except pa.ArrowInvalid:
            pass  # The slow way names the line.
    return headings.text_columns(list(_checked_rows(body, separator, width, source)), width)


def _checked_rows(body: bytes, separator: str, width: int, source: str) -> Iterator[list[str]]:
    for position, (line, cells) in enumerate(_records(body, separator, source, strict=True)):
        if len(cells) == width:
            yield cells
        elif not any(cell.strip() for cell in cells):
            yield [""] * width
        else:
            cause = f"{source}, line {line}: {len(cells)} values, but the first line has {width}."
            if position > LOOK_AHEAD // 10:
                raise InputError(cause)
            raise Unsettled(
                cause,
                f"If the table starts there, give {setting('skip_rows', line - 1)}. "
                f"If {separator!r} is not what separates the values, give --separator (in a job, separator).",
            )
