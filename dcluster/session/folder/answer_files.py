"""The files that the command line and the page write while they ask: answers and suggestions."""

from itertools import count

import numpy as np

from dcluster.selection.answers.answers import Answers
from dcluster.selection.explain.records import Records
from dcluster.selection.large.sample import Sample
from dcluster.session.folder.files import ANSWERS, to_csv
from dcluster.session.folder.origins import read_origin, write_origin
from dcluster.session.folder.stored_answers import SUGGESTIONS, StoredAnswers
from dcluster.store.written import OF_ANSWERS, Written, recorded
from dcluster.warn import warn

MOST_COLUMNS = 40  # of the rows in a file of suggestions


class AnswerFiles:
    """Writes a folder's answers and suggestions about the rows of `records`, which may be a `sample`."""

    def __init__(self, stored: StoredAnswers, records: Records, sample: Sample | None = None) -> None:
        self.folder, self.shown = stored.folder, stored.shown
        self._stored, self._records, self._sample = stored, records, sample

    def save(self, answers: Answers) -> None:
        numbers = self._records.numbers
        self._stored.save(answers.renumbered(lambda rows: numbers[np.asarray(rows)], 0).steps, self._sample)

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
        origin = self._stored.origin_of({*records.numbers[pairs.ravel()].tolist()}, self._sample)
        origin.constraints = answers.constraints.digest
        names = (f"suggestions{f'-{number}' if number > 1 else ''}.csv" for number in count(1))
        with recorded(self.folder, OF_ANSWERS) as written:
            name = next(name for name in names if written.is_replaceable(name, content))
            self.folder.remove(name)  # so that no kill leaves the old pairs under the new origin
            write_origin(self.folder, name, origin)
            written.write(name, content)
        return self.shown(name)

    def forget_dropped(self, answers: Answers) -> None:
        """Clear earlier files of columns that are now dropped. One that the user changed is only named."""
        encoder = self._stored.dataset.encoder
        if not (hidden := {*(encoder.dropped if encoder else ())} - {self._records.dataset.id_column}):
            return
        if (origin := read_origin(self.folder, ANSWERS)) and origin.id_column in hidden:
            self.save(answers)
        hidden -= {*self._records.shown(MOST_COLUMNS)}
        with recorded(self.folder, OF_ANSWERS) as written:
            for name in filter(SUGGESTIONS.fullmatch, self.folder.names()):
                header = (self.folder.read(name) or b"").decode(errors="replace").partition("\n")[0]
                ids = (origin := read_origin(self.folder, name)) and origin.id_column
                held = sorted(column for column in hidden if column == ids or f"{column} (a)" in header)
                if held and written.is_intact(name):
                    written.remove(name)
                    write_origin(self.folder, name, None)
                elif held:
                    warn(f"{self.shown(name)} was changed by you, and still holds {held[0]!r}.")

    def stale_suggestions(self, answers: Answers) -> list[str]:
        """The paths of unanswered suggestions that were made for other data or other answers."""
        current, written = (
            (self._stored.dataset.data_hash, answers.constraints.digest),
            Written(self.folder, OF_ANSWERS),
        )
        origins = {
            name: read_origin(self.folder, name)
            for name in filter(SUGGESTIONS.fullmatch, self.folder.names())
        }
        return [
            self.shown(name)
            for name, origin in origins.items()
            if not (origin and (origin.data, origin.constraints) == current) and written.is_intact(name)
        ]
