"""Each dataset's pool: its fits, their rating, and reading both back from the journal."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dcluster.aliases import TableRows
from dcluster.errors import RunError
from dcluster.grid.units import Failure, Unit
from dcluster.hashing import digest
from dcluster.selection.limits import Limits
from dcluster.selection.pool import rating
from dcluster.selection.pool.candidates import PoolEntry, candidate_fits
from dcluster.selection.pool.fits import Fit
from dcluster.selection.pool.pool import RatedFits, ratings
from dcluster.study.inputs.cells import Cell
from dcluster.study.inputs.inputs import Arrays, Input
from dcluster.study.inputs.ledger import Ledger
from dcluster.study.job.schema import SelectSettings
from dcluster.study.stages.overlap import failed_value_rows, value_rows


@dataclass(frozen=True)
class PlannedPool:
    """The fits that `select` chooses among for a dataset, and the settings of its choices."""

    source: Input
    fits: list[Fit]
    limits: Limits
    seed: int
    unaided: bool

    @classmethod
    def of(
        cls, source: Input, section: SelectSettings, entries: Sequence[PoolEntry], seed: int
    ) -> "PlannedPool":
        count = section.n_clusters
        counts = (count, count) if isinstance(count, int) else count and tuple(count)
        limits = Limits(counts, section.min_cluster_size, section.outliers)
        data_hash = source.dataset.data_hash
        fits = candidate_fits(source.arrays(), data_hash, limits, seed, entries, section.default_pool)
        return cls(source, fits, limits, seed, section.unaided)

    def cells(self) -> list[Cell]:
        return [Cell.in_pool(fit, self.source) for fit in self.fits]

    def memory(self, label_bytes: int) -> float:
        """The bytes that choosing from the pool needs."""
        return 2 * self.source.memory + 3 * label_bytes


def rating_cell(pool: PlannedPool, labelings: Mapping[str, str]) -> str:
    """The key of a pool's rating, which depends on the `labelings` that its fits have so far."""
    fitted = [(fit.key, labelings.get(fit.key)) for fit in pool.fits]
    return digest("unaided", rating.VERSION, fitted, pool.limits.counts, pool.limits.min_size, pool.seed)


@dataclass(frozen=True, kw_only=True)
class Rate(Unit):
    """The ARI that each fit of a pool can expect, judged with no constraints."""

    cell: str
    fits: list[Fit]
    labels: np.ndarray
    limits: Limits
    seed: int

    def step(self, prepared: Arrays, index: int) -> TableRows:
        expected = ratings(prepared.for_select(), self.fits, self.labels, self.limits, self.seed)
        return value_rows(self.cell, {fit.key: value for fit, value in zip(self.fits, expected, strict=True)})

    def failed(self, index: int, failure: Failure) -> TableRows:
        return failed_value_rows(self.cell, self.fits[0].key, failure)


def rating_units(ledger: Ledger, pools: Sequence[PlannedPool]) -> Iterator[Unit]:
    """The units that rate pools. A failed rating is always tried again, since every choice needs it."""
    labelings, settled = ledger.labelings(), replace(ledger, retry_failed=True).settled_cells("cell_values")
    by_cell = {rating_cell(pool, labelings): pool for pool in pools}
    to_do = [pool for key, pool in by_cell.items() if key not in settled]
    for pool, fits, labels in _fitted(ledger, to_do, labelings):
        if fits:
            yield Rate(
                data=pool.source.name,
                seconds=2.0,
                nbytes=labels.nbytes,
                cell=rating_cell(pool, labelings),
                fits=fits,
                labels=labels,
                limits=pool.limits,
                seed=pool.seed,
            )


def rated_pools(
    ledger: Ledger, pools: Sequence[PlannedPool], labelings: Mapping[str, str]
) -> Iterator[tuple[PlannedPool, RatedFits | RunError]]:
    """Each pool with its fits that can be chosen, or with the reason why there are none."""
    query = "select name, coalesce(value, 0) as value, status, reason from journal.cell_values where cell = ?"
    for pool, fits, labels in _fitted(ledger, pools, labelings):
        stored = ledger.journal.query(query, [rating_cell(pool, labelings)]).to_pydict()
        by_key = dict(zip(stored["name"], stored["value"], strict=True))
        rated: RatedFits | RunError
        expected = np.array([by_key.get(fit.key, 0.0) for fit in fits])
        order = None if pool.source.is_large else pool.source.arrays().for_select().order
        try:
            rated = RatedFits(fits, labels, expected).eligible(pool.limits, order)
            if "ok" not in stored["status"]:
                rated = RunError(f"The pool could not be rated ({'; '.join(stored['reason'])}).")
        except RunError as error:
            rated = error
        yield pool, rated


def _fitted(
    ledger: Ledger, pools: Sequence[PlannedPool], labelings: Mapping[str, str]
) -> Iterator[tuple[PlannedPool, list[Fit], np.ndarray]]:
    """Each pool with its fits that succeeded, and their labels."""
    cases = [(pool, [fit for fit in pool.fits if fit.key in labelings]) for pool in pools]
    stored = ledger.labels([(labelings[fit.key], pool.source) for pool, fits in cases for fit in fits])
    for pool, fits in cases:
        labels = np.array([next(stored) for _ in fits], dtype=None if fits else np.int8)
        yield pool, fits, labels.reshape(-1, len(pool.source.dataset.X))
