"""The answers in `select`'s folder: answers.csv, and suggestions that were filled in."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from dcluster.data import ConstraintSet
from dcluster.data.files.locations import is_url
from dcluster.data.labels.constraint_files import naming_column, read_answer_lines, read_pairs_and_groups
from dcluster.errors import DamageError, RunError
from dcluster.preprocess import Dataset
from dcluster.preprocess.datasets.subsets import take
from dcluster.selection.answers.answers import Answer, Answers
from dcluster.selection.answers.constraints import merged
from dcluster.selection.large.sample import Sample
from dcluster.session.folder.files import ANSWERS, to_csv
from dcluster.session.folder.origins import FORMER, Origin, id_column_of, read_origin, replacing, write_origin
from dcluster.session.folder.row_keys import Key, keys_of, telling_columns
from dcluster.store import open_results
from dcluster.store.folder import Folder
from dcluster.store.journal import open_journal
from dcluster.store.manifest import MANIFEST
from dcluster.store.written import OF_ANSWERS, free_name, recorded
from dcluster.warn import warn

SUGGESTIONS = re.compile(r"suggestions(-\d+)?\.csv")
_LINKS = {True: "must-link", False: "cannot-link", None: "skip"}

Steps = Sequence[Answer]
NamedSteps = list[tuple[tuple[str, ...], Any]]
"""Answers whose rows go by the names that a file has for them."""


class StoredAnswers:
    """Reads and writes a folder's answers. Rows are numbered as in the whole dataset. `say` gets notes.

    An answer about a row that has left the data is set aside: it stays in its file, and counts again if the
    row comes back.

    Attributes:
        with_edits: If the file has edits in the form of answers, as 0.1.0 wrote them: all its lines.
    """

    def __init__(self, out: str, dataset: Dataset, say: Callable[[str], None]) -> None:
        self.folder, self.dataset, self._out, self._say = Folder(out), dataset, out.rstrip("/"), say
        self._saved = self.folder.read(ANSWERS)
        self.with_edits: Answers | None = None
        self._origin = Origin(data="")
        self._set_aside: NamedSteps = []
        self._found: dict[str, int] = {}
        self._known: dict[int, tuple[str, Key]] = {}

    def shown(self, name: str = ANSWERS) -> str:
        return f"{self.folder.shown.rstrip('/')}/{name}"

    def added_to(self, given: Answers, paths: Sequence[str] = ()) -> Answers:
        """All that is known: what was `given`, the constraints files at `paths`, and the folder's answers."""
        suggestions = [*filter(SUGGESTIONS.fullmatch, self.folder.names())]
        own = [name for name in (ANSWERS, *suggestions) if read_origin(self.folder, name)]
        own_paths = {path for name in own for path in (self.folder.path(name), f"{self._out}/{name}")}
        others = [path for path in paths if (path if is_url(path) else Folder(path).root) not in own_paths]
        read = [read_pairs_and_groups(path, self.dataset.rows()) for path in others]
        placed = (Answer((row,), group) for _, groups in read for row, group in groups)
        groups = Answers(given.n_rows, labelled=given.labelled).then(*placed).groups
        pairs = merged([given.given, *(pairs for pairs, _ in read), *map(self._filled_in, suggestions)])
        known = Answers(given.n_rows, pairs, groups)
        if not self._saved:
            return known
        self._origin, self._found, lines, self._set_aside = self._read(ANSWERS)
        named = {str(name): name for name in groups}  # A group named 3 is "3" in the file.
        steps = [
            Answer(rows, named.get(value, value) if len(rows) == 1 else value) for (rows, value), _ in lines
        ]
        said = known.then(*(step for step, (_, is_edit) in zip(steps, lines, strict=True) if not is_edit))
        self.with_edits = known.then(*steps) if any(is_edit for _, is_edit in lines) else None
        self._report(ANSWERS, len(said.steps), len(self._set_aside), self._origin)
        return said

    def drop_edits(self, steps: Steps, sample: Sample | None) -> None:
        """Write the file without its edits, once those are stored as such. A copy of it is set aside."""
        self.folder.write(copy := free_name(self.folder, ANSWERS), self._saved or b"")
        self.save(steps, sample)
        self.with_edits = None
        self._say(
            f"the edits in {self.shown()} are no longer answers; the file as it was is {self.shown(copy)}"
        )

    def check_unchanged(self, outcome: str) -> None:
        """Refuse to go on if the file is not the one that was read. `outcome` says what follows from that."""
        if self.folder.read(ANSWERS) not in (self._saved, None):
            raise RunError(f"{self.shown()} was changed by another program, so {outcome}. Start again.")

    def save(self, steps: Steps, sample: Sample | None = None) -> None:
        """Write the steps, durably. The rows of a `sample` need not be read again."""
        self.check_unchanged("this answer was not saved")
        if not {ANSWERS, MANIFEST} & {*self.folder.names()}:  # The folder was deleted meanwhile.
            with open_journal(self.folder, ()):
                pass
        returning = {self._found.get(name, -1) for names, _ in self._set_aside for name in names}
        rows = {row for answer in steps for row in answer.rows} | returning - {-1}
        origin, kept = self._with_set_aside(self.origin_of(rows, sample))
        named = [(tuple(self._known[row][0] for row in rows), value) for rows, value in steps]
        content = _as_csv(kept + named)
        stored = read_origin(self.folder, ANSWERS)
        is_renamed = stored and (stored.data, stored.id_column) != (origin.data, origin.id_column)
        write_origin(
            self.folder,
            ANSWERS,
            replacing(origin, stored, self._saved) if stored and is_renamed and self._saved else origin,
        )
        with recorded(self.folder, OF_ANSWERS) as written:
            written.write(ANSWERS, content)
            self._saved = content
        if is_renamed:
            write_origin(self.folder, ANSWERS, origin)

    def origin_of(self, rows: Iterable[int], sample: Sample | None = None) -> Origin:
        """The origin of a file that is written now and names these rows."""
        keys = dict(self.named(rows, sample).values())
        return Origin(data=self.dataset.data_hash, id_column=id_column_of(self.dataset), keys=keys)

    def named(self, rows: Iterable[int], sample: Sample | None = None) -> dict[int, tuple[str, Key]]:
        """The name and the key of each of those rows. A row is read only once."""
        rows = sorted({*rows})
        if len(new := np.array([row for row in rows if row not in self._known], np.int64)):
            is_held = sample and np.isin(new, sample.rows).all()
            some = (
                take(sample.dataset, sample.rows.searchsorted(new))
                if sample and is_held
                else take(self.dataset, new)
            )
            names = map(str, new if some.ids is None else some.ids)
            self._known |= zip(
                new.tolist(), zip(names, keys_of(some, self._columns), strict=True), strict=True
            )
        return {row: self._known[row] for row in rows}

    @cached_property
    def _columns(self) -> list[str]:
        return telling_columns(self.dataset)

    def _read(self, name: str) -> tuple[Origin, dict[str, int], list[tuple[Answer, bool]], NamedSteps]:
        """A file's origin, each name's row, each answer with whether it is of an edit, and those left out."""
        lines = read_answer_lines(f"{self._out}/{name}", self.dataset.layout)
        names = {each for line in lines for each in line.names}
        origin = read_origin(self.folder, name) or self._guessed_origin(name, sorted(names))
        origin = origin.migrated(self.dataset)
        found = origin.find(names, self.dataset)
        if found and MANIFEST in self.folder.names():  # The keys keep up with the data's columns and values.
            named = self.named(found.values())
            keys = origin.keys | {each: named[row][1] for each, row in found.items()}
            write_origin(self.folder, name, origin := origin.model_copy(update={"keys": keys}))
        present, gone, sizes = [], [], Counter(line.step for line in lines if line.step)
        for own, value, step in lines:
            if len(rows := {found.get(each, -1) for each in own} - {-1}) == len(own):
                present.append((Answer(tuple(sorted(rows)), value), sizes[step] > 1))
            elif value is not None or name == ANSWERS:
                gone.append((own, value))
        return origin, found, present, gone

    def _guessed_origin(self, name: str, names: list[str]) -> Origin:
        """The origin of a file that has none recorded: it is taken to be about the last run's data."""
        column = naming_column(names, self.dataset.rows(), self.shown(name)) if names else None
        return Origin(data=next(iter(self._data_hashes()), self.dataset.data_hash), id_column=column)

    def _data_hashes(self) -> list[str]:
        if MANIFEST not in self.folder.names():
            return []
        with suppress(DamageError):
            return open_results(self._out).table("datasets").data_hash.tolist()
        with open_journal(self.folder, ()) as journal:  # which repairs it
            return journal.query("from journal.datasets")["data_hash"].to_pylist()

    def _filled_in(self, name: str) -> ConstraintSet:
        """The answers in a file of suggestions."""
        answers = []
        if not _is_untouched(self.folder.read(name)):
            origin, _, lines, gone = self._read(name)
            answers = [each for each, _ in lines if len(each.rows) == 2 and each.value is not None]
            self._report(name, len(answers), len(gone), origin)
        return ConstraintSet(
            *(np.array([rows for rows, same in answers if same is link]) for link in (True, False))
        )

    def _report(self, name: str, n_used: int, n_set_aside: int, origin: Origin) -> None:
        self._say(f"using the {n_used:,} answer{'s' * (n_used != 1)} in {self.shown(name)}")
        if n_set_aside:
            cause = (
                "a row that has left the data. Such an answer is kept, and counts again if its row comes back"
            )
            if not origin.keys and origin.id_column is None and not origin.is_of(self.dataset):
                cause = (
                    "row numbers of other data. If the rows kept their order, move the file, and pass it as "
                    "--constraints with --match-by number"
                )
            elif origin.id_column in self.dataset.column_names and not origin.names_hold(self.dataset):
                cause += f". If {origin.id_column!r} still names the same rows, give it as --id"
            answers = f"{n_set_aside:,} answer{'s' * (n_set_aside > 1)}"
            warn(f"{self.shown(name)}: set aside {answers} about {cause}.")

    def _with_set_aside(self, origin: Origin) -> tuple[Origin, NamedSteps]:
        """The origin with the set-aside rows added, and their steps, renamed where names would clash."""
        former, keys, new_names = self._origin, dict(origin.keys), {}
        names = sorted({name for own, _ in self._set_aside for name in own}, key=len, reverse=True)
        is_same_id = bool(names) and origin.id_column is not None and origin.id_column == former.id_column
        ids_hold = is_same_id and former.names_hold(self.dataset)
        for name in names:
            if name in self._found:
                new_names[name] = self._known[self._found[name]][0]
                continue
            new = name
            while new in new_names.values() or not (ids_hold or new.startswith(FORMER)):
                new = FORMER + new
            new_names[name] = new
            if name in former.keys:
                keys[new] = former.keys[name]
        steps = [(tuple(new_names[name] for name in own), value) for own, value in self._set_aside]
        return origin.model_copy(update={"keys": keys}), steps


def _as_csv(steps: NamedSteps) -> bytes:
    """The content of answers.csv. An answer that a later one overrules is in the column `replaced`."""
    lines = [*_lines(steps)]
    header = [
        "a",
        "b",
        "link",
        *(name for name in ("group", "replaced") if any(name in each for each in lines)),
    ]
    return to_csv(header, ([line.get(name, "") for name in header] for line in lines))


def _lines(steps: NamedSteps) -> Iterator[dict[str, Any]]:
    last = {frozenset(names): number for number, (names, _) in enumerate(steps)}
    for number, (names, value) in enumerate(steps):
        column, text = ("link", _LINKS[value]) if len(names) == 2 or value is None else ("group", str(value))
        is_replaced = last[frozenset(names)] > number and value is not None
        yield dict(zip("ab", names, strict=False)) | {"replaced" if is_replaced else column: text}


def _is_untouched(content: bytes | None) -> bool:
    """Whether a file of suggestions is absent, or still has its columns and no answer."""
    rows = list(csv.reader(io.StringIO((content or b"").decode(errors="replace"), newline="")))
    return not rows or (rows[0][:3] == ["a", "b", "link"] and not any(any(row[2:3]) for row in rows[1:]))
