"""Resampling stability, and the indices that only a job computes."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from dcluster import score
from dcluster.measures.indices import expand_names
from dcluster.measures.indices.registry import STAGED
from dcluster.measures.stability import stability, subsamples

X, TRUTH = make_blobs(90, centers=[[0, 0], [10, 0], [5, 8.7]], random_state=0)
ROWS = subsamples(len(X), 0)


def test_it_is_the_mean_ari_on_shared_rows_and_peaks_at_the_true_k():
    assert [len(set(rows)) for rows in ROWS] == [72] * 10
    found = {}
    for k in (2, 3, 5):
        labelings = [KMeans(k, random_state=0).fit_predict(X[rows]) for rows in ROWS]
        series = [pd.Series(labels, rows) for rows, labels in zip(ROWS, labelings, strict=True)]
        pairs = [adjusted_rand_score(*a.align(b, "inner")) for a, b in combinations(series, 2)]
        found[k] = stability(ROWS, labelings)
        assert found[k] == pytest.approx(np.mean(pairs))
    assert found[3] == 1 > max(found[2], found[5])


def test_clusterings_that_part_no_shared_rows_do_not_agree():
    assert stability([np.array([0, 1, 2]), np.array([1, 2, 3])], [[1, 0, 0], [0, 0, 1]]) == 0


@pytest.mark.parametrize("index", STAGED.values(), ids=STAGED)
def test_outside_a_job_they_are_null_with_a_reason(index):
    assert index.name not in expand_names("all")
    assert "only a job computes it" in score(X, TRUTH, index.name).attrs["reasons"][0][index.name]
    manual = (Path(__file__).parents[2] / "docs/reference/indices.md").read_text(encoding="utf-8")
    assert (
        f"| `{index.name}` | {index.direction} | {index.summary} | {index.cost} | {index.undefined} |"
        in manual
    )
