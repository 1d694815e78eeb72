"""Algorithms against the true labels, with what each was told about them kept apart."""

import pandas as pd

from dcluster.analysis.base import Analysis, Tables
from dcluster.analysis.comparison.ranks import rank_algorithms
from dcluster.analysis.comparison.regimes import scores_by_regime
from dcluster.analysis.comparison.summary import summarize
from dcluster.analysis.datasets import has_targets, originals
from dcluster.store.tables import INT, REAL, TEXT, schema

_GROUP = {"collection": TEXT, "view": TEXT, "regime": TEXT, "measure": TEXT}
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


def compute(tables: Tables, seed: int) -> dict[str, pd.DataFrame]:
    """The three tables, if any dataset has a target."""
    if not has_targets(tables):
        return {}
    scores = scores_by_regime(tables)
    summary, friedman = rank_algorithms(scores, originals(tables))
    return {"comparison": scores, "comparison_summary": summary, "comparison_friedman": friedman}


ANALYSIS = Analysis(SCHEMAS, compute, summarize, version=2)
