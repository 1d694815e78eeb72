"""The question panel: the next question, the keys of the groups, and the answers and edits so far."""

import threading

import numpy as np

from dcluster.errors import InputError
from dcluster.page.fields import rows_of
from dcluster.page.reading import Json, Reader
from dcluster.page.visit import Visit, version_of
from dcluster.selection.answers.answers import Answer, Answers
from dcluster.selection.clusters.clusters import Edit
from dcluster.selection.explain.names import checked_name, quoted

MOST_LISTED = 300

_KEYS, _LIKELY = 9, 4  # groups that have a number, and others that are offered for a row
_WORDS = {True: "Same", False: "Different", None: "Unsure"}


class Panel:
    """Each public method that takes a request answers the one of its name."""

    def __init__(self, visit: Visit, reader: Reader) -> None:
        self._visit, self._session, self._reader = visit, visit.session, reader
        self._asked: dict[tuple[str, bool], tuple[int, ...] | None] = {}
        self._keys: dict[str, int] = {}

    def question(self, request: Json) -> Json:
        """The next one, about a pair or a single row, and the answers and edits so far."""
        version, answers, by_rows = self._visit.version, self._visit.answers, request.get("mode") == "rows"
        rows, task = self._next(answers, by_rows), self._session.task
        if rows and not by_rows:
            threading.Thread(target=self._think_ahead, args=(answers, rows), daemon=True).start()
        latest = [*dict.fromkeys(rows for rows, _ in reversed(answers.steps))]
        return {
            "dataset": task.dataset.name,
            "n_rows": len(task.whole.X),
            "n_sampled": answers.n_rows if task.sample else None,
            "version": version,
            "question": rows and self._shown(rows, answers),
            "n_answers": len(latest),
            "history": [self.listed(Answer(rows, answers.standing[rows])) for rows in latest[:MOST_LISTED]],
            "edits": [edit.text for edit in reversed(self._session.edits)],
            "can_undo": bool(answers.steps or self._session.edits),
        }

    def answer(self, request: Json) -> Json:
        """One that was just given, as by a second tab or a repeated request, is not added again."""
        rows, value = rows_of(request, self._visit.answers.n_rows), request.get("value")
        if len(rows) == 2 and not (value is None or isinstance(value, bool)):
            raise InputError("An answer about a pair is true, false or null.")

        def add(answers: Answers) -> Answers:
            said = (
                value if len(rows) == 2 or value is None else self._session.group_called(checked_name(value))
            )
            is_repeated = rows in answers.standing and answers.standing[rows] == said
            is_confirmed = len(rows) == 1 and request.get("version") == self._visit.version
            return answers if is_repeated and not is_confirmed else answers.then(Answer(rows, said))

        self._visit.answer(add)
        return self.question(request)

    def undo(self, request: Json) -> Json:
        if isinstance(undone := self._visit.undo(request.get("version")), Edit):
            return self.question(request) | {"done": f"Undid the edit: {undone.text}."}
        ids, value = self._session.task.records.ids(np.array(undone.rows)), self.listed(undone)["value"]
        about = f"row{'s' * (len(ids) > 1)} {' and '.join(ids)}"
        return self.question(request) | {
            "done": f"Undid the answer {quoted(str(_WORDS.get(value, value)))} for {about}."
        }

    def rows(self, request: Json) -> Json:
        """One row or two, as a question shows them."""
        answers = self._visit.answers
        return self._shown(rows_of(request, answers.n_rows), answers, has_groups=not request.get("brief"))

    def listed(self, answer: Answer) -> Json:
        """An answer as a line of a list."""
        rows, value = answer
        is_group = len(rows) == 1 and value is not None
        return {
            "rows": self._reader.gists(np.array(rows)),
            "value": self._session.group_name(value) if is_group else value,
        }

    def _next(self, answers: Answers, by_rows: bool) -> tuple[int, ...] | None:
        """A question stays as it was first put, also once the candidates are fitted."""
        if (key := (version_of(answers), by_rows)) not in self._asked:
            questions = self._visit.questions
            row = questions.row(answers) if by_rows else None
            self._asked.setdefault(
                key, questions.pair(answers) if not by_rows else None if row is None else (row,)
            )
        return self._asked[key]

    def _think_ahead(self, answers: Answers, pair: tuple[int, ...]) -> None:
        for same in (True, False):
            if answers is self._visit.answers:
                self._next(answers.then(Answer(pair, same)), False)

    def _shown(self, rows: tuple[int, ...], answers: Answers, *, has_groups: bool = True) -> Json:
        picture, earlier = self._visit.picture, self.listed(Answer(rows, answers.standing.get(rows)))["value"]
        shown = self._reader.shown(rows, picture.result if picture else None) | {"earlier": earlier}
        if len(rows) == 2 or not has_groups:
            return shown
        keys = self._keyed(names := self._session.group_names(answers))
        ranked = self._visit.questions.likely_groups(answers, rows[0]) if len(keys) < len(names) else []
        likely = [name for name in dict.fromkeys(map(self._session.group_name, ranked)) if name not in keys]
        numbered = sorted((number, name) for name, number in keys.items())
        return shown | {"groups": names, "numbered": numbered, "likely": likely[:_LIKELY]}

    def _keyed(self, names: list[str]) -> dict[str, int]:
        """The groups' number keys. Each keeps its own while it exists, and a new one takes a free one."""
        keys = {name: number for name, number in self._keys.items() if name in names}
        free = (number for number in range(1, _KEYS + 1) if number not in keys.values())
        keys |= dict(zip([name for name in names if name not in keys], [*free], strict=False))
        self._keys = keys
        return keys
