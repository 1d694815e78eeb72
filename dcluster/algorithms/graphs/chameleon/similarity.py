"""How alike two adjacent clusters are. Every measure is a logarithm, so that no power overflows."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf, log

import numpy as np

from dcluster.algorithms.graphs.chameleon.graph import Edges
from dcluster.algorithms.graphs.chameleon.leaves import Border, Cluster, Leaves, members_of
from dcluster.algorithms.graphs.chameleon.partition import Bisection

Similarity = Callable[[Cluster, Cluster, Border], float]

_FIRST = log(1000)
"""The published measures' bonus, which has clusters without an edge absorbed first."""


def _bounded(factor: float, size: int) -> float:
    """At least 1 / size^2: however far away a few points lie, they do not outweigh a real cluster."""
    return max(factor, -2 * log(size))


@dataclass(frozen=True)
class Robust:
    """interconnectivity * closeness^alpha * likeness^beta, from the spacings s of the clusters and border.

    With A the smaller cluster, n all points and W the border's strength:

        interconnectivity = n W / (|A| sqrt(|A| |B|))
        closeness = max(s_A, s_B) s_(A and B) / s_border^2
        likeness = min(s_A, s_B) / max(s_A, s_B)

    Spacings are geometric means, which a few very short edges cannot sway. The product of the last two
    factors is at least 1 / |A|^2.
    """

    n_points: int
    alpha: float = 3
    beta: float = 2

    def __call__(self, a: Cluster, b: Cluster, border: Border) -> float:
        if a.size > b.size:
            a, b = b, a
        in_a, in_b = a.spacing / a.size, b.spacing / b.size
        in_both = (a.spacing + b.spacing) / (a.size + b.size)
        closeness = max(in_a, in_b) + in_both - 2 * border.spacing / border.strength
        interconnectivity = log(self.n_points * border.strength / (a.size * (a.size * b.size) ** 0.5))
        return interconnectivity + _bounded(self.alpha * closeness - self.beta * abs(in_a - in_b), a.size)


@dataclass(frozen=True)
class Published:
    """Chameleon 2's R_CLS^alpha * R_ICS^beta * gamma (Barton, Bruna and Kordik, 2019).

    With e the number of edges and w their mean weight, inside a cluster or on the border:

        R_CLS = w_border / w_(A and B)
        R_ICS = min(w_A, w_B) / max(w_A, w_B)
        gamma = e_border / min(e_A, e_B)
    """

    alpha: float = 2
    beta: float = 1

    def __call__(self, a: Cluster, b: Cluster, border: Border) -> float:
        across = border.weight / border.edges
        if not (a.edges and b.edges):
            return _FIRST + log(across)
        closeness = log(across * (a.edges + b.edges) / (a.weight + b.weight))
        likeness = -abs(log(a.weight / a.edges * b.edges / b.weight))
        return self.alpha * closeness + self.beta * likeness + log(border.edges / min(a.edges, b.edges))


class Relative:
    """Chameleon's R_CL^alpha * R_IC^beta (Karypis, Han and Kumar, 1999).

    They compare the border with the cuts that bisect either cluster: R_CL by the mean weight of the
    edges, R_IC by their total weight.
    """

    def __init__(self, leaves: Leaves, bisect: Bisection, alpha: float = 2, beta: float = 1) -> None:
        self.leaves, self.bisect, self.alpha, self.beta = leaves, bisect, alpha, beta
        self.members = members_of(leaves.leaf)

    def __call__(self, a: Cluster, b: Cluster, border: Border) -> float:
        return sum(self.factors(a, b, border))

    def factors(self, a: Cluster, b: Cluster, border: Border) -> tuple[float, float]:
        """R_CL^alpha and R_IC^beta."""
        in_a, in_b = self._bisection(a), self._bisection(b)
        if not (in_a.edges and in_b.edges):
            return -inf, -inf
        return self._compare(a.size, in_a, b.size, in_b, border)

    def _compare(self, n_a: int, in_a: Border, n_b: int, in_b: Border, border: Border) -> tuple[float, float]:
        inside = (n_a * in_a.weight / in_a.edges + n_b * in_b.weight / in_b.edges) / (n_a + n_b)
        closeness = log(border.weight / border.edges / inside)
        interconnectivity = log(2 * border.weight / (in_a.weight + in_b.weight))
        return self.alpha * closeness + _FIRST * (min(n_a, n_b) == 1), self.beta * interconnectivity

    def _bisection(self, cluster: Cluster) -> Border:
        """The border between a cluster's halves. For a single point, one typical edge stands in."""
        if cluster.size == 1:
            return Border(1, 1, 1, cluster.spacing)
        if cluster.bisection is None:
            members = np.concatenate([self.members[leaf] for leaf in cluster.leaves])
            graph, points = self.leaves.graph.induced(members), self.leaves.points[members]
            a, b, strengths, lengths = graph.edges(points, self.bisect(graph, points), across=True)
            terms = self.leaves.border_terms(Edges(members[a], members[b], strengths, lengths))
            cluster.bisection = Border(len(a), *(float(term.sum()) for term in terms))
        return cluster.bisection


class RobustRelative(Relative):
    """`Relative` by spacing and strength in place of weight, and with small clusters merging first.

    R_IC is multiplied by 2% of all points over the size of the smaller cluster, and R_CL^alpha is at least
    1 over that size squared.
    """

    def __init__(self, leaves: Leaves, bisect: Bisection, alpha: float = 4, beta: float = 1) -> None:
        super().__init__(leaves, bisect, alpha, beta)

    def _compare(self, n_a: int, in_a: Border, n_b: int, in_b: Border, border: Border) -> tuple[float, float]:
        inside = (n_a * in_a.spacing / in_a.strength + n_b * in_b.spacing / in_b.strength) / (n_a + n_b)
        closeness = inside - border.spacing / border.strength
        smallness = 0.02 * len(self.leaves.points) / min(n_a, n_b)
        interconnectivity = log(smallness * 2 * border.strength / (in_a.strength + in_b.strength))
        return _bounded(self.alpha * closeness, min(n_a, n_b)), self.beta * interconnectivity
