"""Means and ranks over datasets, and whether the ranks differ by more than chance."""

from functools import cache

import numpy as np
import pandas as pd
from scipy import stats

from dcluster.analysis.datasets import by_method
from dcluster.analysis.rivals import mean_ranks, means
from dcluster.analysis.sets import scored_alike
from dcluster.analysis.statistics import LEVEL

GROUP = ["collection", "view", "regime", "measure"]

_LAST = -1e6  # below any score, and finite, so that a dataset's copies can be averaged


def rank_algorithms(scores: pd.DataFrame, original: pd.Series) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tables `comparison_summary` and `comparison_friedman`."""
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
    return pd.DataFrame(summary), pd.DataFrame(tests)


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
