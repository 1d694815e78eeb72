"""Reading fitted pools back from the journal."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from dcluster.algorithms.choice.pool import Fits
from dcluster.study.inputs import Input
from dcluster.study.stages.context import Context

if TYPE_CHECKING:
    from dcluster.study.cells import Cell

MOST_CLUSTERS = 100


@dataclass(frozen=True)
class Candidates:
    """A pool's fits that can be chosen, one for each distinct labeling, with the ARI expected of each."""

    source: Input
    cells: list["Cell"]
    fits: Fits
    problem: str | None
    """Why no choice can be made, if so."""

    @property
    def memory(self) -> float:
        """The bytes that choosing from them needs."""
        return 2 * self.source.memory + 3 * self.fits.labels.nbytes


def candidates(context: Context, sources: list[Input]) -> Iterator[Candidates]:
    """For each dataset, the fits with the number of clusters that is wanted, or else with a sensible one."""
    plan, labelings = context.plan, context.labelings()
    query = "select name, coalesce(value, 0) as value, status, reason from journal.cell_values where cell = ?"
    for source, cells, labels in fitted_pools(context, sources):
        rated = context.journal.query(query, [plan.rating_cell(source, labelings)]).to_pydict()
        ratings = dict(zip(rated["name"], rated["value"], strict=True))
        expected = np.array([ratings.get(cell.key, 0.0) for cell in cells])
        counts = labels.max(axis=1).astype(int) + 1
        fewest, most = plan.n_clusters or 2, plan.n_clusters or min(MOST_CLUSTERS, labels.shape[1] // 2)
        distinct: dict[str, int] = {}
        for i in np.argsort(-expected, kind="stable"):
            if fewest <= counts[i] <= most:
                distinct.setdefault(labelings[cells[i].key], i)
        kept = list(distinct.values())
        problem = None
        if not kept:
            problem = f"no fit of the pool succeeded with {plan.n_clusters or 'two or more'} clusters"
        elif "ok" not in rated["status"]:
            problem = f"the pool could not be rated ({'; '.join(rated['reason'])})"
        cells = [cells[i] for i in kept]
        yield Candidates(source, cells, Fits(labels[kept], expected[kept], [c.view for c in cells]), problem)


def fitted_pools(context: Context, sources: list[Input]) -> Iterator[tuple[Input, list["Cell"], np.ndarray]]:
    """Each dataset with the cells of its pool that succeeded, and their labels."""
    labelings = context.labelings()
    pools = [[cell for cell in context.plan.pools[each.name] if cell.key in labelings] for each in sources]
    stored = context.labels([(labelings[cell.key], cell.input) for pool in pools for cell in pool])
    for source, pool in zip(sources, pools, strict=True):
        labels = np.array([next(stored) for _ in pool], dtype=None if pool else np.int8)
        yield source, pool, labels.reshape(-1, len(source.dataset.X))
