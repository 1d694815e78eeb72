"""Showing rows to a person in the terminal, and taking down the answers."""

import shutil
import sys
import textwrap
from contextlib import redirect_stdout
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np

from dcluster.cli.output import print_text, printable
from dcluster.selection.answers.answers import Answer, Answers
from dcluster.selection.trend import RECENT
from dcluster.session.session import Session

_UNDO, _QUIT = object(), object()
_COMMANDS = {"": None, "s": None, "skip": None, "u": _UNDO, "undo": _UNDO, "q": _QUIT, "quit": _QUIT}
_LINKS = {"y": True, "yes": True, "n": False, "no": False}
_WIDEST, _WIDEST_NAME = 120, 24


class Interview:
    """Questions about pairs, or about single rows, each picked in the light of the answers so far."""

    def __init__(self, session: Session, *, by_rows: bool) -> None:
        self._session, self._by_rows = session, by_rows
        self._records, self._questions = session.task.records, session.fitted.questions

    def run(self, count: int) -> None:
        """Put up to `count` questions, and save every answer. What is skipped may come again another time."""
        session, answers = self._session, self._session.answers
        earlier = answers.steps
        with redirect_stdout(sys.stderr):
            print(f"\nEach answer is saved in {session.stored.shown()}.")
            while (done := len(answers.steps) - len(earlier)) < count:
                if not (rows := self._question(answers)):
                    print("\nNothing is left to ask.")
                    break
                print(f"\nQuestion {max(done, 0) + 1} of {count}")
                self._show(np.array(rows))
                if (reply := self._reply(answers)) is _QUIT:
                    break
                if reply is _UNDO and not answers.steps:
                    print("There is no answer to undo.")
                    continue
                answers = answers.undone() if reply is _UNDO else answers.then(Answer(rows, reply))
                kept = [step for step in answers.steps if step.value is not None or step in earlier]
                session.record(replace(answers, steps=tuple(kept)))
                if reply is not _UNDO and (done + 1) % RECENT == 0 and done + 1 < count:
                    print_text(str(session.timeline.trends.of(answers)))
            if answers.steps != earlier:
                print()
                print_text(str(session.timeline.trends.of(answers)))

    def _question(self, answers: Answers) -> tuple[int, ...] | None:
        if not self._by_rows:
            return self._questions.pair(answers)
        if (row := self._questions.row(answers)) is None:
            return None
        if (group := answers.standing.get((row,))) is not None:
            print()
            print_text(f"You put the next row in {group!r}, but it looks unlike the others there.")
        return (row,)

    def _show(self, rows: np.ndarray) -> None:
        """Side by side, with every cell whole. A star marks the columns in which two rows differ much."""
        records = self._records
        cells = records.cells(rows, records.shown())
        marked = records.differences(rows, [*cells]) if len(rows) == 2 else ()
        margin = min(_WIDEST_NAME, max(map(len, cells), default=0))
        room = max(12, (min(_WIDEST, shutil.get_terminal_size().columns) - margin - 3) // len(rows) - 2)
        table = {"": [f"row {name}" for name in records.ids(rows)], **cells}
        room = min(room, max(len(printable(cell)) for each in table.values() for cell in each))
        for name, values in table.items():
            wrapped = [_wrapped(name, margin or 1), *(_wrapped(value, room) for value in values)]
            for star, first, *line in zip_longest(["*" * (name in marked)], *wrapped, fillvalue=""):
                print(f"{star:1} {first:{margin}}  {'  '.join(cell.ljust(room) for cell in line)}".rstrip())

    def _reply(self, answers: Answers) -> Any:
        """An answer's value, or a command. The end of the input is "quit"."""
        names = dict(enumerate(self._session.group_names(answers), 1))
        groups = {str(number): self._session.group_called(name) for number, name in names.items()}
        prompt = "Do they belong in the same cluster? [y]es, [n]o,"
        if self._by_rows:
            print_text("  ".join(f"[{number}] {name}" for number, name in names.items()))
            prompt = "Its group's number, or a name;" if groups else "A name for its group;"
        while True:
            print(f"{prompt} [s]kip, [u]ndo, [q]uit: ", end="", flush=True)
            if not (line := sys.stdin.readline()):
                return _QUIT
            replies = _COMMANDS | (groups if self._by_rows else _LINKS)
            if (text := " ".join(line.split())).lower() in replies:
                return replies[text.lower()]
            if self._by_rows and not text.isdecimal():
                return self._session.group_called(text)


def _wrapped(text: str, width: int) -> list[str]:
    return textwrap.wrap(printable(" ".join(text.split())), width)
