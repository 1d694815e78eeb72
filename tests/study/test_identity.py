"""A cell is its content: what changes it, and what does not."""

import copy
import sys

import pandas as pd
import pytest
from sklearn.datasets import load_iris

from dcluster.study.inputs.inputs import load_input
from dcluster.study.job.files import open_job
from dcluster.study.records.plan import Plan


def cells(job):
    with open_job(job) as parsed:
        return Plan.of(parsed, [load_input(spec, parsed, None) for spec in parsed.datasets]).cells


def keys(job):
    return {(cell.key, cell.seed) for cell in cells(job)}


@pytest.fixture
def job(tmp_path):
    load_iris(as_frame=True).frame.to_csv(tmp_path / "a.csv", index=False)
    return {
        "datasets": [{"path": str(tmp_path / "a.csv"), "target": "target"}, {"builtin": "wine"}],
        "algorithms": [{"name": "spectral", "n_clusters": [2, 3]}, {"name": "em", "n_clusters": 3}],
    }


def test_order_names_spelt_out_defaults_and_true_labels_do_not_matter(job):
    before, other = keys(job), copy.deepcopy(job)
    other["datasets"][0]["name"] = "renamed"
    other["algorithms"][1]["covariance_type"] = "full"
    other["datasets"].reverse()
    other["algorithms"].reverse()
    frame = pd.read_csv(path := job["datasets"][0]["path"])
    frame.assign(target=frame["target"].sample(frac=1, random_state=0).to_numpy()).to_csv(path, index=False)
    assert keys(other) == before
    assert len(before) == 6


def test_one_edited_value_renews_that_dataset_alone(job):
    before = keys(job)
    frame = pd.read_csv(path := job["datasets"][0]["path"])
    frame.iloc[5, 1] += 0.1
    frame.to_csv(path, index=False)
    assert {cell.input.name for cell in cells(job) if (cell.key, cell.seed) not in before} == {"a"}


def test_the_cuts_of_one_embedding_share_a_seed_that_other_cuts_do_not_affect(job):
    before = keys(job)
    job["algorithms"][0]["n_clusters"] += [9]
    spectral = [cell for cell in cells(job) if cell.method.algorithm.name == "spectral"]
    assert len({(cell.group, cell.seed) for cell in spectral}) == 2
    assert before < keys(job)


def test_repeats_and_the_seed_touch_only_randomised_algorithms(job):
    job["algorithms"] = [{"name": "ward"}, {"name": "kmeans"}, {"name": "em", "random_state": 5}]
    assert len(cells(job | {"repeats": 3})) == 2 * (1 + 3 + 1)
    assert keys(job) < keys(job | {"repeats": 3})
    assert {seed for _, seed in keys(job) & keys(job | {"seed": 1})} == {None, 5}


def test_a_cell_is_label_free_unless_only_the_class_count_leads_to_it(job):
    job["algorithms"] = [{"name": "kmeans", "n_clusters": [{"from": "classes"}, 2]}]
    assert {(cell.params["n_clusters"], cell.label_free) for cell in cells(job)} == {(2, True), (3, False)}
    job["algorithms"].append({"name": "kmeans", "n_clusters": 3})
    assert [cell.label_free for cell in cells(job)] == [True] * 4


def test_editing_an_own_estimator_renews_its_cells(job, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    job["algorithms"] = [{"name": "edited_estimator:Own"}]
    found = []
    for body in ("return [0] * len(X)", "return range(len(X))  # another size"):
        (tmp_path / "edited_estimator.py").write_text(
            f"class Own:\n    def fit_predict(self, X):\n        {body}\n"
        )
        found.append(keys(job))
        del sys.modules["edited_estimator"]
    assert not found[0] & found[1]


def test_in_a_notebook_defaults_helpers_and_constants_are_part_of_the_estimator(job, monkeypatch):
    cell = """
LIMIT = 1
def helper(X): return X[:, 0] > LIMIT
class Mine:
    def __init__(self, k=3): self.k = k
    def fit_predict(self, X): return helper(X)
"""
    job["algorithms"] = [{"name": "__main__:Mine"}]

    def keys_after(code):
        exec(code, namespace := {"__name__": "__main__"})
        monkeypatch.setattr(sys.modules["__main__"], "Mine", namespace["Mine"], raising=False)
        return frozenset(keys(job))

    edits = [cell.replace(*edit) for edit in (("k=3", "k=5"), ("= 1", "= 2"), ("0]", "1]"))]
    assert len({keys_after(code) for code in (cell, *edits)}) == 4
    assert keys_after(f"other = 1\n{cell}") == keys_after(cell)
