"""Whole runs on a real cluster, checked against scikit-learn and against direct calls."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.datasets import load_iris
from sklearn.preprocessing import minmax_scale

import dcluster
from tests.support.runs import STRIPES, assert_same_tables, lines, stripes_job

X, Y = load_iris(return_X_y=True)

JOB = {
    "indices": ["silhouette", "gap", "tests.support.estimators:largest_cluster"],
    "include_truth": True,
    "constraints": {"sets": 2, "size": 60},
    "datasets": [{"builtin": "iris"}, {"builtin": "moons", "max_rows": 120}, {"path": "absent.csv"}],
    "algorithms": [
        {"name": "em", "n_clusters": [2, {"from": "classes"}]},
        {"name": "spectral", "n_clusters": [2, 3, 4]},
        {"name": "sklearn.cluster:Birch", "n_clusters": 3, "threshold": 0.1},
        {"name": STRIPES, "fault": ["raise", "warn", "short"]},
        {"name": "tests.support.estimators:Obedient"},
        {"name": "mcla", "n_clusters": 3, "inputs": ["spectral"]},
    ],
}


@pytest.fixture(scope="module")
def results(one_worker, tmp_path_factory):
    return dcluster.run(JOB, out=tmp_path_factory.mktemp("run"), client=one_worker)


@pytest.fixture(scope="module")
def iris_fits(results):
    return results.query("from fits join labels using (fit_id) where dataset = 'iris'")


def pairs(results, number, link):
    query = "select a, b from constraints where dataset = 'iris' and constraint_set = ? and link = ?"
    return results.query(query, [number, link]).to_numpy()


def test_everything_planned_is_accounted_for(results):
    status = results.status().set_index("dataset")
    assert status.loc["iris", ["planned", "ok", "failed", "pending"]].tolist() == [13, 11, 2, 0]
    assert results.query("select distinct message from fits where status <> 'ok' order by 1")[
        "message"
    ].tolist() == [
        "ValueError: asked to fail",
        "ValueError: the estimator gave labels of shape (1,) for 120 rows",
        "ValueError: the estimator gave labels of shape (1,) for 150 rows",
    ]
    assert set(results.query("from fits where params like '%warn%'")["warnings"]) == {
        "UserWarning: asked to warn"
    }
    [(name, message)] = results.query(
        "select dataset, message from datasets where status = 'failed'"
    ).to_numpy()
    assert name == "absent"
    assert "absent.csv" in message


def test_scores_equal_scikit_learns(results, iris_fits):
    scores = results.table("scores").set_index(["fit_id", "name"])["value"]
    assert scores.index.is_unique
    for fit in iris_fits.itertuples():
        assert fit.n_clusters == len(set(fit.labels))
        assert fit.ari == pytest.approx(metrics.adjusted_rand_score(Y, fit.labels))
        assert fit.nmi == pytest.approx(
            metrics.normalized_mutual_info_score(Y, fit.labels, average_method="geometric")
        )
        assert scores[fit.fit_id, "silhouette"] == pytest.approx(
            metrics.silhouette_score(minmax_scale(X), fit.labels)
        )
        assert scores[fit.fit_id, "tests.support.estimators:largest_cluster"] == np.bincount(fit.labels).max()
        assert np.isfinite(scores[fit.fit_id, "gap"])


def test_a_stored_seed_and_parameters_reproduce_the_fit(iris_fits):
    from dcluster.algorithms import EM, Spectral

    for fit in iris_fits.query("algorithm in ('em', 'spectral')").itertuples():
        estimator = {"em": EM, "spectral": Spectral}[fit.algorithm](
            **json.loads(fit.params), random_state=int(fit.seed)
        )
        assert (
            metrics.adjusted_rand_score(estimator.fit_predict((X - X.min(0)) / np.ptp(X, 0)), fit.labels) == 1
        )


def test_each_fit_is_scored_against_each_constraint_set(results, iris_fits):
    stored = results.table("constraint_scores").set_index(["fit_id", "constraint_set"])
    for number in (0, 1):
        must, cannot = pairs(results, number, "must-link"), pairs(results, number, "cannot-link")
        assert [Y[a] == Y[b] for a, b in [*must, *cannot]] == [True] * len(must) + [False] * (60 - len(must))
        for fit in iris_fits.itertuples():
            satisfied = sum(fit.labels[a] == fit.labels[b] for a, b in must)
            satisfied += sum(fit.labels[a] != fit.labels[b] for a, b in cannot)
            assert stored.loc[(fit.fit_id, number), ["satisfied", "violated"]].tolist() == [
                satisfied,
                60 - satisfied,
            ]
        [own] = iris_fits.query("constraint_set == @number")["labels"]
        assert metrics.adjusted_rand_score(own, np.isin(range(150), must)) == 1


def test_overlap_equals_the_direct_calls(results):
    scaled = (X - X.min(0)) / np.ptp(X, 0)
    rows = results.query("from overlap where dataset = 'iris'")
    assert len(rows) == 2
    for row in rows.itertuples():
        must, cannot = (pairs(results, row.constraint_set, link) for link in ("must-link", "cannot-link"))
        assert (row.k, row.cbo, row.rvalue) == pytest.approx(
            (17, dcluster.cbo(scaled, must, cannot), dcluster.rvalue(scaled, Y))
        )


def test_a_combination_is_made_from_the_stored_labels(iris_fits):
    [fit] = iris_fits.query("algorithm == 'mcla'").itertuples()
    assert set(fit.inputs) == set(iris_fits.query("algorithm == 'spectral'")["fit_id"])
    assert fit.ari > 0.4


def test_pandas_reads_the_same_rows_and_the_run_is_recorded(results):
    for name in results.tables:
        if len(table := results.table(name)):
            pd.testing.assert_frame_equal(pd.read_parquet(f"{results.path}/{name}"), table)
        else:
            assert name not in os.listdir(results.path)
    [run] = results.table("runs").itertuples()
    assert json.loads(run.versions)["numpy"] == np.__version__


@pytest.mark.slow
def test_two_workers_and_a_reversed_job_give_the_same_tables(results, tmp_path):
    job = JOB | {"datasets": JOB["datasets"][::-1], "algorithms": JOB["algorithms"][::-1]}
    dcluster.run(job, out=tmp_path, workers=2)
    assert_same_tables(results.path, tmp_path)


def test_a_deleted_table_is_published_again(results, one_worker, tmp_path):
    out = shutil.copytree(results.path, tmp_path / "copy")
    for name in ("labels", "selection"):
        shutil.rmtree(out / name)
    dcluster.run(JOB, out=out, client=one_worker)
    assert_same_tables(results.path, out)


def test_only_what_is_missing_is_computed_and_removed_cells_stay_out(one_worker, tmp_path):
    log, cure = tmp_path / "log", tmp_path / "cure"

    def run(n_clusters, **options):
        job = stripes_job(n_clusters=n_clusters, log=str(log))
        job["algorithms"].append(
            {"name": STRIPES, "fault": "raise", "unless": str(cure), "log": str(log), "n_clusters": 9}
        )
        log.write_text("")
        results = dcluster.run(job, out=tmp_path / "out", client=one_worker, **options)
        published = pd.read_parquet(tmp_path / "out/fits").query("status == 'ok'")
        assert len(results.table("labels")) == len(published)
        return sorted(int(line.split()[1]) for line in lines(log)), sorted(published["n_clusters"])

    assert run([2, 3]) == ([2, 3, 9], [2, 3])
    cure.touch()
    assert run([3, 4]) == ([4], [3, 4])
    assert run([2, 3, 4], retry_failed=True) == ([9], [2, 3, 4, 9])


def test_a_run_with_nothing_to_do_starts_no_cluster_and_keeps_its_report(one_worker, tmp_path):
    job = stripes_job(n_clusters=[2, 3])
    dcluster.run(job, out=tmp_path, client=one_worker)
    written = (tmp_path / "report.html").stat().st_mtime_ns
    script = f"""
import sys, dcluster
sys.addaudithook(lambda event, _: event == "socket.bind" and print("a server listens"))
print(dcluster.run({job!r}, out={str(tmp_path)!r}).status()["ok"].sum())
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout == "2\n"
    assert (tmp_path / "report.html").stat().st_mtime_ns == written


def test_a_crashing_index_costs_only_its_own_values(one_worker, tmp_path):
    job = stripes_job() | {"indices": ["silhouette", "tests.support.estimators:crashing_index"]}
    results = dcluster.run(job, out=tmp_path, client=one_worker)
    good, bad = results.query("from scores join indices using (name) order by name").itertuples()
    assert good.value > 0
    assert np.isnan(bad.value)
    assert bad.reason.startswith("crashed: killed by SIGSEGV")


@pytest.mark.slow
def test_a_script_needs_no_main_guard_and_may_define_its_estimator(tmp_path):
    (tmp_path / "script.py").write_text("""
import dcluster
print("started")

class Halves:
    def fit_predict(self, X):
        return X[:, 0] > 0.5

twice = [{"path": "points.csv"}, {"path": "points.csv", "name": "again"}]
results = dcluster.run({"datasets": twice, "algorithms": [{"name": "__main__:Halves"}]}, workers=1)
print(results.query("select count(distinct fit_id), sum(n_clusters), count(ari) from fits").values.tolist())
""")
    pd.DataFrame(X).add_prefix("x").to_csv(tmp_path / "points.csv", index=False)
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, timeout=300
    )
    assert done.stdout.splitlines() == ["started", "[[2, 4, 0]]"], done.stderr
    assert (tmp_path / "results/job/fits").is_dir()


def test_dense_linkage_of_57600_rows_is_skipped_with_its_estimate(one_worker, tmp_path):
    pd.DataFrame(np.random.default_rng(0).random((57_600, 2))).add_prefix("x").to_parquet(
        tmp_path / "a.parquet"
    )
    job = {"datasets": [{"path": str(tmp_path / "a.parquet")}], "algorithms": [{"name": "average"}]}
    [fit] = dcluster.run(job, out=tmp_path / "out", client=one_worker).table("fits").itertuples()
    assert fit.status == "skipped"
    assert fit.message.startswith("needs an estimated 24.7")
