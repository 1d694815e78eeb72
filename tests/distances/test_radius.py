import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from dcluster import InputError, RunError
from dcluster.distances import radius
from tests.distances.cases import KINDS, all_distances, chunked, kth_radius, shrink_chunks


def check(X, k, given_as=None):
    rows = np.arange(len(X))[::-3]
    expected = np.sort(all_distances(X)[rows], axis=1)[:, k - 1]
    assert_array_equal(kth_radius(X if given_as is None else given_as, rows, k), expected)


@pytest.fixture
def passes(monkeypatch):
    """The brackets of every pass that follows."""
    seen, tally = [], radius.tally
    monkeypatch.setattr(radius, "DIRECT_ROWS", 0)
    monkeypatch.setattr(radius, "thread_count", lambda: 1)
    monkeypatch.setattr(radius, "tally", lambda X, brackets: seen.append(brackets) or tally(X, brackets))
    return seen


@pytest.mark.parametrize("kind", KINDS)
def test_few_rows(kind):
    X = KINDS[kind](np.random.default_rng(0), 50, 4)
    for k in 1, 12, 49:
        check(X, k)


@pytest.mark.parametrize("kind", KINDS)
def test_one_pass_is_enough(kind, passes):
    X = KINDS[kind](np.random.default_rng(1), 600, 5)
    for k in 1, 40, 599:
        check(X, k)
    assert len(passes) == 3


@pytest.mark.parametrize("kind", KINDS)
def test_brackets_that_miss_and_overflow(kind, passes, monkeypatch):
    monkeypatch.setattr(radius, "SIGMAS", 0.0)
    monkeypatch.setattr(radius, "KEPT_VALUES", 100)
    check(KINDS[kind](np.random.default_rng(2), 570, 3), 200)
    assert len(passes) <= 3 * 10, "each of three batches is settled by a few splits"


@pytest.mark.parametrize("sampled", ["near", "far"])
def test_a_bracket_on_either_side_of_the_answer_takes_one_more_pass(sampled, passes):
    """The sample depends on the number of rows alone, so the data can be made to mislead it."""
    n, rng = 300, np.random.default_rng(3)
    is_sampled = np.isin(np.arange(n), np.random.default_rng(0).choice(n, int((3 * n) ** (2 / 3)), False))
    X = rng.normal(size=(n, 3)) * np.where(is_sampled == (sampled == "near"), 1, 1e6)[:, None]
    rows = np.flatnonzero(is_sampled == (sampled == "near"))[:10]
    expected = np.sort(all_distances(X)[rows], axis=1)[:, 149]
    assert_array_equal(kth_radius(X, rows, 150), expected)
    first, _ = passes
    low, high = np.sqrt(first.low.view(float)), np.sqrt(first.high.view(float))
    assert (expected > high).all() if sampled == "near" else (expected < low).all()


@given(
    st.sampled_from(list(KINDS)),
    st.integers(2, 400),
    st.integers(1, 9),
    st.sampled_from([200, 2**23]),
    st.integers(0, 2**32),
)
def test_any_chunking_equals_brute_force(kind, n, d, room, seed):
    rng = np.random.default_rng(seed)
    X = KINDS[kind](rng, n, d)
    with pytest.MonkeyPatch.context() as patch:
        shrink_chunks(patch)
        patch.setattr(radius, "KEPT_VALUES", room)
        check(X, int(rng.integers(1, n)), chunked(X, rng, n_chunks=9))


def test_rows_that_change_between_passes_end_in_an_error(tiny_chunks, monkeypatch):
    monkeypatch.setattr(radius, "KEPT_VALUES", 0)
    rng = np.random.default_rng(4)
    X = da.zeros((300, 2), chunks=(150, 2)).map_blocks(lambda block: rng.normal(size=block.shape))
    with pytest.raises(RunError, match="changed"):
        kth_radius(X, np.arange(50), 100)


@pytest.mark.parametrize("rows", [[-1], [10], [0.5], [[0, 1]]])
def test_bad_rows(rows):
    with pytest.raises(InputError, match="row numbers from 0 to 9"):
        kth_radius(np.eye(10), rows, 2)
