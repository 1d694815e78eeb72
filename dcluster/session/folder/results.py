"""The fits that a session's folder keeps, and all that is written there for a result."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from dcluster.data import ConstraintSet
from dcluster.distances.metric import Metric
from dcluster.errors import InputError
from dcluster.hashing import digest
from dcluster.report.page import FILES, PAGE
from dcluster.selection.answers.answers import Answers
from dcluster.selection.choice.choose import VERSION
from dcluster.selection.large.sample import MOST_HELD
from dcluster.selection.model import FILE_NAME
from dcluster.selection.model.parts import assigned
from dcluster.selection.pool.fits import Fit, Outcome
from dcluster.selection.task import Task
from dcluster.session.fitting import Fitting
from dcluster.session.folder import files
from dcluster.session.folder.assignments import write_assignments
from dcluster.session.folder.choice import store_choice
from dcluster.session.folder.descriptions import description_tables
from dcluster.session.folder.earlier import EarlierChoice
from dcluster.session.folder.files import ASSIGNMENTS
from dcluster.session.folder.recipe import write_recipe
from dcluster.session.options import Options
from dcluster.session.result import Result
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

_OF_SELECT = (files.LABELS, FILE_NAME, ASSIGNMENTS, *DESCRIBED)  # a job writes none of these


class ResultsFolder:
    """Stores a session in the format of a job with one dataset and a `[select]` section.

    The folder is locked while fits are made and while a result is written, and not in between.
    """

    def __init__(self, out: str, task: Task, options: Options) -> None:
        self._out, self._task, self._options = out, task, options
        section = SelectSettings(**task.asked.params())
        settings = Settings(seed=task.seed, select=section, indices=[], datasets=[{}], algorithms=[])
        self._job = Job("select", f"# {options.command or 'dcluster.select(...)'}\n", settings, datasets=[])
        self._outcomes: dict[str, Outcome] = {}
        self._earlier = EarlierChoice(task)
        self._is_recorded = False

    def claim(self) -> None:
        """Make the folder a results folder, or refuse it if that would replace a file of the user's."""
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

    def outcomes(self, answers: Answers) -> dict[str, Outcome]:
        """The outcomes of the task's fits. Those that are not stored are made, and stored as they arrive."""
        with self._open() as ledger:
            journal, fits = ledger.journal, self._task.planned
            self._earlier.read_old_folder(journal)
            self._outcomes = _stored_outcomes(ledger, fits)
            missing = [fit for fit in fits if fit.key not in self._outcomes]
            if missing and (self._options.adds_fits or not self._outcomes):
                self._record(journal, answers.constraints)
                fitting = Fitting(self._task, self._options)
                self._outcomes |= fitting.outcomes(
                    missing, lambda fit, each: self._add(journal, fit.key, each)
                )
            write_recipe(journal.folder, self._options.recipe, self._task, answers)
        return self._outcomes

    def earlier_labels(self) -> np.ndarray:
        """Each fitted row's cluster in the last choice that was written, or -1."""
        with self._open() as ledger:
            return self._earlier.labels(ledger.journal)

    def keep(self, result: Result) -> None:
        """Write the tables, the files and the report."""
        task, progress = self._task, self._options.progress
        with self._open() as ledger:
            journal = ledger.journal
            result.n_reassigned = self._earlier.n_reassigned(result.fitted_labels, journal, progress.say)
            plan = self._record(journal, result.answers.constraints)
            journal.commit(finished=False)
            journal.replace({"assigned": self._earlier.record(result.fitted_labels)})
            tables, written = {}, {}
            if task.sample:
                written[ASSIGNMENTS] = write_assignments(journal, result, _stamp(result), progress)
            else:
                columns = assigned(result.labels, result.certainty, result.name_texts)
                columns = files.assignment_columns(task.dataset.name_header, task.dataset.ids, columns)
                tables[ASSIGNMENTS] = files.assignment_table(columns)
            self._store(ledger, plan, result)

            progress.say("publishing")
            self._write_files(journal, result, tables)
            journal.commit(published=journal.manifest.published | written)
            conclude(journal, Results(self._out), self._job, tables | description_tables(result))

    def _write_files(self, journal: Journal, result: Result, tables: Iterable[str]) -> None:
        """Write the model and labels.csv, after removing the last choice's report and `tables`."""
        whole, labels = self._task.whole, None
        if len(whole.X) <= MOST_HELD:
            # From Python, labels.csv always has two columns.
            labels = files.labels_csv(
                whole, result.labels, result.name_texts if self._options.command else None
            )
        model, stale = result.model.to_bytes(), {*tables, *DESCRIBED}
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

    @contextmanager
    def _open(self) -> Iterator[Ledger]:
        reserved = [*table_names(), *_OF_SELECT, files.ANSWERS]
        with followed_journal(Folder(self._out), reserved, self._options.progress) as journal:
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

    def _store(self, ledger: Ledger, plan: Plan, result: Result) -> None:
        """Store the choice, and the overlap and scores that a job would have."""
        stored = ledger.labelings()
        for key, outcome in self._outcomes.items():
            if outcome.labels is not None and key not in stored:
                self._add(ledger.journal, key, outcome)  # the user gave it, or the folder was emptied since
        ledger.journal.flush()
        store_choice(ledger, plan, result, self._outcomes.keys())


def _stamp(result: Result) -> str:
    """A hash of all that the table `assignments` depends on, but for the ids."""
    task, pool = result.task, [fit.key for fit in result.fitted.pool.fits]
    choice = result.answers.constraints.digest, result.digest
    return digest(
        VERSION, __version__, pool, task.limits.params(), task.seed, task.whole.name_header, choice
    )[:12]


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
