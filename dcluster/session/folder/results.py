"""`select`'s `out` folder: the fits that it keeps, and all that is written for a result."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext

import pyarrow as pa

from dcluster.data import ConstraintSet
from dcluster.distances.metric import Metric
from dcluster.errors import InputError
from dcluster.hashing import array_digest, digest
from dcluster.report.page import FILES, PAGE
from dcluster.selection.answers.answers import Answers
from dcluster.selection.choice.choose import VERSION, Choice
from dcluster.selection.large.sample import MOST_HELD
from dcluster.selection.model import FILE_NAME
from dcluster.selection.model.model import to_bytes
from dcluster.selection.pool.fits import Fit, Outcome
from dcluster.selection.result import Selection
from dcluster.selection.row_names import RowNames
from dcluster.selection.task import FittedTask, Task
from dcluster.selection.views.views import Views
from dcluster.session.fitting import Fitting
from dcluster.session.folder import files
from dcluster.session.folder.assignments import write_assignments
from dcluster.session.folder.choice import store_choice
from dcluster.session.folder.descriptions import description_tables
from dcluster.session.folder.earlier import EarlierChoice
from dcluster.session.folder.files import ASSIGNMENTS
from dcluster.store import Results
from dcluster.store.folder import Folder
from dcluster.store.journal import Journal
from dcluster.store.publish import remove_parts
from dcluster.store.tables import DESCRIBED
from dcluster.store.written import OF_CHOICE, OF_REPORT, OF_TABLES, Written, recorded
from dcluster.study.following import followed_journal
from dcluster.study.inputs.inputs import Input
from dcluster.study.inputs.ledger import Ledger
from dcluster.study.job.job import Job
from dcluster.study.job.schema import SelectSettings, Settings
from dcluster.study.job.sets import PlannedSet
from dcluster.study.records.plan import Plan
from dcluster.study.records.records import conclude, record_plan, record_run, table_names
from dcluster.study.stages.fits import OUTCOME_COLUMNS, outcome_rows
from dcluster.study.stages.rating import PlannedPool
from dcluster.version import __version__

_OF_SELECT = (files.LABELS, FILE_NAME, ASSIGNMENTS, *DESCRIBED)  # what it writes, and a job does not


class KeptFolder:
    """Stores a session as the results of a job with one dataset and a `[select]` section would be.

    The folder is locked while fits are made and while a result is written, and not in between.
    """

    def __init__(
        self, out: str, task: Task, given: ConstraintSet, fitting: Fitting, command: str, writes_names: bool
    ) -> None:
        self._writes_names = writes_names
        self._out, self._task, self._given, self._fitting = out, task, given, fitting
        section = SelectSettings(**task.asked.params())
        settings = Settings(seed=task.seed, select=section, indices=[], datasets=[{}], algorithms=[])
        self._job = Job("select", f"# {command}\n", settings, datasets=[])
        self._outcomes: dict[str, Outcome] = {}
        self._earlier = EarlierChoice(task)
        self._is_recorded = False

    def claim(self) -> None:
        """Make it a results folder, or refuse it, before anything else is written there."""
        folder, source = Folder(self._out), self._task.whole.source or ""
        if "://" not in source and Folder(source).root == folder.path(files.LABELS):
            raise InputError(f"The labels would replace the data, {source}. Choose another folder.")
        with self._open() as ledger:
            is_first = not (
                Written(folder, OF_CHOICE).checksums
                or ledger.rows("from journal.runs where job_name = 'select'")
            )
        if is_first and (taken := sorted(set(folder.names()) & set(_OF_SELECT))):
            raise InputError(
                f"{folder.shown} holds {taken[0]!r}, which is not dcluster's, and select writes its own "
                "under that name. Move it, or choose another folder."
            )

    def fit(self, fits: Sequence[Fit], views: Views) -> dict[str, Outcome]:
        """The stored outcomes, and those of the other fits, which are stored as they arrive."""
        with self._open() as ledger:
            journal = ledger.journal
            self._earlier.read_old_folder(journal)
            self._outcomes = _stored_outcomes(ledger, fits)
            if missing := [fit for fit in fits if fit.key not in self._outcomes]:
                self._record(journal, self._given)
                self._outcomes |= self._fitting(
                    missing, views, lambda f, each: self._add(journal, f.key, each)
                )
        self._outcomes |= self._task.given_outcomes()
        return self._outcomes

    def keep(self, fitted: FittedTask, choice: Choice, answers: Answers, names: RowNames) -> Selection:
        """Number the clusters after the folder's last choice, and write the tables, files and report."""
        task, progress = self._task, self._fitting.progress
        with task.sample.running() if task.sample else nullcontext(), self._open() as ledger:
            journal = ledger.journal
            choice, n_reassigned = self._earlier.succeeded_by(choice, journal, progress.say)
            selection = Selection._of(fitted, choice, answers, names, n_reassigned)
            plan = self._record(journal, answers.constraints)
            journal.commit(finished=False)
            journal.replace({"assigned": self._earlier.record(choice.labels)})
            tables, written = {}, {}
            if rows := selection._all_rows:
                written[ASSIGNMENTS] = write_assignments(journal, rows, self._stamp(selection), progress)
            else:
                ids = task.dataset.name_header, task.dataset.ids
                tables[ASSIGNMENTS] = pa.table(
                    files.assignment_columns(*ids, choice.labels, selection.certainty)
                )
            self._store(ledger, plan, selection)

            progress.say("publishing")
            self._write_files(journal, selection, answers, tables)
            journal.commit(published=journal.manifest.published | written)
            conclude(journal, Results(self._out), self._job, tables | description_tables(selection))
        return selection

    def _write_files(
        self, journal: Journal, selection: Selection, answers: Answers, tables: Iterable[str]
    ) -> None:
        """The model and labels.csv. The last choice's report and its `tables` go first."""
        whole, labels = self._task.whole, None
        if len(whole.X) <= MOST_HELD:
            is_named = self._writes_names and any(len(rows) == 1 for rows in answers.standing)
            labels = files.labels_csv(whole, selection.labels, selection.names if is_named else None)
        model, stale = to_bytes(selection.model), {*tables, *DESCRIBED}
        published = {name: parts for name, parts in journal.manifest.published.items() if name not in stale}
        journal.commit(published=published)
        with recorded(journal.folder, OF_TABLES) as parts:
            for name in stale:
                remove_parts(parts, name, ())
        with recorded(journal.folder, OF_REPORT) as report:
            for name in {PAGE, *(f"{FILES}/{each}" for each in journal.folder.names(FILES))} & {
                *report.checksums
            }:
                report.remove(name)
        with recorded(journal.folder, OF_CHOICE) as outputs:
            outputs.write_together({FILE_NAME: model, files.LABELS: labels})

    def _stamp(self, selection: Selection) -> str:
        """Identifies all that the table `assignments` depends on, but for the ids."""
        task, pool = self._task, [fit.key for fit in selection._fitted.pool.fits]
        choice = selection._answers.constraints.digest, array_digest(selection._choice.labels), selection.rank
        return digest(
            VERSION, __version__, pool, task.limits.params(), task.seed, task.whole.name_header, choice
        )[:12]

    @contextmanager
    def _open(self) -> Iterator[Ledger]:
        reserved = [*table_names(), *_OF_SELECT, files.ANSWERS]
        with followed_journal(Folder(self._out), reserved, self._fitting.progress) as journal:
            yield Ledger(journal, retry_unlucky=True)

    def _record(self, journal: Journal, constraints: ConstraintSet) -> Plan:
        if not (self._is_recorded and "runs" in journal.manifest.parts):
            record_run(journal, self._job)
            self._is_recorded = True
        task, geometry = self._task, self._task.views.geometry
        sets = [PlannedSet(constraints)] if len(constraints) else []
        source = Input(
            task.dataset,
            None,
            sets,
            metric=Metric(geometry.metric),
            views={"minmax": geometry.shown},
            geometry=geometry,
            sample=task.sample,
        )
        plan = Plan.of(self._job, [source], PlannedPool(source, task.planned, task.asked, task.seed, False))
        record_plan(journal, plan)
        return plan

    def _add(self, journal: Journal, cell: str, outcome: Outcome) -> None:
        journal.add(outcome_rows(cell, outcome, self._task.dataset.target_hash, self._task.dataset.y))

    def _store(self, ledger: Ledger, plan: Plan, selection: Selection) -> None:
        """The choice, and the overlap and scores that a job would have."""
        stored = ledger.labelings()
        for key, outcome in self._outcomes.items():
            if outcome.labels is not None and key not in stored:
                self._add(ledger.journal, key, outcome)  # the user gave it, or the folder was emptied since
        ledger.journal.flush()
        store_choice(ledger, plan, selection, self._outcomes.keys())


def _stored_outcomes(ledger: Ledger, fits: Sequence[Fit]) -> dict[str, Outcome]:
    query = f"from {ledger.settled('outcomes')} where cell in (select unnest(?::varchar[]))"
    rows = ledger.journal.query(query, [[fit.key for fit in fits]]).to_pylist()
    labels = ledger.journal.labelings({row["labeling"] for row in rows} - {None})
    return {
        row["cell"]: Outcome(
            labels=labels.get(row["labeling"]), **{name: row[name] for name in OUTCOME_COLUMNS}
        )
        for row in rows
    }
