"""A grid whose cluster starts, or is reached, only once there is work for it."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from itertools import chain
from typing import TYPE_CHECKING, Any

from dcluster.aliases import TableRows
from dcluster.grid.modules import Modules
from dcluster.grid.options import ClusterOptions
from dcluster.grid.progress import Progress
from dcluster.grid.units import Unit

if TYPE_CHECKING:
    from dcluster.grid.runner import Grid

Inputs = Callable[[str], object]


class LazyGrid(ExitStack):
    """Runs stages as `Grid` does, within a `with` block. The other arguments are those of `open_grid`."""

    def __init__(
        self,
        where: ClusterOptions,
        sink: Callable[[TableRows], None],
        progress: Progress,
        probe: Unit | None = None,
        modules: Sequence[Modules] = (),
    ) -> None:
        super().__init__()
        self._where, self._sink, self._progress = where, sink, progress
        self._options: dict[str, Any] = {"probe": probe, "wait": where.wait, "modules": modules}
        self._grid: Grid | None = None

    def start(self) -> "Grid":
        """From here to the end of the block, Dask arrays compute on the cluster too."""
        if self._grid is None:
            from dcluster.grid.cluster import connect
            from dcluster.grid.runner import open_grid

            client = self.enter_context(connect(self._where))
            opened = open_grid(client, self._sink, self._progress, **self._options)
            self._grid = self.enter_context(opened)
        return self._grid

    def run(self, stage: str, units: Iterable[Unit], inputs: Inputs, *, deadline: float = math.inf) -> None:
        units = iter(units)
        if first := next(units, None):
            self.start().run(stage, chain([first], units), inputs, deadline=deadline)

    def run_here(self, stage: str, units: list[Unit], inputs: Inputs) -> None:
        if units:
            self.start().run_here(stage, units, inputs)
