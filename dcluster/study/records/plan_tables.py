"""The journal's tables that record a plan. Each stage supplies the rows that hold its keys."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa

from dcluster.store.layout import JOB
from dcluster.study.inputs.inputs import Input
from dcluster.study.job.measures import measure_rows
from dcluster.study.records.plan import Plan
from dcluster.study.records.points import points
from dcluster.study.stages import choices, fits, gap, overlap, questions, scores

Row = dict[str, Any]


def plan_tables(plan: Plan) -> dict[str, pa.Table]:
    """The journal's tables that follow from the plan alone, before any fit."""
    settings, inputs = plan.job.settings, plan.inputs.values()
    fit_rows = (
        fits.plan_row(cell) | {"refit_cell": gap.gap_cell(cell, plan.gap, settings.seed)}
        for cell in plan.cells
    )
    truth_rows = (fits.truth_plan_row(*each) for each in plan.truth_spaces)
    rows: dict[str, Iterable[Row]] = {
        "datasets": _datasets(plan),
        "plan": chain(
            fit_rows, truth_rows, *map(choices.plan_rows, plan.pools), *map(questions.plan_rows, inputs)
        ),
        "constraint_sets": scores.constraint_set_rows(inputs),
        "indices": scores.index_rows(plan.job.indices),
        "measures": measure_rows(plan.job.measures),
        "overlap_plan": overlap.plan_rows(plan.spaces, settings.overlap),
        "profiled_features": choices.profiled_features(plan.pools),
    }
    pieces = {
        "constraints": chain(*map(_constraints, inputs)),
        "held_out": chain(*map(_held_out, inputs)),
        "points": (points(source, source.view_for(view)) for source, view in plan.spaces),
    }
    tables = {name: as_table(each, JOB[name]) for name, each in rows.items()}
    return tables | {
        name: pa.concat_tables([JOB[name].empty_table(), *each]) for name, each in pieces.items()
    }


def as_table(rows: Iterable[Row], schema: pa.Schema) -> pa.Table:
    """The rows as an Arrow table. It is built in batches, since a million dicts may not fit in memory."""
    rows, batches = iter(rows), []
    while batch := list(islice(rows, 10_000)):
        batches.append(pa.RecordBatch.from_pylist(batch, schema=schema))
    return pa.Table.from_batches(batches, schema)


def _datasets(plan: Plan) -> Iterator[Row]:
    for source in plan.inputs.values():
        dataset = source.sample.whole if source.sample else source.dataset
        yield {
            "dataset": source.name,
            "collection": source.collection,
            "status": "ok",
            "source": dataset.source,
            "n_rows": dataset.X.shape[0],
            "n_features": dataset.X.shape[1],
            "n_classes": dataset.n_classes,
            "n_noise": dataset.n_noise,
            "treatment": dataset.treatment,
            "data_hash": dataset.data_hash,
            "target_hash": dataset.target_hash,
            "metric": source.metric.name,
            "meta_cell": overlap.meta_cell(source),
        }
    for each in plan.unloadable:
        yield {
            "dataset": each.name,
            "collection": each.collection,
            "status": "failed",
            "message": each.message,
        }


def _held_out(source: Input) -> Iterator[pa.Table]:
    for number, rows in ((each.number, each.held_out) for each in source.sets if each.held_out is not None):
        columns = [[source.name] * len(rows), [number] * len(rows), rows, np.asarray(source.dataset.y)[rows]]
        yield pa.table(columns, schema=JOB["held_out"])


def _constraints(source: Input) -> Iterator[pa.Table]:
    for number, pairs in ((each.number, each.constraints) for each in source.sets):
        a, b = source.numbers(np.concatenate([pairs.must_link, pairs.cannot_link])).T
        links = ["must-link"] * len(pairs.must_link) + ["cannot-link"] * len(pairs.cannot_link)
        yield pa.table([[source.name] * len(a), [number] * len(a), a, b, links], schema=JOB["constraints"])
