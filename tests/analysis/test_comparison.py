import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from dcluster.analysis.comparison import ANALYSIS, nemenyi
from dcluster.analysis.rivals import friedman
from tests.analysis.grids import Stored, study


class Compared(Stored):
    """The analysis of some fits, on datasets that have three classes unless `about` says otherwise."""

    def __init__(self, fits, scores=(), **about):
        names = sorted({row["dataset"] for row in fits})
        datasets = [{"dataset": name, "n_classes": 3, "n_noise": 0} | about.get(name, {}) for name in names]
        fits = [{"fit_id": str(at)} | row for at, row in enumerate(fits)]
        sets = [
            {
                "dataset": row["dataset"],
                "constraint_set": row["constraint_set"],
                "source": "random",
                "size": 9,
            }
            for row in fits
            if "constraint_set" in row
        ]
        rows = {"fits": fits, "datasets": datasets, "scores": scores, "constraint_sets": sets}
        frames = {name: pd.DataFrame(rows) for name, rows in rows.items()}
        frames["constraint_sets"]["n_constraints"] = 9
        super().__init__(frames)
        self.analyse(ANALYSIS)

    def values(self, measure="nmi"):
        rows = self.made["comparison"].query("measure == @measure")
        return rows.set_index(["algorithm", "regime"])["value"].to_dict()


def fit(algorithm, nmi, dataset="d", columns=(), **params):
    described = {"dataset": dataset, "view": "raw", "algorithm": algorithm, "params": json.dumps(params)}
    described |= {"label": algorithm, "role": "truth" if algorithm == "truth" else "algorithm"}
    changed = [name for name, value in params.items() if value is not None]
    return described | {"changed": changed, "label_free": True, "nmi": nmi, "ari": nmi} | dict(columns)


def test_regimes_are_kept_apart():
    compared = Compared(
        [
            fit("tree", 0.5, n_clusters=None),
            fit("tree", 0.6, n_clusters=3),
            fit("tree", 0.7, n_clusters=4),
            fit("tree", 0.8, n_clusters=3, alpha=1),
            fit("density", 0.3),
            fit("leaky", 0.4, columns={"label_free": False}),
            fit("cop", 0.25, n_clusters=3, columns={"constraint_set": 0}),
            fit("cop", 0.75, n_clusters=3, columns={"constraint_set": 1}),
            fit("truth", 1.0),
        ]
    )
    assert compared.values() == {
        ("tree", "defaults"): 0.5,
        ("tree", "true_k"): 0.6,
        ("tree", "tuned"): 0.8,
        ("density", "defaults"): 0.3,
        ("density", "tuned"): 0.3,
        ("leaky", "tuned"): 0.4,
        ("cop", "constraints"): 0.5,
    }


def test_a_true_number_that_equals_the_default_is_still_a_hint():
    compared = Compared([fit("genie", 0.9, n_clusters=2, columns={"changed": []})], d={"n_classes": 2})
    assert compared.values() == {("genie", "true_k"): 0.9, ("genie", "tuned"): 0.9}


def test_tuning_does_not_pick_a_seed():
    fits = [fit("a", 1.0, x=1), fit("a", 0.0, x=1), fit("a", 0.6, x=2), fit("a", None, x=3)]
    best = Compared(fits).made["comparison"].iloc[0]
    assert (best["value"], best["params"], best["n_settings"]) == (0.6, '{"x": 2}', 3)


def test_noise_is_scored_both_ways():
    scores = [{"fit_id": "f", "name": "nmi_without_noise", "value": 0.9}]
    fits = [fit("a", 0.7, "noisy", {"fit_id": "f"}), fit("b", 0.4)]
    compared = Compared(fits, scores, noisy={"n_noise": 5})
    assert compared.values()["a", "tuned"] == 0.7
    assert compared.values("nmi_without_noise")["a", "tuned"] == 0.9
    assert compared.values("nmi_without_noise")["b", "tuned"] == 0.4


def test_a_failure_ranks_last_and_a_partial_algorithm_is_not_ranked():
    fits = [
        fit("a", 0.9, "d"),
        fit("a", None, "e"),
        fit("b", 0.5, "d"),
        fit("b", 0.0, "e"),
        fit("c", 1.0, "d"),
    ]
    compared = Compared(fits)
    summary = compared.made["comparison_summary"].query("regime == 'tuned' and measure == 'nmi'")
    np.testing.assert_array_equal(
        summary[["n_datasets", "n_failed", "mean", "mean_rank"]],
        [[2, 1, 0.45, 1.5], [2, 0, 0.25, 1.5], [1, 0, 1, np.nan]],
    )
    (finding,) = ANALYSIS.summarize(compared)
    assert finding.table["tuned"].tolist() == ["1.000 (on 1 only)", "0.450 (1.5)", "0.250 (1.5)"]
    assert "too few datasets to tell" in finding.note


def test_collections_are_compared_apart_whatever_the_order_of_the_rows():
    rng = np.random.default_rng(0)
    fits = [fit(a, rng.random(), d) for a in "abc" for d in "defg" for _ in range(3)]
    about = {"d": {"collection": "real"}, "e": {"collection": "real"}}
    first, second = Compared(fits, **about), Compared(fits[::-1], **about)
    for name in ANALYSIS.schemas:
        pd.testing.assert_frame_equal(first.made[name], second.made[name], check_exact=True)
    assert set(first.made["comparison_friedman"]["n_datasets"]) == {2}
    assert len(ANALYSIS.summarize(first)) == 2


def test_nothing_without_a_target():
    compared = Compared([fit("a", None), fit("b", None)], d={"n_classes": None})
    assert compared.made == {}
    assert ANALYSIS.summarize(compared) == []


def test_friedman_equals_scipy_with_ties():
    values = np.random.default_rng(0).integers(4, size=(14, 4))
    found, expected = friedman(stats.rankdata(values, axis=1)), stats.friedmanchisquare(*values.T)
    assert (found["statistic"], found["p_value"]) == pytest.approx(tuple(expected))
    # The 5% point of the range of four standard normal variables is 3.633.
    assert nemenyi(14, 4)["critical_difference"] == pytest.approx(3.633 * np.sqrt(20 / (12 * 14)), rel=1e-3)
    assert np.isnan(friedman(np.full((5, 3), 2.0))["p_value"])
    assert friedman(np.tile([1.0, 2.0], (4, 1)))["p_value"] == stats.binomtest(4, 4).pvalue


def test_held_out_rows_of_the_main_sets_decide_and_labels_are_rivals():
    frames = study()
    frames["fits"].loc[lambda fits: fits.label == "b", "role"] = "pool"
    frames["held_out"] = frames["held_out"].query("dataset != 'd02'")
    stored = Stored(frames).analyse(ANALYSIS)
    summary = stored.query("from comparison_summary where measure = 'ari'").set_index("label")
    assert (
        summary[["algorithm", "scored_on", "n_datasets"]].to_numpy().tolist()
        == [["em", "held-out rows", 2]] * 2
    )
    main = frames["fits"].query("size == 40 and wrong == 0 and dataset != 'd02'")
    assert summary.loc["c", ["mean", "n_constraints"]].tolist() == pytest.approx([main.quality.mean(), 40])
    assert set(stored.query("from comparison where dataset = 'd02'").scored_on) == {"all rows"}


def test_an_older_folder_that_holds_rows_out_says_that_it_lacks_their_scores():
    stored = Stored(study() | {"held_out_scores": pd.DataFrame()}).analyse(ANALYSIS)
    assert set(stored.table("comparison_summary").scored_on) == {"all rows"}
    assert "Run the job again" in stored.findings[0].note
