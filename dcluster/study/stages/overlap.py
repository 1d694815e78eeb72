"""What describes a dataset and needs no fit: CBO, the R-value and the meta-features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from dcluster.aliases import TableRows
from dcluster.data import ConstraintSet
from dcluster.distances.metric import Metric
from dcluster.grid.units import Failure, Unit
from dcluster.hashing import digest
from dcluster.measures.meta_features import NAMES, meta_features
from dcluster.measures.overlap import Overlap, overlaps, rvalue_of
from dcluster.study.inputs.inputs import Arrays, Input
from dcluster.study.inputs.ledger import Ledger
from dcluster.study.job.schema import OverlapSettings
from dcluster.study.stages.scores import named_value

Spaces = Sequence[tuple[Input, str]]


@dataclass(frozen=True, kw_only=True)
class Overlaps(Unit):
    """Computes the CBO of several constraint sets in one pass over the rows. `sets` is by result key."""

    view: str
    metric: Metric
    k: int | None
    sets: dict[str, ConstraintSet]

    def step(self, prepared: Arrays, index: int) -> TableRows:
        found = overlaps(self.metric.space(prepared.view(self.view)), list(self.sets.values()), self.k)
        return {"cbo_values": [*map(cbo_row, self.sets, found)]}

    def failed(self, index: int, failure: Failure) -> TableRows:
        return {"cbo_values": [failure.row | {"k": self.k, "cell": cell} for cell in self.sets]}


@dataclass(frozen=True, kw_only=True)
class RValue(Unit):
    cell: str
    view: str
    metric: Metric
    k: int

    def step(self, prepared: Arrays, index: int) -> TableRows:
        space = self.metric.space(prepared.view(self.view))
        return value_rows(self.cell, {"rvalue": rvalue_of(space, prepared.y, self.k)})

    def failed(self, index: int, failure: Failure) -> TableRows:
        return failed_value_rows(self.cell, "rvalue", failure)


@dataclass(frozen=True, kw_only=True)
class MetaFeatures(Unit):
    cell: str

    def step(self, prepared: Arrays, index: int) -> TableRows:
        return value_rows(self.cell, meta_features(prepared.X))

    def failed(self, index: int, failure: Failure) -> TableRows:
        return failed_value_rows(self.cell, NAMES[0], failure)


def cbo_row(cell: str, found: Overlap) -> dict[str, Any]:
    values = {name: getattr(found, name) for name in ("k", "n_scoring", "cbo", "reason")}
    return values | {"cell": cell, "status": "ok"}


def value_rows(cell: str, values: dict[str, float], why_undefined: str | None = None) -> TableRows:
    return {"cell_values": [{"cell": cell} | named_value(*each, why_undefined) for each in values.items()]}


def failed_value_rows(cell: str, name: str, failure: Failure) -> TableRows:
    return {"cell_values": [failure.row | {"cell": cell, "name": name}]}


def meta_cell(source: Input) -> str | None:
    return None if source.is_large else digest("meta_features", source.dataset.data_hash)


def _rvalue_cell(source: Input, view: str, k: int) -> str | None:
    target = source.dataset.target_hash
    return target and digest("rvalue", source.space(view), target, k)


def cbo_cell(source: Input, view: str, constraints: ConstraintSet, k: int | str) -> str:
    return digest("cbo", source.space(view), constraints.digest, k)


def plan_rows(spaces: Spaces, settings: OverlapSettings) -> Iterator[dict[str, Any]]:
    """The rows of the journal's table `overlap_plan`."""
    for source, view in spaces:
        cell = _rvalue_cell(source, view, settings.rvalue_k)
        rvalue = {"rvalue_cell": cell, "rvalue_k": cell and settings.rvalue_k}
        row = {"dataset": source.name, "view": view, **rvalue}
        if cell and not source.shared_sets:
            yield row
        for position, pairs in ((each.number, each.constraints) for each in source.shared_sets):
            for k in settings.k:
                about = {"constraint_set": position, "n_constraints": len(pairs), "k_rule": str(k)}
                yield row | about | {"cell": cbo_cell(source, view, pairs, k)}


def overlap_units(ledger: Ledger, spaces: Spaces, settings: OverlapSettings) -> Iterator[Unit]:
    settled = ledger.settled_cells("cbo_values") | ledger.settled_cells("cell_values")

    def claim(cell: str) -> bool:
        is_new = cell not in settled
        settled.add(cell)
        return is_new

    for source, view in spaces:
        name, size = source.name, source.dataset.X.size
        where: dict[str, Any] = {"data": name, "view": view, "metric": source.metric_in(view)}
        if (cell := meta_cell(source)) and claim(cell):
            yield MetaFeatures(data=name, seconds=2e-7 * size, cell=cell)
        if (cell := _rvalue_cell(source, view, settings.rvalue_k)) and claim(cell):
            yield RValue(seconds=1e-6 * size, cell=cell, k=settings.rvalue_k, **where)
        for k in settings.k:
            cells = {cbo_cell(source, view, s.constraints, k): s.constraints for s in source.shared_sets}
            if sets := {cell: pairs for cell, pairs in cells.items() if claim(cell)}:
                seconds = 1e-9 * size * sum(map(len, sets.values()))
                yield Overlaps(seconds=seconds, k=None if k == "auto" else k, sets=sets, **where)
