"""The files in `select`'s folder that hold answers: answers.csv, and suggestions that were filled in."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count, groupby
from typing import Annotated, Any

import numpy as np
from pydantic import Field, TypeAdapter

from dcluster.data import ConstraintSet, DataRows, read_constraints
from dcluster.data.constraint_files import read_answer_lines, read_pairs_and_groups
from dcluster.errors import DamageError, InputError, RunError
from dcluster.preprocess import Dataset
from dcluster.selection.answers import Answer, Answers, Groups
from dcluster.selection.constraints import merged
from dcluster.selection.records import Records
from dcluster.store import open_results
from dcluster.store.folder import Folder
from dcluster.store.journal import open_journal
from dcluster.store.manifest import JOURNAL
from dcluster.store.written import OF_ANSWERS, Written, recorded
from dcluster.study.select.files import ANSWERS, to_csv

MOST_COLUMNS = 40  # of the rows in a file of suggestions

# For each file: the hashes of the data and the constraints behind it, and its id column, or None for numbers.
_ORIGINS = f"{JOURNAL}/asked.json"
_ORIGIN_BY_FILE = TypeAdapter(dict[str, Annotated[list[str | None], Field(min_length=2)]])
_SUGGESTIONS = re.compile(r"suggestions(-\d+)?\.csv")
_LINKS = {True: "must-link", False: "cannot-link", None: "skip"}


class StoredAnswers:
    """Reads those of one folder, for all rows of a dataset. `say` is told what is used, and what is not."""

    def __init__(self, out: str, dataset: Dataset, say: Callable[[str], None]) -> None:
        self.folder, self.dataset, self._out, self._say = Folder(out), dataset, out.rstrip("/"), say
        self.saved = self.folder.read(ANSWERS)

    def shown(self, name: str = ANSWERS) -> str:
        return f"{self.folder.shown.rstrip('/')}/{name}"

    def answers(self, paths: list[str], labelled: Groups) -> Answers:
        """All that is known: from the folder, from the constraints files at `paths`, and `labelled` rows."""
        n_rows = len(self.dataset.X)
        read = [read_pairs_and_groups(path, self.dataset.rows()) for path in paths]
        placed = (Answer(line.rows, line.value) for _, lines in read for line in lines)
        pairs = merged([*(pairs for pairs, _ in read), *self._answered_suggestions(paths)])
        return Answers(n_rows, pairs, Answers(n_rows, labelled=labelled).then(*placed).groups, self._steps())

    def _steps(self) -> tuple[tuple[Answer, ...], ...]:
        """What answers.csv holds, in order."""
        if not self.saved:
            return ()
        try:
            rows = self._rows(ANSWERS)
        except InputError as error:
            raise InputError(f"The answers in {self.shown()} cannot be used. {error}") from None
        lines = read_answer_lines(f"{self._out}/{ANSWERS}", rows)
        by_step = groupby(enumerate(lines), lambda each: each[1].step or each[0])
        steps = tuple(tuple(Answer(line.rows, line.value) for _, line in each) for _, each in by_step)
        self._say(_using(len(steps), self.shown()))
        return steps

    def _answered_suggestions(self, used: list[str]) -> Iterator[ConstraintSet]:
        """The answers in each file of suggestions, but for those that are among the `used` paths."""
        taken = {Folder(path).root for path in used if "://" not in path} | {*used}
        for name in filter(_SUGGESTIONS.fullmatch, self.folder.names()):
            path = f"{self._out}/{name}"
            if {path, self.folder.path(name)} & taken or _is_untouched(self.folder.read(name)):
                continue
            try:
                yield (pairs := read_constraints(path, self._rows(name)))
                self._say(_using(len(pairs), self.shown(name)))
            except InputError as error:
                self._say(f"Warning: the answers in {self.shown(name)} are not used. {error}")

    def _rows(self, name: str) -> DataRows:
        """The rows as that file names them, whichever column holds the ids now.

        A file of no known origin is of the folder's present data. That is noted, as it may change.
        """
        dataset = self.dataset
        if name not in self.origins():
            is_current = dataset.ids is not None or dataset.data_hash in self._data_hashes()
            self.record(name, None, dataset.data_hash if is_current else "")
        data_hash, _, column = [*self.origins()[name], self._id_column][:3]
        ids = dataset.ids if column == self._id_column else self._ids_in(column)
        if column is None and data_hash != dataset.data_hash:
            raise InputError(
                "It names rows by number, and the data has changed since it was written. Delete it, or if "
                "the rows kept their order, move it and pass it as --constraints, without --id."
            )
        if column is not None and ids is None:
            remedy = f"--id {column!r}" if column else "by_index=True"
            raise InputError(f"It names rows by their ids. Give {remedy}.")
        return DataRows(len(dataset.X), ids, layout=dataset.layout)

    @property
    def _id_column(self) -> str | None:
        return None if self.dataset.ids is None else self.dataset.id_column or ""

    def _ids_in(self, column: str | None) -> Any:
        """If the data has no such column, the id column may have been renamed."""
        if column is None:
            return None
        return self.dataset.ids_in(column) if column in self.dataset.column_names else self.dataset.ids

    def _data_hashes(self) -> list[str]:
        with suppress(DamageError):
            return open_results(self._out).table("datasets").data_hash.tolist()
        with open_journal(self.folder, ()) as journal:  # which repairs it
            return journal.query("from journal.datasets")["data_hash"].to_pylist()

    def origins(self) -> dict[str, list[str | None]]:
        with suppress(ValueError):
            return _ORIGIN_BY_FILE.validate_json(self.folder.read(_ORIGINS) or "{}")
        return {}

    def record(self, name: str, constraints: str | None = None, data: str | None = None) -> None:
        origins = self.origins()
        origin = [self.dataset.data_hash if data is None else data, constraints, self._id_column]
        if origins.get(name) != origin:
            self.folder.write(_ORIGINS, json.dumps(origins | {name: origin}).encode())


class AnswerFiles:
    """Writes them, given answers about the rows of `records`, which may be a sample."""

    def __init__(self, stored: StoredAnswers, records: Records) -> None:
        self.folder, self.shown, self._stored, self._records = stored.folder, stored.shown, stored, records

    def save(self, answers: Answers) -> None:
        """Write the steps, durably. A line that a later one replaced has its answer under `replaced`."""
        if self.folder.read(ANSWERS) != self._stored.saved:
            raise RunError(
                f"{self.shown()} was changed by another program, so this answer was not saved. Start again."
            )
        lines = [*self._lines(answers)]
        more = [name for name in ("group", "step", "replaced") if any(name in line for line in lines)]
        header = ["a", "b", "link", *more]
        content = to_csv(header, ([line.get(name, "") for name in header] for line in lines))
        self._stored.record(ANSWERS)
        with recorded(self.folder, OF_ANSWERS) as written:
            written.write(ANSWERS, content)
        self._stored.saved = content

    def suggest(self, pairs: np.ndarray, answers: Answers) -> str:
        """Write a constraints file with blank links, and give its path. One that was changed is kept."""
        records = self._records
        ends, cells = records.ids(pairs.ravel()), records.cells(pairs.ravel(), records.shown(MOST_COLUMNS))
        header = ["a", "b", "link", *(f"{column} ({end})" for column in cells for end in "ab")]
        rows = (
            [*ends[i : i + 2], "", *(value for values in cells.values() for value in values[i : i + 2])]
            for i in range(0, len(ends), 2)
        )
        content = to_csv(header, rows)
        names = (f"suggestions{f'-{number}' if number > 1 else ''}.csv" for number in count(1))
        with recorded(self.folder, OF_ANSWERS) as written:
            name = next(name for name in names if written.is_replaceable(name, content))
            self._stored.record(name, answers.constraints.digest)
            written.write(name, content)
        return self.shown(name)

    def stale_suggestions(self, answers: Answers) -> list[str]:
        """The paths of unanswered suggestions that were made for other data or other answers."""
        current, origins = (
            [self._stored.dataset.data_hash, answers.constraints.digest],
            self._stored.origins(),
        )
        names, written = filter(_SUGGESTIONS.fullmatch, self.folder.names()), Written(self.folder, OF_ANSWERS)
        return [
            self.shown(name)
            for name in names
            if origins.get(name, [])[:2] != current and written.is_intact(name)
        ]

    def _lines(self, answers: Answers) -> Iterator[dict[str, Any]]:
        last = {rows: number for number, step in enumerate(answers.steps, 1) for rows, _ in step}
        for number, step in enumerate(answers.steps, 1):
            for rows, value in step:
                line: dict[str, Any] = dict(zip("ab", self._records.ids(np.array(rows)), strict=False))
                column, text = (
                    ("link", _LINKS[value]) if len(rows) == 2 or value is None else ("group", value)
                )
                line["replaced" if last[rows] > number and value is not None else column] = text
                yield line | ({"step": number} if len(step) > 1 else {})


def _using(count: int, path: str) -> str:
    return f"using the {count:,} answer{'s' * (count != 1)} in {path}"


def _is_untouched(content: bytes | None) -> bool:
    """Whether there is no such file, or one that is laid out as it was written and has no answer."""
    rows = list(csv.reader(io.StringIO((content or b"").decode(errors="replace"), newline="")))
    return not rows or (rows[0][:3] == ["a", "b", "link"] and not any(any(row[2:3]) for row in rows[1:]))
