"""Scoring each distinct stored labeling: against the constraints, the true classes, and the rows."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby, product
from typing import Any

import numpy as np

from dcluster.aliases import TableRows
from dcluster.data import ConstraintSet
from dcluster.distances.metric import Metric
from dcluster.grid.units import Failure, Unit
from dcluster.measures import indices
from dcluster.measures.agreement import constraint_scores
from dcluster.measures.external import REASONS, external_scores
from dcluster.measures.indices.registry import STAGED
from dcluster.measures.indices.scoring import gather
from dcluster.study.inputs.inputs import Arrays, Input
from dcluster.study.inputs.ledger import BATCH_VALUES, Ledger

BATCH_LABELINGS = 1000


def number(value: Any) -> float | None:
    """The value as a float for a table, with None for NaN."""
    return None if value is None or math.isnan(value) else float(value)


def named_value(name: str, value: float, why_undefined: str | None) -> dict[str, Any]:
    """The columns of a value that was computed. One that is NaN has a reason."""
    reason = why_undefined if number(value) is None else None
    return {"name": name, "value": number(value), "reason": reason, "status": "ok"}


def measure(index: indices.Index) -> str:
    """The name under which an index's values are stored."""
    return f"{index.name}@{index.version}"


def index_rows(wanted: Iterable[indices.Index]) -> Iterator[dict[str, Any]]:
    """The rows of the journal's table `indices`."""
    for each in sorted(wanted, key=lambda index: index.name):
        yield {
            "name": each.name,
            "direction": each.direction,
            "measure": None if each.name in STAGED else measure(each),
            "refits": each.needs_refit,
        }


def constraint_set_rows(inputs: Iterable[Input]) -> Iterator[dict[str, Any]]:
    """The rows of the journal's table `constraint_sets`."""
    for source in inputs:
        for each in source.sets:
            about = ("source", "file", "size", "wrong", "draw", "origin", "numbered", "n_named", "n_pairs")
            yield {name: getattr(each, name) for name in about} | {
                "dataset": source.name,
                "constraint_set": each.number,
                "pairs": each.constraints.digest,
                "n_constraints": len(each.constraints),
                "shared": each.own_fit is None,
                "split": each.split(source.dataset.target_hash),
            }


def external_rows(target: str, y: np.ndarray, labeling: str, labels: np.ndarray) -> list[dict[str, Any]]:
    return score_rows(target, labeling, external_scores(y, labels))


def score_rows(target: str, labeling: str, scores: Mapping[str, float]) -> list[dict[str, Any]]:
    key = {"target": target, "labeling": labeling}
    return [key | named_value(name, value, REASONS.get(name)) for name, value in scores.items()]


@dataclass(frozen=True, kw_only=True)
class Batch(Unit):
    labelings: list[str]
    labels: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Agreements(Batch):
    """Counts the constraints of each set that each labeling satisfies."""

    sets: list[ConstraintSet]

    def step(self, prepared: None, index: int) -> TableRows:
        rows = []
        for pairs in self.sets:
            for name, n, share in zip(self.labelings, *constraint_scores(self.labels, pairs), strict=True):
                values = {"satisfied": int(n), "agreement": number(share), "status": "ok"}
                rows.append({"pairs": pairs.digest, "labeling": name} | values)
        return {"agreements": rows}

    def failed(self, index: int, failure: Failure) -> TableRows:
        cases, row = product(self.sets, self.labelings), {"status": failure.status}
        return {"agreements": [row | {"pairs": pairs.digest, "labeling": name} for pairs, name in cases]}


@dataclass(frozen=True, kw_only=True)
class Externals(Batch):
    """Scores labelings against true classes, where that was not done at the time of the fit."""

    target: str

    def step(self, prepared: Arrays, index: int) -> TableRows:
        y, cases = np.asarray(prepared.y), zip(self.labelings, self.labels, strict=True)
        return {"external_values": [row for case in cases for row in external_rows(self.target, y, *case)]}

    def failed(self, index: int, failure: Failure) -> TableRows:
        row = failure.row | {"target": self.target}
        cases = product(self.labelings, ("ari", "nmi"))
        return {"external_values": [row | {"labeling": labeling, "name": name} for labeling, name in cases]}


@dataclass(frozen=True, kw_only=True)
class Indices(Batch):
    """Computes internal indices in one pass over the distances. `measures` has each index's stored name."""

    view: str
    metric: Metric
    space: str
    measures: dict[str, str]

    def step(self, prepared: Arrays, index: int) -> TableRows:
        X = self.metric.space(gather(prepared.view(self.view)))
        scores = indices.score_labelings(X, self.labels.astype(np.int32), list(self.measures))
        columns = scores.values.flat, scores.reasons.flat, scores.approximate.flat
        rows = [
            key | {"value": number(value), "reason": reason, "approximate": bool(approximate), "status": "ok"}
            for key, value, reason, approximate in zip(self._keys(), *columns, strict=True)
        ]
        return {"index_values": rows}

    def failed(self, index: int, failure: Failure) -> TableRows:
        return {"index_values": [key | failure.row | {"approximate": False} for key in self._keys()]}

    def _keys(self) -> Iterator[dict[str, Any]]:
        for labeling, name in product(self.labelings, self.measures.values()):
            yield {"space": self.space, "labeling": labeling, "measure": name}


def agreement_units(ledger: Ledger, inputs: Mapping[str, Input]) -> Iterator[Unit]:
    missing = f"""
        select min(dataset) as dataset, labeling, pairs
        from (select distinct dataset, labeling from journal.labelled)
        join journal.constraint_sets using (dataset)
        anti join {ledger.settled("agreements")} using (pairs, labeling) group by labeling, pairs"""
    query = f"select dataset, labeling, list(pairs order by pairs) as wanted from ({missing}) group by all"
    for source, wanted, batch in batches(ledger, inputs, query):
        sets = {each.constraints.digest: each.constraints for each in source.sets}
        seconds = 5e-6 * len(wanted) * len(batch["labelings"])
        yield Agreements(seconds=seconds, sets=[sets[name] for name in wanted], **batch)


def external_units(ledger: Ledger, inputs: Mapping[str, Input]) -> Iterator[Unit]:
    query = f"""
        select min(dataset) as dataset, labeling, [target] as wanted from journal.labelled
        anti join {ledger.settled("external_values")} using (target, labeling)
        where target is not null group by target, labeling"""
    for source, [target], batch in batches(ledger, inputs, query):
        yield Externals(data=source.name, seconds=1e-7 * batch["labels"].size, target=target, **batch)


def index_units(ledger: Ledger, inputs: Mapping[str, Input], timeout: float) -> Iterator[Unit]:
    """The units for the missing index values. A user's own index runs apart, so its crash costs no other."""
    names = {row["measure"]: row["name"] for row in ledger.rows("from journal.indices")}
    missing = f"""
        select min(dataset) as dataset, view, labeling, measure
        from (
            select distinct dataset, view, space, labeling, measure
            from journal.labelled cross join journal.indices
            where view is not null and measure is not null and (not refits or refit_cell is null)
        )
        anti join {ledger.settled("index_values")} using (space, labeling, measure)
        group by space, view, labeling, measure"""
    query = f"""
        select dataset, labeling, list_prepend(view, list(measure order by measure)) as wanted
        from ({missing}) group by dataset, view, labeling"""
    for source, [view, *wanted], batch in batches(ledger, inputs, query):
        passes: dict[str | None, dict[str, str]] = defaultdict(dict)
        for stored_as in wanted:
            name = names[stored_as]
            passes[None if name in indices.registered() else name][name] = stored_as
        count, (rows, features) = len(batch["labelings"]), source.shape_in(view)
        for own, measures in passes.items():
            yield Indices(
                data=source.name,
                seconds=indices.estimate_seconds(list(measures), rows, features, count),
                timeout=timeout * count if own else math.inf,
                view=view,
                metric=source.metric_in(view),
                space=source.space(view),
                measures=measures,
                **batch,
            )


def batches(
    ledger: Ledger, inputs: Mapping[str, Input], query: str
) -> Iterator[tuple[Input, tuple[str, ...], dict[str, Any]]]:
    """Batch a dataset's labelings that lack the same scores. `query` has `dataset`, `labeling`, `wanted`."""
    rows, found = ledger.rows(f"from ({query}) order by dataset, labeling"), []
    for dataset, group in groupby(rows, key=lambda row: row["dataset"]):
        source = inputs[dataset]
        alike = defaultdict(list)
        for row in group:
            alike[tuple(row["wanted"])].append(row["labeling"])
        size = max(1, min(BATCH_LABELINGS, BATCH_VALUES // len(source.dataset.X)))
        for wanted, names in alike.items():
            found += [(source, wanted, names[at : at + size]) for at in range(0, len(names), size)]
    stored = ledger.labels([(name, source) for source, _, names in found for name in names])
    for source, wanted, names in found:
        labels = np.stack([next(stored) for _ in names])
        yield source, wanted, {"labelings": names, "labels": labels, "nbytes": labels.nbytes}
