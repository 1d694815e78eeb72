"""Constraint sets in a job: their identifiers, their held-out rows, and the scores on those."""

import shutil
import tomllib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.datasets import load_iris

import dcluster
from dcluster.store.folder import Folder
from dcluster.store.journal import open_journal
from dcluster.study.inputs.inputs import load_input
from dcluster.study.inputs.ledger import Ledger
from dcluster.study.inputs.numbering import numbered
from dcluster.study.job.files import open_job
from dcluster.study.records.plan import Plan
from dcluster.study.records.records import record_plan
from tests.support.runs import ROOT, STRIPES

OBEDIENT = "tests.support.estimators:Obedient"
Y = load_iris().target


def job_with(datasets=("iris",), **constraints):
    return {
        "indices": [],
        "constraints": {"sets": 2} | constraints,
        "datasets": [{"builtin": name} for name in datasets],
        "algorithms": [{"name": OBEDIENT}, {"name": STRIPES, "n_clusters": 3}],
    }


def plan_in(folder, job):
    """Plans the job as a run would. Returns what each set's number and each fit's id stand for."""
    with open_job(job) as parsed, open_journal(Folder(folder), []) as journal:
        inputs = numbered([load_input(spec, parsed, None) for spec in parsed.datasets], Ledger(journal))
        record_plan(journal, plan := Plan.of(parsed, inputs))
    sets = {(each.name, s.number): s.constraints.digest for each in inputs for s in each.sets}
    assert len(sets) == sum(len(each.sets) for each in inputs)
    return sets, {cell.fit_id: cell.key for cell in plan.cells}


@pytest.mark.parametrize(
    "growth", [{"size": [10, 40]}, {"sets": 3}, {"wrong": [0, 0.1]}, {"datasets": ["iris", "wine"]}]
)
def test_identifiers_stay_when_a_job_grows(tmp_path, growth):
    small = {"size": [20, 40], "wrong": 0.1}
    grown = small | growth | ({"size": [10, 20, 40]} if "size" in growth else {})
    sets, fits = plan_in(tmp_path / "a", job_with(**small))
    assert sorted(sets) == [("iris", number) for number in range(4)]
    more_sets, more_fits = plan_in(tmp_path / "a", job_with(**grown))
    assert sets.items() < more_sets.items()
    assert fits.items() < more_fits.items()
    assert plan_in(tmp_path / "b", job_with(**grown))[1] == more_fits


def test_a_replaced_size_frees_its_numbers_and_a_new_dataset_follows_the_others(tmp_path):
    plan_in(tmp_path, job_with(size=20))
    assert sorted(plan_in(tmp_path, job_with(size=30))[0]) == [("iris", 0), ("iris", 1)]
    plan_in(tmp_path, job_with(size=[10, 30]))
    plan_in(tmp_path, job_with(["iris", "wine"], size=[10, 30]))
    rows = dcluster.open_results(tmp_path).query("select distinct constraint_set, size from constraint_sets")
    assert sorted(rows.to_numpy().tolist()) == [[0, 30], [1, 30], [2, 10], [3, 10]]


def test_a_released_folder_keeps_its_identifiers(tmp_path):
    shutil.unpack_archive(ROOT / "tests/store/sets-1.zip", tmp_path)
    results = dcluster.open_results(tmp_path)
    job, ids = tomllib.loads(results.table("runs").job[0]), set(results.table("fits").fit_id)
    pairs = results.query("from constraints order by all")
    assert sorted(results.table("fits").n_constraints) == [10, 10, 20, 20]
    for sizes in ([5, 10, 20], [5, 10, 15, 20]):
        job["constraints"]["size"] = sizes
        plan_in(tmp_path, job)
        assert results.query("from constraints where constraint_set < 4 order by all").equals(pairs)
        assert set(results.table("fits").fit_id) == ids


@given(st.integers(1, 60), st.floats(0, 1), st.floats(0.05, 0.9), st.integers(0, 99))
def test_wrong_shares_differ_only_in_the_links_that_are_reversed(size, share, held_out, seed):
    job = job_with(sets=1, size=size, wrong=[0, share / 2, share], held_out=held_out) | {"seed": seed}
    with open_job(job) as parsed:
        sets = load_input(parsed.datasets[0], parsed, None).sets
    mistakes = []
    for each in sets:
        must, cannot = each.constraints.must_link, each.constraints.cannot_link
        assert not np.isin(np.vstack([must, cannot]), each.held_out).any()
        assert np.array_equal(each.held_out, sets[0].held_out)
        wrong = [*must[Y[must[:, 0]] != Y[must[:, 1]]], *cannot[Y[cannot[:, 0]] == Y[cannot[:, 1]]]]
        mistakes.append(set(map(tuple, wrong)))
        assert len(wrong) == round(each.wrong * size)
    assert all(mistakes[0] <= each <= mistakes[-1] for each in mistakes)


def test_several_files_are_several_sets_that_hold_out_the_rows_that_they_do_not_name(tmp_path):
    def sets():
        job = job_with(held_out=0.3) | {"datasets": [{"builtin": "iris", "constraints": f"{tmp_path}/*.csv"}]}
        plan_in(tmp_path / "out", job)
        query = """
            select file, constraint_set, n_constraints, count(*)
            from constraint_sets join held_out using (constraint_set) group by all order by all"""
        return dcluster.open_results(tmp_path / "out").query(query).to_numpy().tolist()

    (tmp_path / "b.csv").write_text("a,b,link\n0,1,must-link\n")
    assert sets() == [["b.csv", 0, 1, 148]]
    (tmp_path / "a.csv").write_text("a,b,link\n0,1,must-link\n0,99,cannot-link\n")
    assert sets() == [["a.csv", 1, 2, 147], ["b.csv", 0, 1, 148]]


def test_every_fit_is_measured_on_held_out_rows(one_worker, tmp_path):
    own = ["tests.support.plugins:largest_class_share", "tests.support.plugins:broken_measure"]
    job = job_with(size=[10, 30], held_out=0.3) | {"measure": ["ami", "accuracy", *own]}
    results = dcluster.run(job, out=tmp_path, client=one_worker, progress=False)
    held = results.table("held_out").groupby("constraint_set").row.agg(list)
    scores = results.table("held_out_scores").set_index(["fit_id", "name", "constraint_set"]).sort_index()
    for fit in results.query("from fits join labels using (fit_id)").itertuples():
        numbers = [fit.constraint_set] if fit.algorithm == OBEDIENT else [0, 1, 2, 3]
        for name, peer in {
            "ari": metrics.adjusted_rand_score,
            "ami": metrics.adjusted_mutual_info_score,
        }.items():
            expected = {n: peer(Y[held[n]], fit.labels[held[n]]) for n in numbers}
            assert scores.value[fit.fit_id, name].to_dict() == pytest.approx(expected)
        assert fit.ari_held_out == pytest.approx(scores.value[fit.fit_id, "ari"].mean())
    counts = results.query("select n_constraints from fits order by constraint_set").n_constraints
    assert counts.fillna(-1).tolist() == [10, 10, 30, 30, -1]
    on_all = results.query("select name, count(value), any_value(reason) from scores group by all").set_index(
        "name"
    )
    assert on_all.iloc[:, 0][["accuracy", *own]].tolist() == [5, 5, 0]
    assert "KeyError: 'no such class'" in on_all.iloc[:, 1][own[1]]
