"""CSV and its relatives. Every cell is read as text, so that nothing is guessed before its role is known.

The parser is Python's `csv`. Arrow's is faster, but tells no line numbers and reads no ragged rows, which
messages and the search for the header need.
"""

import csv
import io
import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dcluster.data.formats import headings
from dcluster.data.formats.headings import LOOK_AHEAD, Rows, is_numeral, is_word
from dcluster.data.layout import Layout, Unsettled, setting
from dcluster.data.limits import check_shape
from dcluster.data.table import Table
from dcluster.errors import InputError

_SEPARATORS = ("\t", ";", ",", "|")  # A comma comes late, because it also occurs within numbers and names.
_SPACE = " "  # stands for any run of spaces and tabs
_SEP_LINE = re.compile(r'(?i)"?sep=([ -~\t])"?[,;\t]*\n')
_COMMENT = re.compile(r"[#%]+([ \t](?!of ).*)?\n")  # but '# of rooms' names a column
_R_TABLE = re.compile(r'".*\n"[^"\n]*"[ \t]')  # a quoted header, and then a row's quoted name
_NEAR_TOP = 7  # Within as many rows, another width may mean that the header or the separator is mistaken.
_BATCH_CELLS = 1 << 16

csv.field_size_limit(2**31 - 1)  # A cell may be a whole document.

Record = tuple[int, int, list[str]]
"""The lines on which a row starts and ends, and its cells."""


class _Text(NamedTuple):
    """A file without its first `skipped` lines."""

    content: bytes
    source: str
    skipped: int
    separator: str = ","

    def lines(self) -> Iterator[str]:
        lines = islice(io.TextIOWrapper(io.BytesIO(self.content), "utf-8"), self.skipped, None)
        if self.separator == _SPACE:
            return (line.replace("\t", " ").strip(" \n") + "\n" for line in lines)
        return (line if line.strip(" \n") else "\n" for line in lines)

    def records(self, *, strict: bool = False) -> Iterator[Record]:
        """Blank lines make none. Unless it is `strict`, a quote that is never closed takes in the rest."""
        reader = csv.reader(self.lines(), delimiter=self.separator, skipinitialspace=True, strict=strict)
        end = self.skipped
        try:
            for cells in reader:
                start, end = end + 1, self.skipped + reader.line_num
                if cells:
                    yield start, end, cells
        except csv.Error:
            raise InputError(
                f"{self.source}, line {end + 1}: a quote is misplaced or never closed."
            ) from None

    def head(self) -> list[Record]:
        """The first records that hold anything, with their cells stripped."""
        stripped = ((start, end, [cell.strip() for cell in cells]) for start, end, cells in self.records())
        return [*islice((each for each in stripped if any(each[2]) or len(each[2]) == 1), LOOK_AHEAD)]

    def has_odd_quotes(self) -> bool:
        above = "".join(islice(self._replace(skipped=0).lines(), self.skipped))
        return (self.content.count(b'"') - above.count('"')) % 2 == 1

    def starts_like_r(self) -> bool:
        return bool(_R_TABLE.match("".join(islice(self.lines(), 2))))


def parse(content: bytes, source: str, layout: Layout, *, n_rows: int | None = None) -> Table:
    """The table in UTF-8 `content`."""
    text, comment = _below_comments(_Text(content, source, layout.skip_rows or 0), layout)
    head = text.head()
    if not any(any(cells) for _, _, cells in head):
        raise InputError(f"{source} is empty{' below the skipped rows' if layout.skip_rows else ''}.")
    rows, is_spaced = [cells for _, _, cells in head], text.separator == _SPACE
    is_from_r = is_spaced and text.starts_like_r() and len({*map(len, rows[1:])}) == 1
    titles = headings.count_titles(rows, source) if layout.skip_rows is None and not is_from_r else 0
    (start, end, first), below = head[titles], rows[titles + 1 :]
    text = text._replace(skipped=start - 1)
    check_shape(source, content.count(b"\n") - start, len(first))
    records = text.records(strict=text.has_odd_quotes())
    if names := _commented_names(comment, text.separator, first):
        start, end, first = start - 1, start - 1, names
    else:
        next(records)
        first = _squared(first, below, text.separator, quoted=next(text.lines()).startswith('"'))
    cells, spans = _columns(chain([(start, end, first)], records), len(first), text)

    notes = _swallowed_rows(cells, spans, text)
    if len(first) == 1:
        notes += headings.gaps(spans, f"{source}, line")
    if is_spaced and not (layout.separator or any(is_numeral(cell) for row in below for cell in row)):
        notes.append(f"cut the lines at spaces; if each is one text, give {setting('separator', 'tab')}")
    return headings.as_table(
        cells, source, lambda row: f"{source}, line {spans[row, 0]}", layout, titles, n_rows, notes
    )


def _below_comments(text: _Text, layout: Layout) -> tuple[_Text, str]:
    """The text below comments and Excel's sep= line, with its separator; and the last comment."""
    separator, comment, skipped = layout.separator, "", text.skipped
    for line in text.lines():
        if declared := _SEP_LINE.fullmatch(line):
            separator = separator or declared[1]
        elif layout.skip_rows is None and _COMMENT.fullmatch(line):
            comment = line.lstrip("#% \t")
        elif line != "\n":
            break
        skipped += 1
    text = text._replace(skipped=skipped)
    return text._replace(separator=separator or _find_separator(text)), comment


def _find_separator(text: _Text) -> str:
    """The separator that cuts most of the first rows into the same number of cells."""
    sample = text._replace(content=text.content[: text.content.find(b"\n", 1 << 22) + 1 or None])
    counts, last, is_quoted = {}, {}, text.starts_like_r()
    for separator in (*_SEPARATORS, _SPACE):
        rows = [cells for _, _, cells in sample._replace(separator=separator).head()]
        widths = Counter(len(row) for row in rows[len(rows) // 2 :])
        width = max(widths, key=lambda width: (widths[width], width), default=1)
        if width > 1 and (separator != _SPACE or is_quoted or not _is_prose(rows, width)):
            alike = [row for row in rows if len(row) == width]
            counts[separator], last[separator] = len(alike), alike[-1]
    if spaced := last.get(_SPACE):  # Spaces also occur within text, so they need more evidence.
        numbers = list(map(is_numeral, spaced))
        if all(numbers) and "\t" not in counts and counts[_SPACE] == max(counts.values()):
            return _SPACE
        alone = len(counts) == 1 and (len(spaced) > 2 or numbers[0] or is_quoted)
        if not (alone or sum(numbers) > 1) or any(cell.endswith(_SEPARATORS) for cell in spaced):
            del counts[_SPACE]
    return max(counts, key=counts.__getitem__, default=",")


def _is_prose(rows: Rows, width: int) -> bool:
    """Whether lines that were cut at spaces are mostly words, and ragged or below a shorter name."""
    top = list(map(len, rows)).index(width)
    lines, words = rows[top:], [word for line in rows[top:] for word in line]
    share = sum(map(is_numeral, words)) / len(words)
    is_ragged = 5 * sum(len(line) != width for line in lines) >= len(lines)
    has_header = share > 0 and not any(map(is_numeral, lines[0]))
    is_named = top == 1 and not has_header and (share == 0 or len(rows[0]) == 1)
    return (is_ragged and share < 0.25) or (is_named and share < 0.5)


def _commented_names(comment: str, separator: str, first: Sequence[str]) -> list[str]:
    """The column names in a last comment, where NumPy writes them."""
    names = [name.strip() for name in comment.split(None if separator == _SPACE else separator)]
    fit = len(names) == len(first) and all(map(is_word, names)) and any(map(is_numeral, first))
    return names if fit else []


def _squared(first: list[str], below: Rows, separator: str, *, quoted: bool) -> list[str]:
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


def _columns(records: Iterable[Record], width: int, text: _Text) -> tuple[pa.Table, np.ndarray]:
    """The cells by column, and the first and last line of each row."""
    batches, batch, spans = [], [], array("q")
    for row, (start, end, cells) in enumerate(records):
        if len(cells) != width and "".join(cells).strip():
            _refuse_width(text._replace(skipped=start - 1), width, is_near_top=row <= _NEAR_TOP)
        batch += cells if len(cells) == width else [""] * width
        spans.extend((start, end))
        if len(batch) > _BATCH_CELLS:  # Arrow holds text in a fraction of the memory.
            batches.append(pa.array(batch, pa.large_string()))
            batch = []
    flat = pa.concat_arrays([*batches, pa.array(batch, pa.large_string())])
    batches.clear()
    return headings.text_columns(flat, width), np.reshape(spans, (-1, 2))


def _refuse_width(text: _Text, width: int, *, is_near_top: bool) -> NoReturn:
    """Name the fault of the first record, which may be a quote."""
    line, _, cells = next(text.records(strict=True))
    cause = f"{text.source}, line {line}: {len(cells)} values, but the first line has {width}."
    if not is_near_top:
        raise InputError(cause)
    raise Unsettled(
        cause,
        f"If the table starts there, give {setting('skip_rows', line - 1)}. "
        f"If {text.separator!r} is not what separates the values, give --separator (in a job, separator).",
    )


def _swallowed_rows(cells: pa.Table, spans: np.ndarray, text: _Text) -> list[str]:
    """A warning if most of a column's cells of several lines have a row's worth of separators to a line."""
    for column in cells.columns if np.diff(spans).any() else ():
        breaks, marks = (pc.count_substring(column, each).to_numpy() for each in ("\n", text.separator))
        rows = np.flatnonzero((breaks > 0) & (marks == breaks * (cells.num_columns - 1)))
        if 2 * len(rows) > np.count_nonzero(breaks):
            start, end = spans[rows[0]]
            return [
                f"read lines {start} to {end} of {text.source} as one row, although they look like rows: "
                "a cell in quotes spans them. If those quotes are stray, remove them"
            ]
    return []
