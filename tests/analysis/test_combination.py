import json

import numpy as np
import pandas as pd
import pytest
from distributed import Client

import dcluster
from dcluster.analysis.combination import ANALYSIS
from dcluster.study.job.files import open_job
from tests.analysis.grids import Stored, study

INPUTS = ["kmeans", "ward"]
JOB = {
    "indices": [],
    "constraints": {"sets": 2, "size": 100},
    "datasets": [{"builtin": "iris"}, {"builtin": "wine"}],
    "algorithms": [
        *({"name": name, "n_clusters": [2, 3, 5]} for name in INPUTS),
        {"name": "chameleon2", "n_clusters": [{"none": True}, {"from": "classes"}]},
        {"name": "mock", "rank": [0, 1, 2], "generations": 50, "max_clusters": 10},
        {"name": "mcla", "n_clusters": {"from": "classes"}, "inputs": INPUTS},
        {"name": "law-topchy-jain", "n_resamples": 2, "inputs": ["mock", "ward"]},
        {"name": "collaborative", "inputs": INPUTS},
        {"name": "collaborative", "inputs": INPUTS, "use_constraints": False},
    ],
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    options = {
        "processes": False,
        "protocol": "tcp://",
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with Client(n_workers=1, threads_per_worker=1, **options) as client:
        return dcluster.run(JOB, out=tmp_path_factory.mktemp("combination") / "out", client=client)


def test_each_combined_fit_is_set_against_its_own_inputs_and_chameleon(results):
    fits, combined = results.table("fits").set_index("fit_id"), results.table("combination")
    assert set(fits["status"]) == {"ok"}
    assert len(combined) == 2 * (1 + 1 + 2 + 1)
    for row in combined.itertuples():
        inputs = fits.loc[fits.at[row.fit_id, "inputs"]]
        assert (row.n_inputs, row.combines) == (6, ", ".join(sorted(set(inputs["algorithm"]))))
        assert row.mean_input_ari == pytest.approx(inputs["ari"].mean())
        assert row.best_input_nmi == inputs["nmi"].max()
        rival = fits[(fits["algorithm"] == "chameleon2") & (fits["dataset"] == row.dataset)]
        assert row.chameleon2_ari == rival.loc[rival["label_free"] == row.label_free, "ari"].item()
        assert np.isnan(row.member_ari_after) == (row.algorithm != "collaborative")


def test_the_summary_counts_each_dataset_once(results):
    summary = results.query("from combination_summary where constrained").iloc[0]
    fits = results.query("from combination where constrained")
    gains = (fits["ari"] - fits["mean_input_ari"]).groupby(fits["dataset"]).mean()
    assert summary["n_datasets"] == 2
    assert summary[["gain_low", "gain", "gain_high"]].tolist() == pytest.approx(
        [np.nan, gains.mean(), np.nan], nan_ok=True
    )


def test_the_stored_front_marks_mocks_choice(results):
    front = results.query("from mock_front join (select fit_id, params from fits) using (fit_id)")
    assert front["automatic"].tolist() == [json.loads(params)["rank"] == 0 for params in front["params"]]
    for _, members in front.sort_values("connectivity").groupby("dataset"):
        assert members["deviation"].is_monotonic_decreasing
        assert members.loc[members["automatic"], "score"].item() == members["score"].max()


def test_the_findings_name_the_methods(results):
    methods, choice = (finding.table for finding in ANALYSIS.summarize(results))
    names = {"mcla *", "law-topchy-jain", "collaborative", "collaborative + constraints"}
    assert set(methods["method"]) == names
    assert choice["automatic"].item() <= choice["best_stored"].item()


def test_a_method_and_its_inputs_are_scored_on_the_same_held_out_rows():
    frames = study(2, plain=["a", "vote"], constrained=["c", "picks"], settings=1)
    fits = frames["fits"]
    inputs = fits[fits.label == "a"].groupby("dataset").fit_id.agg(list)
    fits["inputs"] = fits.dataset.map(inputs).where(fits.label != "a")
    fits.loc[fits.label == "picks", "role"] = "strategy"
    summary = Stored(frames).analyse(ANALYSIS).table("combination_summary").set_index("label")

    runs = frames["held_out_scores"].query("name == 'ari'").merge(fits[["fit_id", "dataset", "label"]])
    means = (
        runs.merge(frames["constraint_sets"].query("size == 40 and wrong == 0")).groupby("label").value.mean()
    )
    pd.testing.assert_series_equal(
        summary.gain.sort_index(), means[["c", "vote"]] - means["a"], check_names=False
    )
    assert summary.loc["c", ["combines", "scored_on", "n_constraints"]].tolist() == ["a", "held-out rows", 40]


def test_the_shipped_job_runs_every_method():
    with open_job("multiobjective") as job:
        names = {entry.algorithm.name for entry in job.entries}
    assert {"mock", "cspa", "hgpa", "mcla", "consensus", "law-topchy-jain", "collaborative"} < names
    assert len(job.datasets) == 32 + 42
