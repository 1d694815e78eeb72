"""Rows between the header and the data: units, a survey's questions, and what its export adds."""

import re
from collections.abc import Sequence

from dcluster.data.formats.cells import CellRows, is_categorical, is_numeral, is_numeric, is_phrase, is_word

_MOST_ROWS = 4
_IMPORT_ID = re.compile(r"""\{\s*["']ImportId["']""").match  # Qualtrics' last row of headings
_ANSWER_TYPES = {"Response", "Open-Ended Response"}  # SurveyMonkey's second row
_UNITS = (
    "[kmcdnuµμhMG]?(m|g|l|s|t|v|w|wh|j|n|a|hz|pa|bar|mol|cal|b|ohm)[23]?|c|f|k|h|d|y|hr|min|sec|yr|deg|degc|rad|"
    "in|ft|mi|ha|lb|oz|gal|mph|mpg|hp|rpm|bpm|psi|mmhg|db|ppm|ppb|pct|px|pc|pt|eur|usd|gbp|chf|jpy|cny|inr|"
    "second|minute|hour|day|week|month|year|jahre|tage|degree|celsius|kelvin|fahrenheit|percent|inch|inche|feet|"
    "mile|pound|dollar|euro|(kilo|centi|milli)?(gram|met(er|re)|lit(er|re))|count|number|point|score|unit|piece|"
    "[km]?(sv|bq|gy|eq|iu|u|ev|ah|va|nm|lx|lm)|ntu|cfu|psu|atm|torr|knot|kn|lux|acre|ton|tonne|yd|fps|bp|byte"
)
_NO_VALUE = r"n[/.]|[(\[]?(n[/.][ad]|[<>≤≥]|(null|none|nan?|missing|unknown|blank|empty|not)\b)"
_IS_UNIT = re.compile(
    rf"(?i)(?!{_NO_VALUE})((in )?({_UNITS})s?\.?([/ *·].+)?|[(\[].+[)\]]|.*[%‰°²³^$€£¥].*|1/.+)"
).fullmatch


def count_survey_rows(rows: CellRows) -> int:
    """How many rows below the first bear the marks of a survey's export."""
    for count, row in enumerate(rows[1:3], start=1):
        if any(map(_IMPORT_ID, row)):
            return count
    if len(rows) < 3 or len(rows[0]) < 2:
        return 0
    row = rows[1]
    if not row[0] and _ANSWER_TYPES & {*row} and not any(_ANSWER_TYPES & {*each} for each in rows[2:]):
        return 1
    # The questions' row spells out the names of other columns: Start Date below StartDate.
    echoes = (
        cell == "ResponseID"
        or (_letters(cell) == _letters(name) and (" " in cell != name or is_numeric(below)))
        for name, cell, *below in zip(*rows, strict=True)
    )
    return int(all(map(is_word, row)) and any(echoes) and _lacks_values(row, rows[2:]))


def count_subheadings(rows: CellRows, given: bool | None, usual: bool | None) -> tuple[int, bool | None]:
    """How many rows below the header, `rows[0]`, are headings too; and whether the next one holds data.

    That is None if nothing shows. `given` and `usual` are values of the setting `units`.
    """
    if given is False:
        return 0, True
    if count := count_survey_rows(rows):
        return count, True
    body = next((rows[i:] for i in range(2, len(rows)) if any(map(is_numeral, rows[i]))), [])
    numeric = [i for i, column in enumerate(zip(*body, strict=True)) if is_numeric(column)]
    count = int(bool(given) and len(rows) > 1)
    while count < _MOST_ROWS and len(rows) > count + 2:
        row, below = rows[count + 1], rows[count + 2 :]
        words = [row[i] for i in numeric if is_word(row[i])]
        is_bare = _lacks_values(row, below)
        if given or usual:  # Some row holds units, so any that has words in place of numbers will do.
            n_units = sum(not re.match(_NO_VALUE, word.lower()) for word in words)
            if numeric and not count:
                is_heading = n_units >= max(1, sum(map(is_numeral, row)))
            else:
                is_heading = is_bare and (n_units > 0 if count else any(map(is_word, row)))
            if not is_heading:
                break
        elif usual is False or not is_bare:
            break
        elif not (_are_units(row, below, words) or _are_questions(row, below, words)):
            return count, None if words else not _may_be_questions(row, below)
        count += 1
    return count, True


def _letters(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.casefold())


def _lacks_values(row: Sequence[str], below: CellRows) -> bool:
    """Whether a row has no number, nor any word of the rows below it."""
    columns = zip(row, *below, strict=True)
    return not any(is_numeral(cell) or (cell and cell in column) for cell, *column in columns)


def _are_units(row: Sequence[str], below: CellRows, words: list[str]) -> bool:
    """Whether a row plainly has units. `words` are those that it has above columns of numbers.

    Units that are not known by name differ from each other, as words for a missing value do not, and their
    row lacks the name or class that the other rows have.
    """
    said = [word for word in words if word.strip("-")]
    names = [cell for cell, *column in zip(row, *below, strict=True) if all(map(is_word, column))]
    is_blank = not any(cell.strip("-") for cell in row)
    is_nameless = bool(names) and not any(name.strip("-") for name in names) and len({*said}) > 1
    are_known = 2 * sum(bool(_IS_UNIT(word)) for word in said) >= len(said) > 0
    return len(words) > 1 and (is_blank or is_nameless or are_known)


def _are_questions(row: Sequence[str], below: CellRows, words: list[str]) -> bool:
    """Whether a full row has different phrases above the numbers, or question marks above categories."""
    phrases = {word for word in words if is_phrase(word) and not re.match(_NO_VALUE, word.lower())}
    asked = {cell for cell in _above_categories(row, below) if cell.endswith("?")}
    return all(map(is_word, row)) and len(phrases | asked) > 1 and 2 * len(phrases) >= len(words)


def _may_be_questions(row: Sequence[str], below: CellRows) -> bool:
    """Whether a full row has several phrases, each longer than any of the categories below it."""
    return all(map(is_word, row)) and len(_above_categories(row, below)) > 1


def _above_categories(row: Sequence[str], below: CellRows) -> list[str]:
    return [
        cell
        for cell, *column in zip(row, *below, strict=True)
        if is_phrase(cell)
        and is_categorical(column)
        and (cell[-1] == "?" or len(cell) > max(map(len, column)))
    ]
