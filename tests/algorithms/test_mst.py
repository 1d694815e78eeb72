import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

from dcluster.algorithms.hierarchical.dendrogram import components
from dcluster.algorithms.hierarchical.mst import spanning_tree


@pytest.mark.parametrize("features", [1, 2, 5, 14])
@pytest.mark.parametrize("lattice", [False, True])
def test_lengths_are_single_linkage_heights(features, lattice):
    rng = np.random.default_rng(features)
    X = rng.normal(size=(400, features)) + 8 * rng.integers(3, size=(400, 1))
    X = X.round() if lattice else X
    edges, lengths = spanning_tree(X)
    np.testing.assert_allclose(lengths, hierarchy.linkage(X, "single")[:, 2])
    np.testing.assert_allclose(lengths, np.linalg.norm(X[edges[:, 0]] - X[edges[:, 1]], axis=1))
    assert not components(edges, len(X)).any()


@pytest.mark.parametrize("features", [2, 14])
def test_groups_are_joined_by_their_closest_rows(features):
    X = np.random.default_rng(0).normal(size=(200, features))
    groups = np.arange(200) % 9
    gaps = [[cdist(X[groups == a], X[groups == b]).min() for a in range(9)] for b in range(9)]
    edges, lengths = spanning_tree(X, groups=groups)
    np.testing.assert_allclose(lengths, np.sort(minimum_spanning_tree(gaps).data))
    assert not components(groups[edges], 9).any()


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_extreme_scales(scale):
    edges, lengths = spanning_tree(np.array([[0.0], [7], [1], [3]]) * scale)
    assert edges.tolist() == [[0, 2], [2, 3], [1, 3]]
    np.testing.assert_allclose(lengths / scale, [1, 2, 4])


@pytest.mark.parametrize("rows", [1, 2, 5000])
def test_identical_rows(rows):
    edges, lengths = spanning_tree(np.ones((rows, 2)))
    assert len(edges) == rows - 1
    assert not lengths.any()
    assert not components(edges, rows).any()
