"""What a validity index declares."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from dcluster.measures.indices.needs import Needs
from dcluster.measures.indices.partition import Partition

Direction = Literal["higher", "lower", "elbow"]
Compute = Callable[[Partition], float]


@dataclass(frozen=True)
class Index:
    """An internal validity index.

    Attributes:
        name: What jobs and results call it.
        direction: Which values are better. An "elbow" index is read from a curve and cannot rank.
        summary: Its definition in one sentence.
        compute: Its value for a partition. May raise `Undefined`.
        source: Where it was proposed.
        undefined: When it has no value, besides one cluster and all singletons.
        needs: The work that it takes.
        needs_refit: Whether it clusters reference data or subsamples, and so depends on the algorithm.
        needs_pool: Whether its value depends on the other fits of a job.
        by_distances: Whether the distances between rows are all that it reads, so that any metric will do.
        reads_rows: Whether it goes through the rows itself, although it has no `needs`.
        is_mean: Whether it is made of means over rows or pairs, so that a random sample estimates it.
        version: Raise it when the same input gives another value: stored scores are then redone.
    """

    name: str
    direction: Direction
    summary: str
    compute: Compute
    source: str = ""
    undefined: str = ""
    needs: Needs = Needs.CENTROIDS
    needs_refit: bool = False
    needs_pool: bool = False
    by_distances: bool = False
    reads_rows: bool = False
    is_mean: bool = False
    version: int | str = 1

    @property
    def cost(self) -> str:
        """The work that it takes, in the words of the manual."""
        if self.needs_pool:
            return "the pool"
        names = [str(need.name).lower() for need in self.needs]
        return "refits" if self.needs_refit else ", ".join(names) or "centroids"


CATALOG: list[Index] = []


def index(
    direction: Direction, source: str, undefined: str = "", **fields: Any
) -> Callable[[Compute], Compute]:
    """Add a function to the `CATALOG`, under its own name and with its docstring as the summary."""

    def register(compute: Compute) -> Compute:
        summary = compute.__doc__ or ""
        CATALOG.append(Index(compute.__name__, direction, summary, compute, source, undefined, **fields))
        return compute

    return register
