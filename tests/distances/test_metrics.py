"""Neighbours, overlap and indices under each metric, against SciPy, scikit-learn and the definitions."""

from itertools import combinations

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from scipy.spatial.distance import cdist
from sklearn.metrics import calinski_harabasz_score, davies_bouldin_score, silhouette_score
from sklearn.preprocessing import normalize

from dcluster import InputError, cbo, knn, rvalue, score
from dcluster.distances import blockwise, metric, spaces
from dcluster.measures.indices import pairs, ranks, registered
from tests.distances.cases import chunked, shrink_chunks

RNG = np.random.default_rng(0)
N = 150
Y = RNG.integers(0, 3, N)
X = (RNG.normal(size=(N, 6)) + np.eye(3, 6)[Y] * 2) * (RNG.random((N, 6)) < 0.8)
X[:, 5] += 0.1 * RNG.random(N)
X[7] = X[3]
LINKS = np.unique(np.sort(RNG.permuted(np.tile(np.arange(N), (60, 1)), axis=1)[:, :2]), axis=0)
MUST, CANNOT = LINKS[np.equal(*Y[LINKS.T])], LINKS[np.not_equal(*Y[LINKS.T])]
TABLE = pd.DataFrame(
    {"a": X[:, 0], "b": 100 * X[:, 1], "c": np.array([*"xyz"])[Y], "d": np.where(X[:, 2] > 0, "u", "v")}
)
BY_DISTANCES = [name for name, index in registered().items() if index.by_distances]


def cosine(X):
    D = cdist(X, X, "cosine")
    return np.where(D < 1e-14, 0, D)


def gower(frame):
    terms = []
    for _, column in frame.items():
        values = column.to_numpy()
        is_number = column.dtype.kind == "f"
        terms.append(
            abs(values[:, None] - values) / np.ptp(values) if is_number else values[:, None] != values
        )
    return np.mean(terms, axis=0)


CASES = {
    "cosine": (X, "cosine", cosine(X)),
    "manhattan": (X, "manhattan", cdist(X, X, "cityblock")),
    "gower": (X, "gower", gower(pd.DataFrame(X))),
    "table": (TABLE, "auto", gower(TABLE)),
    "precomputed": (cdist(X, X, "chebyshev"), "precomputed", cdist(X, X, "chebyshev")),
    "sparse": (sparse.coo_matrix(X), "euclidean", cdist(X, X)),
    "sparse-auto": (sparse.csr_array(X), "auto", cosine(X)),
    "sparse-manhattan": (sparse.csc_array(X), "manhattan", cdist(X, X, "cityblock")),
    "sparse-gower": (sparse.csr_matrix(X), "gower", gower(pd.DataFrame(X))),
}

pytestmark = pytest.mark.filterwarnings("ignore:X. encoded")


@pytest.fixture(params=CASES)
def case(request, monkeypatch):
    """Data, its metric and its distances. The blocks are so small that each pass has several."""
    monkeypatch.setattr(spaces, "_BLOCK_VALUES", 5000)
    monkeypatch.setattr(blockwise, "_LINKS", 16)
    monkeypatch.setattr(ranks, "_BLOCK", 64)
    monkeypatch.setattr(ranks, "_LEAST_SLAB", 4000)
    return CASES[request.param]


def nearest(D, k):
    return np.argsort(D + np.diag(np.full(len(D), np.inf)), axis=1, kind="stable")[:, :k]


def cbo_by_definition(D, k):
    radii = np.sort(D, axis=1)[:, k]
    s = np.maximum(0, 1 - D / np.maximum.outer(radii, radii))
    links = [(*link, 0) for link in MUST] + [(*link, 1) for link in CANNOT]
    sums = np.zeros(3)
    for a, b, kind in links:
        sums[kind] += s[a, b]
    for (a, b, kind), (c, e, other) in combinations(links, 2):
        longer = D[a, c] + D[b, e] - D[a, e] - D[b, c]
        sums[kind + other] += max(s[a, c] * s[b, e] * (longer < 1e-12), s[a, e] * s[b, c] * (longer > -1e-12))
    return sums[1] / sums[:2].sum()


def test_neighbours_and_overlap(case):
    data, name, D = case
    distances, indices = knn(data, 6, metric=name)
    assert np.array_equal(indices, nearest(D, 6))
    np.testing.assert_allclose(distances, np.take_along_axis(D, indices, axis=1), rtol=1e-9)
    assert rvalue(data, Y, metric=name) == np.mean((Y[indices] != Y[:, None]).sum(axis=1) > 1)
    assert cbo(data, MUST, CANNOT, k=40, metric=name) == pytest.approx(cbo_by_definition(D, 40))


def test_indices_of_distances(case):
    data, name, D = case
    upper = np.triu_indices(N, 1)
    d, apart = D[upper], (Y[:, None] != Y)[upper]
    ordered, n_within = np.sort(d), (~apart).sum()
    least, greatest = ordered[:n_within].sum(), ordered[-n_within:].sum()
    means = [D[np.ix_(a == Y, b == Y)].mean() for a, b in combinations(range(3), 2)]
    expected = {
        "silhouette": silhouette_score(D, Y, metric="precomputed"),
        "point_biserial": stats.pointbiserialr(apart, d).statistic,
        "mcclain_rao": d[~apart].mean() / d[apart].mean(),
        "dunn": d[apart].min() / d[~apart].max(),
        "gdi31": min(means) / d[~apart].max(),
        "c_index": (d[~apart].sum() - least) / (greatest - least),
        "connectivity": ((Y[nearest(D, 10)] != Y[:, None]) / np.arange(1, 11)).sum(),
    }
    assert score(data, Y, list(expected), metric=name).loc[0].to_dict() == pytest.approx(expected)


def test_precomputed_euclidean_distances_score_as_their_rows_do(monkeypatch):
    """With ties, noise far from any cluster, several tiles and slabs, and too many clusters for a table."""
    monkeypatch.setattr(pairs, "_MAX_TABLED_CLUSTERS", 3)
    monkeypatch.setattr(ranks, "_LEAST_SLAB", 200_000)
    grid = np.random.default_rng(1).integers(0, 12, (1050, 2))
    labelings = [grid[:, 0] // 3, np.where(grid[:, 1] > 7, -1, grid[:, 0] // 6)]
    found = score(cdist(grid, grid), labelings, BY_DISTANCES, metric="precomputed")
    pd.testing.assert_frame_equal(found, score(grid, labelings, BY_DISTANCES), rtol=1e-9)
    assert found.notna().all(axis=None)


def test_sampled_ranks(case, monkeypatch):
    data, name, D = case
    monkeypatch.setattr(ranks, "MAX_EXACT_ROWS", 0)
    monkeypatch.setattr(ranks, "SAMPLED_PAIRS", 40_000)
    found, expected = score(data, Y, "c_index", metric=name), score(D, Y, "c_index", metric="precomputed")
    assert found.c_index[0] == pytest.approx(expected.c_index[0])
    assert found.attrs["approximate"] == ["c_index"]


def test_indices_of_coordinates(case):
    data, name, D = case
    scores = score(data, Y, ["calinski_harabasz", "davies_bouldin"], metric=name)
    if name == "euclidean" or np.array_equal(D, cosine(X)):
        rows = X if name == "euclidean" else normalize(X)
        expected = [calinski_harabasz_score(rows, Y), davies_bouldin_score(rows, Y)]
        assert scores.loc[0].tolist() == pytest.approx(expected)
    else:
        assert scores.isna().all(axis=None)
        assert "needs Euclidean coordinates" in scores.attrs["reasons"][0]["davies_bouldin"]


def test_sparse_rows_score_as_dense_ones_or_say_why_not():
    found, dense = score(sparse.csr_array(X), Y), score(X, Y)
    reasons = found.attrs["reasons"][0]
    assert set(reasons.values()) == {"it would need a dense copy of the sparse rows"}
    assert {"dbcv", "det_ratio"} < reasons.keys() < registered().keys() - BY_DISTANCES
    pd.testing.assert_frame_equal(found.dropna(axis=1), dense.drop(columns=list(reasons)), rtol=1e-9)


def test_a_matrix_too_wide_to_be_dense():
    stored = sparse.coo_array(X)
    wide = sparse.coo_array((stored.data, (stored.row, stored.col * np.int64(10**10))), shape=(N, 10**11))
    assert np.array_equal(knn(wide, 3)[1], knn(X, 3)[1])
    assert score(wide, Y, "davies_bouldin").iloc[0, 0] == pytest.approx(davies_bouldin_score(X, Y))


@pytest.mark.parametrize("form", [np.array, sparse.csr_array, lambda rows: da.from_array(np.array(rows), 2)])
def test_rows_of_zeros_are_alike_and_at_one_from_all_others(form):
    distances, indices = knn(form([[0, 0], [3, 0], [-1e-200, 0], [0, 0], [6, 0]]), 4, metric="cosine")
    np.testing.assert_allclose(distances[:3], [[0, 1, 1, 1], [0, 1, 1, 2], [1, 1, 2, 2]])
    assert indices[:3].tolist() == [[3, 1, 2, 4], [4, 0, 3, 2], [0, 3, 1, 4]]


def test_equal_counts_of_mismatches_tie_under_gower():
    frame = pd.DataFrame(np.random.default_rng(2).integers(0, [2, 3, 4, 2, 3, 5, 2], (60, 7))).astype(
        "category"
    )
    assert np.array_equal(knn(frame, 20, metric="gower")[1], nearest(gower(frame), 20))


def test_cosine_in_chunks_and_the_refusal_of_other_metrics(monkeypatch):
    expected = knn(X, 4, metric="cosine"), cbo(X, MUST, CANNOT, metric="cosine")
    lazy = chunked(X, np.random.default_rng(0))
    assert rvalue(lazy, Y, metric="manhattan") == rvalue(X, Y, metric="manhattan")
    shrink_chunks(monkeypatch)
    np.testing.assert_equal(
        (knn(lazy, 4, metric="cosine"), cbo(lazy, MUST, CANNOT, metric="cosine")), expected
    )
    monkeypatch.setattr(metric, "MAX_BLOCKWISE_VALUES", 100)
    with pytest.raises(InputError, match="gower metric needs all rows in memory"):
        knn(lazy, 4, metric="gower")


def test_a_table_of_numbers_keeps_every_column_and_has_its_gaps_filled():
    frame = pd.DataFrame({"id": np.arange(N), "label": Y, "one": 1.0, "x": X[:, 0]})
    np.testing.assert_equal(knn(frame, 3, metric="cosine"), knn(frame.to_numpy(), 3, metric="cosine"))
    frame.loc[4, "x"] = np.nan
    with pytest.warns(UserWarning, match="X: filled 1 missing values of 'x'"):
        found = score(frame, Y, "silhouette")
    filled = (frame.fillna({"x": x}) for x in frame.x.dropna())
    assert any(found.iloc[0, 0] == pytest.approx(silhouette_score(each, Y), abs=1e-9) for each in filled)


@pytest.mark.filterwarnings("ignore:X. ")
def test_auto_is_cosine_for_a_column_of_vectors():
    column = pd.Series(list(X), name="embedding")
    for given in (column, column.to_frame()):
        assert np.array_equal(knn(given, 3, metric="auto")[1], nearest(cosine(X), 3))


def test_distances_passed_as_features_get_a_warning():
    with pytest.warns(UserWarning, match='metric="precomputed"'):
        knn(cdist(X, X), 1)


def test_rounding_in_a_precomputed_matrix_is_forgiven():
    D = cdist(X[10:], X[10:])
    rounded = D + np.random.default_rng(0).uniform(-1e-9, 1e-9, D.shape)
    assert np.array_equal(knn(rounded, 3, metric="precomputed")[1], nearest(D, 3))


@pytest.mark.parametrize(
    ("data", "name", "message"),
    [
        (X, "cosin", "Did you mean 'cosine'"),
        (X, "precomputed", "must be square, but has 150 rows and 6 columns"),
        ([[0, 1], [2, 0]], "precomputed", "symmetric, but has 2 in row 1, column 0"),
        ([[0, -1], [-1, 0]], "precomputed", "must not be negative"),
        ([[1, 0], [0, 1]], "precomputed", "diagonal must be zero"),
        (pd.DataFrame([[0, np.nan], [1, 0]]), "precomputed", "has nan in row 0"),
        (sparse.eye(3), "precomputed", "must be dense"),
        (sparse.csr_array([[0, 1], [0, np.inf]]), "cosine", "has inf in row 1, column 1"),
        (da.from_array(np.array([[1, 1], [1, np.nan]]), 1), "cosine", "has nan in row 1, column 1"),
    ],
)
def test_bad_input(data, name, message):
    with pytest.raises(InputError, match=message):
        knn(data, 1, metric=name)
