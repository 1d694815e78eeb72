"""Estimators, pipelines and a job's entries in the pool of `select`."""

import json
import zipfile
from functools import partial
from importlib import import_module, reload

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, clone
from sklearn.cluster import DBSCAN, AgglomerativeClustering, Birch, KMeans
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import load_iris, load_wine, make_blobs, make_moons
from sklearn.decomposition import NMF, PCA
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.mixture import BayesianGaussianMixture, GaussianMixture
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    StandardScaler,
)

import dcluster
from dcluster.algorithms import KPrototypes
from dcluster.selection.pool import estimators
from dcluster.selection.pool.estimator_rules import rule_of
from tests.support.runs import dcluster as command
from tests.support.runs import write_job
from tests.support.tables import customers, hints

pytestmark = pytest.mark.filterwarnings("ignore:X. ")

X, Y = make_blobs(150, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)


def among(candidates, data=X, **options):
    return dcluster.select(data, candidates=candidates, default_pool=False, **options)


class Counting(BaseEstimator):
    """Cuts the first column at a threshold, and adds a line to a file for each fit."""

    def __init__(self, log, threshold=4.5):
        self.log, self.threshold = log, threshold

    def fit_predict(self, X):
        with open(self.log, "a") as file:
            file.write(f"{len(X)}\n")
        return X[:, 0] > self.threshold


def test_they_are_ranked_with_ours_even_where_ours_agree():
    mine = {"mine": KMeans(3), "fine": Birch(n_clusters=7), "by hand": Y % 2}
    found = dcluster.select(X, candidates=mine, **hints(Y, 30))
    ranking = found.ranking.set_index("algorithm")
    assert ranking.similarity["mine"] > 0.98
    assert ranking.weight["mine"] > ranking.weight["fine"]
    assert json.loads(ranking.params["fine"]) == {"name": "fine", "estimator": "Birch"}
    assert {"given", "ward"} <= {*ranking.index}
    assert not hasattr(mine["mine"], "labels_")


@pytest.mark.parametrize(
    "estimator",
    [
        Birch(n_clusters=4),
        AgglomerativeClustering(5),
        GaussianMixture(4, random_state=3),
        KMeans(5, random_state=1),
        make_pipeline(StandardScaler(), PCA(1), KMeans(4, random_state=0)),
        make_pipeline(FunctionTransformer(lambda X: X[:, 1:]), KMeans(2, random_state=0)),
    ],
    ids=lambda each: type(each).__name__,
)
def test_the_labels_are_the_estimators_own_and_are_saved_without_a_pickle(estimator, tmp_path):
    rows = X * [1, 30]
    found = among({"mine": estimator}, rows, min_cluster_size=1)
    assert ari(clone(estimator).fit_predict(rows), found.labels) == 1
    found.model.save(path := tmp_path / "model")
    assert dcluster.load_model(path).predict(rows).tolist() == found.labels.tolist()
    with zipfile.ZipFile(path) as archive:
        for name in set(archive.namelist()) - {"model.json"}:
            assert np.load(archive.open(name), allow_pickle=False).dtype != object


@pytest.mark.parametrize("scaler", [None, StandardScaler()])
def test_kmeans_places_new_rows_by_its_centres_also_from_a_stored_fit(scaler, tmp_path):
    estimator, new = KMeans(5, random_state=0), X + np.random.default_rng(0).normal(0, 0.5, X.shape)
    estimator = make_pipeline(scaler, estimator) if scaler else estimator
    for _ in range(2):
        found = among(estimator, out=tmp_path)
        assert ari(clone(estimator).fit(X).predict(new), found.model.predict(new)) == 1
    assert found.algorithm == type(estimator).__name__


@pytest.mark.parametrize("before", [[], [StandardScaler()], [StandardScaler(), PCA(3)]], ids=len)
@pytest.mark.parametrize("covariance", ["full", "tied", "diag", "spherical"])
@pytest.mark.parametrize(
    "mixture",
    [
        GaussianMixture,
        BayesianGaussianMixture,
        partial(BayesianGaussianMixture, weight_concentration_prior_type="dirichlet_distribution"),
    ],
)
def test_a_saved_mixture_places_new_rows_as_its_own_predict_does(mixture, covariance, before, tmp_path):
    wine = load_wine().data
    new = wine + np.random.default_rng(0).normal(0, wine.std(axis=0) / 2, wine.shape)
    estimator = mixture(n_components=3, covariance_type=covariance, random_state=0)
    estimator = make_pipeline(*before, estimator) if before else estimator
    among(estimator, wine, min_cluster_size=1).model.save(tmp_path / "model")
    expected = clone(estimator).fit(wine).predict(new)
    assert ari(expected, dcluster.load_model(tmp_path / "model").predict(new)) == 1


@pytest.mark.filterwarnings("ignore:Best performing initialization")
@pytest.mark.parametrize("covariance", ["full", "tied", "diag", "spherical"])
@pytest.mark.parametrize("prior", [None, "dirichlet_process", "dirichlet_distribution"])
def test_a_mixtures_offsets_are_its_log_odds_at_the_means(prior, covariance):
    mixture = (
        partial(BayesianGaussianMixture, weight_concentration_prior_type=prior) if prior else GaussianMixture
    )
    fitted = mixture(n_components=4, covariance_type=covariance, random_state=0).fit(load_iris().data)
    expected = fitted.score_samples(fitted.means_) + np.log(fitted.predict_proba(fitted.means_).diagonal())
    np.testing.assert_allclose(np.diff(rule_of(fitted).offsets), np.diff(expected), atol=1e-8)


def test_a_tight_component_at_the_mean_of_a_wide_one_does_not_take_its_rows():
    wide, new = np.random.default_rng(0).normal(size=(2, 100, 150))
    starts = {"precisions_init": [1, 1e6], "means_init": np.zeros((2, 150))}
    mixture = GaussianMixture(2, covariance_type="spherical", **starts)
    found = among(mixture, np.vstack([wide, -wide, np.zeros((60, 150))]), metric="euclidean")
    assert {*found.model.predict(new)} == {found.labels[0]} != {found.labels[-1]}


@pytest.mark.filterwarnings("ignore:.* lie far from all clusters")
@pytest.mark.parametrize("scaler", [MaxAbsScaler(), MinMaxScaler()], ids=str)
@pytest.mark.parametrize("load", [load_iris, load_wine])
@pytest.mark.parametrize("k", [4, 6])
def test_kmeans_keeps_its_own_scaler_where_standardising_would_do_as_well(k, load, scaler):
    rows, estimator = load().data, make_pipeline(scaler, KMeans(k, random_state=0))
    new = rows + np.random.default_rng(0).normal(0, rows.std(axis=0) / 2, rows.shape)
    found = among(estimator, rows, min_cluster_size=1)
    assert ari(clone(estimator).fit(rows).predict(new), found.model.predict(new)) == 1


@pytest.mark.parametrize(
    ("name", "estimator"),
    [("sklearn.mixture:GaussianMixture", GaussianMixture), ("sklearn.cluster:KMeans", KMeans)],
)
def test_an_entry_is_saved_by_its_parameters_too(name, estimator, tmp_path):
    wine, params = (
        load_wine().data,
        {"n_clusters" if estimator is KMeans else "n_components": 3, "random_state": 0},
    )
    new = wine + np.random.default_rng(0).normal(0, wine.std(axis=0) / 2, wine.shape)
    pool = write_job(tmp_path / "pool.toml", {"candidates": [{"name": name, "view": "raw", **params}]})
    assert ari(estimator(**params).fit(wine).predict(new), among(pool, wine).model.predict(new)) == 1


class OnFirstColumn(KMeans):
    def fit_predict(self, X, y=None):
        return KMeans(self.n_clusters, random_state=0).fit_predict(X[:, :1])


def test_a_subclass_of_kmeans_need_not_have_its_centres():
    found = among(OnFirstColumn(2))
    assert ari(X[:, 0] > 4.5, found.labels) == 1
    assert found.model.predict(X).tolist() == found.labels.tolist()


def test_constraints_choose_between_estimators():
    rows, y = make_moons(300, noise=0.05, random_state=0)
    found = among([KMeans(2), DBSCAN(eps=0.25), DBSCAN(eps=0.06)], rows, **hints(y, 40))
    assert (found.algorithm, ari(y, found.labels)) == ("DBSCAN 1", 1)


def test_a_pipeline_gets_the_encoded_table_or_the_columns_that_it_encodes_itself():
    frame, y = customers()
    frame.loc[3, "spend"] = np.nan
    scaled = make_pipeline(StandardScaler(), KMeans(3, n_init=5))
    assert ari(y, among(scaled, frame).labels) > 0.9
    by_name = make_pipeline(make_column_transformer((OneHotEncoder(), ["member"])), KMeans(2))
    assert ari(frame.member, among(by_name, frame).labels) == 1


@pytest.mark.parametrize("n_rows", [300, estimators.OWN_ROWS + 2000])
@pytest.mark.parametrize("last", [KMeans(3, n_init=3), GaussianMixture(3, n_init=3), DBSCAN(eps=1)], ids=str)
def test_rows_that_a_pipeline_never_saw_are_placed_in_its_own_space(last, n_rows, tmp_path):
    blobs, y = make_blobs(n_rows + 300, centers=[[0, 0], [12, 0], [0, 12]], random_state=0)
    rows = np.hstack([blobs, np.random.default_rng(0).normal(0, 50, (len(y), 30))])
    found = among(make_pipeline(make_column_transformer(("passthrough", [0, 1])), last), rows[300:])
    found.model.save(tmp_path / "model")
    assert ari(y[300:], found.labels) > 0.99
    assert ari(y[:300], dcluster.load_model(tmp_path / "model").predict(rows[:300])) > 0.99


def test_a_column_transformer_gets_the_frame_as_it_is_and_an_imputer_its_gaps():
    frame = pd.DataFrame({"constant": 1.0, "a": X[:, 0], "b": X[:, 1], "flag": Y == 1})
    frame.loc[::3, "b"] = np.nan
    for pipeline in [
        make_pipeline(make_column_transformer(("passthrough", [0, 1])), KMeans(2, random_state=0)),
        make_pipeline(
            make_column_transformer(("passthrough", make_column_selector(dtype_include=bool))),
            Birch(threshold=0.1, n_clusters=2),
        ),
        make_pipeline(SimpleImputer(strategy="constant", fill_value=99), KMeans(2, random_state=0)),
    ]:
        assert ari(clone(pipeline).fit_predict(frame), among(pipeline, frame).labels) == 1


def test_an_encoder_or_an_imputer_counts_at_any_step():
    rng = np.random.default_rng(0)
    kinds = pd.DataFrame(rng.choice(["p", "q", "r", np.nan], (150, 4)), columns=[*"abcd"]).replace(
        "nan", np.nan
    )
    numbers = pd.DataFrame(X).mask(rng.random(X.shape) < [0, 0.3])
    for frame, *steps in [
        (kinds, SimpleImputer(strategy="constant", fill_value="none"), OneHotEncoder()),
        (kinds, make_union(make_column_transformer((OneHotEncoder(), ["a", "b"])))),
        (numbers, StandardScaler(), KNNImputer()),
    ]:
        pipeline = make_pipeline(*steps, KMeans(5, random_state=0))
        assert ari(clone(pipeline).fit_predict(frame), among(pipeline, frame, min_cluster_size=1).labels) == 1


def test_a_last_step_may_take_categories():
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "kind": np.array(["p", "q", "r"])[Y]})
    columns = make_column_transformer(("passthrough", ["a", "kind"])).set_output(transform="pandas")
    found = among(make_pipeline(columns, KPrototypes(3)), frame[50:])
    assert ari(Y, found.model.predict(frame)) == 1


def test_a_sparse_matrix_stays_sparse_for_a_step_that_takes_one():
    y, rng = np.arange(120) % 3, np.random.default_rng(0)
    counts = csr_array(rng.poisson(0.05 + (np.arange(300) % 3 == y[:, None])))
    found = among([("topics", make_pipeline(TfidfTransformer(), NMF(3), KMeans(3, n_init=3)))], counts)
    assert (found.algorithm, ari(y, found.labels), ari(y, found.model.predict(counts))) == ("topics", 1, 1)


def test_renaming_a_candidate_changes_no_label():
    rows = np.random.default_rng(0).uniform(size=(200, 2))
    first, second = (among({name: KMeans(8, n_init=1)}, rows).labels for name in "ab")
    assert first.tolist() == second.tolist()


def test_an_edit_to_a_function_behind_a_partial_has_it_refitted(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    for column, text in enumerate(["0", "0 + 1"]):
        (tmp_path / "picking.py").write_text(f"def pick(X, k):\n    return X[:, [{text}]]\n")
        step = FunctionTransformer(partial(reload(import_module("picking")).pick, k=1))
        found = among(make_pipeline(step, KMeans(2)), out=tmp_path / "out")
        assert ari(X[:, column] > 4.5, found.labels) == 1


def test_a_pipeline_that_reads_texts_gets_them():
    texts = [f"{topic} number{i}" for i in range(20) for topic in ("card was lost", "late bank transfer")]
    found = among(make_pipeline(TfidfVectorizer(), KMeans(2)), texts, text_model="tfidf")
    assert ari(np.arange(40) % 2, found.labels) == 1


def test_precomputed_distances_reach_the_estimator():
    estimator = AgglomerativeClustering(3, metric="precomputed", linkage="average")
    assert ari(Y, among(estimator, cdist(X, X), metric="precomputed").labels) == 1


def test_an_unset_seed_follows_the_runs_and_a_worker_gives_the_same(one_worker):
    rows = np.random.default_rng(0).uniform(size=(200, 2))
    estimator = make_pipeline(FunctionTransformer(lambda X: 2 * X), KMeans(9, n_init=1))
    first = among(estimator, rows).labels
    assert first.tolist() == among(estimator, rows, client=one_worker).labels.tolist()
    assert first.tolist() != among(estimator, rows, random_state=1).labels.tolist()


def test_a_folder_reuses_a_fit_until_a_parameter_changes(tmp_path):
    log = tmp_path / "log"
    for threshold, n_fits in [(4.5, 1), (4.5, 1), (0.0, 2), (4.5, 2)]:
        found = among({"cut": Counting(str(log), threshold)}, out=tmp_path / "out")
        assert ari(X[:, 0] > threshold, found.labels) == 1
        assert len(log.read_text().split()) == n_fits
    assert dcluster.open_results(tmp_path / "out").table("ranking").algorithm.tolist() == ["cut"]


def test_a_changed_closure_is_refitted(tmp_path):
    def on(column):
        return make_pipeline(FunctionTransformer(lambda X: X[:, [column]]), KMeans(2))

    for column in (0, 1):
        assert ari(X[:, column] > 4.5, among({"mine": on(column)}, out=tmp_path).labels) == 1


def test_of_many_rows_an_estimator_sees_a_sample_and_the_model_gives_all_their_labels(tmp_path):
    rows, y = make_blobs(estimators.OWN_ROWS + 500, centers=[[0, 0], [12, 0]], random_state=0)
    found = among(Counting(str(tmp_path / "log"), 6), rows)
    assert (tmp_path / "log").read_text().split() == [str(estimators.OWN_ROWS)]
    assert ari(y, found.labels) == 1
    assert found.model.predict(rows).tolist() == found.labels.tolist()


@pytest.mark.parametrize(
    ("estimator", "reason"),
    [(KMeans(500), "n_clusters=500"), (DBSCAN(eps=99), "found 1 cluster,"), (KMeans(7), "found 7 clusters")],
)
def test_one_that_is_left_out_is_named_with_the_reason(estimator, reason):
    with pytest.warns(UserWarning, match=f"'mine' is left out: .*{reason}"):
        found = among({"mine": estimator, "other": KMeans(3)}, n_clusters=3)
    assert found.algorithm == "other"


def test_if_all_are_left_out_the_error_has_their_reasons():
    with pytest.raises(dcluster.RunError, match="'KMeans' is left out: it found 3 clusters"):
        among(KMeans(3), n_clusters=5)
    with pytest.raises(dcluster.RunError, match=r"'a' is left out: .*800.*'b' is left out: .*900"):
        among({"a": KMeans(800), "b": KMeans(900)})


def test_a_spent_time_budget_still_gives_a_result():
    with pytest.warns(UserWarning, match="time budget"):
        assert among([KMeans(3), Birch()], time_budget=1e-9).n_pending == 1


@pytest.mark.parametrize(
    ("candidates", "message"),
    [
        ({"mine": Birch}, r"class Birch. Give an instance: Birch\(\)"),
        ({"mine": make_pipeline(StandardScaler(), PCA())}, "PCA has no fit_predict"),
        ({"truth": Birch()}, "use the name 'truth' themselves"),
        ({"mine": "kmeans"}, "or the path of a .toml file"),
        ({"mine": Birch(), "other": None}, "or the path of a .toml file, not None"),
        ([("mine", Birch()), ("mine", KMeans())], "Two candidates are named 'mine'"),
        (None, "nothing to choose from"),
        ("absent.toml", "There is no file absent.toml"),
    ],
)
def test_what_cannot_be_a_candidate_is_refused(candidates, message):
    with pytest.raises(dcluster.InputError, match=message):
        among(candidates)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"name": "kmeans", "n_clusters": {"from": "classes"}}, "cannot take a value from the classes"),
        ({"name": "kmeans", "n_cluster": 3}, "Did you mean 'n_clusters'"),
        ({"name": "consensus"}, "fitted to the rows alone"),
        ({"name": "kmeans", "view": "standrad"}, "one of raw, "),
        ({"name": "kmeans", "max_rows": 0}, "max_rows"),
        ({"name": "kmeans", "n_clusters": [*range(2, 1200)]}, "the limit is 1,000"),
    ],
)
def test_a_wrong_entry_is_refused_at_its_place(entry, message, tmp_path):
    job = {"datasets": [{"builtin": "iris"}], "algorithms": [], "select": {"candidates": [entry]}}
    with pytest.raises(dcluster.InputError, match=f"select.candidates.*{message}"):
        dcluster.run(job, out=tmp_path / "out")


def test_a_jobs_entries_make_the_pool_and_the_choice_that_select_makes_of_them(tmp_path, one_worker):
    entries = [
        {"name": "sklearn.cluster:Birch", "label": "birch", "n_clusters": [2, 3, 4]},
        {"name": "sklearn.cluster:KMeans", "n_clusters": [2, 5], "view": "raw", "max_rows": 100},
    ]
    pd.DataFrame(X, columns=["x", "y"]).to_csv(data := tmp_path / "data.csv", index=False)
    section = {"candidates": entries, "default_pool": False}
    job = {"datasets": [{"path": str(data)}], "algorithms": [], "indices": [], "select": section}
    results = dcluster.run(job, out=tmp_path / "out", client=one_worker, progress=False)
    found = among(write_job(tmp_path / "pool.toml", {"candidates": entries}), data)
    columns = ["algorithm", "params", "view", "weight"]
    assert (
        results.table("ranking").sort_values("rank")[columns].values.tolist()
        == found.ranking[columns].values.tolist()
    )
    assert (found.algorithm, ari(Y, found.labels)) == ("birch", 1)
    assert found.model.predict(pd.read_csv(data)).tolist() == found.labels.tolist()


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["--workers", "1"]])
def test_the_command_finds_a_module_beside_its_file(tmp_path, flags):
    (tmp_path / "pool").mkdir()
    source = "class Halves:\n    def fit_predict(self, X):\n        return X[:, 0] > X[:, 0].mean()\n"
    (tmp_path / "pool/halves.py").write_text(source)
    write_job(tmp_path / "pool/mine.toml", {"candidates": [{"name": "halves:Halves", "label": "mine"}]})
    pd.DataFrame(X, columns=["x", "y"]).to_csv(tmp_path / "data.csv", index=False)
    done = command("select", "data.csv", "--candidates", "pool/mine.toml", *flags, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "Your 'mine' has rank" in done.stdout
