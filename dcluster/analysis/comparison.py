"""Algorithms against the true labels, with what each was told about them kept apart."""

from functools import cache

import numpy as np
import pandas as pd
from scipy import stats

from dcluster.analysis import Analysis, Finding, Tables
from dcluster.analysis.datasets import by_method, has_targets, originals
from dcluster.analysis.methods.summary import leads
from dcluster.analysis.rivals import mean_ranks, means
from dcluster.analysis.scoring import FITS, setting_scores
from dcluster.analysis.sets import (
    ALL_ROWS,
    HELD_OUT,
    SCORED_ON,
    SETS,
    UNSCORED,
    lacks_held_out_scores,
    scored_alike,
)
from dcluster.analysis.statistics import LEVEL, MIN_DATASETS
from dcluster.store.tables import INT, REAL, TEXT, schema

_GROUP = {"collection": TEXT, "view": TEXT, "regime": TEXT, "measure": TEXT}
GROUP = list(_GROUP)
_SCORED = {
    "scored_on": TEXT,  # "held-out rows" or "all rows"
    "n_constraints": INT,  # in the regime "constraints"; over datasets, the most
}

SCHEMAS = {
    "comparison": schema(
        **_GROUP,
        dataset=TEXT,
        algorithm=TEXT,
        value=REAL,  # the mean over repeats and constraint sets; null if every fit failed
        params=TEXT,
        n_settings=INT,  # how many the regime chose from
        label=TEXT,  # the rival. `algorithm` is what it runs.
        **_SCORED,
    ),
    "comparison_summary": schema(
        **_GROUP,
        algorithm=TEXT,
        n_datasets=INT,
        n_failed=INT,  # datasets without a value, which count as 0 and rank last
        mean=REAL,
        low=REAL,  # with high, a 95% interval over datasets
        high=REAL,
        mean_rank=REAL,  # null if the algorithm was not planned on all of the group's datasets
        label=TEXT,
        **_SCORED,
    ),
    "comparison_friedman": schema(
        **_GROUP,
        n_datasets=INT,
        n_algorithms=INT,
        statistic=REAL,
        p_value=REAL,
        critical_difference=REAL,
        **_SCORED,
    ),
}

REGIMES = {
    "defaults": "no parameter set",
    "true_k": "only the true number of clusters given",
    "tuned": "the job's best setting on each dataset, chosen by the true labels",
    "constraints": "as tuned, for fits that used constraints",
}

_SETTINGS = setting_scores(
    f"{FITS} where role = 'algorithm'",
    f"from {SETS} where is_main",
    "select unnest(['nmi', 'ari', 'nmi_without_noise', 'ari_without_noise']) as measure",
)

# A setting is scored by its mean over repeats, so a lucky seed is not tuning.
# `changed` leaves out a value that equals the default, so whether n_clusters was given is read from `params`.
_SCORES = f"""
with settings as (
    select s.*, collection, n_classes, json_extract_string(params, '$.n_clusters') as given
    from ({_SETTINGS}) s join datasets using (dataset)
), placed as (
    select *, unnest([
        if(source is null, 'tuned', 'constraints'),
        case
            when source is not null or len([name for name in changed if name <> 'n_clusters']) > 0 then null
            when given = cast(n_classes as varchar) then 'true_k'
            when given is null and len(changed) = 0 and label_free then 'defaults'
        end
    ]) as regime
    from settings
)
select collection, view, regime, measure, dataset, label, algorithm, value, params,
    count(*) over rival as n_settings, {SCORED_ON} as scored_on, ceil(n_constraints) as n_constraints
from placed
where regime is not null
window rival as (partition by view, regime, measure, dataset, label)
qualify row_number() over (rival order by value desc nulls last, len(changed), params, algorithm) = 1
order by all
"""

_LAST = -1e6  # below any score, and finite, so that a dataset's copies can be averaged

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


def compute(tables: Tables, seed: int) -> dict[str, pd.DataFrame]:
    """The scores, and their means and ranks over datasets, if any dataset has a target."""
    if not has_targets(tables):
        return {}
    scores, original = tables.query(_SCORES), originals(tables)
    summary, tests = [], []
    for key, rows in scored_alike(scores).groupby(GROUP, dropna=False):
        group = dict(zip(GROUP, key, strict=True)) | {"scored_on": rows["scored_on"].iloc[0]}
        group["n_constraints"] = rows["n_constraints"].max()
        values = values_of(rows, original)
        failed = by_method(rows.assign(value=rows["value"].isna()), "label", "value", original) == 1
        mean_rank, test = mean_ranks(values.mask(failed, _LAST))
        algorithm = rows.groupby("label")["algorithm"].min()
        table = means(values, group["measure"]).assign(**group, algorithm=algorithm)
        summary += table.assign(n_failed=failed.sum(), mean_rank=mean_rank).reset_index().to_dict("records")
        if test:
            tests.append(group | test | nemenyi(test["n_datasets"], test["n_methods"]))
    return {
        "comparison": scores,
        "comparison_summary": pd.DataFrame(summary),
        "comparison_friedman": pd.DataFrame(tests),
    }


def values_of(rows: pd.DataFrame, original: pd.Series) -> pd.DataFrame:
    """One group of `comparison`, by distinct dataset and label. A failure is 0."""
    return by_method(scored_alike(rows).fillna({"value": 0}), "label", "value", original)


@cache
def nemenyi(n_datasets: int, k: int) -> dict[str, float]:
    """The difference of two mean ranks that is significant at 5%, given many datasets."""
    error = np.sqrt(k * (k + 1) / (12 * n_datasets))
    return {
        "n_algorithms": k,
        "critical_difference": stats.studentized_range.ppf(1 - LEVEL, k, np.inf) * error,
    }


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
    table = cells.pivot(index="label", columns="regime", values="cell").fillna("")
    table = table.loc[rows["label"].unique()[:_ROWS], regimes].rename_axis(index="algorithm", columns=None)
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


ANALYSIS = Analysis(SCHEMAS, compute, summarize, version=2)
