"""The estimator: a front, its scores, and the choice of one member."""

import warnings
from functools import partial
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from dcluster.algorithms.common.clusterer import Cuttable
from dcluster.algorithms.common.copies import distinct_labels, labels_if_too_few
from dcluster.algorithms.common.validation import (
    check_choice,
    check_count,
    check_matrix,
    check_number,
    check_rows,
)
from dcluster.algorithms.multiobjective.mock.front import attainment, control_sides, ranks, search_front
from dcluster.algorithms.multiobjective.mock.search import Problem, evaluate
from dcluster.aliases import MatrixLike
from dcluster.errors import InputError
from dcluster.measures.external import canonical

MAX_NEIGHBORS = 250  # an allele is one byte
SKETCH_POINTS = 100


class MOCK(Cuttable):
    """Evolutionary clustering that trades compactness against connectedness (Handl and Knowles 2007).

    It minimises the deviation, the sum of the distances of rows to their centroid, and the connectivity,
    the sum of 1/j over all rows whose j-th nearest neighbour is in another cluster. The result is a
    front of clusterings. Each is scored by how far it lies ahead of the fronts of uniform control data.

    Parameters
    ----------
    n_clusters : int, default=None
        Choose among members with this many clusters. None chooses among all.
    rank : int, default=0
        Which of them: 0 is the highest score, then come the runners-up. `cut` reads it anew.
    max_clusters : int, default=50
        The most clusters that a member may have.
    n_neighbors : int, default=10
        How many neighbours count in the connectivity, and can be linked to.
    generations : int, default=1000
        The length of the search. Each generation makes 10 children.
    n_controls : int, default=3
        The number of control runs.
    control : {"range", "eigenvalues"}, default="range"
        The sides of the control data's box: the "range" along the principal axes, or their "eigenvalues".
    delta : float or "auto", default=0
        Above 0, use Delta-MOCK's reduced encoding: this percentage of the spanning tree's links is fixed, and
        the variance replaces the deviation. "auto" leaves 5 sqrt(n) links free.
    random_state : int or None, default=0
        The seed.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row.
    front_ : DataFrame
        A row per member, with `n_clusters`, `deviation`, `connectivity`, `score` and `rank`.
    control_fronts_ : DataFrame
        A row per member of a control front: `control`, `n_clusters` and the objectives.
    details_ : dict
        The figures of the chosen member. The automatic choice adds a sample of the `front` and of the
        `controls`' joint front, on the scaled axes of the score.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from dcluster.algorithms import MOCK
    >>> X, _ = make_blobs(150, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    >>> model = MOCK().prepare(X)
    >>> len(set(model.cut()))  # the automatic choice
    3
    >>> len(set(model.set_params(n_clusters=5).cut()))  # another member, with no new search
    5
    >>> model.front_labels_.shape == (len(model.front_), 150)
    True
    """

    details_: dict[str, Any]

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        rank: int = 0,
        max_clusters: int = 50,
        n_neighbors: int = 10,
        generations: int = 1000,
        n_controls: int = 3,
        control: Literal["range", "eigenvalues"] = "range",
        delta: float | Literal["auto"] = 0,
        random_state: int | None = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.rank = rank
        self.max_clusters = max_clusters
        self.n_neighbors = n_neighbors
        self.generations = generations
        self.n_controls = n_controls
        self.control = control
        self.delta = delta
        self.random_state = random_state

    def fit(self, X: MatrixLike, y: object = None) -> Self:
        self._check_cut(len(check_matrix(self, X)))
        return super().fit(X)

    def prepare(self, X: MatrixLike) -> Self:
        X = check_rows(self, X)
        if len(X) < 2:
            raise InputError("MOCK needs at least 2 rows, not n_samples=1.")
        for name, least in (("max_clusters", 1), ("n_neighbors", 1), ("generations", 0), ("n_controls", 1)):
            check_count(name, getattr(self, name), least=least)
        check_number("n_neighbors", self.n_neighbors, 1, MAX_NEIGHBORS)
        check_choice("control", self.control, ("range", "eigenvalues"))
        search = partial(
            search_front,
            n_neighbors=min(self.n_neighbors, len(X) - 1),
            free_links=self._free_links(len(X)),
            max_clusters=int(self.max_clusters),
            generations=int(self.generations),
        )
        self._distinct = distinct_labels(X)
        own, *others = np.random.default_rng(self.random_state).spawn(1 + self.n_controls)
        sides = control_sides(X, self.control)
        front = self._front = search(X, own)
        controls = [search(rng.random((len(X), len(sides))) * sides, rng) for rng in others]
        self._scaled, self._surface = attainment(front, controls)
        scores = self._scaled["score"].reindex(range(len(front.genomes))).to_numpy()
        self.front_ = front.table().assign(score=scores, rank=ranks(scores, front.n_clusters))
        tables = [control.table().assign(control=i) for i, control in enumerate(controls)]
        self.control_fronts_ = pd.concat(tables, ignore_index=True)
        return self

    @property
    def front_labels_(self) -> np.ndarray:
        """The labels of every member, a row for each row of `front_`. They are decoded on each access."""
        encoding = self._front.encoding
        return np.array([canonical(encoding.node_labels(g)[encoding.node_of]) for g in self._front.genomes])

    def cut(self) -> np.ndarray:
        encoding = self._front.encoding
        self._check_cut(len(encoding.node_of))
        if self.n_clusters and (few := labels_if_too_few(self.n_clusters, self._distinct)) is not None:
            self.labels_, self.details_ = few, {"front_size": len(self.front_)}
            return few
        member = self._choose()
        labels = encoding.node_labels(self._front.genomes[member])
        score, found = self.front_.at[member, "score"], int(labels.max()) + 1
        if self.n_clusters is not None and found > self.n_clusters:
            labels, score = _merge_down(encoding.problem, labels, self.n_clusters), np.nan
        elif self.n_clusters is not None and found < self.n_clusters:
            warnings.warn(f"The front has at most {found} clusters, not {self.n_clusters}.", stacklevel=2)
        deviation, connectivity = evaluate(encoding.problem, labels, int(labels.max()) + 1)
        self.details_ = {
            "deviation": deviation,
            "connectivity": connectivity,
            "score": None if np.isnan(score) else float(score),
            "member": member,
            "front_size": len(self.front_),
        }
        if self.n_clusters is None and self.rank == 0:
            self.details_ |= {"front": _sketch(self._scaled, member), "controls": _sketch(self._surface, 0)}
        self.labels_ = canonical(labels[encoding.node_of])
        return self.labels_

    def _choose(self) -> int:
        members = self.front_.sort_values("rank")
        if self.n_clusters is not None:
            counts = members["n_clusters"]
            members = members[counts == counts[counts >= min(self.n_clusters, counts.max())].min()]
        if self.rank >= len(members):
            raise InputError(f"rank={self.rank} is past the front's {len(members)} members to choose from.")
        return int(members.index[self.rank])

    def _check_cut(self, n_rows: int) -> None:
        check_count("rank", self.rank, least=0)
        if self.n_clusters is not None:
            check_count("n_clusters", self.n_clusters, rows=n_rows)
            check_count(
                f"With n_clusters={self.n_clusters}, max_clusters", self.max_clusters, least=self.n_clusters
            )

    def _free_links(self, n_rows: int) -> int | None:
        if self.delta == "auto":
            return int(5 * np.sqrt(n_rows))
        check_number("delta, unless it is 'auto',", self.delta, 0, 100)
        return max(1, int((100 - float(self.delta)) * n_rows / 100)) if self.delta else None


def _sketch(table: pd.DataFrame, keep: int) -> dict[str, list]:
    """Enough rows of a front to draw it, among them the one named `keep`, as a list per column."""
    rows = table.index[np.linspace(0, len(table) - 1, SKETCH_POINTS).round().astype(int)]
    return table.loc[np.union1d(rows, [keep])].round(5).to_dict("list")


def _merge_down(problem: Problem, labels: np.ndarray, n_clusters: int) -> np.ndarray:
    """Merge the two clusters that share most connectivity, or else add least squared error, until done."""
    for count in range(labels.max() + 1, n_clusters, -1):
        shared, sums = np.zeros((count, count)), np.zeros((count, problem.centres.shape[1]))
        np.add.at(shared, tuple(labels[problem.pairs].T), problem.penalties)
        np.add.at(sums, labels, problem.centres * problem.sizes[:, None])
        rows = np.bincount(labels, problem.sizes)[:, None]
        error = cdist(sums / rows, sums / rows, "sqeuclidean") / (1 / rows + 1 / rows.T)
        a, b = np.triu_indices(count, 1)
        best = np.lexsort((error[a, b], -(shared + shared.T)[a, b]))[0]
        labels = canonical(np.where(labels == b[best], a[best], labels))
    return labels
