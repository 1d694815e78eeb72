"""Choosing from each dataset's pool, once for each of its constraint sets."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dcluster.aliases import TableRows
from dcluster.data import ConstraintSet
from dcluster.data.labels.constraints import NO_CONSTRAINTS
from dcluster.errors import RunError
from dcluster.grid.units import Failure, Unit
from dcluster.hashing import digest
from dcluster.selection.choice.choose import VERSION, Choice, choose
from dcluster.selection.choice.ranking import ranking_rows
from dcluster.selection.large.profiles import Totals
from dcluster.selection.limits import Limits
from dcluster.selection.pool.fits import Outcome, fit_id
from dcluster.selection.pool.pool import Pool, RatedFits
from dcluster.study.inputs.inputs import Arrays
from dcluster.study.inputs.ledger import Ledger
from dcluster.study.stages.fits import failed_outcome_rows, outcome_rows
from dcluster.study.stages.rating import PlannedPool, rated_pools, rating_cell

SELECT = "select"
SETS_PER_UNIT = 4
BYTES_PER_CONSTRAINT = 300


class ChoiceCell(NamedTuple):
    """One choice to make. `constraint_set` is None if it is made without constraints."""

    fit_id: str
    constraint_set: int | None
    constraints: ConstraintSet
    cell: str


def choice_cells(pool: PlannedPool, labelings: Mapping[str, str]) -> list[ChoiceCell]:
    """The choices to make from a pool. Their keys depend on the `labelings` that its fits have so far."""
    sets: list[tuple[int | None, int | str | None, ConstraintSet]]
    sets = [(each.number, each.tag, each.constraints) for each in pool.source.shared_sets]
    if pool.unaided or not sets:
        sets.append((None, None, NO_CONSTRAINTS))
    name, rated = pool.source.name, rating_cell(pool, labelings)
    cells = []
    for number, tag, pairs in sets:
        key = digest(SELECT, VERSION, rated, pairs.digest, pool.limits.params())
        cells.append(ChoiceCell(fit_id(name, tag, SELECT), number, pairs, key))
    return cells


def plan_rows(pool: PlannedPool) -> Iterator[dict[str, Any]]:
    """The rows of the journal's plan for a pool's choices. Their keys are known only after the fits."""
    for choice in choice_cells(pool, {}):
        yield {
            "fit_id": choice.fit_id,
            "dataset": pool.source.name,
            "target": pool.source.dataset.target_hash,
            "algorithm": SELECT,
            "params": json.dumps(pool.limits.params()),
            "changed": [],
            "repeat": 0,
            "constraint_set": choice.constraint_set,
            "label_free": True,
        }


def profiled_features(pools: Sequence[PlannedPool]) -> Iterator[dict[str, Any]]:
    """The features by which clusters are described; none unless the job makes just one choice."""
    if len(pools) == 1 and len(choice_cells(pools[0], {})) == 1:
        for position, name in enumerate(pools[0].source.dataset.feature_names):
            yield {"dataset": pools[0].source.name, "position": position, "feature": name}


@dataclass(frozen=True, kw_only=True)
class ChoiceUnit(Unit):
    """Some choices from one pool, or the reason why none can be made."""

    choices: list[ChoiceCell]
    rated: RatedFits | RunError
    limits: Limits
    seed: int
    target: str | None

    @property
    def steps(self) -> int:
        return len(self.choices)

    def prepare(self, data: Arrays) -> tuple[np.ndarray | None, Pool]:
        if isinstance(self.rated, RunError):
            raise self.rated
        return data.y, Pool.of(self.rated, data.all_views())

    def step(self, prepared: tuple[np.ndarray | None, Pool], index: int) -> TableRows:
        (y, pool), wanted = prepared, self.choices[index]
        choice = choose(pool, wanted.constraints, limits=self.limits, seed=self.seed)
        outcome = Outcome(labels=choice.labels, seconds=choice.seconds)
        ranking = ranking_rows(pool, choice, wanted.constraints)
        rows = choice_rows(wanted.cell, choice, ranking, Totals.of_all(pool.views.X, choice.labels))
        return {**outcome_rows(wanted.cell, outcome, self.target, y), **rows}

    def failed(self, index: int, failure: Failure) -> TableRows:
        return failed_outcome_rows(self.choices[index].cell, failure)


def choice_rows(
    cell: str, choice: Choice, ranking: list[dict[str, Any]], totals: Totals, **more: Any
) -> TableRows:
    """The journal's rows for a choice, besides its outcome. `more` are further columns of its summary."""
    names = "method", "n_moved", "confidence", "mistakes", "rank"
    summary = {name: getattr(choice, name) for name in names} | more
    summary |= {"n_candidates": len(ranking), "metric": choice.chooser.pool.views.geometry.metric}
    rows = {"choice_values": [summary], "rank_values": ranking, "profile_values": [*totals.profiles()]}
    return {table: [row | {"cell": cell} for row in each] for table, each in rows.items()}


def choice_units(ledger: Ledger, pools: Sequence[PlannedPool], timeout: float) -> Iterator[Unit]:
    """The units for the choices that are not stored. A choice that failed is always tried again."""
    labelings = ledger.labelings()
    claimed, to_do = set(labelings), {}
    for pool in pools:
        if wanted := {each.cell: each for each in choice_cells(pool, labelings) if each.cell not in claimed}:
            claimed.update(wanted)
            to_do[pool.source.name] = list(wanted.values())
    for pool, rated in rated_pools(ledger, [pool for pool in pools if pool.source.name in to_do], labelings):
        source, nbytes = pool.source, rated.labels.nbytes if isinstance(rated, RatedFits) else 0
        for start in range(0, len(to_do[source.name]), SETS_PER_UNIT):
            some = to_do[source.name][start : start + SETS_PER_UNIT]
            most = max(len(each.constraints) for each in some)
            yield ChoiceUnit(
                data=source.name,
                seconds=len(some) * (1 + 2e-5 * len(source.dataset.X) + 3e-5 * most),
                memory=pool.memory(nbytes) + BYTES_PER_CONSTRAINT * most,
                timeout=timeout,
                nbytes=nbytes,
                choices=some,
                rated=rated,
                limits=pool.limits,
                seed=pool.seed,
                target=source.dataset.target_hash,
            )
