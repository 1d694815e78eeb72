"""Vectors, mixed tables and other metrics: their views, their rating, and the real pool on each."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from scipy.stats import skew
from sklearn.datasets import make_blobs, make_moons
from sklearn.manifold import trustworthiness
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.metrics import homogeneity_score, mutual_info_score, silhouette_score

import dcluster
from dcluster.errors import InputError
from dcluster.preprocess import as_dataset
from dcluster.selection.pool.rating.compression import Compression
from dcluster.selection.pool.similarity import mutual_ari
from dcluster.selection.task import Task
from dcluster.selection.views.columns import DiscreteColumns
from dcluster.selection.views.geometry import Geometry
from dcluster.selection.views.views import Views
from tests.support import small
from tests.support.tables import embeddings, hints, sales

pytestmark = pytest.mark.filterwarnings("ignore:X. ")

RANDOM = np.random.default_rng(0).normal(size=(40, 120))


def views_of(X, metric="auto", weights=None):
    dataset = as_dataset(X)
    return Views(dataset.X, Geometry.of(dataset, metric, weights))


@pytest.mark.parametrize(
    ("X", "metric", "expected"),
    [
        (RANDOM[:, :60], "auto", "numbers euclidean"),
        (RANDOM, "auto", "vectors cosine"),
        (RANDOM, "euclidean", "vectors euclidean"),
        (RANDOM * np.geomspace(1, 1e6, 120), "auto", "numbers euclidean"),
        (RANDOM[:, :20] / np.linalg.norm(RANDOM[:, :20], axis=1, keepdims=True), "auto", "vectors cosine"),
        (RANDOM[:, :3], "cosine", "distances cosine"),
        (pd.DataFrame({"v": list(RANDOM[:, :32]), "c": [*"ab"] * 20}), "auto", "vectors cosine"),
        (pd.DataFrame({"position": list(RANDOM[:, :2])}), "auto", "numbers euclidean"),
        (sparse.csr_array(RANDOM[:, :30].clip(min=0)), "auto", "vectors cosine"),
        (sales(40)[0], "auto", "mixed euclidean"),
        (sales(40)[0], "gower", "distances gower"),
    ],
)
def test_the_kind_of_data_settles_the_metric(X, metric, expected):
    geometry = views_of(X, metric).geometry
    assert f"{geometry.kind.name} {geometry.metric}" == expected


@pytest.mark.parametrize("view", ["balanced", "ranked"])
def test_a_nominal_column_weighs_as_one_however_rare_its_values(view):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "x": rng.normal(size=500),
            "many": rng.integers(40, size=500).astype(str).astype(object) + "th",
            "rare": ["odd"] + ["usual"] * 499,
        }
    )
    Z = views_of(frame, weights={"many": 3}).view(view)
    assert Z[:, 0].var() == pytest.approx(1, abs=0.05)
    np.testing.assert_allclose(np.unique(pdist(Z[:, 1:-1], "sqeuclidean").round(1)), [0, 3 * 2])
    assert np.ptp(Z[:, -1]) ** 2 == pytest.approx(2, abs=0.01)


@pytest.mark.parametrize("sign", [1, -1])
def test_skewed_amounts_are_compressed_and_keep_their_order(sign):
    amounts = np.sort(sign * np.random.default_rng(0).lognormal(0, 1.5, 400))
    compressed = views_of(pd.DataFrame({"x": amounts, "c": [*"ab"] * 200})).main[:, 0]
    assert abs(skew(amounts)) > 4 > 0.5 > abs(skew(compressed))
    assert (np.diff(compressed) >= 0).all()


def test_coordinates_keep_euclidean_distances_and_follow_others():
    X = RANDOM[:, :4] * [1, 2, 3, 4]
    ratios = pdist(views_of(cdist(X, X), "precomputed").main) / pdist(X)
    np.testing.assert_allclose(ratios, ratios[0])
    assert np.corrcoef(pdist(views_of(X, "manhattan").main), pdist(X, "cityblock"))[0, 1] > 0.98
    gower = pdist(X / np.ptp(X, axis=0), "cityblock")
    assert np.corrcoef(pdist(views_of(X, "gower").main), gower)[0, 1] > 0.98


def test_the_layout_keeps_neighbours_and_parts_clusters_further():
    X, y = embeddings(topics=8)
    views = views_of(X, "cosine")
    assert trustworthiness(views.main, views.view("embedded"), n_neighbors=10) > 0.95
    widths = [silhouette_score(views.view(name), y) for name in ("principal", "smoothed", "embedded")]
    assert min(widths[1:]) > widths[0] + 0.2


def test_measures_of_many_labelings_match_scikit_learn():
    rng = np.random.default_rng(0)
    labelings = np.array([rng.permutation(40) % k for k in (1, 2, 3, 7, 25)])
    np.testing.assert_allclose(
        mutual_ari(labelings), [[ari(a, b) for a in labelings] for b in labelings], atol=1e-12
    )
    table = as_dataset(pd.DataFrame({"c": pd.Categorical(labelings[3])}))
    for labels in labelings[1:]:
        shared = mutual_info_score(labels, labelings[3]) / mutual_info_score(labelings[3], labelings[3])
        assert DiscreteColumns.of(table.X, table.blocks).explained(labels) == pytest.approx([shared])


def test_restating_one_column_saves_nothing_and_two_that_agree_save_ones_entropy():
    a, b = np.arange(3000) % 3, np.arange(3000) // 1500

    def saving(**columns):
        table = as_dataset(pd.DataFrame(columns).astype("category"))
        return Compression.of(DiscreteColumns.of(table.X, table.blocks), table.X).saving(a)

    assert saving(a=a, b=b) == pytest.approx(0, abs=0.03)
    assert saving(a=a, again=a + 5, b=b) == pytest.approx(np.log(3), abs=0.04)


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (embeddings, {"metric": "cosine"}),
        (lambda **size: embeddings(**size, topics=6, width=128), {}),
        (sales, {}),
        (sales, {"metric": "gower"}),
    ],
)
def test_the_classes_are_found_and_a_saved_model_finds_them_in_new_rows(make, options, tmp_path):
    X, y = make(n=330)
    found = dcluster.select(X[:240], **options)
    assert found.n_failed == 0
    assert ari(y[:240], found.labels) > (0.5 if options.get("metric") == "gower" else 0.9)
    assert found.has_structure
    found.model.save(tmp_path)
    labels = dcluster.load_model(tmp_path).predict(X)
    np.testing.assert_array_equal(labels[:240], found.labels)
    assert ari(y[240:], labels[240:]) > ari(y[:240], found.labels) - 0.15


def test_precomputed_distances_give_shapes_and_place_new_rows_by_theirs():
    X, y = make_moons(200, noise=0.04, random_state=0)
    found = dcluster.select(cdist(X[:150], X[:150]), metric="precomputed", n_clusters=2)
    assert (found.metric, found.view) == ("precomputed", "coordinates")
    assert ari(y, found.model.predict(cdist(X, X[:150]))) == 1


def test_distances_that_are_passed_as_features_are_refused():
    with pytest.raises(dcluster.InputError, match='metric="precomputed"'):
        small.select(cdist(RANDOM, RANDOM))


def test_a_weight_decides_which_columns_the_clusters_follow():
    frame, y = sales(150)
    assert ari(y, dcluster.select(frame, weights={"price": 3}).labels) > 0.9
    found = dcluster.select(frame, weights={"AGENT": 20})
    assert homogeneity_score(frame.agent, found.labels) == pytest.approx(1)


def test_a_vector_outweighs_the_columns_beside_it_unless_they_are_weighted():
    X, y = embeddings(120)
    frame = pd.DataFrame({"v": list(X), "desk": np.random.default_rng(0).choice([*"abc"], 120)})
    assert ari(y, dcluster.select(frame).labels) == 1
    assert ari(frame.desk, dcluster.select(frame, weights={"desk": 300}, n_clusters=3).labels) == 1


def test_a_hundred_clusters_of_vectors_are_found_and_cannot_links_do_not_coarsen_them():
    X, y = embeddings(1200, topics=100)
    session = dcluster.Session(X, metric="cosine", **hints(y, 200))
    assert ari(y, session.result().labels) > 0.95


def test_a_hundred_plain_clusters_of_numbers_are_found():
    X, y = make_blobs(1100, 6, centers=100, center_box=(-30, 30), random_state=0)
    assert ari(y, dcluster.select(X).labels) > 0.95


@pytest.mark.parametrize(
    ("n_rows", "n_distinct", "count"), [(4, 4, None), (12, 12, None), (60, 3, None), (60, 3, 4)]
)
@pytest.mark.parametrize("width", [2, 5, 120])
def test_no_fit_is_planned_that_so_few_distinct_rows_cannot_give(n_rows, n_distinct, count, width):
    X = RANDOM[np.arange(n_rows) % n_distinct, :width]
    for fit in Task.of(as_dataset(X), n_clusters=count).planned:
        assert fit.params.get("n_clusters", 2) <= n_distinct
        assert fit.params.get("min_cluster_size", 2) <= n_rows


def test_more_clusters_than_distinct_rows_give_one_for_each_and_a_warning():
    with pytest.warns(UserWarning, match="distinct rows"):
        labels = dcluster.select(RANDOM[np.arange(60) % 6, :2], n_clusters=8).labels
    assert ari(labels, np.arange(60) % 6) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "cosin"}, "Did you mean 'cosine'"),
        ({"metric": "precomputed"}, "does not hold distances"),
        ({"weights": {"prize": 2}}, "Did you mean 'price'"),
        ({"weights": {"price": 0}}, "To leave a column out, drop it"),
        ({"weights": {"price": "high"}}, "must be a number"),
        ({"weights": [1, 2]}, "weights maps columns to numbers"),
    ],
)
def test_wrong_metrics_and_weights_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        dcluster.select(sales(30)[0], **options)


def test_groups_under_long_tails_are_found_in_a_table_of_numbers():
    rng, y = np.random.default_rng(1), np.arange(240) % 3
    centres = np.array([[0, 0, 0, 0], [3, 3, 0, 0], [0, 3, 3, 3]])
    found = dcluster.select(np.exp(1.5 * (centres[y] + 0.7 * rng.normal(size=(240, 4)))))
    assert ari(y, found.labels) > 0.95
    assert found.has_structure


@pytest.mark.parametrize("metric", ["auto", "gower", "manhattan", "cosine"])
def test_independent_columns_are_no_structure_under_any_metric(metric):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(150, 2))).assign(c=rng.choice([*"abc"], 150))
    assert not small.select(frame, metric=metric).has_structure


def test_a_vector_between_two_clusters_is_uncertain_even_if_a_layout_was_clustered():
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(3, 128))
    X = centres[np.arange(300) % 3] + 3 * rng.normal(size=(300, 128))
    ranking = (session := dcluster.Session(X)).result().ranking
    session.take(rank=1 + ((ranking.view == "embedded") & (ranking.n_clusters == 3)).argmax())
    model, noise = session.result().model, 3 * rng.normal(size=(50, 128))
    inside, between = (
        model.assign(each + noise).certainty for each in (centres[0], centres[:2].mean(axis=0))
    )
    assert between.median() < 0.8 < inside.median()
