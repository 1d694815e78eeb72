"""What `select` keeps in `out`, and what choosing again does with it."""

import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs

import dcluster
from dcluster.measures.external import ari
from tests.support import runs, small
from tests.support.runs import ROOT
from tests.support.tables import customers, hints

pytestmark = pytest.mark.filterwarnings("ignore:X.*(encoded|left out)")


def test_threads_the_grid_and_a_folder_give_the_same_result_and_model(one_worker, tmp_path):
    X, y = make_blobs(200, n_features=5, cluster_std=5, random_state=0)
    places = {}, {"client": one_worker}, {"out": tmp_path}, {"out": tmp_path}
    first, *others = (small.select(X, **hints(y), **where) for where in places)
    for other in others:
        pd.testing.assert_frame_equal(other.assignments, first.assignments)
        pd.testing.assert_frame_equal(other.ranking, first.ranking)
    assert [each.n_reassigned for each in others] == [None, None, 0]

    results = dcluster.open_results(tmp_path)
    assert results.finished
    assert not results.status().pending.any()
    stored = results.query(f"select {', '.join(first.ranking)} from ranking order by rank")
    pd.testing.assert_frame_equal(stored, first.ranking)
    choice = results.table("choices").iloc[0]
    assert (choice.mistakes, choice.satisfied) == (first.mistakes, first.satisfied)
    assert results.table("overlap").cbo[0] == first.cbo
    assignments = results.table("assignments")
    assert assignments.equals(pd.read_parquet(tmp_path / "assignments"))
    pd.testing.assert_frame_equal(assignments, first.assignments.reset_index(names="row"), check_dtype=False)
    assert list(pd.read_csv(tmp_path / "labels.csv")) == ["row", "cluster"]
    assert dcluster.load_model(tmp_path).predict(X).tolist() == first.model.predict(X).tolist()


def test_clusters_keep_their_numbers_with_more_rows_in_another_order_and_with_answers(tmp_path):
    frame, y = customers()
    first = small.select(frame, out=tmp_path)
    more, classes = customers(30, seed=1)
    more.loc[4, "plan"] = "gold"
    order = np.random.default_rng(3).permutation(150)
    frame, y = pd.concat([frame, more], ignore_index=True).iloc[order], np.append(y, classes)[order]
    assert small.select(frame).labels.tolist() != first.labels[y].tolist()

    second = small.select(frame, out=tmp_path)
    assert (second.labels.tolist(), second.n_reassigned) == (first.labels[y].tolist(), 0)

    # Clusters 0 and 1 merge, so that one number has no successor.
    third = small.select(frame, **hints(second.labels == 2), by_index=False, out=tmp_path)
    assert (third.n_clusters, third.n_reassigned) == (2, 50)
    assert (third.labels == 2).tolist() == (second.labels == 2).tolist()
    assert dcluster.load_model(tmp_path).predict_proba(frame).argmax(axis=1).tolist() == third.labels.tolist()
    results = dcluster.open_results(tmp_path)
    assert results.table("choices").n_clusters[0] == 2
    assert set(results.table("profiles").cluster) == set(third.labels)
    assert (
        results.query("from choices join labels using (fit_id)").labels[0].tolist() == third.labels.tolist()
    )


@pytest.mark.filterwarnings("ignore:X.*filled")
def test_rows_with_gaps_are_recognised_when_the_median_moves(tmp_path):
    frame, y = customers()
    frame = frame.drop(columns="who").assign(age=np.nan)
    more = frame[:30].assign(spend=frame.spend + 0.01, age=41.0)
    frame.loc[:2, "age"] = [39.0, 40.0, 40.5]
    first = small.select(frame, **hints(y), out=tmp_path)
    second = small.select(
        pd.concat([frame, more], ignore_index=True), **hints(first.labels == 2), out=tmp_path
    )
    assert (second.n_clusters, second.n_reassigned) == (2, 40)


def test_the_index_names_the_rows_of_a_folder(tmp_path):
    frame = customers()[0].set_index("who")
    first = small.select(frame, by_index=True, out=tmp_path)
    stored = pd.read_csv(tmp_path / "labels.csv", index_col="who")
    assert stored.cluster.to_dict() == first.assignments.cluster.to_dict()
    second = small.select(frame.assign(spend=frame.spend + 1)[::-1], by_index=True, out=tmp_path)
    assert (second.labels[::-1].tolist(), second.n_reassigned) == (first.labels.tolist(), 0)


def test_a_session_writes_each_result_even_into_a_folder_that_was_removed(tmp_path):
    frame, y = customers()
    session = small.Session(frame, out=tmp_path / "out")
    shutil.rmtree(tmp_path / "out")
    session.answer(0, 3, True)
    assert ari(y, session.result().labels) == 1
    results = dcluster.open_results(tmp_path / "out")
    assert (len(results.table("constraints")), results.status().pending.sum()) == (1, 0)


@pytest.mark.slow
def test_a_folder_of_the_first_release_is_reused_and_its_numbers_are_kept(tmp_path):
    shutil.unpack_archive(ROOT / "tests/store/select-1.zip", tmp_path)
    before = pd.read_csv(tmp_path / "picked/labels.csv")
    command = (
        "select",
        *small.FLAGS,
        "customers.csv",
        "--id",
        "who",
        "--constraints",
        "pairs.csv",
        "--out",
        "picked",
    )
    done = runs.dcluster(*command, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "using the" in done.stderr  # its answers; its fits are not on the views of a mixed table
    assert pd.read_csv(tmp_path / "picked/labels.csv").drop(columns="cluster_name").equals(before)
    assert "fits:" not in runs.dcluster(*command, cwd=tmp_path).stderr

    pd.read_csv(tmp_path / "customers.csv")[::-1].to_csv(tmp_path / "customers.csv", index=False)
    shutil.rmtree(tmp_path / "picked")
    shutil.unpack_archive(ROOT / "tests/store/select-1.zip", tmp_path / "again")
    done = runs.dcluster(*command[:-1], "again/picked", cwd=tmp_path)
    after = pd.read_csv(tmp_path / "again/picked/labels.csv")[::-1].reset_index(drop=True)
    assert f"{(after.cluster != before.cluster).sum()} row" in " ".join(done.stdout.split())
    assert (after.cluster == before.cluster).mean() > 0.9
