"""One run of the search, and the attainment score that compares its front with those of control data."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dcluster.algorithms.multiobjective.mock.encoding import Encoding, Tree, initial_genomes
from dcluster.algorithms.multiobjective.mock.search import evaluate, mutation_hazard, pesa2

ARCHIVE = 1000


@dataclass(frozen=True)
class Front:
    """Non-dominated clusterings, from the best connectivity to the best deviation."""

    encoding: Encoding
    genomes: np.ndarray
    objectives: np.ndarray  # (members, 2): deviation, connectivity
    n_clusters: np.ndarray
    whole: float  # the deviation of all rows as one cluster

    def table(self) -> pd.DataFrame:
        deviation, connectivity = self.objectives.T
        columns = {"n_clusters": self.n_clusters, "deviation": deviation, "connectivity": connectivity}
        return pd.DataFrame(columns)

    def scaled(self, max_clusters: int) -> np.ndarray:
        """The square roots of the objectives, once those of up to `max_clusters` clusters span [0, 1].

        The range always includes the single cluster. Well separated clusters dominate it, and without it
        they would land on the corner (1, 0) that every control front attains.
        """
        kept = self.objectives[self.n_clusters <= max_clusters]
        bounds = np.vstack([kept, [self.whole, 0.0]])
        span = np.ptp(bounds, axis=0)
        return np.sqrt((kept - bounds.min(axis=0)) / np.where(span > 0, span, 1.0))


def search_front(
    X: np.ndarray,
    rng: np.random.Generator,
    *,
    n_neighbors: int,
    free_links: int | None,
    max_clusters: int,
    generations: int,
) -> Front:
    """Run PESA-II on one dataset."""
    tree = Tree.of(X, n_neighbors)
    encoding = Encoding.of(X, tree, free_links)
    problem = encoding.problem
    initial = initial_genomes(X, tree, encoding, max_clusters, rng)
    hazard = mutation_hazard(problem.rates)
    genomes, values = pesa2(problem, hazard, initial, generations, ARCHIVE, max_clusters, rng)
    order = np.argsort(values[:, 1])
    whole, _ = evaluate(problem, np.zeros(len(hazard), dtype=np.int32), 1)
    return Front(encoding, genomes[order], values[order, :2], values[order, 2].astype(np.int64), whole)


def control_sides(X: np.ndarray, control: str) -> np.ndarray:
    """The sides of the box that control data fills: one per principal axis along which the data varies."""
    scores, singular, _ = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    sides = singular**2 if control == "eigenvalues" else np.ptp(scores, axis=0) * singular
    return sides[singular > 1e-9 * singular[0]] / sides.max() if singular[0] else np.ones(1)


def attainment_distance(points: np.ndarray, controls: np.ndarray) -> np.ndarray:
    """How far each point lies in front of the region that the control points dominate; 0 inside it."""
    return np.array([np.hypot(*np.maximum(controls - point, 0.0).T).min() for point in points])


def attainment(front: Front, controls: list[Front]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The members with their scores, in [0, sqrt 2], and the controls' joint front, all on the scaled axes.

    Members with more clusters than some control front reaches are left out.
    """
    limit = max(min(f.n_clusters.max() for f in [front, *controls]), front.n_clusters.min())
    surface = np.vstack([[1.0, 0.0], *(control.scaled(limit) for control in controls)])
    surface = surface[np.lexsort(surface.T)]
    surface = surface[surface[:, 0] == np.minimum.accumulate(surface[:, 0])]
    points, members = front.scaled(limit), front.table()[front.n_clusters <= limit]
    members = members.assign(
        deviation=points[:, 0], connectivity=points[:, 1], score=attainment_distance(points, surface)
    )
    return members, pd.DataFrame(surface, columns=["deviation", "connectivity"])


def ranks(scores: np.ndarray, n_clusters: np.ndarray) -> np.ndarray:
    """Each member's place, from 0, in the order in which a user would want to see them.

    First come the local maxima of the score against the number of clusters, then the best member for
    each other number, then the rest. Within each tier a higher score comes first.
    """
    scores = np.nan_to_num(scores, nan=-1.0)
    by_score = np.argsort(-scores, kind="stable")
    best = by_score[np.unique(n_clusters[by_score], return_index=True)[1]]
    curve = np.pad(scores[best], 1, constant_values=-1.0)
    tier = np.full(len(scores), 2)
    tier[best] = np.where((curve[1:-1] > curve[:-2]) & (curve[1:-1] >= curve[2:]), 0, 1)
    return np.argsort(np.lexsort((-scores, tier)))
