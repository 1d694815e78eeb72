"""All that a job asks for."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from dcluster.measures.indices import Index
from dcluster.study.inputs.cells import Cell, cells_of
from dcluster.study.inputs.inputs import Input, Unloadable
from dcluster.study.job.job import Job
from dcluster.study.stages.choices import choice_cells
from dcluster.study.stages.rating import PlannedPool


@dataclass(frozen=True)
class Plan:
    """A job, its datasets by name, its cells, and a pool for each dataset if the job has `[select]`."""

    job: Job
    inputs: dict[str, Input]
    unloadable: list[Unloadable]
    cells: list[Cell]
    pools: list[PlannedPool]

    @classmethod
    def of(cls, job: Job, loaded: Iterable[Input | Unloadable], pool: PlannedPool | None = None) -> "Plan":
        """Expand the job's grid. A job of one dataset may bring a `pool`, in place of `[select]`'s."""
        loaded = sorted(loaded, key=lambda each: each.name)
        inputs = {each.name: each for each in loaded if isinstance(each, Input)}
        pools = {each.source.name: each for each in ([pool] if pool else planned_pools(job, inputs.values()))}
        cells: dict[str, Cell] = {}
        for name, source in inputs.items():
            own = (cell for view in sorted(source.views) for cell in cells_of(job, source, view))
            cells |= {cell.fit_id: cell for cell in own}
            for cell in pools[name].cells() if pools else ():
                cells.setdefault(cell.fit_id, cell).label_free = True
        unloadable = [each for each in loaded if isinstance(each, Unloadable)]
        return cls(job, inputs, unloadable, list(cells.values()), list(pools.values()))

    @property
    def spaces(self) -> list[tuple[Input, str]]:
        """Each (dataset, view) whose view could be made."""
        views = ((source, view) for source in self.inputs.values() for view in sorted(source.views))
        return [(source, source.view_for(view)) for source, view in views if not source.fault_in(view)]

    @property
    def truths(self) -> list[Input]:
        """The datasets whose true partition is among the job's clusterings."""
        wanted = self.job.settings.include_truth
        return [source for source in self.inputs.values() if wanted and source.dataset.y is not None]

    @property
    def truth_spaces(self) -> list[tuple[Input, str]]:
        """Each (dataset, view) in which the true partition is scored."""
        names = {source.name for source in self.truths}
        return [(source, view) for source, view in self.spaces if source.name in names]

    @property
    def gap(self) -> Index | None:
        """The gap statistic, if it is among the job's indices."""
        return next((index for index in self.job.indices if index.name == "gap"), None)

    def derived_cells(self, labelings: Mapping[str, str]) -> list[dict[str, str]]:
        """The `fit_id` and key of each combination and choice. Such a key depends on other fits' labels."""
        keys = {cell.fit_id: cell.stored_as(labelings) for cell in self.cells if cell.combines}
        keys |= {each.fit_id: each.cell for pool in self.pools for each in choice_cells(pool, labelings)}
        return [{"fit_id": fit_id, "cell": key} for fit_id, key in keys.items()]


def planned_pools(job: Job, inputs: Iterable[Input]) -> list[PlannedPool]:
    """The datasets' pools; none if the job has no `[select]`."""
    if (section := job.settings.select) is None:
        return []
    return [PlannedPool.of(each, section, job.pool_entries, job.settings.seed) for each in inputs]
