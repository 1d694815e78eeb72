"""The job's measures: on each constraint set's held-out rows, and on all rows where a fit lacks them."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dcluster.aliases import TableRows
from dcluster.data import redact
from dcluster.grid.units import Failure, Unit
from dcluster.study.inputs.inputs import Arrays, Input
from dcluster.study.inputs.ledger import Ledger
from dcluster.study.job.measures import ALWAYS, Measure
from dcluster.study.stages.scores import Batch, batches, number

# A fit that used constraints is measured only on the rows that its own set holds out.
WANTED = """
    select dataset, labeling, split, measure
    from journal.labelled f join journal.constraint_sets s using (dataset)
    join journal.datasets using (dataset) cross join journal.measures
    where split is not null and coalesce(f.constraint_set = s.constraint_set, true)
        and (n_noise > 0 or position is not null or name not like '%without_noise')
    union
    select dataset, labeling, target, measure from journal.labelled cross join journal.measures
    where extra and target is not null"""


@dataclass(frozen=True, kw_only=True)
class Measured(Batch):
    """Scores labelings against the true classes. A case is the key of some rows, the rows, and a measure."""

    cases: list[tuple[str, np.ndarray | slice, Measure]]

    def step(self, prepared: Arrays, index: int) -> TableRows:
        y, found = np.asarray(prepared.y), []
        for key, rows, measure, labels in self._each():
            found.append(key | measure_value(measure, y[rows].copy(), labels[rows].astype(np.int32)))
        return {"measured": found}

    def failed(self, index: int, failure: Failure) -> TableRows:
        return {"measured": [key | failure.row for key, *_ in self._each()]}

    def _each(self) -> Iterator[tuple[dict[str, str], np.ndarray | slice, Measure, np.ndarray]]:
        for split, rows, measure in self.cases:
            for name, labels in zip(self.labelings, self.labels, strict=True):
                yield {"split": split, "labeling": name, "measure": measure.stored_as}, rows, measure, labels


def measure_value(measure: Measure, truth: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
    try:
        value = float(measure.function(truth, labels))
    except Exception as error:
        return Failure("failed", redact(f"{type(error).__name__}: {error}")).row
    if not math.isfinite(value):
        return {"reason": f"the measure gave {value}", "status": "ok"}
    return {"value": number(value), "status": "ok"}


def measure_units(
    ledger: Ledger, inputs: Mapping[str, Input], chosen: Sequence[Measure], timeout: float
) -> Iterator[Unit]:
    """The units for the missing measures. A user's own runs apart, so that its crash costs no other."""
    splits: dict[str | None, np.ndarray | slice] = {
        each.split(source.dataset.target_hash): each.held_out
        for source in inputs.values()
        for each in source.sets
        if each.held_out is not None
    }
    if not (splits or any(each.extra for each in chosen)):
        return
    measures = {each.stored_as: each for each in (*ALWAYS, *chosen)}
    missing = f"""
        select min(dataset) as dataset, labeling, split || ' ' || measure as wanted from ({WANTED})
        anti join {ledger.settled("measured")} using (split, labeling, measure)
        group by labeling, split, measure"""
    query = f"select dataset, labeling, list(wanted order by wanted) as wanted from ({missing}) group by all"
    for source, wanted, batch in batches(ledger, inputs, query):
        passes = defaultdict(list)
        for split, name in (each.split(" ", 1) for each in wanted):
            measure = measures[name]
            passes[measure.version and name].append((split, splits.get(split, slice(None)), measure))
        for own, cases in passes.items():
            count = len(cases) * len(batch["labelings"])
            yield Measured(
                data=source.name,
                seconds=count * (2e-4 + 3e-8 * len(source.dataset.X)),
                timeout=timeout if own else math.inf,
                cases=cases,
                **batch,
            )
