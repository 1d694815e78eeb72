import csv
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs

import dcluster
from dcluster.data import ConstraintSet, sample_constraints
from dcluster.data.tables.sampling import sample_rows
from dcluster.grid.progress import Progress
from dcluster.measures.external import ari
from dcluster.selection.answers.constraints import contradiction_warning, contradictions, from_labels
from dcluster.study.job.files import open_job
from dcluster.study.stages import rating
from dcluster.study.stages.rating import Rate
from dcluster.study.workflow import dry_run
from tests.support import runs, small

X, Y = make_blobs(90, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
PAIRS = sample_constraints(Y, 40, 0)
HINTS = {"must_link": PAIRS.must_link, "cannot_link": PAIRS.cannot_link}


def test_more_constraints_reuse_the_fits(one_worker, tmp_path, capsys):
    unaided = small.select(X, client=one_worker, out=tmp_path, progress=True)
    assert "fits: 11 done" in capsys.readouterr().err
    assert unaided.suggest(5).shape == (5, 2)

    guided = small.select(X, **HINTS, client=one_worker, out=tmp_path, progress=True)
    assert "fits:" not in capsys.readouterr().err
    assert ari(Y, guided.labels) == 1
    assert (guided.n_clusters, guided.satisfied, len(guided.violated)) == (3, 40, 0)
    assert guided.cbo == dcluster.cbo((X - X.min(axis=0)) / np.ptp(X, axis=0), **HINTS)
    assert "40 constraints satisfied" in guided._repr_html_()
    assert guided.ranking.weight.is_monotonic_decreasing
    assert guided.ranking.fit_id.isna().equals(guided.ranking.learned)
    assert pd.read_csv(tmp_path / "labels.csv").cluster.tolist() == guided.labels.tolist()

    results = dcluster.open_results(tmp_path)
    means = results.query("select mean from profiles where feature = '0' order by cluster")["mean"]
    np.testing.assert_allclose(means, [X[guided.labels == c, 0].mean() for c in range(3)])
    # Ward saw 40 rows, and the other 50 followed their nearest.
    ward = "from fits join labels using (fit_id) where algorithm = 'ward' and n_clusters = 4"
    labels, seen = results.query(ward).labels[0], sample_rows(90, 40)
    nearest = np.linalg.norm((X[:, None] - X[seen]) / X.std(axis=0), axis=2).argmin(axis=1)
    assert labels.tolist() == labels[seen][nearest].tolist()


@pytest.mark.filterwarnings("ignore:The candidate .ward. is left out")
@pytest.mark.parametrize("on_grid", [False, True])
def test_no_time_and_a_contradiction_still_give_a_result(one_worker, on_grid):
    client = one_worker if on_grid else None
    with pytest.warns(UserWarning, match="must-link 0 - 1 - 2, but cannot-link 0 - 2"):
        found = small.select(
            X, must_link=[(0, 1), (1, 2)], cannot_link=[(0, 2)], client=client, time_budget=1e-3
        )
    assert found.n_pending == 6
    assert len(found.violated) >= 1


@pytest.mark.parametrize("sampling", [{"held_out": 0.3, "wrong": 0.1}, {"suggested": 10}])
@pytest.mark.slow
def test_a_job_measures_what_select_does(one_worker, tmp_path, sampling):
    job = {"select": {"unaided": True, **small.SECTION}, "constraints": {"sets": 1, "size": 30, **sampling}}
    job |= {"datasets": [{"builtin": "iris"}], "algorithms": [], "indices": ["silhouette"]}
    results = dcluster.run(job, out=tmp_path, client=one_worker, progress=False)
    iris = dcluster.preprocess.load_dataset(dcluster.data.DatasetSpec(builtin="iris"))
    pairs, held = results.table("constraints"), results.table("held_out").row
    must, ends = (pairs.link == "must-link").to_numpy(), pairs[["a", "b"]].to_numpy()
    assert len(pairs) == 30
    assert ((iris.y[pairs.a] == iris.y[pairs.b]) != must).sum() == 30 * sampling.get("wrong", 0)

    rows = results.query("from selection join labels using (fit_id)").set_index("strategy")
    assert {"select", "unaided", "cobs-any-view"} <= set(rows.index)
    direct = small.select(iris.X, must_link=ends[must], cannot_link=ends[~must], client=one_worker)
    assert rows.labels["select"].tolist() == direct.labels.tolist()
    if "held_out" in sampling:
        assert len(held) == 45
        assert not np.isin(ends, held).any()
        assert rows.ari_held_out["select"] == pytest.approx(ari(iris.y[held], direct.labels[held]))
        assert "held-out" in set(results.table("selection_summary").subset)


@pytest.mark.slow
def test_suggested_sets_are_counted_beforehand_and_asked_only_once(one_worker, tmp_path, capsys):
    job = {"select": small.SECTION, "constraints": {"sets": 2, "size": 12, "suggested": 6}, "indices": []}
    job |= {"datasets": [{"builtin": "iris"}], "algorithms": [{"name": "constrained-em"}]}

    def to_do():
        with open_job(job) as opened:
            table = dry_run(
                opened, tmp_path, data_dir=None, retry_failed=False, progress=Progress(silent=True)
            )
        return table.set_index("algorithm").to_do[["select", "constrained-em"]].tolist()

    assert to_do() == [2, 2]
    dcluster.run(job, out=tmp_path, client=one_worker)
    assert "questions: 2 done" in capsys.readouterr().err
    assert to_do() == [0, 0]
    written = (tmp_path / "constraints/part-00000.parquet").stat().st_mtime_ns
    results = dcluster.run(job, out=tmp_path, client=one_worker)
    assert " done" not in capsys.readouterr().err
    assert (tmp_path / "constraints/part-00000.parquet").stat().st_mtime_ns == written
    assert len(results.table("constraints")) == 24


def test_a_dataframe_is_treated_as_a_file_would_be():
    frame = pd.DataFrame({"id": range(90), "x": X[:, 0], "y": X[:, 1], "kind": np.array(["u", "v", "w"])[Y]})
    frame.loc[5, "x"] = None
    frame = frame.assign(band=pd.cut(frame.y, 2), sparse=pd.arrays.SparseArray(Y == 0))
    with pytest.warns(UserWarning, match="took 'id'.*encoded nominal 'kind'.*filled 1 missing values of 'x'"):
        found = small.select(frame, **HINTS)
    assert ari(Y, found.labels) == 1


def test_a_rating_that_failed_stops_the_choice_and_is_tried_again(one_worker, tmp_path, monkeypatch):
    job = {"select": small.SECTION, "datasets": [{"builtin": "iris"}], "algorithms": [], "indices": []}
    choice = "from fits where algorithm = 'select'"
    with monkeypatch.context() as patch:
        patch.setattr(rating, "Rate", lambda **given: Rate(**given | {"labels": given["labels"][:, :1]}))
        results = dcluster.run(job, out=tmp_path, client=one_worker, progress=False)
    assert "The pool could not be rated" in results.query(choice).message[0]
    assert dcluster.run(job, out=tmp_path, client=one_worker, progress=False).query(choice).status[0] == "ok"


@pytest.mark.slow
def test_answers_by_row_number_follow_their_rows_once_the_data_has_changed(one_worker, tmp_path):
    command = "select", tmp_path / "data.csv", "--out", tmp_path / "picked", "--time-budget", 0.01
    command += "--scheduler", one_worker.scheduler.address
    pd.DataFrame(X, columns=["x", "y"]).to_csv(tmp_path / "data.csv", index=False)
    assert runs.dcluster(*command, "--ask", input="y\nq\n").returncode == 0
    answers = (tmp_path / "picked/answers.csv").read_text()
    pd.DataFrame(X[::-1], columns=["x", "y"]).to_csv(tmp_path / "data.csv", index=False)
    done = runs.dcluster(*command)
    assert done.returncode == 0, done.stderr
    [[a, b]] = pd.read_csv(tmp_path / "picked/answers.csv")[["a", "b"]].to_numpy()
    used = dcluster.open_results(tmp_path / "picked").query("select a, b from constraints")
    assert used.to_numpy().tolist() == [[89 - b, 89 - a]]
    assert (tmp_path / "picked/answers.csv").read_text() == answers


@pytest.mark.slow
def test_the_command_suggests_reads_back_and_asks(one_worker, tmp_path):
    ids = [f"=row{i}" for i in range(90)]
    pd.DataFrame({"who": ids, "x": X[:, 0], "@y": X[:, 1]}).to_csv(tmp_path / "data.csv", index=False)
    out, classes = tmp_path / "picked", {f"'{name}": y for name, y in zip(ids, Y, strict=True)}
    command = (
        "select",
        tmp_path / "data.csv",
        "--id",
        "who",
        "--out",
        out,
        "--scheduler",
        one_worker.scheduler.address,
    )

    done = runs.dcluster(*command, "--suggest", 12)
    assert done.returncode == 0, done.stderr
    assert "no constraints to check it against" in " ".join(done.stdout.split())
    assert not dcluster.open_results(out).status().failed.any()
    header, *rows = csv.reader((out / "suggestions.csv").read_text().splitlines())
    assert header == ["a", "b", "link", "x (a)", "x (b)", "'@y (a)", "'@y (b)"]
    assert float(rows[0][4]) == X[ids.index(rows[0][1][1:]), 0]
    for row in rows[:10]:
        row[2] = "must-link" if classes[row[0]] == classes[row[1]] else "cannot-link"
    with (out / "suggestions.csv").open("w") as file:
        csv.writer(file).writerows([header, *rows])

    arguments = "--constraints", out / "suggestions.csv", "--ask", "--format", "json"
    done = runs.dcluster(*command, *arguments, input="what\ns\nn\nq\n")
    assert done.returncode == 0, done.stderr
    assert "fits:" not in done.stderr
    [choice] = json.loads(done.stdout)
    assert choice["satisfied"] + choice["violated"] == 11
    assert pd.read_csv(out / "answers.csv").link.tolist() == ["cannot-link"]
    labels = pd.read_csv(out / "labels.csv")
    assert labels.who.tolist() == list(classes)
    assert ari(Y, labels.cluster) > 0.9


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (X[:3], {}, "takes at least 4"),
        (X * 0, {}, "nothing to cluster"),
        (pd.DataFrame({"a": [1, "b", 2.5, None]}), {}, "neither numbers alone nor text"),
        (pd.DataFrame({"a": ["1", "2", "3", "1,5"]}), {}, "row 3.*not a number. Correct it, drop"),
        (X, {"n_clusters": 1}, "n_clusters must be"),
        (X, {"time_budget": 0}, "time budget"),
        (X, {"labels": [1, 2]}, "2 labels for 90 rows"),
        (X, {"must_link": [(0, 90)]}, "names row 90"),
    ],
)
def test_bad_input_is_refused_before_any_work(rows, options, message):
    with pytest.raises(dcluster.InputError, match=message):
        dcluster.select(rows, **options)


def test_a_users_own_labels_file_is_not_replaced(one_worker, tmp_path):
    (tmp_path / "labels.csv").write_text("mine")
    with pytest.raises(dcluster.InputError, match=r"labels\.csv"):
        dcluster.select(X, client=one_worker, out=tmp_path)
    assert (tmp_path / "labels.csv").read_text() == "mine"


def test_a_long_contradictory_chain_is_found_and_shortened():
    chain = ConstraintSet([(i, i + 1) for i in range(5000)], [(0, 5000), (5000, 5001)])
    assert contradictions(chain, 5002) == (1, [list(range(5001))])
    assert "7 - 8 - (4,990 more) - 4999 - 5000, but cannot-link 0 - 5000" in contradiction_warning(
        chain, 5002, None
    )


@pytest.mark.parametrize("n_labelled", [1, 10, 3000])
def test_labels_become_true_constraints_that_reach_every_labelled_row(n_labelled):
    y = np.where(np.arange(4000) < n_labelled, np.arange(4000) % 3, -1)
    pairs = from_labels(y)
    assert (np.diff(y[pairs.must_link]) == 0).all()
    assert (np.diff(y[pairs.cannot_link]) != 0).all()
    assert len(np.union1d(pairs.must_link, pairs.cannot_link)) == n_labelled * (n_labelled > 1)
    assert len(pairs) <= 5 * n_labelled
