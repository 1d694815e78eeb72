"""Finding what separates the values of a text file."""

import re
from collections import Counter
from itertools import islice

from dcluster.data.cells.numerals import pattern
from dcluster.data.formats.cells import LOOK_AHEAD, CellRows, is_categorical, is_numeral, is_word
from dcluster.data.formats.lines import SPACE, Text
from dcluster.data.tables.layout import Layout, Unsettled, setting

_SEPARATORS = ("\t", ";", ",", "|")  # A comma comes late, because it also occurs within numbers and names.
_UNCUT = "\t"  # for lines that are one value each


def find_separator(text: Text, layout: Layout, usual: Layout, *, holds_labels: bool) -> str:
    """The separator that cuts the first rows evenly. Raises `Unsettled` if each line may be one value."""
    text = text._replace(content=text.content[: text.content.find(b"\n", 1 << 22) + 1 or None])
    lines = [*islice(filter(None, map(str.strip, text.lines())), LOOK_AHEAD)]
    if not holds_labels and _is_one_number_a_line(text, lines, layout, usual):
        return _UNCUT
    if holds_labels and _has_row_names(lines):
        return SPACE
    separator = _evenest(text, usual.separator)
    if separator == SPACE != usual.separator and not re.search(r'["\d]', "".join(lines[1:] or "0")):
        raise Unsettled(
            f"{text.source}: a line such as {lines[-1][:60]!r} may be one text or several values.",
            f"For one, give {setting('separator', 'tab')}. For several, give --separator space.",
        )
    return separator


def _evenest(text: Text, usual: str | None) -> str:
    """The separator that cuts most of the first rows into the same number of cells. `usual` wins a tie."""
    counts, last, is_quoted = {}, {}, text.starts_like_r()
    preferred = [usual] if usual and usual not in ("\t", ",", SPACE) else []
    for separator in dict.fromkeys((*preferred, *_SEPARATORS, SPACE)):
        rows = [cells for _, _, cells in text._replace(separator=separator).head()]
        widths = Counter(len(row) for row in rows[len(rows) // 2 :])
        width = max(widths, key=lambda width: (widths[width], width), default=1)
        if width > 1 and (separator != SPACE or is_quoted or not _is_prose(rows, width)):
            alike = [row for row in rows if len(row) == width]
            counts[separator], last[separator] = len(alike), alike[-1]
    if spaced := last.get(SPACE):  # Spaces also occur within text, so they need more evidence.
        numbers = list(map(is_numeral, spaced))
        if all(numbers) and "\t" not in counts and counts[SPACE] == max(counts.values()):
            return SPACE
        alone = len(counts) == 1 and (len(spaced) > 2 or numbers[0] or is_quoted)
        if not (alone or sum(numbers) > 1) or any(cell.endswith(_SEPARATORS) for cell in spaced):
            del counts[SPACE]
    return max(counts, key=counts.__getitem__, default=",")


def _is_prose(rows: CellRows, width: int) -> bool:
    """Whether lines that were cut at spaces are sentences, or a few names such as 'Type 1 B'."""
    top = list(map(len, rows)).index(width)
    lines, words = rows[top:], [word for line in rows[top:] for word in line]
    share = sum(map(is_numeral, words)) / len(words)
    is_ragged = 5 * sum(len(line) != width for line in lines) >= len(lines)
    has_header = share > 0 and not any(map(is_numeral, lines[0]))
    is_named = top == 1 and not has_header and (share == 0 or len(rows[0]) == 1)
    ends = ({line[end] for line in rows[1:]} for end in (0, -1))
    are_names = is_categorical([" ".join(line) for line in rows[1:]]) and share < 2 / 3
    is_framed = are_names and any(len(each) == 1 and is_word(*each) for each in ends)
    return (is_ragged and share < 0.25) or (is_named and share < 0.5) or is_framed


def _has_row_names(lines: list[str]) -> bool:
    """Whether one name stands above lines such as 'p7 1', which R writes for row names without quotes."""
    if len(lines) < 2 or not re.fullmatch(r"[^\s,;|]+", lines[0]):
        return False
    names = {found[1] for line in lines[1:] if (found := re.fullmatch(r"([^\s,;|]+) [^\s,;|]+", line))}
    return len(names) == len(lines) - 1


def _is_one_number_a_line(text: Text, lines: list[str], layout: Layout, usual: Layout) -> bool:
    """Whether lines such as 1,5 and 1,234 are one number each, and not two."""
    has_name = bool(lines) and is_word(lines[0]) and not re.search(r"[,;\t|]", lines[0])
    numbers = [line for line in lines[has_name:] if is_word(line) or is_numeral(line)]
    cut = [line for line in numbers if "," in line]
    marks = [mark for mark in ".," if all(re.match(pattern(mark), line) for line in numbers)]
    if not cut or not marks or any(" " in line for line in numbers):
        return False
    if lines[0] == ",0":  # pandas' heading of a Series and its index
        return False
    if layout.columns or layout.decimal:
        return len(layout.columns) == 1 if layout.columns else layout.decimal in marks
    if has_name and len({line.count(",") for line in numbers}) > 1:
        return True
    tails = [line.rpartition(",")[2] for line in cut]
    # Decimals are written either all to one length, or without closing zeros.
    is_uneven = len({*map(len, tails)}) > 1 and any(tail.endswith("0") for tail in tails)
    is_from_pandas = lines[0] == "0,1" and layout.header is not False
    if not has_name and len(cut) == len(numbers) and ((is_uneven and marks == [","]) or is_from_pandas):
        return False
    if usual.separator or usual.decimal:
        if usual.separator != "," and usual.decimal in marks:
            return True
        if usual.separator == "," and not has_name:
            return False
    line = next(start for start, _, cells in text._replace(has_quotes=False).records() if len(cells) > 1)
    several = f"--skip-rows {line - 1} --separator ','" if has_name else "--separator ','"
    raise Unsettled(
        f"{text.source}, line {line}: {cut[0]!r} may be one number or several.",
        f"For one, name its decimal mark, as with {setting('decimal', marks[-1])}. "
        f"For several, give {several}.",
    )
