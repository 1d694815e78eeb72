"""Chameleon, Chameleon 2 and Chameleon MO."""

from math import log, log2, sqrt
from typing import Literal, NamedTuple, Self

import numpy as np

from dcluster.algorithms.common.copies import capped_count
from dcluster.algorithms.common.validation import (
    check_choice,
    check_count,
    check_flag,
    check_number,
    check_rows,
)
from dcluster.algorithms.graphs.chameleon import cuts
from dcluster.algorithms.graphs.chameleon.graph import distinct_points
from dcluster.algorithms.graphs.chameleon.leaves import Leaves, beyond_the_knee, grow_leaves, in_sparse_leaves
from dcluster.algorithms.graphs.chameleon.merging import (
    Criterion,
    LimitedFronts,
    ParetoFront,
    join_points,
    merge,
)
from dcluster.algorithms.graphs.chameleon.partition import BISECTIONS
from dcluster.algorithms.graphs.chameleon.similarity import (
    Published,
    Relative,
    Robust,
    RobustRelative,
    Similarity,
)
from dcluster.algorithms.hierarchical.agglomerative import TreeClusterer
from dcluster.algorithms.hierarchical.dendrogram import cut_linkage, to_linkage
from dcluster.aliases import MatrixLike

Bisection = Literal["fm", "kl", "spectral", "metis"]
Noise = Literal["dbscan", "sparse"]
Variant = Literal["robust", "published"]


class _Tree(NamedTuple):
    """A tree over distinct points."""

    leaf: np.ndarray
    joins: np.ndarray
    heights: np.ndarray
    similarities: np.ndarray  # of the merges of adjacent clusters
    bridges: int  # the number of joins after those


def _over_rows(tree: _Tree, point_of_row: np.ndarray) -> np.ndarray:
    """The tree as a linkage, in which equal rows join at height 0."""
    first_row = np.unique(point_of_row, return_index=True)[1]
    repeats = np.column_stack([first_row[point_of_row], np.arange(len(point_of_row))])
    repeats = repeats[repeats[:, 0] != repeats[:, 1]]
    return to_linkage(
        np.vstack([repeats, first_row[tree.joins]]), np.r_[np.zeros(len(repeats)), tree.heights]
    )


class Chameleon2(TreeClusterer):
    """Chameleon 2 (Barton, Bruna and Kordik, 2019): clusters of any shape and density.

    The nearest-neighbour graph is cut into small connected leaves. Adjacent clusters then merge, first
    those whose border is strong and as dense as their insides. The result depends on neither the data's
    units nor the order of the rows, and equal rows count as one point.

    Parameters
    ----------
    n_clusters : int, default=None
        The number of clusters, or None to choose it from the tree.
    n_neighbors : int, default=None
        The neighbours of each of the n points in the graph, at most n - 1. By default 2 ln n.
    max_part_size : int, default=None
        Bisection stops at parts of this size. By default sqrt(n) / 2, and at least 5.
    bisection : {"fm", "kl", "spectral", "metis"}, default="fm"
        How a part is split: by Fiduccia-Mattheyses, by Kernighan-Lin, by an eigenvector, or by METIS, which
        needs the package pymetis.
    flood_fill : bool, default=True
        Whether to split each part into its connected pieces.
    alpha : float, default=None
        The exponent of closeness. By default the similarity's own.
    beta : float, default=None
        The exponent of the similarity's other factor. By default its own.
    noise : {"dbscan", "sparse"}, default=None
        None gives every row a cluster. "dbscan" first sets aside rows with distant neighbours, "sparse" those
        in sparse leaves.
    variant : {"robust", "published"}, default="robust"
        "published" uses the published graph, defaults, similarity and automatic cut in place of the "robust"
        ones.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row; -1 is noise.
    n_clusters_ : int
        The number of clusters.
    linkage_ : ndarray of shape (n_merges, 4)
        The tree over the rows that are not noise, in SciPy's format.
    leaves_ : ndarray of shape (n_samples,)
        The leaf of each row; -1 is noise.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from sklearn.metrics import adjusted_rand_score
    >>> from dcluster.algorithms import Chameleon2
    >>> X, y = make_moons(400, noise=0.05, random_state=0)
    >>> model = Chameleon2().fit(X)
    >>> model.n_clusters_, adjusted_rand_score(y, model.labels_)
    (2, 1.0)
    >>> len(set(model.set_params(n_clusters=5).cut()))  # the same tree
    5
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        n_neighbors: int | None = None,
        max_part_size: int | None = None,
        bisection: Bisection = "fm",
        flood_fill: bool = True,
        alpha: float | None = None,
        beta: float | None = None,
        noise: Noise | None = None,
        variant: Variant = "robust",
    ) -> None:
        self.n_clusters = n_clusters
        self.n_neighbors = n_neighbors
        self.max_part_size = max_part_size
        self.bisection = bisection
        self.flood_fill = flood_fill
        self.alpha = alpha
        self.beta = beta
        self.noise = noise
        self.variant = variant

    def prepare(self, X: MatrixLike) -> Self:
        self._check_parameters()
        points, point_of_row = distinct_points(check_rows(self, X))
        copies = np.bincount(point_of_row)
        is_kept = ~self._find_noise(points, copies)
        rows = np.flatnonzero(is_kept[point_of_row])
        points, point_of_row = points[is_kept], (np.cumsum(is_kept) - 1)[point_of_row]
        tree = self._grow_over(points, copies[is_kept])

        self._n_points = len(points)
        self.leaves_ = np.full(len(point_of_row), -1)
        self.leaves_[rows] = tree.leaf[point_of_row[rows]]
        self.linkage_ = _over_rows(tree, point_of_row[rows])
        if self._published:
            self._suggested = cuts.first_jump(tree.similarities, tree.bridges)
        else:
            self._suggested = cuts.widest_gap(tree.similarities, tree.bridges, self.linkage_[:, 3])
        return self

    def cut(self) -> np.ndarray:
        if self.n_clusters is None:
            self.n_clusters_ = self._suggested
        else:
            check_count("n_clusters", self.n_clusters, rows=len(self.leaves_))
            which = "distinct rows" if self.noise is None else "distinct rows that are not noise"
            self.n_clusters_ = capped_count(self.n_clusters, self._n_points, which)
        self.labels_ = np.full(len(self.leaves_), -1, dtype=np.int32)
        self.labels_[self.leaves_ >= 0] = cut_linkage(self.linkage_, self.n_clusters_)
        return self.labels_

    @property
    def _published(self) -> bool:
        return self.variant == "published"

    def _check_parameters(self) -> None:
        check_choice("bisection", self.bisection, BISECTIONS)
        check_choice("variant", self.variant, ("robust", "published"))
        check_flag("flood_fill", self.flood_fill)
        if self.noise is not None:
            check_choice("noise", self.noise, ("dbscan", "sparse"))
        for name in ("n_neighbors", "max_part_size"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))
        for name, exponent in self._exponents().items():
            check_number(name, exponent, 0, 100)

    def _exponents(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in ("alpha", "beta") if getattr(self, name) is not None}

    def _find_noise(self, points: np.ndarray, copies: np.ndarray) -> np.ndarray:
        if self.noise is None or len(points) == 1:
            return np.zeros(len(points), dtype=bool)
        if self.noise == "dbscan":
            return beyond_the_knee(points)
        return in_sparse_leaves(self._grow_leaves(points, copies))

    def _grow_leaves(self, points: np.ndarray, copies: np.ndarray) -> Leaves:
        n = len(points)
        if self._published:
            k = int(log2(n)) * (1 if n < 500 else 2)
            largest = 5 if n < 500 else n // (100 if n < 2000 else 200)
        else:
            k, largest = int(2 * log(n)), max(5, int(sqrt(n) / 2))
        return grow_leaves(
            points,
            copies,
            min(self.n_neighbors or k, n - 1),
            self.max_part_size or largest,
            BISECTIONS[self.bisection],
            flood=self.flood_fill,
            published=self._published,
        )

    def _grow_over(self, points: np.ndarray, copies: np.ndarray) -> _Tree:
        if len(points) == 1:
            return _Tree(np.zeros(1, dtype=int), np.empty((0, 2), dtype=int), np.empty(0), np.empty(0), 0)
        leaves = self._grow_leaves(points, copies)
        merges, similarities = merge(
            leaves.clusters(with_edges=self._published), leaves.borders(), self._criterion(leaves)
        )
        joins = join_points(points, leaves.leaf, merges)
        bridges = len(joins) - len(merges)
        steps = cuts.published_steps if self._published else cuts.robust_steps
        heights = np.cumsum(steps(similarities, bridges))

        # Below the first merge of leaves, each leaf comes together along its shortest edges first.
        lengths = np.linalg.norm(points[leaves.forest[:, 0]] - points[leaves.forest[:, 1]], axis=1)
        order = np.argsort(lengths, kind="stable")
        low = lengths[order] / lengths.max(initial=1) * (heights[0] / 2 if len(heights) else 1)
        joins = np.vstack([leaves.forest[order], joins])
        return _Tree(leaves.leaf, joins, np.r_[low, heights], similarities, bridges)

    def _similarity(self, leaves: Leaves) -> Similarity:
        if self._published:
            return Published(**self._exponents())
        return Robust(len(leaves.points), **self._exponents())

    def _relative(self, leaves: Leaves, **exponents: float) -> Relative:
        kind = Relative if self._published else RobustRelative
        return kind(leaves, BISECTIONS[self.bisection], **exponents)

    def _criterion(self, leaves: Leaves) -> Criterion:
        return Criterion(self._similarity(leaves))


class Chameleon(Chameleon2):
    """Chameleon (Karypis, Han and Kumar, 1999).

    It differs from `Chameleon2` in the similarity: the border of two clusters is compared with the cuts
    that bisect either.

    Parameters
    ----------
    n_clusters, n_neighbors, max_part_size, bisection, flood_fill, noise, variant
        As for `Chameleon2`.
    alpha, beta : float, default=None
        The exponents of relative closeness and of relative interconnectivity. By default the variant's own.

    Attributes
    ----------
    labels_, n_clusters_, linkage_, leaves_
        As for `Chameleon2`.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from sklearn.metrics import adjusted_rand_score
    >>> from dcluster.algorithms import Chameleon
    >>> X, y = make_moons(400, noise=0.05, random_state=0)
    >>> adjusted_rand_score(y, Chameleon(2).fit_predict(X))
    1.0
    """

    def _criterion(self, leaves: Leaves) -> Criterion:
        return Criterion(self._relative(leaves, **self._exponents()))


class ChameleonMO(Chameleon2):
    """Barton's multi-objective Chameleon.

    Chameleon's relative closeness and relative interconnectivity are two objectives. Of the pairs that
    no other beats in both, the one that Chameleon 2 finds most similar merges.

    Parameters
    ----------
    n_clusters, n_neighbors, max_part_size, bisection, flood_fill, alpha, beta, noise, variant
        As for `Chameleon2`.
    n_fronts : int, default=None
        None finds those pairs exactly. A number keeps that many approximate fronts: the author keeps 5.

    Attributes
    ----------
    labels_, n_clusters_, linkage_, leaves_
        As for `Chameleon2`.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from sklearn.metrics import adjusted_rand_score
    >>> from dcluster.algorithms import ChameleonMO
    >>> X, y = make_moons(400, noise=0.05, random_state=0)
    >>> adjusted_rand_score(y, ChameleonMO(2).fit_predict(X))
    1.0
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        n_fronts: int | None = None,
        n_neighbors: int | None = None,
        max_part_size: int | None = None,
        bisection: Bisection = "fm",
        flood_fill: bool = True,
        alpha: float | None = None,
        beta: float | None = None,
        noise: Noise | None = None,
        variant: Variant = "robust",
    ) -> None:
        super().__init__(
            n_clusters,
            n_neighbors=n_neighbors,
            max_part_size=max_part_size,
            bisection=bisection,
            flood_fill=flood_fill,
            alpha=alpha,
            beta=beta,
            noise=noise,
            variant=variant,
        )
        self.n_fronts = n_fronts

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.n_fronts is not None:
            check_count("n_fronts", self.n_fronts)

    def _criterion(self, leaves: Leaves) -> Criterion:
        queue = ParetoFront() if self.n_fronts is None else LimitedFronts(self.n_fronts)
        return Criterion(self._similarity(leaves), queue, self._relative(leaves).factors)
