from itertools import combinations
from math import exp, log

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN

from dcluster.algorithms.graphs.chameleon import cuts
from dcluster.algorithms.graphs.chameleon.graph import Graph, distinct_points
from dcluster.algorithms.graphs.chameleon.leaves import Border, Cluster, beyond_the_knee, grow_leaves
from dcluster.algorithms.graphs.chameleon.merging import Criterion, LimitedFronts, Pair, ParetoFront, merge
from dcluster.algorithms.graphs.chameleon.moves import fiduccia_mattheyses, kernighan_lin
from dcluster.algorithms.graphs.chameleon.partition import BISECTIONS, partition
from dcluster.algorithms.graphs.chameleon.similarity import Published, Relative, Robust

FM = BISECTIONS["fm"]
POINTS = np.random.default_rng(0).normal(size=(150, 2))


def graph_of(weights):
    return Graph.of(csr_array(np.triu(weights, 1) + np.triu(weights, 1).T))


def cut_of(graph, side):
    return graph.matrix().toarray()[side == 0][:, side == 1].sum()


def leaves_of(*, published):
    return grow_leaves(POINTS, np.ones(150), 6, 10, FM, flood=True, published=published)


def test_distinct_points_tie_exactly_in_any_units():
    lattice = np.indices((9, 7)).reshape(2, -1).T * 0.1 + 3.3
    X = np.vstack([lattice, lattice[:5]])
    points, point_of_row = distinct_points(X)
    assert point_of_row.tolist() == [*range(63), *range(5)]
    for scale in (1e-6, 1e6, 1e-300, 1e300, 0.37):
        np.testing.assert_array_equal(distinct_points(X * scale)[0], points)


@pytest.mark.parametrize("published", [False, True])
def test_graph_is_the_union_of_the_neighbour_lists(published):
    rank = cdist(POINTS, POINTS).argsort(axis=1).argsort(axis=1)
    listed = np.where((rank > 0) & (rank <= 6), 7 - rank, 0)
    expected = listed + listed.T
    found = leaves_of(published=published).graph.matrix().toarray()
    np.testing.assert_array_equal(found, expected > 0 if published else expected)


def test_leaves_are_small_and_connected():
    leaves = leaves_of(published=True)
    for leaf in np.unique(leaves.leaf):
        members = np.flatnonzero(leaves.leaf == leaf)
        assert len(members) <= 10
        assert connected_components(leaves.graph.induced(members).matrix())[0] == 1


@pytest.mark.parametrize("name", BISECTIONS)
@pytest.mark.parametrize("size", [8, 120])
def test_bisection_finds_the_link_between_two_cliques(name, size):
    group = np.random.default_rng(0).permutation(2 * size) % 2
    weights = (group[:, None] == group).astype(int)
    weights[0, np.argmax(group != group[0])] = 1
    hint = np.random.default_rng(1).normal(size=(2 * size, 2)) + 4 * group[:, None] * [1, 0]
    assert cut_of(graph_of(weights), BISECTIONS[name](graph_of(weights), hint)) == 1


@pytest.mark.parametrize("name", BISECTIONS)
def test_a_graph_without_edges_is_partitioned(name):
    part = partition(graph_of(np.zeros((9, 9), dtype=int)), POINTS[:9], 1, BISECTIONS[name])
    assert sorted(part) == list(range(9))


@pytest.mark.parametrize("seed", range(5))
def test_no_single_move_or_swap_improves_a_bisection(seed):
    rng = np.random.default_rng(seed)
    graph = graph_of(rng.integers(9, size=(21, 21)) * (rng.random((21, 21)) < 0.3))
    flips = np.eye(21, dtype=np.int8)

    side = (np.arange(21) % 2).astype(np.int8)
    kernighan_lin(graph, side)
    assert side.sum() == 10
    swaps = (side ^ flips[a] ^ flips[b] for a, b in combinations(range(21), 2) if side[a] != side[b])
    assert cut_of(graph, side) <= min(cut_of(graph, swapped) for swapped in swaps)

    start = cut_of(graph, side) / 110
    fiduccia_mattheyses(graph, side, 5)
    assert 5 <= side.sum() <= 16
    assert cut_of(graph, side) / (side.sum() * (21 - side.sum())) <= start


def test_published_similarity_by_hand():
    a, b = Cluster([0], 4, edges=4, weight=8), Cluster([1], 5, edges=6, weight=6)
    assert exp(Published()(a, b, Border(2, 3))) == pytest.approx(225 / 784)
    assert exp(Published()(Cluster([0], 1), b, Border(2, 3))) == pytest.approx(1500)


def test_robust_similarity_by_hand():
    a, b = Cluster([0], 100, spacing=100 * log(32)), Cluster([1], 400, spacing=0)
    expected = 1000 * 8 / (100 * 200) * (32 * 2 / 4**2) ** 3 * (1 / 32) ** 2
    assert exp(Robust(1000)(b, a, Border(9, 0, 8, 8 * log(4)))) == pytest.approx(expected)
    assert exp(Robust(1000)(b, a, Border(9, 0, 8, 8 * log(1e9)))) == pytest.approx(0.4 / 100**2)


def test_relative_similarity_by_hand():
    a, b = Cluster([0], 10, bisection=Border(2, 4)), Cluster([1], 30, bisection=Border(6, 6))
    factors = Relative(leaves_of(published=True), FM).factors(a, b, Border(5, 2.5))
    np.testing.assert_allclose(np.exp(factors), [(0.5 / 1.25) ** 2, 0.5])


def test_incremental_merging_equals_recomputing_from_the_graph():
    leaves = leaves_of(published=True)
    joins, similarities = merge(leaves.clusters(with_edges=True), leaves.borders(), Criterion(Published()))
    linked = leaves.graph.matrix().toarray()
    weights = leaves.unit * linked / (cdist(POINTS, POINTS) + np.eye(150))
    cluster = np.arange(leaves.leaf.max() + 1)
    for (a, b), similarity in zip(joins, similarities, strict=True):
        member = np.eye(len(cluster))[cluster[leaves.leaf]]
        count, total = member.T @ linked @ member, member.T @ weights @ member
        sums = [
            Cluster([], 0, edges=e / 2, weight=w / 2)
            for e, w in zip(count.diagonal(), total.diagonal(), strict=True)
        ]
        scores = {
            (i, j): Published()(sums[i], sums[j], Border(count[i, j], total[i, j]))
            for i, j in zip(*np.nonzero(count), strict=True)
            if i != j
        }
        assert similarity == pytest.approx(max(scores.values()))
        assert similarity == pytest.approx(scores[cluster[a], cluster[b]])
        cluster[cluster == cluster[a]] = cluster[b]


def test_pareto_rule_ranked_by_the_product_is_chameleon():
    leaves = leaves_of(published=True)
    relative = Relative(leaves, FM)
    plain, pareto = (
        merge(leaves.clusters(with_edges=False), leaves.borders(), rule)[0]
        for rule in (Criterion(relative), Criterion(relative, ParetoFront(), relative.factors))
    )
    np.testing.assert_array_equal(plain, pareto)


@pytest.mark.parametrize("limit", [None, 1, 5])
def test_queues_give_live_pairs_until_none_is_left(limit):
    rng = np.random.default_rng(3)
    queue = ParetoFront() if limit is None else LimitedFronts(limit)
    pairs = [Pair(rng.random(), *ends, tuple(rng.integers(8, size=2))) for ends in combinations(range(20), 2)]
    for pair in pairs:
        queue.push(pair)
    live = np.ones(20, dtype=bool)
    while pairs:
        chosen = queue.pop(live)
        assert chosen in pairs
        if limit is None:
            assert chosen == min(p for p in pairs if not any(q.dominates(p) for q in pairs))
        live[chosen.a] = False
        pairs = [pair for pair in pairs if pair.is_live(live)]
    assert queue.pop(live) is None


def test_limited_fronts_compare_with_the_top_alone():
    top, low, between = Pair(0, 0, 1, (9, 0)), Pair(1, 2, 3, (1, 1)), Pair(2, 4, 5, (2, 2))
    queue, live = LimitedFronts(5), np.ones(6, dtype=bool)
    for pair in (top, low, between):
        queue.push(pair)
    assert [queue.pop(live), queue.pop(live)] == [top, low]  # although `between` dominates `low`


def test_first_jump_by_hand():
    similarities = -np.log([0.01, 0.1, 0.1, 0.1, 1, 20, 2, 1000])
    np.testing.assert_allclose(cuts.published_steps(similarities, 1), [0.1] * 4 + [1, 20, 2, 200, 200])
    assert cuts.first_jump(similarities, 0) == 2  # only the last step is over 340 times 0.1
    assert cuts.first_jump(similarities[:-1], 0) == 3  # 20 is over 178 times 0.1


@pytest.mark.parametrize(
    ("last", "bridges", "largest_of_two", "expected"),
    [
        ([1, 0, -1, -9], 0, 500, 2),
        ([-1, -8, -9, -17], 0, 500, 4),
        ([1, 0, -1, -2], 2, 500, 3),
        ([1, 0, -1, -9], 2, 500, 4),
        ([1, 0, -3, -7], 0, 500, 2),
        ([1, 0, -3, -7], 0, 990, 3),
    ],
)
def test_widest_gap_looks_past_distant_groups(last, bridges, largest_of_two, expected):
    similarities, sizes = np.r_[np.arange(9, 1, -1), last], np.r_[np.full(20, 100), largest_of_two, 1000]
    assert cuts.widest_gap(similarities, bridges, sizes) == expected


def test_noise_beyond_the_knee_is_dbscan_noise():
    curve = np.sort(np.sort(cdist(POINTS, POINTS))[:, 4])[75:]
    eps = curve[np.argmax(np.linspace(curve[0], curve[-1], 75) - curve)]
    expected = DBSCAN(eps * (1 + 1e-12), min_samples=5).fit_predict(POINTS) == -1
    assert expected.any()
    np.testing.assert_array_equal(beyond_the_knee(POINTS), expected)
