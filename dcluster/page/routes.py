"""What the page may ask of a visit about its clusters, and the JSON that it gets."""

import numpy as np

from dcluster.errors import InputError, RunError
from dcluster.page.fields import one_of, rows_of, whole_number
from dcluster.page.panel import Panel
from dcluster.page.picture import Picture
from dcluster.page.reading import PAGE_ROWS, Json, Reader
from dcluster.page.server import Routes
from dcluster.page.visit import Visit
from dcluster.selection.clusters.edits import MOST_MOVED
from dcluster.selection.explain import Card
from dcluster.selection.explain.names import LONGEST_NAME, checked_name
from dcluster.selection.model import FILE_NAME
from dcluster.session import editor
from dcluster.session.editor import Proposal
from dcluster.session.folder.files import LABELS
from dcluster.session.result import Result


class Replies:
    """Each public method that takes a request answers the one of its name."""

    def __init__(self, visit: Visit) -> None:
        self._visit, self._session = visit, visit.session
        self._reader = Reader(visit.session.task.records)
        self.panel = Panel(visit, self._reader)

    def routes(self) -> Routes:
        own = "picture", "alternatives", "members", "search", "parts", "edit", "finish"
        of_panel = {name: getattr(self.panel, name) for name in ("question", "answer", "undo", "rows")}
        return of_panel | {name: getattr(self, name) for name in own}

    def picture(self, request: Json) -> Json:
        """The map and the cards, if anything has changed since the `news` that the page has seen.

        It never waits for a change, since a browser has only six connections for all its tabs.
        """
        visit, news = self._visit, self._visit.news
        if request.get("news") == news:
            return {"news": news}
        picture, version = visit.picture, visit.version
        return {
            "news": news,
            "version": version,
            "trouble": visit.trouble,
            "finished": self._finished(),
            "picture": picture and self._drawn(picture) | {"is_current": picture.version == version},
        }

    def alternatives(self, _: Json) -> Json:
        """Other clusterings, each with the labels that taking it would give."""
        picture = self._picture()
        others = [
            {"rank": rank, "n_clusters": count, "difference": difference}
            | {"labels": editor.take(picture.result, rank).after.fitted_labels[picture.rows].tolist()}
            for rank, count, difference, _ in picture.result.comparison.alternatives
        ]
        return {"picture": picture.number, "alternatives": others}

    def members(self, request: Json) -> Json:
        """A page of a cluster's rows."""
        with self._visit.choosing():  # not the picture's, which may not show the last move yet
            result = self._session.current()
        cluster, page = one_of(request, "cluster", result.names), whole_number(request, "page") or 0
        return self._reader.members(
            result, cluster, page, is_doubtful_first=request.get("order") == "doubtful"
        )

    def search(self, request: Json) -> Json:
        try:
            words, picture = checked_name(request.get("words")), self._visit.picture
        except InputError:
            raise InputError(f"A search has 1 to {LONGEST_NAME} printable characters.") from None
        page, rows = self._reader.search(
            words, whole_number(request, "page") or 0, picture.result if picture else None
        )
        return page | {"drawn": np.intersect1d(rows, picture.rows).tolist() if picture else []}

    def parts(self, request: Json) -> Json:
        """What splitting a cluster would give."""
        rows = self._picture().rows
        with self._visit.choosing():
            version, proposal = self._visit.version, self._split(self._session.current(), request)
        labels = proposal.after.fitted_labels[rows].tolist()
        return {"seen": version, "cards": [*map(self._card, proposal.parts)], "labels": labels}

    def edit(self, request: Json) -> Json:
        """Make an edit, and reply as to `question`."""
        text = self._visit.edit(lambda result: self._proposed(result, request))
        return self.panel.question(request) | {"done": f"{text}."}

    def finish(self, _: Json) -> Json | None:
        self._visit.finish()
        return self._finished()

    def _proposed(self, result: Result, request: Json) -> Proposal:
        """A cluster keeps its number while answers come in. What had a preview needs the version `seen`."""
        action = request.get("action")
        if action in ("split", "take", "level") and request.get("seen") != self._visit.version:
            raise RunError("The clusters have changed since that preview. Look at it again.")
        match action:
            case "rename":
                return editor.rename(
                    result, one_of(request, "cluster", result.names), checked_name(request.get("name"))
                )
            case "merge":
                return editor.merge(
                    result,
                    [
                        one_of({"cluster": request.get(each)}, "cluster", result.names)
                        for each in ("into", "cluster")
                    ],
                )
            case "split":
                return self._split(result, request)
            case "move":
                numbers = result.task.records.numbers[[*rows_of(request, result.answers.n_rows, MOST_MOVED)]]
                return editor.move(result, numbers.tolist(), one_of(request, "cluster", result.names))
            case "take":
                return editor.take(
                    result, one_of(request, "rank", range(1, len(result.choice.agreements) + 1))
                )
            case "level":
                return editor.use_level(result, one_of(request, "level", range(len(result.ladder.levels))))
            case "afresh":
                return self._session.proposed_afresh()
        raise InputError(f"There is no edit {action!r}.")

    def _split(self, result: Result, request: Json) -> Proposal:
        cluster = one_of(request, "cluster", result.names)
        return self._session.proposed_split(cluster, whole_number(request, "n_clusters"))

    def _picture(self) -> Picture:
        if not (picture := self._visit.picture):
            raise RunError("There are no clusters yet: the candidates are being fitted.")
        return picture

    def _drawn(self, picture: Picture) -> Json:
        result = picture.result
        return {
            "number": picture.number,
            "version": picture.version,
            "is_unaided": not (len(result.answers.constraints) or result.edits),
            "rows": picture.rows.tolist(),
            "places": picture.places.round(4).tolist(),
            "labels": result.fitted_labels[picture.rows].tolist(),
            "cards": [*map(self._card, sorted(result.sample_cards, key=lambda card: -card.n_rows))],
            "confidence": picture.confidence,
            "objection": result.objection,
            "broken": picture.broken,
            "trend": picture.trend and str(picture.trend),
            "doubtful": [*map(self.panel.listed, picture.doubtful[:PAGE_ROWS])],
            "levels": self._levels(picture) if picture.is_advised else None,
        }

    def _levels(self, picture: Picture) -> list[Json]:
        """Each level's names and labels. One above the clusters also has each cluster's `parents`."""
        (levels, own, _), labels = picture.result.ladder, picture.result.fitted_levels
        firsts = np.unique(labels[:, own], return_index=True)[1]
        return [
            {
                "is_own": i == own,
                "names": [(cluster, name.text) for cluster, name in level.names.items()],
                "labels": labels[picture.rows, i].tolist(),
                "parents": labels[firsts][:, [own, i]].tolist() if i < own else None,
            }
            for i, level in enumerate(levels)
        ]

    def _card(self, card: Card) -> Json:
        return {
            "cluster": card.cluster,
            "name": card.name,
            "n_rows": card.n_rows,
            "share": card.share,
            "marks": [[each.label, each.text, each.overall_text] for each in card.marks],
            "key_words": card.key_words,
            "rule": card.rule and card.rule._asdict(),
            "typical": self._reader.gists(card.typical),
        }

    def _finished(self) -> Json | None:
        if not (result := self._visit.result):
            return None
        shown = self._session.stored.shown
        paths = {"Labels": shown(LABELS), "Report": shown("report.html"), "Model": shown(FILE_NAME)}
        return {"n_clusters": result.n_clusters, "files": paths}
