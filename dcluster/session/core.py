"""The inside of a `Session`, which the command line and the page drive too. Rows go by position."""

import time
from collections.abc import Hashable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import TYPE_CHECKING, Self

import numpy as np

from dcluster.data.tables.arrays import is_lazy
from dcluster.data.tables.columns import folded
from dcluster.errors import RunError
from dcluster.preprocess import Dataset
from dcluster.selection.answers.answers import Answer, Answers
from dcluster.selection.answers.constraints import contradiction_warning, contradictions
from dcluster.selection.choice.choose import Choice
from dcluster.selection.clusters.clusters import Clusters, Edit
from dcluster.selection.row_names import RowNames
from dcluster.selection.task import FittedTask, Task
from dcluster.session import editor
from dcluster.session.editor import Proposal
from dcluster.session.fitting import Fitting
from dcluster.session.options import Options
from dcluster.session.result import Result
from dcluster.session.timeline import Timeline
from dcluster.warn import warn

if TYPE_CHECKING:
    from dcluster.session.folder.results import ResultsFolder
    from dcluster.session.folder.stored_answers import StoredAnswers
    from dcluster.session.folder.stored_edits import StoredEdits


class Core:
    """One dataset with its options, its answers, its edits and its folder.

    :meta private:
    """

    options: Options
    task: Task
    fitted: FittedTask  # from `fit` on
    timeline: Timeline  # likewise
    stored: "StoredAnswers"  # if there is a folder
    _folder: "ResultsFolder | None"
    _stored_edits: "StoredEdits | None"
    _said: Answers  # about the rows of the whole dataset
    _answers: Answers | None  # the same about the rows of `task`, or None until they are next needed
    _chosen: tuple[Answers, Choice] | None
    _result: Result | None
    _kept: Result | None
    _split: tuple[int, int | None, Proposal] | None

    @classmethod
    def open(cls, dataset: Dataset, given: Answers, options: Options, files: Sequence[str] = ()) -> Self:
        """A session that has fitted nothing yet. `files` are the paths of further constraints."""
        session = cls.__new__(cls)
        session._open(dataset, given, options, RowNames(given.n_rows), files)  # noqa: SLF001
        return session

    def fit(self) -> None:
        """Fit the candidates that the folder lacks, and rate them all."""
        task, options = self.task, self.options
        if hasattr(self, "fitted") and self.fitted.task is task:
            return
        self._warn_of_contradictions()
        if self._folder:
            outcomes = self._folder.outcomes(self.answers)
        else:
            outcomes = Fitting(task, options).outcomes(task.planned)
        fitted, stored = task.rated(outcomes), self._stored_edits
        if hasattr(self, "timeline"):
            self.timeline = self.timeline.carried_over(fitted, stored)
        else:
            self.timeline = Timeline(fitted, options, stored, self._first_edits, self._shown_before())
        self.fitted = fitted

    @property
    def answers(self) -> Answers:
        """All that was said, with the rows numbered as in `task`.

        If the answers call for another sample of a large dataset, that is drawn and fitted.
        """
        if self._answers is None:
            if self.task.sample and not self.task.sample.suits(self._said):
                self._resample()
            self._answers = self.task.local(self._said)
        return self._answers

    def record(self, answers: Answers) -> None:
        """Replace `answers` by more or fewer. They are on disk before they are in use."""
        numbers = self.task.records.numbers
        steps = answers.renumbered(lambda rows: numbers[np.asarray(rows)], self._said.n_rows).steps
        self._say(replace(self._said, steps=steps), answers)

    def choose(self, answers: Answers) -> Choice:
        """The clustering that the answers lead to. Nothing is written."""
        if self._chosen is None or not self._chosen[0].says_the_same(answers):
            self._chosen = answers, self.fitted.choose(answers)
        return self._chosen[1]

    def current(self) -> Result:
        """The result of the present answers and edits. Only its numbers and names are written."""
        answers = self.answers
        if self._result is None or not self._result.answers.says_the_same(answers):
            self._result = self.timeline.result(self.choose(answers), answers)
        return self._result

    def keep(self) -> Result:
        """The `current` result, which is written to the folder if it is new."""
        if (result := self.current()) is not self._kept:
            self._warn_of_contradictions()
            if self._folder and self._stored_edits:
                self.stored.check_unchanged("the result was not written")
                self._stored_edits.check_unchanged()
                with self._computing_chunks(self.task.whole):
                    self._folder.keep(result)
            if result.objection and not self.options.command:
                warn(f"{result.objection} To choose without the edits, call Session.choose_afresh.")
            self._kept = result
        return result

    @property
    def edits(self) -> tuple[Edit, ...]:
        return self.timeline.edits if hasattr(self, "timeline") else self._first_edits

    def accept(self, proposal: Proposal) -> None:
        """Make an edit of the `current` result. It is on disk before it is in use."""
        if proposal.before is not self.current():
            raise RunError("The clusters have changed since this edit was begun, so it was not made.")
        if not proposal.is_idle:
            self._result = self.timeline.add(
                proposal.text, len(self._said.steps), proposal.before, proposal.after
            )

    def proposed_split(self, cluster: int, n_clusters: int | None) -> Proposal:
        """A split of the `current` result. The last one is kept, for when it is accepted."""
        result = self.current()
        if not (self._split and self._split[:2] == (cluster, n_clusters) and self._split[2].before is result):
            self._split = cluster, n_clusters, editor.split(result, cluster, n_clusters, self.options)
        return self._split[2]

    def proposed_afresh(self) -> Proposal:
        result = self.current()
        return editor.choose_afresh(result, self.choose(result.answers))

    @property
    def is_edit_last(self) -> bool:
        """Whether no answer has come since the last edit."""
        return bool(self.edits) and self.edits[-1].n_answers >= len(self._said.steps)

    def take_back(self) -> Answer | Edit:
        """Undo the last answer or edit, and give it. An answer's rows are those of the whole dataset."""
        if self.is_edit_last:
            edit, self._result = self.timeline.undo(), None
            return edit
        said = self._said
        self._say(said.undone())
        return said.steps[-1]

    def group_name(self, group: Hashable) -> str:
        """What a group of the answers is called now: by its cluster's name, if an edit gave that one."""
        return self._renamed().get(str(group), str(group))

    def group_names(self, answers: Answers) -> list[str]:
        """The names under which a row can be placed: those of the groups, and of renamed clusters."""
        return [*dict.fromkeys([*map(self.group_name, answers.groups), *self._renamed().values()])]

    def group_called(self, name: str) -> Hashable:
        """The group that a name stands for, in any letter case: that of its renamed cluster, or its own."""
        groups = (group for group, own in self._renamed().items() if folded(own) == folded(name))
        return self._said.group_called(next(groups, name))

    def _renamed(self) -> dict[str, str]:
        """The names that edits gave, by their clusters' groups. One with no group stands for itself."""
        if not self.edits:
            return {}
        edited = self.edits[-1].after
        names = {
            group: edited.given[home].text for group, home in edited.groups.items() if home in edited.given
        }
        return names | {
            name.text: name.text for name in edited.given.values() if name.text not in names.values()
        }

    def _open(
        self, dataset: Dataset, given: Answers, options: Options, names: RowNames, files: Sequence[str] = ()
    ) -> None:
        self.options, self._names, self._said = options, names, given
        self._n_contradictions = 0
        if options.out is not None:
            from dcluster.session.folder.stored_answers import StoredAnswers  # with DuckDB

            self.stored = StoredAnswers(options.out, dataset, options.progress.say)
            self._said = self.stored.added_to(given, files)
        self._prepare(dataset)
        self._first_edits, self._first_shown = self._stored_edits.read() if self._stored_edits else ((), None)
        if options.out is not None and self.stored.with_edits:
            self._migrate(self.stored.with_edits)

    def _shown_before(self) -> Clusters | None:
        """The clusters that the folder had last. One of an earlier release has only their numbers."""
        if self._first_shown or not self._folder or ((labels := self._folder.earlier_labels()) < 0).all():
            return self._first_shown
        return Clusters(homes=labels, chosen=labels)

    def _migrate(self, with_edits: Answers) -> None:
        """Turn the edits that answers.csv holds as answers into one edit, with their clusters and names."""
        self.fit()
        if not self.edits:
            then = self.task.local(with_edits)
            earlier = Timeline(self.fitted, self.options, None, (), self._shown_before())
            self.accept(editor.adopt(self.current(), earlier.result(self.fitted.choose(then), then)))
        self.stored.drop_edits(self._said.steps, self.task.sample)

    def _prepare(self, dataset: Dataset) -> None:
        """Check the options, sample large data, and claim the folder."""
        options = self.options
        with self._computing_chunks(dataset):
            self.task = Task.of(
                dataset,
                metric=options.metric,
                weights=options.weights,
                n_clusters=options.n_clusters,
                min_cluster_size=options.min_cluster_size,
                outliers=options.outliers,
                own=options.candidates,
                pick=options.pick,
                show=options.show,
                seed=options.seed,
                said=(options.out is not None and self.stored.with_edits) or self._said,
            )
        if self.task.sample:
            options.progress.say(f"choosing on a sample of {len(self.task.dataset.X):,} rows")
        self._answers = self.task.local(self._said)
        self._chosen = self._result = self._kept = self._split = self._folder = self._stored_edits = None
        if options.out is not None:
            from dcluster.session.folder.results import ResultsFolder  # with the analyses and the stages
            from dcluster.session.folder.stored_edits import StoredEdits
            from dcluster.session.folder.suggestions import forget_dropped

            self._folder = ResultsFolder(options.out, self.task, options)
            self._folder.claim()
            self._stored_edits = StoredEdits(self.stored, self.task)
            if not self.stored.with_edits:
                forget_dropped(self.stored, self.task, self._said)

    def _resample(self) -> None:
        """Draw and fit a new sample. If that fails or is interrupted, the session stays as it was."""
        before = vars(self).copy()
        try:
            self.options = replace(self.options, started=time.monotonic())
            self._prepare(self.task.whole)
            self.fit()
        except BaseException:
            vars(self).update(before)
            raise

    def _computing_chunks(self, dataset: Dataset) -> AbstractContextManager[None]:
        return self.options.computing_chunks() if is_lazy(dataset.X) else self.options.progress.chunks()

    def _say(self, said: Answers, local: Answers | None = None) -> None:
        if self.options.out is not None:
            self.stored.save(said.steps, self.task.sample)
        self._said, self._answers = said, local

    def _warn_of_contradictions(self) -> None:
        """Warn if the constraints have more contradictions than when they were last checked."""
        answers = self.answers
        count = contradictions(answers.constraints, answers.n_rows)[0]
        if count > self._n_contradictions:
            ids = self.task.records.names if self.options.command else self._fitted_names.ids
            warn(str(contradiction_warning(answers.constraints, answers.n_rows, ids)))
        self._n_contradictions = count

    @property
    def _fitted_names(self) -> RowNames:
        return self._names.within(self.task.sample)
