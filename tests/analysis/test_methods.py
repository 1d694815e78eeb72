import numpy as np
import pandas as pd
import pytest
from scipy import stats

from dcluster.analysis import analyses
from dcluster.analysis.methods import ANALYSIS
from tests.analysis.grids import Stored, study

CONDITION = ["size", "wrong"]
MAIN = "from method_summary where is_main order by method"


def compared(frames, **changes):
    return Stored(frames | changes).analyse(ANALYSIS)


@pytest.fixture(scope="module")
def job():
    frames = study(9) | {"measures": pd.DataFrame({"position": [0, 1], "name": ["it's:mine", "ari"]})}
    frames["held_out_scores"] = frames["held_out_scores"].replace({"name": {"nmi": "it's:mine"}})
    failed = frames["fits"].query("label == 'c' and size == 40 and wrong == 0").fit_id.iloc[0]
    frames["held_out_scores"] = frames["held_out_scores"][lambda scores: scores.fit_id != failed]
    return frames, compared(frames)


def by_hand(frames):
    """Every run's ARI on held-out rows, by way of pandas."""
    fits, sets = frames["fits"], frames["constraint_sets"]
    free = fits[fits.constraint_set.isna()][["fit_id", "dataset", "label", "params"]].merge(sets)
    agreeing = free.merge(frames["constraint_scores"]).sort_values("agreement")
    chosen = agreeing.drop_duplicates(["dataset", "constraint_set"], keep="last").assign(params="{}")
    runs = [
        free,
        fits.dropna(subset="constraint_set"),
        chosen.assign(label="cobs"),
        chosen.assign(label="agreement"),
    ]
    scores = frames["held_out_scores"].query("name == 'ari'")[["fit_id", "constraint_set", "value"]]
    runs = pd.concat(runs).merge(scores, how="left").fillna({"value": 0})
    settings = runs.groupby([*CONDITION, "dataset", "label", "params"]).value.agg(["mean", "std", "count"])
    return settings.loc[settings.groupby([*CONDITION, "dataset", "label"])["mean"].idxmax()]


def test_every_score_and_spread_by_hand(job):
    frames, stored = job
    found = stored.query("from methods where measure = 'ari' order by size, wrong, dataset, label")
    np.testing.assert_allclose(found[["value", "sd", "n_runs"]], by_hand(frames), atol=1e-9)
    assert (set(found.scored_on), found.n_failed.sum()) == ({"held-out rows"}, 1)


def test_means_ranks_and_tests_equal_scipys(job):
    frames, stored = job
    values = by_hand(frames)["mean"].loc[10, 0.2].droplevel("params").unstack()
    where = "where measure = 'ari' and size = 10 and wrong = 0.2"
    summary = stored.query(f"from method_summary {where} order by method")
    np.testing.assert_allclose(summary["mean"], values.mean())
    np.testing.assert_allclose(summary.mean_rank, stats.rankdata(-values, axis=1).mean(axis=0))
    friedman = stats.friedmanchisquare(*values.T.to_numpy())
    assert stored.query(f"from method_friedman {where}").p_value.item() == pytest.approx(friedman.pvalue)
    tests = stored.query(f"from method_tests {where} and wins + losses = 9 order by p_value")
    assert len(tests) >= 5
    for row in tests.itertuples():
        assert row.p_value == pytest.approx(stats.wilcoxon(values[row.method], values[row.other]).pvalue)
    assert tests.p_holm[0] == pytest.approx(10 * tests.p_value[0])


def test_the_summary_shows_the_first_measure_at_the_main_size_in_80_columns(job):
    (finding,) = job[1].findings
    assert "40 constraints, held-out rows." in finding.note
    assert list(finding.table) == ["method", "told", "it's…ine", "95% interval", "rank", "failed"]
    frames = study(plain=["a" * 90, "b"])
    (finding,) = compared(frames).findings
    widths = [max(map(len, [name, *column])) for name, column in finding.table.items()]
    assert sum(widths) + 2 * (len(widths) - 1) == 80


def test_each_rival_is_named_with_what_it_was_told():
    frames = study(
        2, plain=["k", "given", "pool", "c", "own"], constrained=["c", "asks"], settings=1, wrong=[0.0]
    )
    fits, sets = frames["fits"], frames["constraint_sets"]
    sets.loc[sets.draw == 1, "source"] = "suggested"
    fits.loc[fits.label == "k", "label_free"] = False
    for role in ("given", "pool"):
        fits.loc[fits.label == role, "role"] = role
    fits.loc[fits.label == "own", ["role", "view"]] = "select", None
    fits.loc[fits.label == "asks", "role"] = "questions"
    frames["fits"] = fits[(fits.label != "asks") | (fits.draw == 1)]
    summary = compared(frames).query(MAIN)
    assert set(summary.view) == {"raw"}
    assert dict(zip(summary.method, summary.told, strict=True)) == {
        **{f"{name} (random)": "40 random constraints" for name in ("c", "cobs", "agreement")},
        **{f"{name} (suggested)": "40 asked constraints" for name in ("c", "cobs", "agreement")},
        "asks": "40 asked constraints",
        "c (unaided)": "nothing",
        "given": "unknown: computed elsewhere",
        "k": "the number of classes",
        "own": "nothing",
    }


def test_a_strategy_fails_with_its_candidates_and_has_a_gap_where_none_was_planned():
    frames = study(3, sizes=[10], wrong=[0.0])
    fits, is_free = frames["fits"], frames["fits"].constraint_set.isna()
    fits.loc[is_free & (fits.dataset == "d00"), "status"] = "failed"
    fits.loc[is_free & (fits.dataset == "d01"), ["role", "view"]] = "pool", "balanced"
    rows = compared(frames).query("from methods where method = 'cobs' and view = 'raw' order by dataset")
    assert rows[["dataset", "n_failed"]].to_numpy().tolist() == [["d00", 2], ["d02", 0]]


def test_files_of_one_size_each_are_pooled_and_copies_count_once():
    frames = study(3, sizes=[10], wrong=[0.0])
    sets = frames["constraint_sets"].assign(source="file", wrong=None, draw=None)
    sets["size"] = sets["n_constraints"] = sets.dataset.map({"d00": 10, "d01": 20, "d02": 60})
    datasets = frames["datasets"].assign(data_hash=["x", "x", "y"])
    stored = compared(frames, constraint_sets=sets, datasets=datasets)
    row = stored.query("from method_summary where method = 'c'").squeeze()
    assert (np.isnan(row["size"]), row.n_datasets, row.told) == (
        True,
        2,
        "on average 30 constraints from a file",
    )
    values = stored.query("from methods where method = 'c' order by dataset").value
    assert row["mean"] == pytest.approx(np.average(values, weights=[1, 1, 2]))


def test_without_held_out_rows_a_fit_runs_once_and_an_older_folder_has_no_table():
    frames = study(1)
    stored = compared(frames, held_out=pd.DataFrame(), held_out_scores=pd.DataFrame())
    summary = stored.query(MAIN).set_index("method")
    assert summary.loc[["a", "c"], ["scored_on", "n_runs"]].to_numpy().tolist() == [["all rows", 2]] * 2
    assert summary.told["a"] == "best of 2 settings by the true labels"
    assert compared(frames, held_out_scores=pd.DataFrame()).made == {}


def test_the_order_of_rows_changes_nothing(job):
    shuffled = compared({name: frame.sample(frac=1, random_state=0) for name, frame in job[0].items()})
    for name, table in job[1].made.items():
        pd.testing.assert_frame_equal(shuffled.made[name], table, check_exact=True)


@pytest.mark.parametrize("has_constraints", [False, True])
def test_a_summary_has_one_comparison(has_constraints):
    frames = study()
    if not has_constraints:
        frames = {"datasets": frames["datasets"], "fits": frames["fits"].query("constraint_set.isna()")}
    stored = Stored(frames)
    names = ("comparison", "methods", "selection")
    [finding] = [each for name in names for each in stored.analyse(analyses()[name]).findings]
    assert finding.title.startswith("Methods compared" if has_constraints else "Mean NMI and mean rank")
