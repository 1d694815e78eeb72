import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from dcluster.analysis.selection import ANALYSIS
from dcluster.analysis.selection.strategies import ORDER
from dcluster.analysis.statistics import mean_interval
from tests.analysis.grids import Stored, product

CASE = ["dataset", "view", "constraint_set"]


class Store(Stored):
    def __init__(self, frames):
        super().__init__(frames)
        self.analyse(ANALYSIS)

    def chosen(self, strategy):
        return self.query(f"from selection where strategy = '{strategy}' order by all")

    def strategies(self):
        return set(self.table("selection").strategy)


def grid(n_datasets=4, views=("raw",), n_sets=3):
    """Random tables of the shape that a job leaves."""
    rng = np.random.default_rng(1)

    datasets = [f"d{i:02}" for i in range(n_datasets)]
    fits = product(dataset=datasets, view=views, algorithm=["em", "spectral", "kmeans"], repeat=range(3))
    fits = fits.assign(fit_id=[f"f{i}" for i in fits.index], status="ok", label_free=True, role="algorithm")
    fits["ari"] = rng.random(len(fits)) * fits.dataset.map(dict.fromkeys(datasets[:1], 0.1)).fillna(1)
    scores = product(fit_id=fits.fit_id, constraint_set=range(n_sets))
    scores = scores.assign(satisfied=rng.integers(6, size=len(scores)), agreement=rng.random(len(scores)))
    overlap = product(dataset=datasets, view=views, constraint_set=range(n_sets))
    overlap = overlap.assign(k_rule="auto", k=15, n_constraints=200, n_scoring=30)
    overlap["rvalue"] = (rng.random(n_datasets * len(views)) * 0.4).repeat(n_sets)
    overlap["cbo"] = overlap.rvalue * rng.random(len(overlap))
    meta = product(dataset=datasets, name=list("abc"))
    meta["value"] = np.where(rng.random(len(meta)) < 0.2, np.nan, rng.lognormal(size=len(meta)))
    sets = product(dataset=datasets, constraint_set=range(n_sets))
    sets = sets.assign(source="random", size=200, n_constraints=200, shared=True)
    return {
        "fits": fits,
        "constraint_scores": scores,
        "overlap": overlap,
        "meta_features": meta,
        "constraint_sets": sets,
    }


def best_ari(frames):
    return frames["fits"].query("view == 'raw'").pivot_table("ari", "dataset", "algorithm", "max")


@pytest.fixture(scope="module")
def study():
    frames = grid(12, ("minmax", "raw"))
    return frames, Store(frames)


def test_every_strategy_has_one_row_for_every_case(study):
    selection = study[1].table("selection")
    assert selection.groupby("strategy").size().to_dict() == {
        name: 12 * 3 * (1 if name.endswith("any-view") else 2)
        for name in ORDER
        if name not in ("select", "unaided")
    }
    assert not selection.duplicated([*CASE, "strategy"]).any()
    assert (selection.view.isna() == selection.strategy.str.endswith("any-view")).all()
    assert (selection.uses_labels != selection.strategy.str.match("cobs|agreement")).all()
    stored = study[0]["fits"].set_index("fit_id").loc[selection.fit_id]
    for column in ("dataset", "algorithm", "ari"):
        assert list(stored[column]) == list(selection[column])


def test_the_rules_by_hand(study):
    frames, store = study
    cases = frames["overlap"].query("view == 'raw'").join(best_ari(frames), on="dataset")
    expected = {
        "em": cases.em,
        "sc": cases.spectral,
        "oracle": np.maximum(cases.em, cases.spectral),
        "cbo": np.where(cases.cbo < 0.1, cases.spectral, cases.em),
        "cbo-as-printed": np.where(cases.cbo < 0.1, cases.em, cases.spectral),
    }
    for strategy, ari in expected.items():
        assert list(store.chosen(strategy).query("view == 'raw'").ari) == list(ari)


@pytest.mark.parametrize(
    ("name", "model"),
    [("svm", SVC()), ("lr", LogisticRegression()), ("dt", DecisionTreeClassifier(random_state=0))],
)
@pytest.mark.parametrize(("kind", "features"), [("unsup", list("abc")), ("full", [*"abc", "cbo"])])
def test_classifiers_match_a_pipeline_that_never_sees_the_dataset(study, kind, features, name, model):
    frames, store = study
    meta = frames["meta_features"].pivot(index="dataset", columns="name", values="value")
    cases = frames["overlap"].query("view == 'raw'").join(meta, on="dataset").set_index("dataset")[features]
    X, y = cases.groupby("dataset").mean(), best_ari(frames)[["em", "spectral"]].idxmax(axis=1)
    pipeline = make_pipeline(SimpleImputer(), StandardScaler(), model)
    expected = [pipeline.fit(X.drop(d), y.drop(d)).predict(cases.loc[d]) for d in X.index]
    assert list(store.chosen(f"{kind}-{name}").query("view == 'raw'").algorithm) == list(np.ravel(expected))


@pytest.mark.parametrize(("strategy", "score"), [("cobs", "satisfied"), ("agreement", "agreement")])
@pytest.mark.parametrize(("suffix", "case"), [("", CASE), ("-any-view", ["dataset", "constraint_set"])])
def test_label_free_strategies_take_the_best_score(study, strategy, score, suffix, case):
    frames, store = study
    best = frames["fits"].merge(frames["constraint_scores"]).groupby(case)[score].max()
    assert list(store.chosen(strategy + suffix).merge(frames["constraint_scores"])[score]) == list(best)


def test_label_free_strategies_are_blind_to_the_labels():
    frames = grid(2)
    frames["constraint_scores"] = frames["constraint_scores"].assign(satisfied=1, agreement=np.nan)
    picks = []
    for ari in (frames["fits"].ari, -frames["fits"].ari, np.nan):
        store = Store(frames | {"fits": frames["fits"].assign(ari=ari)})
        picks.append([*store.chosen("cobs").fit_id, *store.chosen("agreement").fit_id])
    assert picks[0] == picks[1] == picks[2]
    assert store.strategies() == {"cobs", "agreement"}


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("label_free", False),
        ("role", "truth"),
        ("role", "strategy"),
        ("constraint_set", 0),
        ("status", "failed"),
    ],
)
def test_unfair_candidates_are_never_chosen(column, value):
    frames = grid(1)
    frames["constraint_scores"].loc[lambda s: s.fit_id == "f8", ["satisfied", "agreement"]] = 200, 1.0
    assert set(Store(frames).query("from selection where not uses_labels").fit_id) == {"f8"}
    frames["fits"].loc[8, [column, "label"]] = value, "mine"
    assert "f8" not in set(Store(frames).query("from selection where strategy != 'mine'").fit_id)


def test_tables_and_figure_series_by_hand(study):
    frames, store = study
    datasets = frames["overlap"].query("view == 'raw'").groupby("dataset")[["rvalue", "cbo"]].mean()
    datasets = datasets.join(best_ari(frames))
    kept = datasets[np.maximum(datasets.em, datasets.spectral) >= 0.2]
    assert 0 < len(kept) < len(datasets)

    def rows(table, index):
        return store.query(f"from {table} where view = 'raw' and subset = 'clusterable'").set_index(index)

    high, split = kept[kept.rvalue >= 0.2], rows("selection_by_overlap", "overlap").loc["high"]
    assert (split.n_datasets, split.em_ari) == pytest.approx((len(high), high.em.mean()))
    means = rows("selection_summary", "strategy")
    assert means.ari["sc"] == pytest.approx(kept.spectral.mean())
    assert ((means.low < means.ari) & (means.ari < means.high)).all()
    sweep = rows("selection_threshold", "threshold").ari
    assert list(sweep[[0, 0.1, 1]]) == pytest.approx(list(means.ari[["em", "cbo", "sc"]]))
    gain = rows("selection_differences", ["strategy", "baseline"]).loc["oracle", "em"]
    assert gain.difference == pytest.approx(means.ari["oracle"] - means.ari["em"])
    paired = mean_interval(np.maximum(kept.spectral - kept.em, 0))
    assert (gain.low, gain.high) == pytest.approx(paired[1:], nan_ok=True)

    found = store.table("overlap_correlation").set_index("view").loc["raw"]
    assert found.pearson == pytest.approx(stats.pearsonr(datasets.cbo, datasets.rvalue)[0])
    assert found.spearman == pytest.approx(stats.spearmanr(datasets.cbo, datasets.rvalue)[0])
    assert found.low < found.pearson < found.high


def test_the_order_of_rows_changes_nothing():
    frames = grid(4, ("minmax", "raw"))
    frames["fits"]["ari"] = frames["fits"].ari.round(1)
    expected = Store(frames).made
    shuffled = Store({name: frame.sample(frac=1, random_state=0) for name, frame in frames.items()}).made
    assert set(shuffled) == set(ANALYSIS.schemas)
    for name, table in shuffled.items():
        pd.testing.assert_frame_equal(table, expected[name], check_exact=True)


def test_undefined_cbo_still_has_its_rows():
    frames = grid()
    frames["overlap"]["cbo"] = np.nan
    store = Store(frames)
    assert list(store.chosen("cbo").fit_id) == list(store.chosen("em").fit_id)
    assert set(store.chosen("full-lr").note) == {"CBO is undefined."}
    assert "overlap_correlation" not in store.made


def test_where_one_algorithm_failed_the_other_is_chosen():
    frames = grid()
    frames["fits"].loc[lambda f: (f.dataset == "d01") & (f.algorithm == "em"), "status"] = "failed"
    rows = Store(frames).query("from selection where dataset = 'd01' and uses_labels")
    assert rows.query("strategy == 'em'").ari.isna().all()
    assert set(rows.query("strategy != 'em'").algorithm) == {"spectral"}


def test_several_sizes_and_k_rules():
    frames = grid(2, n_sets=4)
    auto = frames["overlap"].assign(n_constraints=lambda o: 50 + 50 * (o.constraint_set // 2))
    store = Store(frames | {"overlap": pd.concat([auto.assign(k_rule="20", k=20, cbo=1.0), auto])})
    assert list(store.chosen("cbo").algorithm == "spectral") == list(auto.cbo < 0.1)
    series = store.query("from overlap_stability where k_rule = 'auto' order by all")
    assert list(series.cbo_std) == pytest.approx(list(auto.groupby(["dataset", "n_constraints"]).cbo.std()))


def test_only_the_main_sets_are_averaged_and_unshared_ones_are_unseen():
    frames = grid(n_sets=5)
    others = {
        1: {"size": 50},
        2: {"wrong": 0.1},
        3: {"source": "asked"},
        4: {"source": "own", "shared": False},
    }
    sets = frames["constraint_sets"].assign(wrong=0.0)
    for number, changes in others.items():
        sets.loc[sets.constraint_set == number, list(changes)] = list(changes.values())
    store = Store(frames | {"constraint_sets": sets})
    cobs = store.chosen("cobs")
    assert set(cobs.constraint_set) == {0, 1, 2, 3}
    mean = store.query("from selection_summary where strategy = 'cobs' and subset = 'all'").ari.item()
    assert mean == pytest.approx(cobs.ari[cobs.constraint_set == 0].mean())
    assert list(store.table("overlap_by_dataset").cbo) == list(
        frames["overlap"].query("constraint_set == 0").cbo
    )


def test_a_strategy_of_the_job_replaces_cobs_and_no_other():
    frames = grid(2)
    own = product(dataset=["d00", "d01"], constraint_set=range(3), label=["cobs", "oracle", "it's"])
    own = own.assign(
        fit_id="s" + own.index.astype(str),
        view="raw",
        role="strategy",
        params="{}",
        label_free=True,
        ari=0.25,
    )
    store = Store(frames | {"fits": pd.concat([frames["fits"], own])})
    selection = store.table("selection")
    assert not selection.duplicated([*CASE, "strategy"]).any()
    assert set(selection.strategy[selection.ari == 0.25]) == {"cobs", "oracle (job)", "it's"}
    assert set(store.chosen("cobs").ari) == {0.25}


def test_a_copy_of_a_dataset_changes_no_mean_and_no_prediction():
    frames = grid(7)
    frames["datasets"] = product(dataset=frames["fits"].dataset.unique()).eval("data_hash = dataset")
    doubled = dict(frames)
    for name in frames.keys() - {"constraint_scores"}:
        copy = frames[name].query("dataset == 'd03'").assign(dataset="twin")
        doubled[name] = pd.concat([frames[name], copy.assign(fit_id="t" + copy.get("fit_id", ""))])
    once, twice = Store(frames), Store(doubled)
    for sql in (
        "from selection_summary where uses_labels",
        "from selection where uses_labels and dataset != 'twin'",
        *(f"from {name}" for name in ("selection_threshold", "selection_by_overlap", "overlap_correlation")),
    ):
        pd.testing.assert_frame_equal(twice.query(sql), once.query(sql))


def without_constraints(frames):
    overlap = frames["overlap"].drop_duplicates(["dataset", "view"])[["dataset", "view", "rvalue"]]
    return frames | {
        "overlap": overlap,
        "constraint_scores": pd.DataFrame(),
        "constraint_sets": pd.DataFrame(),
    }


def with_fits(frames, change):
    return frames | {"fits": change(frames["fits"])}


@pytest.mark.parametrize(
    ("frames", "strategies"),
    [
        ({}, ""),
        (with_fits(grid(), lambda fits: fits[:0]), ""),
        (with_fits(grid(), lambda fits: fits.assign(status="failed", ari=np.nan)), ""),
        (with_fits(grid(), lambda fits: fits[fits.algorithm == "kmeans"]), "cobs agreement"),
        (with_fits(grid(), lambda fits: fits[fits.algorithm != "spectral"]), "em cobs agreement"),
        (grid(1), "em sc oracle cbo cbo-as-printed cobs agreement"),
        (without_constraints(grid()), "em sc oracle unsup-svm unsup-lr unsup-dt"),
        (
            without_constraints(with_fits(grid(), lambda fits: fits.assign(ari=1.0))),
            "em sc oracle unsup-svm unsup-lr unsup-dt",
        ),
        ({"fits": grid()["fits"].assign(ari=np.nan)}, ""),
    ],
    ids=["empty", "no fits", "failed", "k-means", "EM", "one dataset", "no constraints", "ties", "no target"],
)
def test_a_job_gets_the_strategies_that_it_has_the_input_for(frames, strategies):
    store = Store(frames)
    assert store.strategies() == set(strategies.split())
    assert store.table("selection_summary").n_datasets.notna().all()
    assert any("if CBO < 0.1" in finding.note for finding in store.findings) == ("cbo" in strategies)


def test_the_summary_fits_80_columns(study):
    assert len(study[1].findings) == 1
    for finding in study[1].findings:
        text = finding.table.round(3).to_string(index=False)
        assert max(map(len, [finding.title, *text.splitlines()])) <= 80
