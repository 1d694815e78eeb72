"""Constraint sets that `select` asks for, batch by batch, and that the target answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from dcluster.data import NOISE, redact, sample_constraints
from dcluster.grid.units import Failure, Rows, Unit
from dcluster.hashing import derive_seed, digest
from dcluster.selection.answers import Answers
from dcluster.selection.choose import VERSION
from dcluster.selection.constraints import answered
from dcluster.selection.limits import Limits
from dcluster.selection.pool import Pool, RatedFits
from dcluster.selection.questions import Questions
from dcluster.study.inputs import Arrays, Input
from dcluster.study.ledger import Ledger
from dcluster.study.stages.rating import PlannedPool, rated_pools, rating_cell

if TYPE_CHECKING:
    from dcluster.study.schema import Sampling


class _Wanted(NamedTuple):
    cell: str
    size: int
    seed: int


@dataclass(frozen=True, kw_only=True)
class Ask(Unit):
    """One set. Rows that have no class are not asked about."""

    wanted: _Wanted
    batch: int
    rated: RatedFits
    limits: Limits

    def step(self, prepared: Arrays, index: int) -> Rows:
        (cell, size, seed), y = self.wanted, prepared.y
        pool = Pool.of(self.rated, prepared.all_views())
        questions = Questions(pool, self.limits, seed, allowed=np.flatnonzero(y != NOISE))
        asked = np.empty((0, 2), dtype=np.int64)
        for start in range(0, size, self.batch):
            asked = np.vstack(
                [asked, questions.pairs(Answers(len(y), answered(asked, y)), min(self.batch, size - start))]
            )
        return {"asked": [{"cell": cell, "ends": asked.ravel(), "status": "ok"}]}

    def failed(self, index: int, failure: Failure) -> Rows:
        row = {"cell": self.wanted.cell, "status": failure.status, "reason": redact(failure.message)}
        return {"asked": [row]}


class SuggestedSets:
    """The sets that a job wants of some pools, as far as those are fitted."""

    def __init__(self, ledger: Ledger, pools: Sequence[PlannedPool], sampling: "Sampling") -> None:
        self._ledger, self._pools, self._batch = ledger, pools, sampling.suggested or 0
        self._labelings = ledger.labelings()
        self._wanted = {pool.source.name: [*self._sets(pool, sampling)] for pool in pools}

    def units(self, timeout: float) -> Iterator[Unit]:
        """The sets that are not stored. One that failed is always attempted again."""
        stored = self._stored()
        to_do = {
            name: [each for each in sets if each.cell not in stored] for name, sets in self._wanted.items()
        }
        pools = [pool for pool in self._pools if to_do[pool.source.name]]
        for pool, rated in rated_pools(self._ledger, pools, self._labelings):
            if not isinstance(rated, RatedFits):
                continue
            for wanted in to_do[pool.source.name]:
                yield Ask(
                    data=pool.source.name,
                    seconds=0.5 * wanted.size / self._batch,
                    memory=pool.memory(rated.labels.nbytes),
                    timeout=timeout,
                    nbytes=rated.labels.nbytes,
                    wanted=wanted,
                    batch=self._batch,
                    rated=rated,
                    limits=pool.limits,
                )

    def inputs(self, *, stand_ins: bool = False) -> Iterator[Input]:
        """The datasets with their stored sets. Random `stand_ins` let the others be counted."""
        stored = self._stored()
        for source in (pool.source for pool in self._pools):
            y = np.asarray(source.dataset.y)
            sets = [
                answered(stored[cell], y)
                if cell in stored
                else sample_constraints(y, size, derive_seed(cell))
                for cell, size, _ in self._wanted[source.name]
                if cell in stored or stand_ins
            ]
            yield replace(source, constraint_sets=sets)

    def failures(self) -> Iterator[str]:
        """A sentence for each set that could not be made."""
        reasons = {
            row["cell"]: row["reason"] for row in self._ledger.rows("from journal.asked where status != 'ok'")
        }
        for name, sets in self._wanted.items():
            for reason in dict.fromkeys(reasons[each.cell] for each in sets if each.cell in reasons):
                yield f"{name}: a set of suggested pairs is left out. {reason}"

    def _sets(self, pool: PlannedPool, sampling: "Sampling") -> Iterator[_Wanted]:
        dataset, origin = (
            pool.source.dataset,
            (VERSION, rating_cell(pool, self._labelings), pool.limits.params()),
        )
        for size, draw in product(sorted(sampling.size), range(sampling.sets)):
            seed = derive_seed(pool.seed, dataset.data_hash, size, draw)
            yield _Wanted(digest("asked", origin, dataset.target_hash, size, self._batch, seed), size, seed)

    def _stored(self) -> dict[str, np.ndarray]:
        rows = self._ledger.rows("select cell, ends from journal.asked where status = 'ok'")
        return {row["cell"]: np.array(row["ends"], dtype=np.int64).reshape(-1, 2) for row in rows}
