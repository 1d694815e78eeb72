import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from dcluster import InputError
from dcluster.distances.nearest import NearestRows


@given(
    seed=st.integers(0, 999),
    n_features=st.sampled_from([1, 6, 7, 33]),
    n_rows=st.integers(3, 70),
    scale=st.sampled_from([1e-100, 1, 1e100]),
    offset=st.sampled_from([0, 1e6]),
)
def test_neighbours_are_those_of_all_distances(seed, n_features, n_rows, scale, offset):
    points = np.random.default_rng(seed).normal(size=(n_rows + 37, n_features))
    points[::2] += offset
    rows, queries = np.split(points * scale, [n_rows])
    distances, positions = NearestRows(rows).neighbours(queries, 3)
    expected = cdist(queries, rows)
    np.testing.assert_array_equal(positions, expected.argsort(axis=1)[:, :3])
    np.testing.assert_allclose(distances, np.sort(expected, axis=1)[:, :3])


def test_of_equally_near_rows_the_first_is_taken():
    rows, queries = np.random.default_rng(0).integers(2, size=(2, 300, 8)) * 1.0
    np.testing.assert_array_equal(NearestRows(rows).nearest(queries), cdist(queries, rows).argmin(axis=1))


def test_queries_of_another_width_are_refused():
    with pytest.raises(InputError, match="queries"):
        NearestRows(np.eye(8)).nearest(np.eye(9))
