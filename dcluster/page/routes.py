"""What the page may ask of a visit, and the JSON that it gets."""

import threading
from collections.abc import Hashable
from typing import Any

import numpy as np

from dcluster.errors import InputError, RunError
from dcluster.page.picture import Picture
from dcluster.page.server import Routes
from dcluster.page.visit import Visit, version_of
from dcluster.selection.answers.answers import Answer, Answers
from dcluster.selection.edits import Edits
from dcluster.selection.explain import Card, cards_of
from dcluster.selection.model import FILE_NAME
from dcluster.session.folder.files import LABELS

Json = dict[str, Any]

MOST_LISTED, MOST_FOUND, LONGEST_NAME = 300, 30, 200

_KEYS = 9  # groups that have a number
_GIST = 140  # characters


class Replies:
    """Rows go by position, and are shown by id."""

    def __init__(self, visit: Visit) -> None:
        self._visit, self._records = visit, visit.session.task.records
        self._asked: dict[tuple[str, bool], tuple[int, ...] | None] = {}

    def routes(self) -> Routes:
        names = "question", "answer", "undo", "edit", "picture", "rows", "search", "finish"
        return {name: getattr(self, name) for name in names}

    def question(self, request: Json) -> Json:
        """The next one, about a pair or a single row, and the answers so far."""
        answers, by_rows = self._visit.answers, request.get("mode") == "rows"
        rows = self._next(answers, by_rows)
        if rows and not by_rows:
            threading.Thread(target=self._think_ahead, args=(answers, rows), daemon=True).start()
        steps = answers.steps[-MOST_LISTED:]
        return {
            "dataset": self._records.dataset.name,
            "n_rows": len(self._visit.session.task.whole.X),
            "n_sampled": answers.n_rows if self._visit.session.task.sample else None,
            "version": version_of(answers),
            "question": rows and self._shown(rows, answers),
            "n_answers": len(answers.steps),
            "history": [
                self._answer(step[0]) | {"size": len(step)}
                for step in reversed(steps)
                if len(step) > 1 or answers.standing[step[0].rows] == step[0].value
            ],
        }

    def answer(self, request: Json) -> Json:
        """One that was just given, as by a second tab or a repeated request, is not added again."""
        rows, value = self._rows(request), request.get("value")
        if len(rows) == 2 and not (value is None or isinstance(value, bool)):
            raise InputError("An answer about a pair is true, false or null.")

        def add(answers: Answers) -> Answers:
            answer = Answer(
                rows, value if len(rows) == 2 or value is None else _group(request, "value", answers)
            )
            is_repeated = rows in answers.standing and answers.standing[rows] == answer.value
            is_confirmed = len(rows) == 1 and request.get("version") == version_of(answers)
            return answers if is_repeated and not is_confirmed else answers.then(answer)

        self._visit.change(add)
        return self.question(request)

    def undo(self, request: Json) -> Json:
        def take_back(answers: Answers) -> Answers:
            if request.get("version") != version_of(answers):
                raise RunError("The answers have changed in another tab, so nothing was undone.")
            return answers.undone()

        self._visit.change(take_back)
        return self.question(request)

    def edit(self, request: Json) -> Json:
        """Rename, merge or split a cluster, move a row, or take an alternative, as one step of answers."""

        def add(answers: Answers) -> Answers:
            picture = self._visit.picture
            if not picture or request.get("picture") != picture.number or picture.answers is not answers:
                raise RunError("The clusters are changing. Try again when the map has caught up.")
            return answers.then(*step) if (step := self._edited(picture, request)) else answers

        self._visit.change(add)
        return self.question(request)

    def picture(self, request: Json) -> Json:
        """The map and the cards. It waits for a change since the `news` that the page has seen."""
        news, visit = self._visit.news(request.get("news", -1)), self._visit
        reply = {
            "news": news,
            "version": version_of(visit.answers),
            "trouble": visit.trouble,
            "picture": None,
        }
        if not (picture := visit.picture):
            return reply
        others = [
            {"rank": each.rank, "n_clusters": each.n_clusters, "labels": each.labels[picture.rows].tolist()}
            | {"difference": each.difference}
            for each in picture.alternatives
        ]
        return reply | {
            "picture": {
                "number": picture.number,
                "is_current": picture.answers is visit.answers,
                "is_unaided": not len(picture.answers.constraints),
                "rows": picture.rows.tolist(),
                "places": picture.places.round(4).tolist(),
                "labels": picture.choice.labels[picture.rows].tolist(),
                "cards": [*map(self._card, sorted(picture.cards, key=lambda card: -card.n_rows))],
                "confidence": picture.confidence,
                "trend": picture.trend and str(picture.trend),
                "doubtful": [*map(self._answer, picture.doubtful[:MOST_FOUND])],
                "alternatives": others,
            }
        }

    def rows(self, request: Json) -> Json:
        """One row or two, as a question shows them."""
        return self._shown(self._rows(request), self._visit.answers, ranks_groups=not request.get("brief"))

    def search(self, request: Json) -> Json:
        found, picture = self._records.search(_text(request, "words")), self._visit.picture
        drawn = np.intersect1d(found, picture.rows).tolist() if picture else []
        return {"count": len(found), "drawn": drawn, "listed": self._gists(found[:MOST_FOUND])}

    def finish(self, _: Json) -> Json:
        result, shown = self._visit.finish(), self._visit.session.stored.shown
        paths = {"Labels": shown(LABELS), "Report": shown("report.html"), "Model": shown(FILE_NAME)}
        return {"n_clusters": result.n_clusters, "files": paths}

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

    def _edited(self, picture: Picture, request: Json) -> list[Answer]:
        action, labels, cards = request.get("action"), picture.choice.labels, picture.cards
        if action == "take":
            others = {each.rank: each.labels for each in picture.alternatives}
            labels = others[_one_of(request, "rank", others)]
            cards = cards_of(self._records, labels, {})
        names = {card.cluster: card.name for card in cards}
        edits = Edits(self._records.views.main, labels, names, picture.answers)
        match action:
            case "take":
                return edits.keep()
            case "rename":
                return edits.rename(
                    _one_of(request, "cluster", names), _group(request, "name", picture.answers)
                )
            case "merge":
                return edits.merge(_one_of(request, "cluster", names), _one_of(request, "into", names))
            case "split":
                return edits.split(_one_of(request, "cluster", names))
            case "move":
                return edits.move(self._rows(request)[0], _one_of(request, "into", names))
        raise InputError(f"There is no edit {action!r}.")

    def _shown(self, rows: tuple[int, ...], answers: Answers, *, ranks_groups: bool = True) -> Json:
        records, positions = self._records, np.array(rows)
        cells, picture = records.cells(positions, records.shown()), self._visit.picture
        differing = records.differences(positions, [*cells]) if len(rows) == 2 else []
        groups = [*answers.groups] if len(rows) == 1 else []
        if len(groups) > _KEYS and ranks_groups:
            groups = self._visit.questions.likely_groups(answers, rows[0])
        earlier = answers.standing.get(rows)
        return {
            "rows": rows,
            "ids": records.ids(positions),
            "clusters": picture and picture.choice.labels[positions].tolist(),
            "columns": [
                {"name": name, "cells": own, "is_text": name in records.texts, "differs": name in differing}
                for name, own in cells.items()
            ],
            "groups": [*map(str, groups)],
            "earlier": earlier if earlier is None or len(rows) == 2 else str(earlier),
        }

    def _card(self, card: Card) -> Json:
        return {
            "cluster": card.cluster,
            "name": card.name,
            "n_rows": card.n_rows,
            "share": card.share,
            "marks": [[each.label, each.text, each.overall_text] for each in card.marks],
            "key_words": card.key_words,
            "rule": card.rule and card.rule._asdict(),
            "typical": self._gists(card.typical),
        }

    def _answer(self, answer: Answer) -> Json:
        value = answer.value if answer.value is None or len(answer.rows) == 2 else str(answer.value)
        return {"rows": self._gists(np.array(answer.rows)), "value": value}

    def _gists(self, rows: np.ndarray) -> list[Json]:
        """Rows by their ids, with the start of any text."""
        records = self._records
        texts = next(iter(records.cells(rows, records.texts[:1]).values()), [""] * len(rows))
        named = zip(rows.tolist(), records.ids(rows), texts, strict=True)
        return [{"row": row, "id": name, "text": text[:_GIST]} for row, name, text in named]

    def _rows(self, request: Json) -> tuple[int, ...]:
        rows, n_rows = request.get("rows"), self._visit.answers.n_rows
        is_valid = isinstance(rows, list) and all(type(row) is int and 0 <= row < n_rows for row in rows)
        if not (isinstance(rows, list) and is_valid and 1 <= len(rows) == len(set(rows)) <= 2):
            raise InputError(f"`rows` are one or two different numbers from 0 to {n_rows - 1}.")
        return tuple(sorted(rows))


def _text(request: Json, field: str) -> str:
    text = " ".join(value.split()) if isinstance(value := request.get(field), str) else ""
    if not 0 < len(text) <= LONGEST_NAME or any(c < " " or "\ud800" <= c <= "\udfff" for c in text):
        raise InputError(f"A name or a search has 1 to {LONGEST_NAME} printable characters.")
    return text


def _group(request: Json, field: str, answers: Answers) -> Hashable:
    return answers.group_called(_text(request, field))


def _one_of(request: Json, field: str, known: dict[int, Any]) -> int:
    if type(value := request.get(field)) is not int or value not in known:
        raise InputError(f"`{field}` is none of those on the page.")
    return value
