"""Constraint sets that `select` asks for, batch by batch, and that the target answers."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from dcluster.algorithms.choice import choose
from dcluster.algorithms.choice.pool import Fits
from dcluster.algorithms.choice.questions import Questions
from dcluster.data import NOISE, redact, sample_constraints
from dcluster.grid.units import Failure, Rows, Unit
from dcluster.hashing import derive_seed, digest
from dcluster.study.inputs import Arrays, answered
from dcluster.study.stages.candidates import candidates
from dcluster.study.stages.context import Context


class _Wanted(NamedTuple):
    cell: str
    size: int
    batch: int
    seed: int


@dataclass(frozen=True, kw_only=True)
class Ask(Unit):
    """One set. Rows that have no class are not asked about."""

    wanted: _Wanted
    fits: Fits
    n_clusters: int | None

    def step(self, prepared: Arrays, index: int) -> Rows:
        (cell, size, batch, seed), rows = self.wanted, np.flatnonzero(prepared.y != NOISE)
        fits = replace(self.fits, labels=self.fits.labels[:, rows])
        questions = Questions(prepared.X[rows], fits, self.n_clusters, seed)
        asked = np.empty((0, 2), dtype=np.int64)
        for start in range(0, size, batch):
            more = questions.best(answered(asked, prepared.y[rows]), min(batch, size - start))
            asked = np.vstack([asked, more])
        return {"asked": [{"cell": cell, "ends": rows[asked].ravel(), "status": "ok"}]}

    def failed(self, index: int, failure: Failure) -> Rows:
        row = {"cell": self.wanted.cell, "status": failure.status, "reason": redact(failure.message)}
        return {"asked": [row]}


def question_units(context: Context) -> Iterator[Unit]:
    """The sets that are not stored. One that failed is always attempted again."""
    plan, stored = context.plan, _stored(context)
    to_do = {name: [s for s in sets if s.cell not in stored] for name, sets in _wanted(context).items()}
    for found in candidates(context, [plan.inputs[name] for name, sets in to_do.items() if sets]):
        for wanted in () if found.problem else to_do[found.source.name]:
            yield Ask(
                data=found.source.name,
                seconds=0.5 * wanted.size / wanted.batch,
                memory=found.memory,
                timeout=plan.job.settings.timeout,
                nbytes=found.fits.labels.nbytes,
                wanted=wanted,
                fits=found.fits,
                n_clusters=plan.n_clusters,
            )


def with_suggested_sets(context: Context, *, stand_ins: bool = False) -> Context:
    """The context, with the suggested sets that are stored. Random `stand_ins` let the others be counted."""
    if not (wanted := _wanted(context)):
        return context
    plan, stored = context.plan, _stored(context)
    inputs = dict(plan.inputs)
    for name, sets in wanted.items():
        y = np.asarray(inputs[name].dataset.y)
        found = [
            answered(stored[cell], y) if cell in stored else sample_constraints(y, size, derive_seed(cell))
            for cell, size, *_ in sets
            if cell in stored or stand_ins
        ]
        inputs[name] = replace(inputs[name], constraint_sets=found)
    return replace(context, plan=plan.of(plan.job, [*inputs.values(), *plan.unloadable]))


def question_failures(context: Context) -> Iterator[str]:
    """A sentence for each set that could not be made."""
    reasons = {row["cell"]: row["reason"] for row in context.rows("from journal.asked where status != 'ok'")}
    for name, sets in _wanted(context).items():
        for reason in dict.fromkeys(reasons[each.cell] for each in sets if each.cell in reasons):
            yield f"{name}: a set of suggested pairs is left out. {reason}"


def _wanted(context: Context) -> dict[str, list[_Wanted]]:
    """For each dataset that has a target and no constraints file, its sets."""
    plan, settings = context.plan, context.plan.job.settings
    if not ((sampling := settings.constraints) and (batch := sampling.suggested)):
        return {}
    labelings, wanted = context.labelings(), defaultdict(list)
    for name, source in plan.inputs.items():
        if source.dataset.y is None or source.constraint_sets:
            continue
        pool = choose.VERSION, plan.rating_cell(source, labelings), plan.n_clusters
        for size, draw in product(sorted(sampling.size), range(sampling.sets)):
            seed = derive_seed(settings.seed, source.dataset.data_hash, size, draw)
            cell = digest("asked", pool, source.dataset.target_hash, size, batch, seed)
            wanted[name].append(_Wanted(cell, size, batch, seed))
    return wanted


def _stored(context: Context) -> dict[str, np.ndarray]:
    rows = context.rows("select cell, ends from journal.asked where status = 'ok'")
    return {row["cell"]: np.array(row["ends"], dtype=np.int64).reshape(-1, 2) for row in rows}
