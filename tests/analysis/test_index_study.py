import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import stats

from dcluster.analysis.index_study import ANALYSIS
from dcluster.analysis.statistics import mean_interval
from dcluster.report.sections.indices import challenge_finding, index_finding
from dcluster.store.tables import TABLES


class Study:
    """The analysis, run on pools given as {dataset: a frame with `nmi` and a column per index}."""

    def __init__(self, pools, directions, *, collections=None, hashes=None, shuffle=0):
        self.connection = duckdb.connect()
        defaults = {"view": "raw", "algorithm": "kmeans", "status": "ok", "label_free": True}
        frames = [
            pd.DataFrame(defaults | pool.to_dict("list")).assign(dataset=d) for d, pool in pools.items()
        ]
        fits = pd.concat(frames)
        fits = fits.assign(fit_id=fits["dataset"] + fits.index.map("/{:03}".format))
        fits["ari"], fits["reason"] = fits.get("ari", fits["nmi"] / 2), fits.get("reason")
        fits["labeling"] = fits.get("labeling", fits["fit_id"])
        fits = fits.sample(frac=1, random_state=shuffle)
        scores = fits.melt(["fit_id", "reason"], list(directions), var_name="name")
        inputs = {
            "fits": fits,
            "scores": scores.assign(reason=scores["reason"].where(scores["value"].isna())),
            "indices": pd.DataFrame(directions.items(), columns=["name", "direction"]),
            "datasets": pd.DataFrame(
                {"dataset": list(pools), "collection": collections, "data_hash": hashes}
            ),
        }
        for name, frame in inputs.items():
            self.store(name, frame, TABLES[name])
        results = ANALYSIS.compute(self, 0)
        for name, schema in ANALYSIS.schemas.items():
            self.store(name, results.get(name, pd.DataFrame()), schema)

    def store(self, name, frame, schema):
        columns = {
            f.name: pa.array(frame.get(f.name, [None] * len(frame)), f.type, from_pandas=True) for f in schema
        }
        self.connection.register(name, pa.table(columns))

    def query(self, sql):
        return self.connection.execute(sql).df()

    def table(self, name):
        return self.query(f"select * from {name}")

    def row(self, ranking):
        return self.table("index_correlation").set_index("ranking").loc[ranking]


def one_pool(directions=None, **columns):
    names = [name for name in "abc" if name in columns]
    return Study({"d": pd.DataFrame(columns)}, directions or dict.fromkeys(names, "higher"))


def random_pools(n_datasets, noise):
    random = np.random.default_rng(0)
    pools = {}
    for at in range(n_datasets):
        nmi = random.integers(12, size=30) / 12
        scores = {name: np.round(nmi + sd * random.normal(size=30), 1) for name, sd in noise.items()}
        pools[f"d{at}"] = pd.DataFrame({"nmi": nmi, **scores})
    return pools


@pytest.mark.parametrize(("order", "expected"), [("abc", 1), ("acb", 0.5), ("cab", -0.5), ("cba", -1)])
def test_spearman_is_signed_so_that_one_is_good(order, expected):
    places = [order.index(member) for member in "abc"]
    study = one_pool({"a": "lower", "b": "higher"}, nmi=[0.9, 0.5, 0.1], a=places, b=-np.array(places))
    assert study.table("index_correlation")["spearman"].tolist() == pytest.approx([expected] * 3)


def test_correlations_match_scipy_with_ties_and_undefined_values():
    pool = random_pools(1, {"a": 0.2, "b": 0.5})["d0"]
    pool.loc[[3, 7], "a"] = np.nan
    study = Study({"d": pool}, {"a": "higher", "b": "lower"})
    fronts = study.table("index_fronts")["fronts"][0]
    assert fronts[3] == fronts[7] > np.delete(fronts, [3, 7]).max()
    for ranking, goodness in {"a": pool["a"].fillna(-9), "b": -pool["b"], "a+b": -fronts}.items():
        row = study.row(ranking)
        assert row["spearman"] == pytest.approx(stats.spearmanr(goodness, pool["nmi"]).statistic)
        assert row["kendall"] == pytest.approx(stats.kendalltau(goodness, pool["nmi"]).statistic)
        assert row["n_undefined"] == 2 * ("a" in ranking)


def test_a_pair_ranks_by_fronts_and_chooses_the_compromise():
    study = one_pool(nmi=[0.2, 0.8, 0.3, 0.9, 0.1], a=[9, 8, 1, 7, 1 + 1e-12], b=[1, 8, 9, 7, 1])
    assert study.table("index_fronts")["fronts"][0].tolist() == [0, 0, 0, 1, 2]
    assert study.row("a+b")[["fit_id", "nmi", "ari", "n_tied"]].tolist() == ["d/001", 0.8, 0.4, 1]
    assert study.row("a+b")["regret"] == pytest.approx(0.1)
    assert study.row("a")["regret"] == pytest.approx(0.7)


def test_the_truth_is_ranked_but_never_chosen():
    study = one_pool(algorithm=["truth", "em", "em"], nmi=[1, 0.6, 0.4], a=[3, 1, 2], b=[2, 2, 1])
    assert study.table("index_correlation")["truth_rank"].tolist() == [1, 1.5, 1]
    assert study.row("a")[["fit_id", "nmi"]].tolist() == ["d/002", 0.4]
    assert study.row("a")["regret"] == pytest.approx(0.2)
    assert study.table("index_pool")["is_candidate"].tolist() == [False, True, True]


def test_equal_partitions_count_once_and_an_algorithm_may_find_the_truth():
    study = one_pool(
        algorithm=["truth", "em", "em", "em"], labeling=list("xxyy"), nmi=[1, 1, 0, 0], a=[2, 2, 1, 1]
    )
    assert study.row("a")[["n_clusterings", "fit_id", "regret", "truth_rank"]].tolist() == [2, "d/001", 0, 1]


def test_failed_and_constrained_fits_and_elbow_indices_are_left_out():
    study = one_pool(
        {"a": "higher", "b": "elbow"},
        status=["ok", "ok", "ok", "failed"],
        constraint_set=[None, None, 0, None],
        nmi=[0.1, 0.2, 0.3, 0.4],
        a=[1, 2, 0, 0],
        b=[1, 2, 3, 4],
    )
    assert study.table("index_correlation")[["ranking", "spearman"]].to_numpy().tolist() == [["a", 1]]


def test_a_partition_has_the_best_value_of_the_fits_that_gave_it():
    study = one_pool(
        algorithm=["truth", "em", "em", "em"], labeling=list("xxyy"), nmi=[1, 1, 0, 0], a=[9, 2, 1, 3]
    )
    assert study.row("a")[["spearman", "nmi"]].tolist() == [-1, 0]


def test_ari_gives_its_own_correlation_and_regret():
    pool = random_pools(1, {"a": 0.2})["d0"].assign(ari=np.random.default_rng(1).random(30))
    pool["a"] += np.arange(30) * 1e-3
    row = Study({"d": pool}, {"a": "higher"}).row("a")
    assert row["spearman_ari"] == pytest.approx(stats.spearmanr(pool["a"], pool["ari"]).statistic)
    assert row["kendall_ari"] == pytest.approx(stats.kendalltau(pool["a"], pool["ari"]).statistic)
    assert row["regret_ari"] == pytest.approx(pool["ari"].max() - pool["ari"][pool["a"].idxmax()])


def test_an_index_counts_as_chance_on_a_dataset_where_it_is_never_defined():
    pool = pd.DataFrame({"nmi": [0.1, 0.2, 0.6], "a": [1, 2, 3]})
    study = Study({"x": pool, "y": pool.assign(a=np.nan)}, {"a": "higher"})
    summary = study.table("index_summary").iloc[0]
    assert summary[["spearman", "nmi", "regret", "n_silent"]].tolist() == pytest.approx([0.5, 0.45, 0.15, 1])


def test_an_index_that_always_raises_has_no_figure_and_is_no_partner():
    pool = pd.DataFrame({"nmi": [0.1, 0.2, 1], "algorithm": ["em", "em", "truth"], "a": np.nan})
    pool = pool.assign(b=[3, 2, 1], c=[3, 2, 1], reason="KeyError: 'oops'")  # chance would beat b and c
    study = Study({"x": pool, "y": pool}, dict.fromkeys("abc", "higher"))
    for table in ("index_correlation", "index_summary"):
        rows = study.query(f"from {table} where index_a = 'a'")
        assert set(rows["ranking"]) == {"a", "a+b", "a+c"}
        assert rows.filter(regex="spearman|kendall|nmi|ari|regret|truth|^p_").isna().all(axis=None)
    pairing = study.query("from index_pairing where metric = 'spearman'").set_index("base")
    assert pairing.loc["a", ["alone", "paired", "usual_pair", "wins", "p_value", "p_holm"]].isna().all()
    assert pairing.drop("a")[["usual_pair", "alone"]].to_numpy().tolist() == [["b+c", -1]] * 3
    missing, rankings = ANALYSIS.summarize(study)
    assert missing.table.to_numpy().tolist() == [["a", "failed on every fit, so it has no figure"]]
    assert missing.note == "a: KeyError: 'oops'."
    assert set(rankings.table["ranking"]) == {"b", "c", "b+c"}


@pytest.mark.parametrize(
    ("values", "reason", "troubles"),
    [
        ([1, 2, np.nan], "timeout: over 5 s", ["failed on 1 of 3 fits, which rank last"]),
        ([1, 2, np.nan], "there is only one cluster", []),
        ([np.nan] * 3, "the result is inf", ["is undefined for every fit, so it has no figure"]),
    ],
)
def test_missing_values_are_named_even_without_a_target(values, reason, troubles):
    findings = ANALYSIS.summarize(one_pool(nmi=[np.nan] * 3, a=values, reason=[reason] * 3))
    assert [(*each.table["trouble"], each.note) for each in findings] == [
        (trouble, f"a: {reason}.") for trouble in troubles
    ]


@pytest.mark.parametrize(
    "columns",
    [
        {"nmi": [np.nan, np.nan], "a": [1, 2]},
        {"nmi": [0.5], "a": [1], "b": [1]},
        {"nmi": [1.0], "a": [1], "algorithm": ["truth"]},
    ],
)
def test_pools_that_test_nothing_give_no_findings(columns):
    assert ANALYSIS.summarize(one_pool(**columns)) == []


@pytest.fixture(scope="module")
def many():
    noise = {"aic_pooled": 0.6, "b": 0.2, "c": 0.22}
    arguments = random_pools(12, noise), dict.fromkeys(noise, "higher")
    return [Study(*arguments, collections=["real"] * 8 + ["shapes"] * 4, shuffle=seed) for seed in (0, 1)]


def test_row_order_changes_nothing(many):
    for name in ANALYSIS.schemas:
        pd.testing.assert_frame_equal(many[0].table(name), many[1].table(name), check_exact=True)


def test_means_and_intervals_are_by_collection(many):
    values = many[0].query("from index_correlation join datasets using (dataset) where collection = 'real'")
    summary = many[0].query("from index_summary where collection = 'real'").set_index("ranking")
    for ranking, rows in values.groupby("ranking"):
        found = summary.loc[ranking, ["regret", "regret_low", "regret_high", "n_datasets"]].tolist()
        assert found == pytest.approx([*mean_interval(rows["regret"], (0, 1)), 8], nan_ok=True)
    assert [len(finding.table) for finding in ANALYSIS.summarize(many[0])] == [10, 16, 2]


@pytest.mark.parametrize(("metric", "sign"), [("spearman", 1), ("regret", -1)])
def test_a_partner_is_chosen_on_the_other_datasets(many, metric, sign):
    rows = many[0].query("from index_correlation join datasets using (dataset) where collection = 'real'")
    values = sign * rows.pivot(index="dataset", columns="ranking", values=metric)
    pairs = values[["aic_pooled+b", "aic_pooled+c"]]
    paired = np.array([pairs.loc[held, pairs.drop(held).mean().idxmax()] for held in values.index])
    gains = paired - values["aic_pooled"]
    found = (
        many[0]
        .table("index_pairing")
        .set_index(["collection", "base", "metric"])
        .loc["real", "aic_pooled", metric]
    )
    assert found["paired"] == pytest.approx(sign * paired.mean())
    assert found["gain"] == pytest.approx(gains.mean())
    assert found["p_value"] == pytest.approx(stats.binomtest((gains > 0).sum(), (gains != 0).sum()).pvalue)


def test_a_pair_that_wins_only_where_it_was_chosen_gains_nothing():
    good, bad = [1, 2, 3], [3, 2, 1]
    pools = {
        "x": pd.DataFrame({"nmi": good, "a": [0] * 3, "b": good, "c": bad}),
        "y": pd.DataFrame({"nmi": good, "a": [0] * 3, "b": bad, "c": good}),
    }
    pairing = Study(pools, dict.fromkeys("abc", "higher")).table("index_pairing")
    assert pairing.set_index(["base", "metric"]).loc[("a", "spearman"), "gain"] == -1


def test_datasets_with_equal_features_count_once():
    pools, directions = random_pools(7, {"a": 0.3, "b": 0.5}), dict.fromkeys("ab", "higher")
    copied = Study(pools | {"e": pools["d0"], "f": pools["d0"]}, directions, hashes=[*"0123456", "0", "0"])
    plain = Study(pools, directions)
    for name in ("index_summary", "index_pairing", "index_pairing_ari"):
        pd.testing.assert_frame_equal(copied.table(name), plain.table(name))


@pytest.fixture(scope="module")
def challenged():
    noise = {"dunn": 0.5, "silhouette": 0.52, "tau": 9, "gap": 0.5, "stability": 5, "expected_ari": 0.05}
    pools = random_pools(16, noise)
    for pool in pools.values():
        pool["nmi"] += np.arange(30) * 1e-4  # without ties, scipy's p is exact too
    study = Study(pools, dict.fromkeys(noise, "higher"))
    return study, study.table("index_correlation").pivot(
        index="dataset", columns="ranking", values="spearman"
    )


def by_holm(p_values):
    ascending = np.sort(p_values)
    steps = ascending * np.arange(len(ascending), 0, -1)
    return [min(1, steps[ascending <= p].max()) for p in p_values]


def test_tests_against_chance_and_the_leader_are_corrected(challenged):
    study, values = challenged
    singles = study.query("from index_summary where index_b is null").set_index("ranking")
    chance = [stats.wilcoxon(values[name]).pvalue for name in singles.index]
    assert singles["p_chance"].tolist() == pytest.approx(by_holm(chance))
    others = singles.drop("expected_ari")
    leader = [stats.wilcoxon(values["expected_ari"] - values[name]).pvalue for name in others.index]
    assert others["p_leader"].tolist() == pytest.approx(by_holm(leader + [1] * 10)[:5])
    pairing = study.query("from index_pairing where metric = 'spearman'")
    assert pairing["p_holm"].tolist() == pytest.approx(by_holm(pairing["p_wilcoxon"]))


def test_a_challenger_meets_the_classical_rivals_that_are_best_elsewhere(challenged):
    study, values = challenged
    table = study.table("index_challenges")
    assert len(table) == 3 * 4 * 2
    assert table["p_holm"].tolist() == pytest.approx(by_holm(table["p_wilcoxon"]))
    rows = table[table["metric"] == "spearman"].set_index(["challenger", "rival"])
    rivals = {
        "best index": values[["dunn", "silhouette", "tau"]],
        "best pair": values[["dunn+silhouette", "dunn+tau", "silhouette+tau"]],
    }
    for (challenger, rival), row in rows.iterrows():
        own = rivals[rival]
        gains = values[challenger] - [own.loc[held, own.drop(held).mean().idxmax()] for held in own.index]
        assert row[["gain", "p_wilcoxon", "rival_in_hindsight"]].tolist() == pytest.approx(
            [gains.mean(), stats.wilcoxon(gains).pvalue, own.mean().max()]
        )
    shown = ANALYSIS.summarize(study)[1].table.query("metric == 'spearman'")
    assert shown["vs_index"].tolist() == ["better", "not shown", "worse"]
    assert challenge_finding(table, "raw view").headline.startswith(
        "On at least one measure, expected_ari beats"
    )
    verdicts = rows["verdict"].xs("best index", level="rival")
    assert verdicts.to_dict() == {"expected_ari": 1, "gap": 0, "stability": -1}
    assert table.set_index(["challenger", "metric", "rival"]).gain["stability", "regret", "best index"] < 0


def test_a_challenger_gains_no_verdict_from_rivals_that_tie():
    good, bad = [1, 2, 3], [3, 2, 1]
    both = [{"dunn": good, "tau": bad}, {"dunn": bad, "tau": good}]
    pools = {f"d{at}": pd.DataFrame({"nmi": good, "gap": [0] * 3, **both[at % 2]}) for at in range(12)}
    study = Study(pools, dict.fromkeys(["dunn", "tau", "gap"], "higher"))
    row = study.query("from index_challenges where metric = 'spearman' and rival = 'best index'").iloc[0]
    assert row["p_holm"] < 0.01
    assert row[["mean", "rival_mean", "rival_in_hindsight", "verdict"]].tolist() == [0, -1, 0, 0]


@pytest.mark.parametrize(
    ("n_datasets", "noise", "headline"),
    [
        (5, {"a": 0.01, "b": 9}, "With 5 datasets, no validity index can be shown to beat chance"),
        (12, {"a": 90, "b": 99}, "No validity index of this job is shown to rank clusterings better"),
        (12, {"a": 0.3, "b": 0.3}, "2 rank clusterings better than chance by NMI, and none is shown"),
        (12, {"a": 0.01, "b": 0.5}, "a agrees best with the true classes"),
    ],
)
def test_the_report_claims_only_what_the_data_carries(n_datasets, noise, headline):
    study = Study(random_pools(n_datasets, noise), dict.fromkeys(noise, "higher"))
    singles = study.query("from index_summary where index_b is null order by spearman desc")
    assert headline in index_finding(singles.set_index("ranking"), "raw view").headline
