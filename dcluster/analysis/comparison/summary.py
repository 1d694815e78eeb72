"""The comparison in a run's summary."""

import pandas as pd

from dcluster.analysis.base import Finding, Tables
from dcluster.analysis.comparison.regimes import REGIMES
from dcluster.analysis.methods.summary import leads
from dcluster.analysis.sets import ALL_ROWS, HELD_OUT, UNSCORED, lacks_held_out_scores
from dcluster.analysis.statistics import MIN_DATASETS

_ROWS = 15

# One view of each collection is enough for a summary. The tables have them all.
_SHOWN = """
select s.*, p_value, f.n_datasets as n_tested
from comparison_summary s left join comparison_friedman f
    on s.collection is not distinct from f.collection
    and (s.view, s.regime, s.measure) = (f.view, f.regime, f.measure)
where s.measure = 'nmi'
qualify s.view = min(s.view) over (partition by s.collection)
order by s.collection, mean desc, label
"""


def summarize(tables: Tables) -> list[Finding]:
    """Mean NMI and rank by algorithm and regime, for each collection that compares several algorithms.

    A summary has one comparison, so this one yields to that of all methods wherever that is shown.
    """
    is_unscored = lacks_held_out_scores(tables)
    if leads(tables) and not is_unscored:
        return []
    shown = tables.query(_SHOWN).fillna({"collection": ""})
    collections = shown.groupby("collection")
    warning = [UNSCORED] * is_unscored
    return [_finding(name, rows, warning) for name, rows in collections if rows["label"].nunique() > 1]


def _finding(collection: str, rows: pd.DataFrame, warning: list[str]) -> Finding:
    by_regime = dict(list(rows.groupby("regime")))
    regimes = [regime for regime in REGIMES if regime in by_regime]
    cells = rows.assign(cell=[_cell(row) for _, row in rows.iterrows()])
    table = cells.pivot(index="label", columns="regime", values="cell")
    table = (
        table.loc[rows["label"].unique()[:_ROWS], regimes]
        .fillna("")
        .rename_axis(index="algorithm", columns=None)
    )
    notes = [f"{regime}: {REGIMES[regime]}{_test(by_regime[regime].iloc[0])}." for regime in regimes]
    if "constraints" in regimes:
        notes.append(f"Those had up to {int(rows['n_constraints'].max()):,}.")
    if rows["scored_on"].iloc[0] == HELD_OUT:
        notes.append(f"Scores are on {HELD_OUT}. A dataset that has none is left out.")
    elif "constraints" in regimes:
        notes.append(f"Scores are on {ALL_ROWS}, with those that the constraints name.")
    where = ", ".join(filter(None, [collection, f"view {rows['view'].iloc[0]}"]))
    return Finding(
        f"Mean NMI and mean rank of each algorithm ({where})",
        table.reset_index(),
        " ".join([*notes, "Noise counts as one class, or one cluster. A failure counts as 0.", *warning]),
    )


def _cell(row: pd.Series) -> str:
    detail = f"on {row['n_datasets']} only" if pd.isna(row["mean_rank"]) else f"{row['mean_rank']:.1f}"
    return f"{row['mean']:.3f} ({detail})"


def _test(row: pd.Series) -> str:
    if pd.isna(row["p_value"]):
        return ""
    if row["n_tested"] < MIN_DATASETS:
        return " (too few datasets to tell the algorithms apart)"
    return f" (Friedman p = {row['p_value']:.2g})"
