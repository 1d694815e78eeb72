"""Showing pairs of rows to a person, and taking down the answers."""

import sys
import textwrap
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from dcluster.cli.output import print_frame
from dcluster.data import ConstraintSet
from dcluster.data.arrays import is_lazy
from dcluster.data.columns import match_column
from dcluster.data.formats import read_table
from dcluster.data.layout import Layout
from dcluster.data.vectors import is_vector, is_written_vector
from dcluster.preprocess import Dataset
from dcluster.selection.answers import Answer, Answers
from dcluster.selection.constraints import merged
from dcluster.selection.questions import Questions
from dcluster.store.folder import Folder
from dcluster.study.select.files import ANSWERS, row_names, write_answers

MOST_COLUMNS = 40

_WIDTH, _MOST_LINES = 34, 10
_REPLIES = {"y": "y", "yes": "y", "n": "n", "no": "n", "s": "s", "skip": "s", "": "s", "q": "q", "quit": "q"}


@dataclass(frozen=True)
class Cells:
    """Rows as the file has them, with the columns that are no features, such as names."""

    path: str
    layout: Layout
    dataset: Dataset
    hidden: Sequence[str | None]

    def of(self, rows: np.ndarray) -> dict[str, list[Any]]:
        """The values of the rows, by column."""
        if is_lazy(self.dataset.X):
            values = np.asarray(self.dataset.X[rows]).T[:MOST_COLUMNS].tolist()
            return dict(zip(self.dataset.feature_names, values, strict=False))
        return self._table.take(rows).to_pydict()

    @cached_property
    def _table(self) -> pa.Table:
        table = read_table(self.path, self.layout)
        hidden = {match_column(name, table.names) for name in self.hidden if name} | {table.target}
        embedded = {block.name for block in self.dataset.blocks if block.kind == "vector"}
        for name, column in zip(table.names, table.data.columns, strict=True):
            if is_vector(column.type) or (name in embedded and is_written_vector(column)):
                hidden.add(name)  # Its numbers tell a person nothing.
        return table.data.select([name for name in table.names if name not in hidden][:MOST_COLUMNS])


def ask(
    questions: Questions,
    known: ConstraintSet,
    answers: ConstraintSet,
    count: int,
    cells: Cells,
    folder: Folder,
) -> ConstraintSet:
    """Put up to `count` questions, each picked in the light of the answers so far, and save every answer."""
    skipped: set[tuple[int, int]] = set()
    with redirect_stdout(sys.stderr):
        print(f"\nEach answer is saved in {folder.shown}/{ANSWERS}.")
        for number in range(1, count + 1):
            pairs = questions.pairs(
                Answers(len(cells.dataset.X), merged([known, answers])).then(
                    *(Answer(p, None) for p in skipped)
                ),
                1,
            )
            if not len(pairs):
                break
            print(f"\nQuestion {number} of {count}")
            _show(pairs[0], cells)
            reply = _reply()
            if reply == "q":
                break
            if reply == "s":
                skipped |= {(pairs[0, 0], pairs[0, 1])}
                continue
            answers = merged(
                [
                    answers,
                    ConstraintSet(pairs, pairs[:0]) if reply == "y" else ConstraintSet(pairs[:0], pairs),
                ]
            )
            write_answers(folder, cells.dataset, answers)
    return answers


def _show(pair: np.ndarray, cells: Cells) -> None:
    names = [f"row {name}" for name in row_names(cells.dataset, pair)]
    rows: list[tuple[str, ...]] = []
    for column, values in cells.of(pair).items():
        wrapped = (_lines("" if value is None else str(value)) for value in values)
        rows += zip_longest([column], *wrapped, fillvalue="")
    print_frame(pd.DataFrame(rows, columns=["", *names]))


def _lines(cell: str) -> list[str]:
    """A cell in a narrow column. Of a long text there is enough to judge it by."""
    return textwrap.wrap(cell, _WIDTH, max_lines=_MOST_LINES, placeholder=" ...")


def _reply() -> str:
    """One of y, n, s and q. The end of the input is q."""
    while True:
        print("Do they belong in the same cluster? [y]es, [n]o, [s]kip, [q]uit: ", end="", flush=True)
        if not (line := sys.stdin.readline()):
            return "q"
        if reply := _REPLIES.get(line.strip().lower()):
            return reply
