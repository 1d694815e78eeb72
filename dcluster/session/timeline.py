"""A session's edits, and the clusters that they and a choice lead to."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import pandas as pd

from dcluster.hashing import array_digest, digest
from dcluster.selection.answers.answers import Answers
from dcluster.selection.choice.choose import Choice
from dcluster.selection.clusters.clusters import Clusters, Edit
from dcluster.selection.clusters.numbers import renumbered
from dcluster.selection.clusters.refining import refined, with_answers
from dcluster.selection.task import FittedTask
from dcluster.selection.trend import Trends
from dcluster.session.options import Options
from dcluster.session.result import Result

if TYPE_CHECKING:
    from dcluster.session.folder.stored_edits import StoredEdits

_REMEMBERED = 32  # states, to which undoing an answer returns with the same numbers and names


class Timeline:
    """Which rows are together depends on the last edit and the answers alone.

    The numbers and the generated names follow those of the state that was `shown` last. A session with no
    folder and no edit keeps none, so that its result is that of `select`.
    """

    def __init__(
        self,
        fitted: FittedTask,
        options: Options,
        stored: "StoredEdits | None",
        edits: Sequence[Edit],
        shown: Clusters | None,
    ) -> None:
        self._fitted, self._options, self._stored, self._shown = fitted, options, stored, shown
        self._set_edits(edits)
        self._states = {(len(edits), shown.basis): shown} if shown else {}

    def carried_over(self, fitted: FittedTask, stored: "StoredEdits | None") -> "Timeline":
        """The timeline on another sample of the same data."""
        positions = pd.Index(self._fitted.task.records.numbers).get_indexer(
            pd.Index(fitted.task.records.numbers)
        )
        edits = [
            each._replace(before=each.before.on_rows(positions), after=each.after.on_rows(positions))
            for each in self.edits
        ]
        return Timeline(fitted, self._options, stored, edits, self._shown and self._shown.on_rows(positions))

    def result(self, choice: Choice, answers: Answers) -> Result:
        """The result to show for a choice. With a folder, its numbers and names are stored."""
        basis = self._basis(choice, answers)
        if self.edits and self.edits[-1].after.basis == basis:
            clusters = self.edits[-1].after
        elif not (known := self._states.get((len(self.edits), basis))):
            clusters = self._succeeding(self._refined(Clusters.of(choice, basis), answers))
        else:
            clusters = known
        choice = choice.chooser.candidate(clusters.pick) if clusters.pick else choice
        return self._show(
            Result(
                fitted=self._fitted, choice=choice, answers=answers, clusters=clusters, options=self._options
            )
        )

    def add(self, text: str, n_answers: int, before: Result, after: Result) -> Result:
        """Store an edit, and give its result."""
        clusters = with_answers(after.named_clusters, after.fitted_labels, after.answers)
        clusters = replace(clusters, asked=self._fitted.task.asked_digest)
        edit = Edit(text, n_answers, before.named_clusters, clusters)
        if self._stored:
            self._stored.add(edit)
        self._set_edits([*self.edits, edit])
        after.clusters = clusters
        return self._show(after)

    def undo(self) -> Edit:
        """Take back the last edit."""
        *earlier, last = self.edits
        if self._stored:
            self._stored.drop_last()
        self._set_edits(earlier)
        self._states = {key: state for key, state in self._states.items() if key[0] <= len(earlier)}
        self._remember(last.before)
        return last

    def _basis(self, choice: Choice, answers: Answers) -> str:
        """A hash of all that a state depends on, besides the edits."""
        task, pool = self._fitted.task, [fit.key for fit in self._fitted.pool.fits]
        groups = sorted((str(name), int(rows[0])) for name, rows in answers.groups.items())
        said = answers.constraints.digest, groups
        return digest(
            task.dataset.data_hash, pool, task.seed, task.asked_digest, said, array_digest(choice.labels)
        )

    def _set_edits(self, edits: Sequence[Edit]) -> None:
        self.edits = tuple(edits)
        self.trends = Trends(
            lambda answers: self._refined(Clusters.of(self._fitted.choose(answers)), answers).homes,
            self._fitted.pool.compared_rows,
        )

    def _refined(self, fresh: Clusters, answers: Answers) -> Clusters:
        return refined(edits[-1].after, fresh, self._fitted.task, answers) if (edits := self.edits) else fresh

    def _succeeding(self, clusters: Clusters) -> Clusters:
        if not self._shown:
            return clusters
        homes = renumbered(clusters.homes, self._shown.homes, clusters.kept)
        names = {cluster: name for cluster, name in self._shown.names_for(homes).items() if not name.is_given}
        return replace(clusters, homes=homes, names={**names, **clusters.names})

    def _show(self, result: Result) -> Result:
        self.trends.remember(result.answers, result.clusters.homes)
        result.edits, result.is_remembered = self.edits, bool(self._stored or self.edits)
        if result.is_remembered:
            self._remember(result.named_clusters)
        else:
            self._shown, self._states = None, {}
        return result

    def _remember(self, clusters: Clusters) -> None:
        if self._stored:
            self._stored.show(clusters)
        self._shown = self._states[len(self.edits), clusters.basis] = clusters
        self._states = dict([*self._states.items()][-_REMEMBERED:])
