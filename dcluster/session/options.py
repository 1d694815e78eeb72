"""What a user asks of a session, from Python or the command line."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from dcluster.errors import InputError
from dcluster.grid.chunks import on_cluster
from dcluster.grid.options import ClusterOptions
from dcluster.grid.progress import Progress
from dcluster.selection.pool.own import OwnCandidates


@dataclass(frozen=True, kw_only=True)
class Options:
    """All settings of a session but those for reading its data. Most are arguments of `select`.

    Attributes:
        show: The columns to show in questions.
        started: When the time budget began, on the `time.monotonic` clock.
        command: The command line that opened the session, or None if Python did.
        recipe: That command's data and options as JSON, which the folder remembers.
        adds_fits: Whether to make the fits that the folder lacks.
    """

    metric: str = "auto"
    weights: Mapping[str, float] | None = None
    n_clusters: Any = None
    min_cluster_size: int | None = None
    outliers: bool = False
    candidates: OwnCandidates = field(default_factory=OwnCandidates)
    pick: int | None = None
    seed: int = 0
    show: Sequence[str] = ()
    out: str | None = None
    where: ClusterOptions
    progress: Progress
    time_budget: float | None = None
    started: float = field(default_factory=time.monotonic)
    command: str | None = None
    recipe: dict[str, Any] | None = None
    adds_fits: bool = True

    def __post_init__(self) -> None:
        budget = self.time_budget
        if budget is not None and not (isinstance(budget, int | float) and budget > 0):
            raise InputError(f"The time budget must be a number of seconds above 0, not {budget!r}.")

    @contextmanager
    def computing_chunks(self) -> Iterator[None]:
        """A block in which Dask arrays are computed on the user's cluster, if there is one."""
        with on_cluster(self.where), self.progress.chunks():
            yield
