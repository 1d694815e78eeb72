"""The tables that explain `select`'s result. They need the data's own cells, so a job has none."""

import numpy as np
import pyarrow as pa

from dcluster.selection.explain import as_frame
from dcluster.selection.explain.sketch import sketch_of
from dcluster.session.result import Result
from dcluster.store.tables import DESCRIBED

MOST_TRAITS = 200  # the columns and categories that differ most between the clusters
_MOST_ENDS = 500  # of violated constraints, which are drawn besides the sample


def description_tables(result: Result) -> dict[str, pa.Table]:
    """The tables that `DESCRIBED` lists, by name."""
    cards, records = result.cards, result.task.records
    described = as_frame(cards, records).assign(
        typical=[records.ids(card.typical) for card in cards],
        is_named=[card.is_named for card in cards],
        sql=[card.rule and card.rule.sql for card in cards],
    )
    effects = np.array([[trait.effect for trait in card.traits] for card in cards])
    kept = np.sort(
        np.argsort(-(np.array([card.share for card in cards]) @ effects**2), kind="stable")[:MOST_TRAITS]
    )
    traits = [card.traits[j]._asdict() | {"cluster": card.cluster} for card in cards for j in kept]
    rows = np.union1d(result.fitted.pool.compared_rows, result.violated[0].ravel()[:_MOST_ENDS])
    view, (places, method) = sketch_of(result.choice, result.drawn, rows)
    others = np.array([each.labels[rows] for each in result.comparison.alternatives]).reshape(-1, len(rows))
    drawn = [
        records.numbers[rows],
        *places.T,
        result.fitted_labels[rows],
        others.T.tolist(),
        [view] * len(rows),
        [method] * len(rows),
    ]
    sampled = np.arange(len(records.numbers) if result.task.sample else 0)
    sample = (
        records.numbers[sampled],
        [None] * len(sampled) if records.dataset.ids is None else records.ids(sampled),
        records.weights[sampled],
        result.fitted_labels[sampled],
    )
    levels = result.model.checked_levels().table()
    sizes = [np.bincount(each + 1, records.weights)[1:] for each in result.fitted_levels.T]
    levels["n_rows"] = [
        round(sizes[level][cluster]) for level, cluster in zip(levels.level, levels.cluster, strict=True)
    ]
    levels["is_result"] = levels.level == result.ladder.own
    levels.loc[levels.is_result, "n_rows"] = [card.n_rows for card in cards]
    return {
        "levels": pa.Table.from_pandas(levels, DESCRIBED["levels"], False).replace_schema_metadata(),
        "edits": pa.table(
            [range(1, len(result.edits) + 1), [edit.text for edit in result.edits]], schema=DESCRIBED["edits"]
        ),
        "sample": pa.table([*sample], schema=DESCRIBED["sample"]),
        "descriptions": pa.Table.from_pandas(
            described, DESCRIBED["descriptions"], False
        ).replace_schema_metadata(),
        "traits": pa.Table.from_pylist(traits, DESCRIBED["traits"]),
        "sketch": pa.table(drawn, schema=DESCRIBED["sketch"]),
    }
