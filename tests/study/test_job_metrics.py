"""A job's metric: what runs under it, what is skipped, and what it renews."""

import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn import cluster
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.preprocessing import normalize

import dcluster
from dcluster.algorithms import DBSCAN, Agglomerative
from dcluster.study.inputs.inputs import load_input
from dcluster.study.job.files import open_job
from tests.distances.test_metrics import TABLE, Y, gower
from tests.study.test_identity import cells, keys

X = np.random.default_rng(0).normal(size=(len(Y), 3)) + 3 * np.eye(3)[Y]
SCIPY_NAMES = {"cosine": "cosine", "manhattan": "cityblock", "precomputed": "chebyshev"}

pytestmark = pytest.mark.filterwarnings("ignore:X. encoded")


@pytest.fixture(autouse=True)
def no_analyses(monkeypatch):
    monkeypatch.setattr("dcluster.study.records.records.analyses", dict)
    monkeypatch.setattr("dcluster.report.write_report", lambda *_: None)


@pytest.fixture
def job(tmp_path):
    pd.DataFrame(X, columns=[*"abc"]).assign(y=Y).to_csv(tmp_path / "numbers.csv", index=False)
    TABLE.assign(y=Y).to_csv(tmp_path / "mixed.csv", index=False)
    return {
        "datasets": [{"path": str(tmp_path / "numbers.csv"), "target": "y"}],
        "indices": ["silhouette", "davies_bouldin", "gap"],
        "constraints": {"sets": 1, "size": 50},
        "algorithms": [{"name": name, "n_clusters": 3} for name in ("average", "ward")],
    }


def outcome(results, algorithm):
    """A fit's row, with its labels and its scores."""
    fit = results.query("from fits left join labels using (fit_id) where algorithm = ?", [algorithm]).iloc[0]
    scores = results.query("select name, value from scores where fit_id = ?", [fit.fit_id])
    return pd.concat([fit, scores.set_index("name").value])


def assert_follows(results, D):
    """Average linkage, its silhouette and the overlap are those of the distances."""
    fit = outcome(results, "average")
    expected = cluster.AgglomerativeClustering(3, metric="precomputed", linkage="average").fit_predict(D)
    assert adjusted_rand_score(fit.labels, expected) == 1
    assert fit.silhouette == pytest.approx(silhouette_score(D, expected, metric="precomputed"))
    links, [overlap] = results.table("constraints"), results.table("overlap").itertuples()
    pairs = (links.loc[links.link == kind, ["a", "b"]].to_numpy() for kind in ("must-link", "cannot-link"))
    assert overlap.cbo == pytest.approx(dcluster.cbo(D, *pairs, metric="precomputed"))
    assert overlap.rvalue == dcluster.rvalue(D, Y, metric="precomputed")
    assert set(results.table("points").view) == {fit["view"]} == {overlap.view}


@pytest.mark.parametrize("metric", SCIPY_NAMES)
def test_linkage_and_dbscan_take_a_metric(metric):
    distances = pdist(X, SCIPY_NAMES[metric])
    given = squareform(distances) if metric == "precomputed" else X
    for method in ("single", "average", "complete"):
        found = Agglomerative(linkage=method, metric=metric).fit(given).linkage_
        np.testing.assert_allclose(found, linkage(distances, method), atol=1e-12)
    found = DBSCAN(eps_quantile=0.5, min_samples=5, metric=metric).fit(given)
    assert found.eps_ == pytest.approx(np.median(np.sort(squareform(distances))[:, 4]))
    expected = cluster.DBSCAN(found.eps_, min_samples=5, metric="precomputed").fit(squareform(distances))
    assert np.array_equal(found.labels_, expected.labels_)
    with pytest.raises(dcluster.InputError, match="Ward's linkage needs the euclidean"):
        Agglomerative(metric=metric).fit(given)


def test_the_metric_is_part_of_a_cells_identity(job):
    assert keys(job) == keys(job | {"metric": "euclidean"}) == keys(job | {"metric": "auto"})
    metrics = ("euclidean", "cosine", "manhattan", "gower")
    assert len(set().union(*(keys(job | {"metric": each, "views": ["raw"]}) for each in metrics))) == 8


def test_auto_and_the_default_view_are_settled_for_each_dataset(job, tmp_path):
    job |= {"metric": "auto", "datasets": [{"path": str(tmp_path / "*.csv"), "target": "y"}]}
    found = {(cell.input.name, cell.view, cell.metric.name) for cell in cells(job)}
    assert found == {("numbers", "minmax", "euclidean"), ("mixed", "raw", "gower")}
    assert {cell.view for cell in cells(job | {"views": ["quantile"]})} == {"quantile"}


@pytest.mark.slow
def test_another_metric_in_the_same_folder_redoes_the_work(job, one_worker, tmp_path):
    def run(metric):
        changed = job | {"metric": metric, "views": ["raw"]}
        return dcluster.run(changed, out=tmp_path / "out", client=one_worker, progress=False)

    assert_follows(results := run("cosine"), cdist(X, X, "cosine"))
    ward = outcome(results, "ward")
    assert adjusted_rand_score(ward.labels, cluster.AgglomerativeClustering(3).fit_predict(normalize(X))) == 1
    assert ward[["davies_bouldin", "gap"]].notna().all()

    assert_follows(results := run("gower"), gower(pd.DataFrame(X)))
    ward, reason = outcome(results, "ward"), "it needs Euclidean coordinates, and the metric is gower"
    assert (ward.status, ward.message, ward.metric) == ("skipped", reason, "gower")
    undefined = results.query("select name, reason from scores where value is null and failure is null")
    assert dict(undefined.to_numpy()) == {"davies_bouldin": reason, "gap": reason}


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["gower", "precomputed"])
def test_algorithms_that_need_no_coordinates_run_without_them(metric, job, one_worker, tmp_path):
    D, names = gower(TABLE), [f"p{row}" for row in range(len(Y))]
    if metric == "precomputed":
        pd.DataFrame(D, names, names).assign(y=Y).to_csv(tmp_path / "mixed.csv")
    job |= {"metric": metric, "datasets": [{"path": str(tmp_path / "mixed.csv"), "target": "y"}]}
    own = {"name": "sklearn.cluster:DBSCAN", "eps": 0.07}
    job["algorithms"] += [{"name": "hdbscan", "min_cluster_size": 12}, {"name": "mcla"}, own]
    results = dcluster.run(job, out=tmp_path / "out", client=one_worker, progress=False)
    assert_follows(results, D)
    assert results.table("datasets").metric[0] == metric
    assert list(results.query("select algorithm from fits where status <> 'ok'").algorithm) == ["ward"]
    for name, peer in {
        "hdbscan": cluster.HDBSCAN(12, metric="precomputed", copy=True),
        own["name"]: cluster.DBSCAN(0.07, metric="precomputed"),
    }.items():
        assert adjusted_rand_score(outcome(results, name).labels, peer.fit_predict(D)) == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"metric": "gover"}, "Did you mean 'gower'"),
        ({"metric": "precomputed", "views": ["minmax"]}, "views: Precomputed distances cannot be scaled"),
        ({"metric": "gower", "algorithms": [{"name": "hdbscan", "metric": "cosine"}]}, "cannot have its own"),
    ],
)
def test_a_contradictory_job_is_refused(job, change, message):
    with pytest.raises(dcluster.InputError, match=message):
        cells(job | change)


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ("a,b,c\n0,1,2\n1,0,\n2,3,0\n", {}, "column 'c' has no value in row 1"),
        ("n,a,b\n5,0,1\n9,1,0\n", {}, "2 rows and 3 columns. If a column names the rows"),
        ("n,a,b\nx,0,1\ny,1,0\n", {}, "column 'n' holds text"),
        ("a,b,c\n0,1,2\n1,0,3\n2,3,0\n", {"max_rows": 2}, "max_rows cannot sample"),
    ],
)
def test_a_file_that_is_no_matrix_of_distances_is_not_loaded(job, text, settings, message, tmp_path):
    (path := tmp_path / "matrix.csv").write_text(text)
    with open_job(job | {"metric": "precomputed", "datasets": [{"path": str(path), **settings}]}) as parsed:
        assert message in load_input(parsed.datasets[0], parsed, None).message
