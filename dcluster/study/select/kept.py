"""`select`'s `out` folder: the fits that it keeps, and all that is written for a result."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pyarrow as pa

from dcluster.data import ConstraintSet
from dcluster.distances.metric import Metric
from dcluster.grid.progress import Progress
from dcluster.grid.units import Failure, Unit
from dcluster.hashing import array_digest, digest
from dcluster.selection.answers import Answers
from dcluster.selection.choose import Choice
from dcluster.selection.fits import Fit, Outcome
from dcluster.selection.model import FILE_NAME
from dcluster.selection.model.model import to_bytes
from dcluster.selection.names import RowNames
from dcluster.selection.result import Selection
from dcluster.selection.succession import successor_numbers
from dcluster.selection.task import FittedTask, Task
from dcluster.selection.views import Views
from dcluster.store import Results
from dcluster.store.folder import Folder
from dcluster.store.journal import Journal
from dcluster.store.tables import DESCRIBED
from dcluster.study.following import followed_journal
from dcluster.study.inputs import Input
from dcluster.study.job import Job
from dcluster.study.ledger import Ledger
from dcluster.study.plan import Plan
from dcluster.study.records import conclude, record_derived, record_plan, record_run, table_names
from dcluster.study.schema import SelectSettings, Settings
from dcluster.study.select import files
from dcluster.study.select.descriptions import description_tables
from dcluster.study.select.earlier import RowKeys
from dcluster.study.select.fitting import Fitting
from dcluster.study.stages.choices import choice_cells, choice_rows
from dcluster.study.stages.fits import OUTCOME_COLUMNS, outcome_rows
from dcluster.study.stages.overlap import overlap_units
from dcluster.study.stages.rating import PlannedPool
from dcluster.study.stages.scores import agreement_units, external_units

ASSIGNMENTS = "assignments"


class KeptFolder:
    """Stores a session as the results of a job with one dataset and a `[select]` section would be.

    The folder is locked while fits are made and while a result is written, and not in between.
    """

    def __init__(
        self, out: str, task: Task, given: ConstraintSet, fitting: Fitting, command: str, writes_names: bool
    ) -> None:
        self._writes_names = writes_names
        self._out, self._task, self._given, self._fitting = out, task, given, fitting
        section = SelectSettings(**task.limits.params())
        settings = Settings(seed=task.seed, select=section, indices=[], datasets=[{}], algorithms=[])
        self._job = Job("select", f"# {command}\n", settings, datasets=[], entries=[], indices=[])
        self._keys = RowKeys(task.dataset)
        self._outcomes: dict[str, Outcome] = {}
        self._in_file = np.full(len(task.dataset.X), -1)
        self._is_recorded = False

    def claim(self) -> None:
        """Make it a results folder, or refuse it, before anything else is written there."""
        with self._open():
            pass

    def fit(self, fits: Sequence[Fit], views: Views) -> dict[str, Outcome]:
        """The stored outcomes, and those of the other fits, which are stored as they arrive."""
        with self._open() as ledger:
            journal = ledger.journal
            if "assigned" not in journal.manifest.parts:
                self._in_file = self._keys.labels_in_file(journal)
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
        dataset, progress = self._task.dataset, self._fitting.progress
        with self._open() as ledger:
            journal = ledger.journal
            earlier = self._keys.earlier_labels(journal)
            choice, n_reassigned = _succeed(choice, self._in_file if earlier is None else earlier, progress)
            selection = Selection._of(fitted, choice, answers, names, n_reassigned)
            self._store(ledger, self._record(journal, answers.constraints), selection)

            progress.say("publishing")
            is_named = self._writes_names and any(len(rows) == 1 for rows in answers.standing)
            files.write_labels(journal.folder, dataset, choice.labels, selection.names if is_named else None)
            journal.folder.write(FILE_NAME, to_bytes(selection.model))
            journal.replace({"assigned": self._keys.assigned(choice.labels)})
            columns = files.assignment_columns(
                dataset.id_column, dataset.ids, choice.labels, selection.certainty
            )
            tables = {ASSIGNMENTS: pa.table(columns), **description_tables(selection)}
            conclude(journal, Results(self._out), self._job, tables)
        return selection

    @contextmanager
    def _open(self) -> Iterator[Ledger]:
        reserved = [*table_names(), *DESCRIBED, ASSIGNMENTS, FILE_NAME, files.LABELS, files.ANSWERS]
        with followed_journal(Folder(self._out), reserved, self._fitting.progress) as journal:
            yield Ledger(journal, retry_unlucky=True)

    def _record(self, journal: Journal, constraints: ConstraintSet) -> Plan:
        if not (self._is_recorded and "runs" in journal.manifest.parts):
            record_run(journal, self._job)
            self._is_recorded = True
        task, geometry = self._task, self._task.views.geometry
        sets, views = [constraints] if len(constraints) else [], {"minmax": geometry.shown}
        source = Input(
            task.dataset, None, sets, metric=Metric(geometry.metric), views=views, geometry=geometry
        )
        plan = Plan.of(self._job, [source], PlannedPool(source, task.planned, task.limits, task.seed, False))
        record_plan(journal, plan)
        return plan

    def _add(self, journal: Journal, cell: str, outcome: Outcome) -> None:
        journal.add(outcome_rows(cell, outcome, self._task.dataset.target_hash, self._task.dataset.y))

    def _store(self, ledger: Ledger, plan: Plan, selection: Selection) -> None:
        """The choice, and the overlap and scores that a job would have."""
        journal, labelings, choice = ledger.journal, ledger.labelings(), selection._choice
        if lost := [
            key for key, each in self._outcomes.items() if each.labels is not None and key not in labelings
        ]:
            for key in lost:  # the user gave them, or the folder was emptied since they were fitted
                self._add(journal, key, self._outcomes[key])
            journal.flush()
            labelings = ledger.labelings()
        [wanted] = choice_cells(
            plan.pools[0], {key: labelings[key] for key in self._outcomes.keys() & labelings}
        )
        wanted = wanted._replace(cell=digest(wanted.cell, array_digest(choice.labels), self._task.pick))
        if wanted.cell not in labelings:
            journal.add(choice_rows(wanted, choice.chooser.pool, choice, selection))
            self._add(journal, wanted.cell, Outcome(labels=choice.labels, seconds=choice.seconds))
        journal.flush()
        record_derived(journal, [(wanted.fit_id, wanted.cell)])
        overlaps = overlap_units(ledger, plan.spaces, self._job.settings.overlap)
        units = [*overlaps, *agreement_units(ledger, plan.inputs), *external_units(ledger, plan.inputs)]
        _run_here(units, plan.pools[0].source, journal)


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


def _succeed(choice: Choice, earlier: np.ndarray, progress: Progress) -> tuple[Choice, int | None]:
    """The choice with its clusters numbered after the earlier ones, and how many rows changed theirs."""
    if not (n_shared := np.count_nonzero(earlier >= 0)):
        return choice, None
    choice = choice.renumbered(successor_numbers(earlier, choice.nearest))
    moved = int(np.count_nonzero((earlier >= 0) & (earlier != choice.labels)))
    progress.say(f"since the last choice: {moved:,} of its {n_shared:,} rows moved to another cluster")
    return choice, moved


def _run_here(units: Iterable[Unit], source: Input, journal: Journal) -> None:
    """Run units of one step that are too quick to be worth a cluster."""
    arrays = source.arrays()
    for unit in units:
        try:
            rows = unit.step(unit.prepare(arrays), 0)
        except Exception as error:
            rows = unit.failed(0, Failure("failed", f"{type(error).__name__}: {error}"))
        journal.add(rows)
    journal.flush()
