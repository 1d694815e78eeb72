"""What was done to a table on its way in, for people to read."""

from collections import Counter
from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import NamedTuple

_MOST_OF_A_KIND = 6


class Action(StrEnum):
    """What a note reports. Code goes by this, never by the words."""

    DROPPED = "dropped"
    LEFT_OUT = "left out"
    FILLED = "filled"
    BLANKED = "found codes for missing values in"
    ENCODED = "encoded"
    DOUBTED = "used"
    UNLABELLED = "treated"


class Note(NamedTuple):
    """A sentence, and its action if it is one that many columns may share.

    One that counts some cells of a column has that `n_cells` as its first number.
    """

    text: str
    action: Action | None = None
    column: str | None = None
    n_cells: int = 0


def left_out(name: str, reason: str) -> Note:
    return Note(f"left out {name!r}, which {reason}", Action.LEFT_OUT)


def added_up(notes: Iterable[Note]) -> list[Note]:
    """The notes on the cells of several chunks, as if their rows had come together."""
    totals: dict[tuple[str | None, Action | None], Note] = {}
    for note in notes:
        if first := totals.get(key := (note.column, note.action)):
            total = first.n_cells + note.n_cells
            note = first._replace(
                text=first.text.replace(f"{first.n_cells:,}", f"{total:,}", 1), n_cells=total
            )
        totals[key] = note
    return [totals[key] for key in sorted(totals, key=str)]


def abridged(notes: Iterable[Note]) -> Iterator[str]:
    """The sentences, with only the first few of each action and a count of the others."""
    counts: Counter[Action | None] = Counter()
    for note in notes:
        counts[note.action] += 1
        if note.action is None or counts[note.action] <= _MOST_OF_A_KIND:
            yield note.text
    for action, count in counts.items():
        if action and count > _MOST_OF_A_KIND:
            yield f"{action} {count - _MOST_OF_A_KIND:,} more columns likewise"
