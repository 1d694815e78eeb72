"""The journal's tables that record a plan. Each stage supplies the rows that hold its keys."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.decomposition import PCA, KernelPCA

from dcluster.hashing import derive_seed
from dcluster.preprocess import apply_view
from dcluster.store.layout import JOB
from dcluster.study.inputs.inputs import Input
from dcluster.study.job.measures import measure_rows
from dcluster.study.records.plan import Plan
from dcluster.study.stages import choices, fits, overlap, questions, refits, scores

Row = dict[str, Any]

MAX_POINTS = 2000


def plan_tables(plan: Plan) -> dict[str, pa.Table]:
    """The journal's tables that follow from the plan alone, before any fit."""
    settings, inputs = plan.job.settings, plan.inputs.values()
    fit_rows = (
        fits.plan_row(cell) | {"refit_cell": refits.gap_cell(cell, plan.gap, settings.seed)}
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
        "points": (_points(source, view) for source, view in plan.spaces),
    }
    tables = {name: as_table(each, JOB[name]) for name, each in rows.items()}
    for name, each in pieces.items():
        tables[name] = pa.concat_tables([JOB[name].empty_table(), *each])
    return tables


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
        failure = {"status": "failed", "message": each.message}
        yield {"dataset": each.name, "collection": each.collection, **failure}


def _held_out(source: Input) -> Iterator[pa.Table]:
    for number, rows in ((each.number, each.held_out) for each in source.sets if each.held_out is not None):
        columns = [[source.name] * len(rows), [number] * len(rows), rows, np.asarray(source.dataset.y)[rows]]
        yield pa.table(columns, schema=JOB["held_out"])


def _constraints(source: Input) -> Iterator[pa.Table]:
    for number, pairs in ((each.number, each.constraints) for each in source.sets):
        a, b = source.numbers(np.concatenate([pairs.must_link, pairs.cannot_link])).T
        links = ["must-link"] * len(pairs.must_link) + ["cannot-link"] * len(pairs.cannot_link)
        yield pa.table([[source.name] * len(a), [number] * len(a), a, b, links], schema=JOB["constraints"])


def _points(source: Input, view: str) -> pa.Table:
    """Random rows of a view on a plane, so that its clusterings can be drawn from the results alone.

    More than two features are projected on their principal axes. A matrix of distances is drawn by classical
    scaling. If the dataset has just one constraint set, its rows are added, so that it can be drawn too.
    """
    X, y = source.dataset.X, source.dataset.y
    random = np.random.default_rng(derive_seed("points", len(X)))
    rows = random.choice(len(X), min(len(X), MAX_POINTS), replace=False)
    if len(source.sets) == 1:
        pairs = source.sets[0].constraints
        rows = np.append(rows, np.concatenate([pairs.must_link, pairs.cannot_link])[:MAX_POINTS])
    rows = np.unique(rows)
    is_matrix = source.metric_in(view).name == "precomputed"
    # A large dataset is scaled by these rows' own statistics, which saves a pass and looks the same.
    drawn = apply_view(np.asarray(X[rows]), view) if source.is_large else source.arrays().view(view)[rows]
    drawn = drawn[:, rows] if is_matrix else source.metric_in(view).coordinates(drawn)
    projected = is_matrix or drawn.shape[1] > 2
    flat = np.zeros((len(rows), 2))
    if is_matrix:
        if scale := drawn.max():
            scaling = KernelPCA(2, kernel="precomputed", random_state=0)
            flat = scaling.fit_transform(-((drawn / scale) ** 2) / 2).round(6) * scale
    elif not projected:
        flat[:, : drawn.shape[1]] = drawn
    elif len(rows) > 1 and (scale := np.abs(drawn := drawn - drawn.mean(axis=0)).max()):
        flat = PCA(2, random_state=0).fit_transform(drawn / scale).round(6) * scale
    truth = pa.nulls(len(rows)) if y is None else np.asarray(y[rows])
    names = [source.name] * len(rows), [view] * len(rows)
    columns = [*names, source.numbers(rows), *flat.T, truth, [projected] * len(rows)]
    return pa.table(columns, schema=JOB["points"])
