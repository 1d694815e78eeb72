"""The commands on Parquet that is read in chunks, and long enough to be sampled."""

import io
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics

import dcluster
from dcluster.data.large import chunks
from dcluster.measures.external import ari
from dcluster.selection.large.all_rows import ChunkLabeller
from dcluster.session.folder import assignments, choice
from dcluster.session.folder import results as kept
from tests.page.visits import asking
from tests.support import small
from tests.support.runs import wait_until
from tests.support.tables import crowd

X, Y = crowd()
FRAME = pd.DataFrame(X, columns=[*"abc"]).assign(who=[f"r{i}" for i in range(len(X))], kind=Y)
SELECT = ["select", *small.FLAGS, "data", "--id", "who", "--target", "kind", "--out", "out"]


@pytest.fixture(autouse=True)
def _data(tmp_path, monkeypatch):
    monkeypatch.setenv("DCLUSTER_LARGE_VALUES", "1000")
    monkeypatch.setattr(chunks, "CHUNK_VALUES", 2**18)
    (tmp_path / "data").mkdir()
    for start in range(0, len(X), 50_000):
        FRAME[start : start + 50_000].to_parquet(tmp_path / f"data/part-{start}.parquet")


def parts():
    return {path: path.stat().st_mtime_ns for path in sorted(Path("out/assignments").iterdir())}


def test_select_stores_all_rows_and_assign_gives_them_back(run):
    Path("pairs.csv").write_text(f"a,b,link\nr7,r200999,{'must' if Y[7] == Y[-1] else 'cannot'}-link\n")
    status, said, _ = run(*SELECT, "--constraints", "pairs.csv")
    assert status == 0
    table, results = pd.read_parquet("out/assignments"), dcluster.open_results("out")
    assert_array_equal(table.who, FRAME.who)
    assert_array_equal(pd.read_csv("out/labels.csv").cluster, table.cluster)
    assert ari(Y, table.cluster) > 0.999
    assert f"{np.bincount(table.cluster).max():,}" in said
    assert f"{np.bincount(table.cluster).min():,} rows (under 1%)" in said

    assert results.table("datasets").n_rows.item() == len(X)
    assert results.table("constraints")[["a", "b"]].values.tolist() == [[7, 200_999]]
    assert results.table("descriptions").n_rows.tolist() == np.bincount(table.cluster).tolist()
    means = results.table("profiles").pivot(index="cluster", columns="feature", values="mean")
    assert_allclose(means, FRAME[[*"abc"]].groupby(table.cluster).mean(), atol=1e-9)
    fits = results.query("select algorithm, ari, len(labels) as n from fits join labels using (fit_id)")
    assert fits[fits.algorithm == "select"].values.tolist() == [
        ["select", pytest.approx(ari(Y, table.cluster)), len(X)]
    ]
    assert set(fits.n[fits.algorithm != "select"]) == {len(results.table("sample"))}

    assert run("assign", "out", "data", "--out", "again.parquet")[0] == 0
    pd.testing.assert_frame_equal(
        pd.read_parquet("again.parquet")[["who", "cluster"]], table[["who", "cluster"]]
    )
    assert_array_equal(pd.read_csv(io.StringIO(run("assign", "out", "data")[1])).cluster, table.cluster)


@pytest.mark.slow
@pytest.mark.parametrize("is_shared", [True, False])
def test_an_interrupted_labelling_resumes(run, monkeypatch, one_worker, is_shared):
    where = [] if is_shared else ["--scheduler", one_worker.scheduler.address]
    monkeypatch.setattr(assignments, "why_not_shared", lambda *_: "It is on another host.")
    assert run(*SELECT, *where)[0] == 0
    whole = pd.read_parquet("out/assignments")
    first, cut_short, *lost = parts()
    before = parts()[first]
    cut_short.write_bytes(cut_short.read_bytes()[:100])
    for path in lost:
        path.unlink()
    status, _, said = run(*SELECT, *where)
    assert status == 0
    assert "1 part is there already" in said
    assert ("through this process" in said) != is_shared
    assert parts()[first] == before
    pd.testing.assert_frame_equal(pd.read_parquet("out/assignments"), whole)


@pytest.mark.slow
def test_ctrl_c_keeps_the_parts_and_another_choice_replaces_them(run, monkeypatch):
    of_chunk, calls = ChunkLabeller.of_chunk, count()

    def interrupted(self, start, *rest):
        if next(calls):
            wait_until(lambda: [*Path("out").glob("assignments/*.parquet")])
            raise KeyboardInterrupt
        return of_chunk(self, start, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(ChunkLabeller, "of_chunk", interrupted)
        assert run(*SELECT)[0] == 1
    assert dcluster.open_results("out").state == "stopped"
    assert (begun := parts())
    assert run(*SELECT)[0] == 0
    assert begun.items() < parts().items()

    assert run(*SELECT, "--n-clusters", "2")[0] == 0
    assert not begun.keys() & parts().keys()
    counts = dcluster.open_results("out").query("select count(*), count(distinct cluster) from assignments")
    assert counts.values.tolist() == [[len(X), 2]]


@pytest.mark.slow
def test_workers_write_the_parts_and_past_a_limit_no_other_file_has_all_rows(run, monkeypatch, one_worker):
    assert run(*SELECT)[0] == 0
    on_threads = pd.read_parquet("out/assignments")
    for path in parts():
        path.unlink()
    for module in assignments, choice, kept:
        monkeypatch.setattr(module, "MOST_HELD", 1000)
    status, _, said = run(*SELECT, "--scheduler", one_worker.scheduler.address)
    assert status == 0
    assert "through this process" not in said
    assert not Path("out/labels.csv").exists()
    pd.testing.assert_frame_equal(pd.read_parquet("out/assignments"), on_threads)


@pytest.mark.slow
def test_suggested_pairs_have_ids_and_answers_in_the_terminal_are_used(run, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("y\nn\n"))
    assert run(*SELECT, "--ask", "--suggest", "2")[0] == 0
    answers = pd.read_csv("out/answers.csv")
    assert run(*SELECT, "--suggest", "3")[0] == 0
    stored = dcluster.open_results("out").table("constraints")
    assert {*FRAME.who[stored.a], *FRAME.who[stored.b]} == {*answers.a, *answers.b}
    assert pd.read_csv("out/suggestions.csv").a.isin(FRAME.who).tolist() == [True] * 3


@pytest.mark.slow
def test_a_partly_filled_column_of_labels(run):
    named = np.where(np.arange(len(X)) % 5 == 0, np.array(["red", "green", "blue", None])[Y], None)
    FRAME[[*"abc"]].assign(named=named).to_parquet("named.parquet", row_group_size=50_000)
    assert run("select", *small.FLAGS, "named.parquet", "--labels", "named", "--out", "out")[0] == 0
    assert {"red", "green", "blue"} < set(dcluster.open_results("out").table("descriptions").name)
    assert ari(Y, pd.read_parquet("out/assignments").cluster) > 0.999


def test_a_bad_value_in_a_late_chunk_is_one_message_and_no_output(run):
    small.select(FRAME[[*"abc"]][:300]).model.save("model")
    FRAME.assign(b=np.where(np.arange(len(X)) == 180_000, np.inf, FRAME.b)).to_parquet(
        "bad.parquet", row_group_size=50_000
    )
    for command in ["assign", "model"], ["select", *small.FLAGS, "--drop", "who"]:
        status, _, said = run(*command, "bad.parquet", "--out", "bad.csv")
        assert status == 2
        assert "'b'" in said
        assert "180000" in said.replace(",", "")
        assert not Path("bad.csv").exists()


def test_score_is_exact_for_centroids_and_has_intervals_for_pairs(run):
    halves = (X[:, 0] > 4) * 1
    pd.DataFrame({"three": Y % 3, "halves": halves}).to_parquet("labels.parquet", row_group_size=30_000)
    command = ["score", "data", "--id", "who", "--target", "kind", "--labels", "labels.parquet"]
    status, table, said = run(
        *command, "--indices", "calinski_harabasz,davies_bouldin,silhouette,dunn", "--format", "csv"
    )
    assert status == 0
    assert "approximate, from samples of rows: silhouette, dunn" in said
    row = pd.read_csv(io.StringIO(table)).iloc[1]
    assert row.calinski_harabasz == pytest.approx(metrics.calinski_harabasz_score(X, halves))
    assert row.davies_bouldin == pytest.approx(metrics.davies_bouldin_score(X, halves))
    assert row.ari == pytest.approx(metrics.adjusted_rand_score(Y, halves))
    assert "dunn_low" not in row

    distances = metrics.pairwise_distances_chunked(X[:4000], X[-10_000:])
    means = np.vstack(
        [each @ (np.eye(2)[halves[-10_000:]] / np.bincount(halves[-10_000:])) for each in distances]
    )
    own, other = means[range(4000), halves[:4000]], means[range(4000), 1 - halves[:4000]]
    widths = (other - own) / np.maximum(own, other)
    slack = 3 * widths.std() / np.sqrt(len(widths))
    assert row.silhouette_low - slack < widths.mean() < row.silhouette_high + slack
    assert 0 < row.silhouette_high - row.silhouette_low < 0.01


@pytest.mark.slow
def test_the_page_asks_by_ids_and_finishes_with_all_rows(tmp_path):
    with asking(*SELECT[1:], cwd=tmp_path) as client:
        reply, asked = client("question"), []
        for _ in range(3):
            question = reply["question"]
            asked.append(rows := [int(name[1:]) for name in question["ids"]])
            assert_allclose(np.float64(question["columns"][0]["cells"]), X[rows, 0], rtol=1e-3)
            same = bool(Y[rows[0]] == Y[rows[1]])
            reply = client("answer", rows=question["rows"], value=same, version=reply["version"])
        assert sum(card["n_rows"] for card in client.picture()["cards"]) == pytest.approx(len(X), abs=5)
        client("finish")
        assert client.process.wait(120) == 0
    stored = dcluster.open_results(tmp_path / "out").table("constraints")
    assert sorted(stored[["a", "b"]].values.tolist()) == sorted(map(sorted, asked))
    assert ari(Y, pd.read_parquet(tmp_path / "out/assignments").cluster) > 0.99
