"""`expected_ari` and `stability` in whole jobs."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import AgglomerativeClustering
from sklearn.datasets import load_iris
from sklearn.preprocessing import minmax_scale

import dcluster
from dcluster.hashing import derive_seed
from dcluster.measures.stability import stability, subsamples
from dcluster.selection.pool.rating import expected_ari
from tests.report.pages import Report
from tests.support.runs import STRIPES, assert_same_tables

pytestmark = pytest.mark.slow

X = minmax_scale(load_iris().data)
FREE = [{"name": "ward", "n_clusters": [1, 2, 4, 6]}, {"name": "kmeans", "n_clusters": [2, 5]}]
JOB = {"indices": ["expected_ari", "stability"], "datasets": [{"builtin": "iris"}], "algorithms": FREE}
TOLD = [{"name": "em", "n_clusters": {"from": "classes"}}, {"name": "tests.support.estimators:Obedient"}]


@pytest.fixture
def run(one_worker, tmp_path):
    def run(folder="out", **changes):
        return dcluster.run(JOB | changes, out=tmp_path / folder, client=one_worker, progress=False)

    return run


def scores(results, name):
    query = "from fits join labels using (fit_id) join scores using (fit_id) where name = ? order by fit_id"
    return results.query(query, [name]).set_index("fit_id")


def by_hand(results, linkage, k, X):
    rows = subsamples(len(X), derive_seed("stability", 0, results.table("datasets").data_hash[0]))
    estimator = AgglomerativeClustering(k, linkage=linkage)
    return stability(rows, [estimator.fit_predict(X[own]) for own in rows])


def test_values_equal_those_of_the_functions(run, tmp_path):
    points = minmax_scale(X + np.random.default_rng(0).normal(0, 0.01, X.shape))  # no tied merges
    pd.DataFrame(points).add_prefix("x").to_csv(tmp_path / "points.csv", index=False)
    results = run(datasets=[{"path": str(tmp_path / "points.csv")}])
    rated = scores(results, "expected_ari")
    expected = expected_ari(points, np.stack(rated.labels), list(rated.algorithm), seed=derive_seed(0))
    np.testing.assert_allclose(rated.value, expected, rtol=1e-6)
    ward = scores(results, "stability").query("algorithm == 'ward'").set_index("n_clusters")
    for k in (2, 4, 6):
        assert ward.value[k] == pytest.approx(by_hand(results, "ward", k, points))
    assert {ward.reason[1], *rated.reason.dropna()} == {"there is only one cluster"}


def test_what_knows_the_classes_is_rated_but_sways_no_rating(run, tmp_path):
    before = scores(run("plain"), "expected_ari").value
    pd.DataFrame({"copied": load_iris().target}).to_csv(tmp_path / "copied.csv", index=False)
    datasets = [{"builtin": "iris", "candidates": str(tmp_path / "copied.csv")}]
    results = run(
        datasets=datasets, algorithms=[*FREE, *TOLD], include_truth=True, constraints={"sets": 1, "size": 40}
    )
    after = scores(results, "expected_ari")
    pd.testing.assert_series_equal(after.value[before.index], before, check_exact=True)
    assert after.drop(before.index).value.notna().tolist() == [True] * 4
    unstable = scores(results, "stability").query("value.isna() and n_clusters > 1")
    assert set(unstable.algorithm) == {"truth", "given", TOLD[1]["name"]}
    assert set(unstable.reason) == {"no algorithm made the clustering from the rows alone"}


@pytest.mark.parametrize("free", [[], [{"name": "ward", "n_clusters": 1}]])
def test_the_truth_never_stands_in_for_a_pool(run, free):
    rated = scores(run(algorithms=[TOLD[0], *free], include_truth=True), "expected_ari")
    assert rated.value.isna().all()
    assert all("label-free" in reason for reason in rated.query("n_clusters > 1").reason)


def test_a_grown_job_equals_a_fresh_one_and_a_rerun_does_nothing(run, tmp_path):
    run(algorithms=FREE[:1])
    run()
    run("fresh")
    assert_same_tables(tmp_path / "out", tmp_path / "fresh")

    def stored():
        return json.loads((tmp_path / "out" / "dcluster.json").read_text())["parts"]["cell_values"]

    before = stored()
    assert set(run(indices=["stability"]).table("scores").name) & set(JOB["indices"]) == {"stability"}
    run()
    assert stored() == before
    assert_same_tables(tmp_path / "out", tmp_path / "fresh")


def test_a_matrix_of_distances_is_subsampled_on_both_sides(run, tmp_path):
    points = np.random.default_rng(0).random((50, 2))
    np.save(tmp_path / "distances.npy", cdist(points, points))
    datasets, algorithms = [{"path": str(tmp_path / "distances.npy")}], [{"name": "average", "n_clusters": 4}]
    results = run(datasets=datasets, algorithms=algorithms, metric="precomputed")
    assert scores(results, "stability").value.item() == pytest.approx(by_hand(results, "average", 4, points))
    assert "needs Euclidean coordinates" in scores(results, "expected_ari").reason.item()


def test_failures_are_named_in_the_report(run, tmp_path):
    broken = "tests.support.estimators:broken_index"
    algorithms = [*FREE, {"name": "kmeans", "n_clusters": 130}, {"name": STRIPES, "fault": "raise"}]
    results = run(indices=["stability", "silhouette", broken], algorithms=algorithms)
    assert scores(results, "stability").failure.value_counts().to_dict() == {"failed": 1}
    report = Report(tmp_path / "out")
    assert f"{broken} failed on 6 of 7 fits, so it has no figure (KeyError: 'oops')." in report.findings
    assert "stability failed on 1 of 7 fits, which rank last" in report.findings
    assert {row["index"] for row in report.table("indices")} == {"stability", "silhouette"}
    assert "incomplete" not in report.text
