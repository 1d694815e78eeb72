"""The files of suggested pairs, which a user fills in."""

from itertools import count

import numpy as np

from dcluster.selection.answers.answers import Answers
from dcluster.selection.task import Task
from dcluster.session.folder.files import ANSWERS, to_csv
from dcluster.session.folder.origins import read_origin, write_origin
from dcluster.session.folder.stored_answers import SUGGESTIONS, StoredAnswers
from dcluster.store.written import OF_ANSWERS, Written, recorded
from dcluster.warn import warn

MOST_COLUMNS = 40  # of the data, shown beside each suggested pair


def write_suggestions(stored: StoredAnswers, task: Task, pairs: np.ndarray, answers: Answers) -> str:
    """Write a constraints file with blank links, and return its path. A changed file is not replaced."""
    records = task.records
    ends, cells = records.ids(pairs.ravel()), records.cells(pairs.ravel(), records.shown(MOST_COLUMNS))
    header = ["a", "b", "link", *(f"{column} ({end})" for column in cells for end in "ab")]
    rows = (
        [*ends[i : i + 2], "", *(value for values in cells.values() for value in values[i : i + 2])]
        for i in range(0, len(ends), 2)
    )
    content = to_csv(header, rows)
    origin = stored.origin_of({*records.numbers[pairs.ravel()].tolist()}, task.sample)
    origin.constraints = answers.constraints.digest
    names = (f"suggestions{f'-{number}' if number > 1 else ''}.csv" for number in count(1))
    with recorded(stored.folder, OF_ANSWERS) as written:
        name = next(name for name in names if written.is_replaceable(name, content))
        stored.folder.remove(name)  # so that no kill leaves the old pairs under the new origin
        write_origin(stored.folder, name, origin)
        written.write(name, content)
    return stored.shown(name)


def forget_dropped(stored: StoredAnswers, task: Task, said: Answers) -> None:
    """Remove columns that are now dropped from the folder's files. Of a file that the user changed, warn."""
    encoder = stored.dataset.encoder
    if not (hidden := {*(encoder.dropped if encoder else ())} - {task.records.dataset.id_column}):
        return
    if (origin := read_origin(stored.folder, ANSWERS)) and origin.id_column in hidden:
        stored.save(said.steps, task.sample)
    hidden -= {*task.records.shown(MOST_COLUMNS)}
    with recorded(stored.folder, OF_ANSWERS) as written:
        for name in filter(SUGGESTIONS.fullmatch, stored.folder.names()):
            header = (stored.folder.read(name) or b"").decode(errors="replace").partition("\n")[0]
            ids = (origin := read_origin(stored.folder, name)) and origin.id_column
            held = sorted(column for column in hidden if column == ids or f"{column} (a)" in header)
            if held and written.is_intact(name):
                written.remove(name)
                write_origin(stored.folder, name, None)
            elif held:
                warn(f"{stored.shown(name)} was changed by you, and still holds {held[0]!r}.")


def stale_suggestions(stored: StoredAnswers, answers: Answers) -> list[str]:
    """The paths of unanswered suggestions that were made for other data or other answers."""
    current, written = (
        (stored.dataset.data_hash, answers.constraints.digest),
        Written(stored.folder, OF_ANSWERS),
    )
    origins = {
        name: read_origin(stored.folder, name)
        for name in filter(SUGGESTIONS.fullmatch, stored.folder.names())
    }
    return [
        stored.shown(name)
        for name, origin in origins.items()
        if not (origin and (origin.data, origin.constraints) == current) and written.is_intact(name)
    ]
