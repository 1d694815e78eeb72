import dask.array as da
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

from dcluster import InputError, knn
from dcluster.distances import cells, distance_block, product_search, search
from tests.distances.cases import KINDS, brute_knn, chunked, shrink_chunks


def check(X, k, given_as=None):
    distances, indices = knn(X if given_as is None else given_as, k)
    expected = brute_knn(X, k)
    assert_array_equal(indices, expected[1])
    assert_array_equal(distances, expected[0])


def use(method, monkeypatch):
    """Whatever the data. The trial of the tree tests a box or more, so an infinite cost rules it out."""
    monkeypatch.setattr(search, "_TREE_FEATURES", np.inf if method == "tree" else 0)
    monkeypatch.setattr(search, "_TREE_WORK", 0)
    monkeypatch.setattr(search, "_TREE_COST", np.inf)


@pytest.fixture(params=["tree", "products"])
def method(request, monkeypatch):
    use(request.param, monkeypatch)
    monkeypatch.setattr(product_search, "BLOCK", 48)


@pytest.mark.parametrize("kind", KINDS)
def test_distance_block_equals_scipy(kind):
    X = KINDS[kind](np.random.default_rng(0), 300, 7)
    assert_array_equal(distance_block(X[:21], X), cdist(X[:21], X))


@pytest.mark.parametrize("kind", KINDS)
def test_equals_brute_force(kind, method):
    rng = np.random.default_rng(1)
    for n, d, k in (2, 1, 1), (17, 3, 16), (400, 2, 6), (301, 19, 21):
        check(KINDS[kind](rng, n, d), k)


@pytest.mark.parametrize("kind", KINDS)
def test_chunks_equal_brute_force(kind, method, tiny_chunks):
    rng = np.random.default_rng(2)
    X = KINDS[kind](rng, 310, 3)
    check(X, 6, chunked(X, rng))


@given(st.sampled_from(list(KINDS)), st.integers(2, 90), st.integers(1, 5), st.integers(0, 2**32))
def test_any_chunking_equals_brute_force(kind, n, d, seed):
    """Here chunks and cells are often smaller than k."""
    rng = np.random.default_rng(seed)
    X, k = KINDS[kind](rng, n, d), int(rng.integers(1, n))
    with pytest.MonkeyPatch.context() as patch:
        shrink_chunks(patch)
        patch.setattr(cells, "CELL_BYTES", 8 * (3 * d + 4 * k + 8) * (n // 4 + 1))
        check(X, k, chunked(X, rng, n_chunks=12))


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_every_pair_of_blocks_meets_once(threads, monkeypatch):
    use("products", monkeypatch)
    monkeypatch.setattr(product_search, "BLOCK", 16)
    monkeypatch.setattr(product_search, "thread_count", lambda: threads)
    check(np.random.default_rng(3).normal(size=(333, 12)), 5)


@pytest.mark.parametrize(("rank", "multiplies"), [(2, False), (32, True)])
def test_the_method_follows_the_intrinsic_dimension(rank, multiplies, monkeypatch):
    calls = []
    monkeypatch.setattr(search, "search_both_ways", lambda *args: calls.append(args))
    X = np.zeros((20_000, 32))
    X[:, :rank] = np.random.default_rng(4).normal(size=(len(X), rank))
    search.search_within(X, np.arange(len(X)), 6)
    assert bool(calls) == multiplies


@pytest.mark.parametrize("kind", ["normal", "grid"])
def test_long_lists(kind):
    X = KINDS[kind](np.random.default_rng(5), 200, 3)
    check(X, 100)
    check(X, 199)


def test_a_pile_of_equal_rows_is_not_searched_row_by_row():
    X = np.zeros((100_000, 2))
    index, _, _ = search.search_within(X, np.arange(len(X)), 3)
    assert len(index.keys) == 4
    assert knn(X, 3)[1][[0, 2, 3, -1]].tolist() == [[1, 2, 3], [0, 1, 3], [0, 1, 2], [0, 1, 2]]


def test_a_very_deep_tree():
    check(2.0 ** np.arange(-450, 450)[:, None], 3)


def test_kinds_of_input(tmp_path, tiny_chunks):
    X = np.random.default_rng(6).normal(size=(120, 3))
    frame, lazy = pd.DataFrame(X, columns=list("abc")), da.from_array(X, chunks=25)
    frame.to_parquet(tmp_path / "x.parquet")
    for form in frame, X.tolist(), np.asfortranarray(X), tmp_path / "x.parquet":
        check(X, 4, form)
    check(X[:, :1], 4, lazy[:, 0])

    unknown = lazy[lazy[:, 0] > 0]
    check(X[X[:, 0] > 0], 4, unknown)
    assert np.isnan(unknown.shape[0]), "the caller's array is left as it was"


@pytest.mark.parametrize(
    ("k", "message"),
    [(0, "at least 1"), (2.5, "whole number"), (True, "whole number"), (10, "less than the number of rows")],
)
def test_bad_k(k, message):
    with pytest.raises(InputError, match=message):
        knn(np.eye(10), k)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e200])
def test_a_bad_value_in_a_chunk_is_located(value, tiny_chunks):
    X = np.zeros((500, 2))
    X[[321, 499], 1] = value
    with pytest.raises(InputError, match="row 321, column 1"):
        knn(da.from_array(X, chunks=100), 3)


@pytest.mark.parametrize("X", [da.zeros((0, 3)), da.zeros((4, 3, 2)), da.zeros((4, 3), dtype=complex)])
def test_a_dask_array_that_is_no_matrix(X):
    with pytest.raises(InputError, match="X must"):
        knn(X, 1)


def test_too_much_is_refused_before_any_work(monkeypatch):
    with pytest.raises(InputError, match="GiB of memory"):
        knn(da.zeros((10**7, 1)), 10**6)
    monkeypatch.setattr(cells, "MAX_CELLS", 2)
    with pytest.raises(InputError, match="the limit"):
        knn(da.zeros((10**7, 1)), 1)
