"""Gaps make no clusters, and lower a row's certainty as far as they matter."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.metrics import adjusted_rand_score as ari

import dcluster
from dcluster.selection.large import sample
from tests.support import small

pytestmark = pytest.mark.filterwarnings("ignore:X. ")

CENTRES = np.array([[0, 0, 0], [10, 10, 0], [20, 0, 0]])


def blobs(seed, n_rows=300):
    groups = np.array([0, 0, 1, 2] * (n_rows // 4))
    rows = CENTRES[groups] + np.random.default_rng(seed).normal(size=(n_rows, 3))
    return pd.DataFrame(rows, columns=[*"pqs"]), groups


@pytest.mark.parametrize("seed", range(2))
def test_rows_with_a_gap_join_the_clusters_of_the_others(seed):
    table, groups = blobs(seed)
    found = dcluster.select(table.assign(q=table.q.mask(np.random.default_rng(seed).random(300) < 0.3)))
    assert (found.n_clusters, ari(groups, found.labels)) == (3, 1)


@pytest.mark.parametrize("large_values", ["10000", "10"])
def test_rows_of_only_gaps_make_no_cluster_in_a_job(one_worker, tmp_path, monkeypatch, large_values):
    monkeypatch.setenv("DCLUSTER_LARGE_VALUES", large_values)
    table, _ = blobs(0)
    table.loc[:99] = np.nan
    table.to_parquet(path := str(tmp_path / "t.parquet"))
    job = {"datasets": [{"path": path}], "select": small.SECTION, "indices": [], "views": ["raw"]}
    job |= {"algorithms": [{"name": "dbscan", "eps": 0.01, "min_samples": 20}]}
    results = dcluster.run(job, out=tmp_path / "out", client=one_worker)
    assert results.table("choices").n_clusters.tolist() == [3]
    assert results.query(
        "from fits where algorithm = 'dbscan' and params like '%0.01%'"
    ).n_clusters.tolist() == [0]


def test_one_row_of_codes_hides_no_cluster():
    X, y = load_wine(return_X_y=True)
    found = dcluster.select(np.vstack([X, np.full(13, -9999)]))
    assert ari(y, found.labels[:-1]) > 0.8
    assert found.certainty[-1] < 0.5


@pytest.mark.parametrize("is_sampled", [False, True])
def test_certainty_falls_as_far_as_the_gap_could_change_the_cluster(monkeypatch, is_sampled):
    if is_sampled:
        monkeypatch.setattr(sample, "SAMPLED_ABOVE", 100)
        monkeypatch.setattr(sample, "RANDOM_ROWS", 200)
    table, groups = blobs(0, 400)
    table.loc[:39, "p"] = np.nan  # Only p tells group 0 from group 2.
    table.loc[40:79] = np.nan
    found = small.select(table, n_clusters=3)
    assert ari(groups[80:], found.labels[80:]) == 1
    certainty = pd.Series(found.certainty[:40]).groupby(groups[:40] == 1).mean()
    assert certainty[True] > 0.95
    assert certainty[False] < 0.8
    assert {*found.labels[40:80]} == {found.labels[80]}
    assert found.certainty[40:80] == pytest.approx(0.5, abs=0.08)
    assigned, probabilities = found.model.assign(table), found.model.predict_proba(table)
    assert assigned.cluster.tolist() == found.labels.tolist() == probabilities.argmax(axis=1).tolist()
    assert assigned.certainty.tolist() == pytest.approx(probabilities.max(axis=1))


def test_empty_texts_make_no_topic_and_get_the_certainty_of_a_guess():
    rng = np.random.default_rng(0)
    topics = ["card payment declined bank", "parcel delivery late courier", "password login reset account"]
    texts = [" ".join(rng.choice(topics[i % 3].split(), 6)) for i in range(90)]
    found = dcluster.select(texts + [""] * 30, text_model="tfidf", n_clusters=(2, 4))
    assert (found.n_clusters, ari(np.arange(90) % 3, found.labels[:90])) == (3, 1)
    assert max(*found.certainty[90:], *found.model.assign(["", None, "ЖЖ"]).certainty) < 0.4
    assert all(all(examples) for examples in found.describe().examples)
