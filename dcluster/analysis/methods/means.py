"""The methods over datasets: their means, ranks and tests, and what each was told."""

from typing import Any

import pandas as pd

from dcluster.analysis.datasets import by_method
from dcluster.analysis.methods.schemas import GROUP
from dcluster.analysis.rivals import all_pairs, mean_ranks, means

_CONDITION = ["size", "wrong", "scored_on"]
_SOURCES = {"random": "{} random constraints", "file": "{} constraints from a file"}


def compare_methods(scores: pd.DataFrame, original: pd.Series) -> dict[str, pd.DataFrame]:
    """The tables `method_summary`, `method_tests` and `method_friedman`."""
    summaries, pairs, tests = [], [], []
    for key, rows in scores.groupby(GROUP, dropna=False):
        group = dict(zip(GROUP, key, strict=True))
        values = by_method(rows, "method", "value", original)
        mean_rank, test = mean_ranks(values)
        spread = by_method(rows, "method", "sd", original).mean()
        table = _described(rows).join(means(values, group["measure"]))
        summaries.append(table.assign(**group, mean_rank=mean_rank, sd=spread))
        if len(mean_rank) > 1:
            pairs.append(all_pairs(values).assign(**group))
        if test:
            tests.append(group | test)
    summary = pd.concat(summaries).reset_index()
    return {
        "method_summary": summary.assign(told=list(map(_told, summary.itertuples())), is_main=_main(summary)),
        "method_tests": pd.concat(pairs, ignore_index=True) if pairs else pd.DataFrame(),
        "method_friedman": pd.DataFrame(tests),
    }


def _described(rows: pd.DataFrame) -> pd.DataFrame:
    rules = dict.fromkeys(("label", "role", "source"), "first") | dict.fromkeys(("n_runs", "n_failed"), "sum")
    rules |= {"n_constraints": "mean", "n_settings": "max", "knows_classes": "any", "has_classes": "all"}
    return rows.groupby("method").agg(rules)


def _told(row: Any) -> str:
    """All that a method had of the true labels."""
    parts = []
    if pd.notna(row.source):
        number = f"{round(row.n_constraints):,}"
        if row.n_constraints != row.size:
            number = f"on average {number}"
        parts.append(_SOURCES.get(row.source, "{} asked constraints").format(number))
    if row.n_settings > 1:
        parts.append(f"best of {row.n_settings:,} settings by the true labels")
    elif row.knows_classes or row.has_classes:
        parts.append("the number of classes")
    return "; ".join(parts) or ("unknown: computed elsewhere" if row.role == "given" else "nothing")


def _main(summary: pd.DataFrame) -> pd.Series:
    """By collection and view, of the conditions with the most datasets: the least wrong, then largest."""
    rows = summary.assign(is_bare=summary["size"] == 0).sort_values(
        ["is_bare", "n_datasets", "wrong", "size", "scored_on"], ascending=[True, False, True, False, False]
    )
    condition = rows.groupby(_CONDITION, dropna=False).ngroup()
    return condition == condition.groupby([rows["collection"], rows["view"]], dropna=False).transform("first")
