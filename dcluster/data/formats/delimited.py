"""CSV and its relatives. Every cell is read as text, so that nothing is guessed before its role is known."""

import csv
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy as np
import pyarrow as pa

from dcluster.data.formats.cells import CellRows, is_numeral, is_numeric, is_word
from dcluster.data.formats.footers import MOST_FOOTERS
from dcluster.data.formats.grid import Grid, as_table, headings_of, text_columns
from dcluster.data.formats.lines import SPACE, Record, Text
from dcluster.data.formats.separators import find_separator
from dcluster.data.formats.titles import count_titles
from dcluster.data.tables.layout import UNKNOWN, Layout, Unsettled, setting
from dcluster.data.tables.limits import check_shape
from dcluster.data.tables.table import Table
from dcluster.errors import InputError

_SEP_LINE = re.compile(r'(?i)"?sep=([ -~\t])"?[,;\t]*\n')
_COMMENT = re.compile(r"[#%]+([ \t](?!of ).*)?\n")  # but '# of rooms' names a column
_NEAR_TOP = 7  # Within as many rows, another width may mean that the header or the separator is mistaken.
_BATCH_CELLS = 1 << 16
_MOST_CHECKED = 1_000


def parse(
    content: bytes, source: str, layout: Layout, *, usual: Layout = UNKNOWN, n_rows: int | None = None
) -> Table:
    """The table in UTF-8 `content`."""
    text = Text(content, source, layout.skip_rows or 0, layout.quotes is not False)
    text, declared, comment = _below_comments(text, layout)
    separator = declared or find_separator(text, layout, usual, holds_labels=n_rows is not None)
    text = text._replace(separator=separator)
    head = text.head()
    if not any(any(cells) for _, _, cells in head):
        raise InputError(f"{source} is empty{' below the skipped rows' if layout.skip_rows else ''}.")
    rows = [cells for _, _, cells in head]
    is_from_r = separator == SPACE and text.starts_like_r() and len({*map(len, rows[1:])}) == 1
    is_told = layout.skip_rows is not None or is_from_r
    titles = 0 if is_told else count_titles(rows, [start for start, _, _ in head], source)
    (start, end, first), below = head[titles], rows[titles + 1 :]
    text = text._replace(skipped=start - 1)
    check_shape(source, content.count(b"\n") - start, len(first))
    records = text.records(strict=text.has_odd_quotes())
    if names := _commented_names(comment, separator, first):
        start, end, first = start - 1, start - 1, names
    else:
        next(records)
        first = _squared(first, below, separator, quoted=next(text.lines()).startswith('"'))
    records = chain([(start, end, first)], _with_blank_lines(records, end) if len(first) == 1 else records)
    cells, spans, footers = _columns(records, len(first), text, layout.skip_footer, usual.skip_footer)
    if layout.quotes is None:
        _refuse_joined_rows(text, spans, below, len(first))

    found = layout.but(
        separator=separator if len(first) > 1 else declared,
        skip_rows=start - 1 if titles else layout.skip_rows,
        sheet=None,
    )
    table = as_table(Grid(cells, spans[:, 0], source, "line", titles, footers), found, usual, n_rows)
    body = text._replace(skipped=end) if table.layout and table.layout.header else text
    return table.written(is_padded=body.is_padded(), headings=headings_of(table, text.first_cells()))


def _below_comments(text: Text, layout: Layout) -> tuple[Text, str | None, str]:
    """The text below comments and Excel's sep= line, the separator if it is named, and the last comment."""
    separator, comment, skipped = layout.separator, "", text.skipped
    for line in text.lines():
        if declared := _SEP_LINE.fullmatch(line):
            separator = separator or declared[1]
        elif layout.skip_rows is None and _COMMENT.fullmatch(line):
            comment = line.lstrip("#% \t")
        elif line != "\n":
            break
        skipped += 1
    return text._replace(skipped=skipped), separator, comment


def _commented_names(comment: str, separator: str, first: Sequence[str]) -> list[str]:
    """The column names in a last comment, where NumPy writes them."""
    names = [name.strip() for name in comment.split(None if separator == SPACE else separator)]
    fit = len(names) == len(first) and all(map(is_word, names)) and any(map(is_numeral, first))
    return names if fit else []


def _squared(first: list[str], below: CellRows, separator: str, *, quoted: bool) -> list[str]:
    """The first row, mended if it lacks or adds a closing separator, or omits R's column of row names."""
    width = len(below[0] if below else first)
    if len(first) > width and not any(first[width:]):
        return first[:width]
    if len(first) == width - 1:
        if not any(cells[-1] for cells in below):
            return [*first, ""]
        names = [cells[0] for cells in below]
        are_words = all(map(is_word, names)) and len(set(names)) == len(names)
        are_counted = len(first) > 1 and names == [str(i + 1) for i in range(len(names))]
        if quoted or (separator != "," and (are_words or are_counted)):  # A comma may be a decimal one.
            return ["", *first]
    return first


def _with_blank_lines(records: Iterable[Record], last: int) -> Iterator[Record]:
    """The records below line `last`, and one without cells for each blank line between them."""
    for record in records:
        yield from ((line, line, []) for line in range(last + 1, record[0]))
        yield record
        last = record[1]


def _columns(
    records: Iterator[Record], width: int, text: Text, given: int | None, usual: int | None
) -> tuple[pa.Table, np.ndarray, tuple[int, ...]]:
    """The cells by column, the first and last line of each row, and the lines of the rows below the table.

    The table ends at a row of another width, if the `given` or the `usual` `skip_footer` covers that.
    """
    batches, spans = [], array("q")
    batch: list[str | None] = []
    below: tuple[int, ...] = ()
    for row, (start, end, cells) in enumerate(records):
        if len(cells) != width and "".join(cells).strip():
            n_footers = given if given is not None else (usual or 0) * is_word(cells[0])
            rest = (line for line, _, each in records if "".join(each).strip())
            below = (start, *islice(rest, max(n_footers, MOST_FOOTERS)))
            if len(below) > n_footers:
                raise _wrong_width(text._replace(skipped=start - 1), width, row, len(below))
            break
        batch += cells if len(cells) == width else [None] * width
        spans.extend((start, end))
        if len(batch) > _BATCH_CELLS:  # Arrow holds text in a fraction of the memory.
            batches.append(pa.array(batch, pa.large_string()))
            batch = []
    flat = pa.concat_arrays([*batches, pa.array(batch, pa.large_string())])
    batches.clear()
    return text_columns(flat, width), np.reshape(spans, (-1, 2)), below


def _wrong_width(text: Text, width: int, row: int, left: int) -> InputError:
    """The fault of the first record, which may be a quote. `row` rows are read, and `left` are not."""
    line, _, cells = next(text.records(strict=True))
    remedies = []
    if row <= _NEAR_TOP:
        remedies += [
            f"If the table starts there, give {setting('skip_rows', line - 1)}.",
            f"If {text.separator!r} is not what separates the values, give --separator "
            "(in a job, separator).",
        ]
    if left <= MOST_FOOTERS and row > 1:
        remedies.append(f"If the table ends above it, give {setting('skip_footer', left)}.")
    cause = f"{text.source}, line {line}: {len(cells)} values, but the first line has {width}."
    return Unsettled(cause, " ".join(remedies)) if remedies else InputError(cause)


def _refuse_joined_rows(text: Text, spans: np.ndarray, head: CellRows, width: int) -> None:
    """Raise `Unsettled` if most rows of several lines could be a row to a line, joined by stray quotes.

    `spans` has the first and last line of each row, and `head` the first rows below any header.
    """
    long = spans[spans[:, 1] > spans[:, 0]][:_MOST_CHECKED]
    if not len(long):
        return
    lines = [*text._replace(skipped=0).lines()]
    columns = zip(*(row for row in head if len(row) == width), strict=True)
    numeric = [i for i, column in enumerate(columns) if is_numeric(column)]
    malformed = [(a, b) for a, b in long if _is_malformed(text, lines[a - 1 : b])]
    like_rows = [(a, b) for a, b in long if _are_rows(text, lines[a - 1 : b], width, numeric)]
    if malformed or 2 * len(like_rows) > len(long):
        start, end = (malformed or like_rows)[0]
        raise Unsettled(
            f"{text.source}, lines {start} to {end}: quotes join them into one row, but they may be several.",
            f"If the quotes are part of the text, give {setting('quotes', False)}. "
            "If they enclose one cell, give --quotes.",
        )


def _is_malformed(text: Text, lines: list[str]) -> bool:
    """Whether a closing quote stands within a cell, where no program puts one."""
    try:
        list(text.reader(lines, strict=True))
    except csv.Error:
        return True
    return False


def _are_rows(text: Text, lines: list[str], width: int, numeric: list[int]) -> bool:
    """Whether each line has a row's cells, with numbers in the `numeric` columns."""
    if width == 1:  # Any line is as good as a row, so it depends on whether the file is CSV.
        return text.separator != ","
    rows = [row for row in text._replace(has_quotes=False).reader(lines) if row]
    if any(len(row) != width for row in rows):
        return False
    if not numeric:  # In prose, a space or the line's end follows a comma.
        return not any(f"{text.separator}{after}" in line for line in lines for after in " \n")
    cells = [[row[i].strip('" ') for i in numeric] for row in rows]
    return all(any(map(is_numeral, row)) and not any(map(is_word, row)) for row in cells)
