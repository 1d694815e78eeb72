"""The lines of a text file, and the rows that a separator and quotes make of them.

The parser is Python's `csv`. Arrow's is faster, but tells no line numbers and reads no ragged rows, which
messages and the search for the header need.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from dcluster.data.formats.cells import LOOK_AHEAD
from dcluster.data.tables.layout import Unsettled, setting

SPACE = " "
"""The separator that stands for any run of spaces and tabs."""

Record = tuple[int, int, list[str]]
"""The lines on which a row starts and ends, and its cells."""

_R_TABLE = re.compile(r'".*\n"[^"\n]*"[ \t]')  # a quoted header, and then a row's quoted name

csv.field_size_limit(2**31 - 1)  # A cell may be a whole document.


class Text(NamedTuple):
    """A UTF-8 file without its first `skipped` lines. Unless it `has_quotes`, a quote is like any letter."""

    content: bytes
    source: str
    skipped: int
    has_quotes: bool = True
    separator: str = ","

    def lines(self) -> Iterator[str]:
        lines = islice(io.TextIOWrapper(io.BytesIO(self.content), "utf-8"), self.skipped, None)
        if self.separator == SPACE:
            return (line.replace("\t", " ").strip(" \n") + "\n" for line in lines)
        return (line if line.strip(" \n") else "\n" for line in lines)

    def reader(self, lines: Iterable[str], *, strict: bool = False, keeps_spaces: bool = False) -> Any:
        """A `csv` reader. Unless it is `strict`, a quote that is never closed takes in the rest."""
        return csv.reader(
            lines,
            delimiter=self.separator,
            skipinitialspace=not keeps_spaces or self.separator == SPACE,
            strict=strict,
            quoting=csv.QUOTE_MINIMAL if self.has_quotes else csv.QUOTE_NONE,
        )

    def records(self, *, strict: bool = False) -> Iterator[Record]:
        """The rows. A blank line makes none."""
        reader, end = self.reader(self.lines(), strict=strict), self.skipped
        try:
            for cells in reader:
                start, end = end + 1, self.skipped + reader.line_num
                if cells:
                    yield start, end, cells
        except csv.Error:
            raise Unsettled(
                f"{self.source}, line {end + 1}: a quote is misplaced or never closed.",
                f"Correct it, or if quotes are part of the text give {setting('quotes', False)}.",
            ) from None

    def head(self) -> list[Record]:
        """The first records that hold anything, with their cells stripped."""
        stripped = ((start, end, [cell.strip() for cell in cells]) for start, end, cells in self.records())
        return [*islice((each for each in stripped if any(each[2]) or len(each[2]) == 1), LOOK_AHEAD)]

    def first_cells(self) -> list[tuple[str, str]]:
        """Each cell of the first row: as it is read, and with any spaces before it."""
        read, written = (next(self.reader(self.lines(), keeps_spaces=each)) for each in (False, True))
        return [*zip(read, written if len(written) == len(read) else read, strict=True)]

    def has_odd_quotes(self) -> bool:
        above = "".join(islice(self._replace(skipped=0).lines(), self.skipped))
        return (self.content.count(b'"') - above.count('"')) % 2 == 1

    def starts_like_r(self) -> bool:
        return bool(_R_TABLE.match("".join(islice(self.lines(), 2))))

    def is_padded(self) -> bool:
        """Whether a space stands before a cell, outside any quotes."""
        marks = (f"{self.separator} ", "\n ", "\r ")
        if self.separator == SPACE or not any(mark.encode() in self.content for mark in marks):
            return False
        body = "".join(["\n", *self.lines()])
        if self.has_quotes:
            body = re.sub(rf'(?<=[\n{re.escape(self.separator)}])("[^"]*")+', "x", body)
        return any(mark in body for mark in marks)
