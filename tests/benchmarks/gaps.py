"""`select` on tables with gaps, against the same tables filled with medians, and against the whole ones.

    python -m tests.benchmarks.gaps

It needs DCLUSTER_DATA_DIR. A fifth of the cells are removed at random, with three seeds.
"""

import warnings

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import dcluster
from tests.benchmarks.kinds_data import shared

ROWS, SHARE, PAIRS = 500, 0.2, 100


def trials(path, seed):
    table, rng = pd.read_csv(path), np.random.default_rng(seed)
    table = table.sample(min(len(table), ROWS), random_state=seed, ignore_index=True)
    y = pd.factorize(table.pop("class"))[0]
    holed = table.mask(rng.random(table.shape) < SHARE)
    pairs = np.array([rng.choice(len(y), 2, replace=False) for _ in range(PAIRS)])
    same = y[pairs[:, 0]] == y[pairs[:, 1]]
    hints = {"none": {}, "pairs": {"must_link": pairs[same], "cannot_link": pairs[~same]}}
    tables = {"select": holed, "medians": holed.fillna(holed.median(numeric_only=True)), "whole": table}
    for hint, given in hints.items():
        scores = {name: dcluster.select(each, **given).labels for name, each in tables.items()}
        yield {"hints": hint, "table": path.name} | {n: adjusted_rand_score(y, s) for n, s in scores.items()}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    rows = [row for path in shared("overlap42/*.csv.gz") for seed in range(3) for row in trials(path, seed)]
    means = pd.DataFrame(rows).groupby(["hints", "table"]).mean()
    print(means.round(2).to_string(), means.groupby("hints").mean().round(3), sep="\n\n")
    print((means["select"] - means.medians).groupby("hints").agg(["min", "max"]).round(2))
