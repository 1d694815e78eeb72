"""Storing a session's choice in the journal, with the overlap and the scores that a job would store."""

from collections.abc import Iterable, Set

from dcluster.aliases import TableRows
from dcluster.grid.units import Failure, Unit
from dcluster.hashing import digest
from dcluster.measures.external import counted_scores
from dcluster.selection.large.sample import MOST_HELD
from dcluster.selection.pool.fits import Outcome
from dcluster.session.result import Result
from dcluster.store.journal import Journal
from dcluster.study.inputs.inputs import Input
from dcluster.study.inputs.ledger import Ledger
from dcluster.study.records.plan import Plan
from dcluster.study.records.records import record_cells
from dcluster.study.stages.choices import choice_cells, choice_rows
from dcluster.study.stages.fits import outcome_rows
from dcluster.study.stages.overlap import cbo_cell, cbo_row, overlap_units
from dcluster.study.stages.scores import Agreements, agreement_units, external_units, score_rows


def store_choice(ledger: Ledger, plan: Plan, result: Result, fitted: Set[str]) -> None:
    """Add the choice to the journal. `fitted` are the keys of the fits that it was chosen from."""
    journal, labelings, labels, [pool] = ledger.journal, ledger.labelings(), result.fitted_labels, plan.pools
    source = pool.source
    [wanted] = choice_cells(pool, {key: labelings[key] for key in fitted & labelings.keys()})
    wanted = wanted._replace(cell=digest(wanted.cell, result.digest))
    if wanted.cell not in labelings:
        journal.add(_explained_rows(wanted.cell, result))
    if source.sample:
        journal.add(_from_all_rows(wanted.cell, source, result))
    elif wanted.cell not in labelings:
        outcome = Outcome(labels=labels, seconds=result.choice.seconds)
        journal.add(outcome_rows(wanted.cell, outcome, source.dataset.target_hash, source.dataset.y))
    journal.flush()
    record_cells(journal, "derived_cells", [{"fit_id": wanted.fit_id, "cell": wanted.cell}])
    overlaps = overlap_units(ledger, plan.spaces, plan.job.settings.overlap)
    units = [*overlaps, *agreement_units(ledger, plan.inputs), *external_units(ledger, plan.inputs)]
    _run_here(units, source, journal)


def _explained_rows(cell: str, result: Result) -> TableRows:
    """The choice's rows, with what a job does not compute: the alternatives and the checks of structure."""
    ranking, comparison = [*result.ranking], result.comparison
    for number, (rank, count, text, _) in enumerate(comparison.alternatives, 1):
        ranking[rank - 1] = ranking[rank - 1] | {
            "alternative": number,
            "n_offered": count,
            "difference": text,
        }
    checks = {"has_structure": result.evidence is not None, "restates": comparison.restated}
    return choice_rows(cell, result.choice, ranking, result.totals, **checks)


def _from_all_rows(cell: str, source: Input, result: Result) -> TableRows:
    """The outcome, scores and CBO over all rows, which the stages would take from the sample alone."""
    choice, n_rows, target = result.choice, len(result.task.whole.X), source.dataset.target_hash
    labels = result.labels if n_rows <= MOST_HELD else result.fitted_labels
    rows = dict(outcome_rows(cell, Outcome(labels=labels, seconds=choice.seconds)))
    [outcome] = rows["outcomes"]
    outcome["noise_share"] = result.totals.sizes[-1] / n_rows
    if target:
        scores = counted_scores(result.counts().matches)
        rows["external_values"] = score_rows(target, outcome["labeling"], scores)
    for constraints in (each.constraints for each in source.sets):
        rows |= Agreements(
            labelings=[outcome["labeling"]], labels=result.fitted_labels[None], sets=[constraints]
        ).step(None, 0)
        key = cbo_cell(source, source.view_for("minmax"), constraints, "auto")
        rows["cbo_values"] = [cbo_row(key, result.overlap)]
    return rows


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
