"""A job: its settings, with all the code that they name."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, TypeVar

from dcluster.data import DatasetSpec
from dcluster.grid.modules import Modules
from dcluster.measures import indices
from dcluster.measures.indices import Index
from dcluster.selection.pool.candidates import PoolEntry
from dcluster.study.job.entries import (
    Asker,
    Entry,
    parse_askers,
    parse_candidate,
    parse_entry,
    parse_strategy,
)
from dcluster.study.job.measures import Measure, resolve_measure
from dcluster.study.job.schema import Settings, at
from dcluster.study.job.sets import SUGGESTED
from dcluster.study.job.transformers import ViewEntry, parse_views

T = TypeVar("T")


@dataclass(frozen=True)
class Job:
    """A validated job.

    Attributes:
        text: The file's content, without any secret that a URL in it held.
        entries: The algorithms, then the selection strategies.
        pool_entries: What `[select]` adds to the pool.
        transformers: The views that are more than a scaling.
        modules: The user's own code that lies beside the job file, or in the working folder.
    """

    name: str
    text: str
    settings: Settings
    datasets: list[DatasetSpec]
    modules: Sequence[Modules] = ()
    entries: Sequence[Entry] = ()
    pool_entries: Sequence[PoolEntry] = ()
    indices: Sequence[Index] = ()
    measures: Sequence[Measure] = ()
    askers: Sequence[Asker] = ()
    transformers: Sequence[ViewEntry] = ()

    @property
    def own_modules(self) -> set[str]:
        """The modules of all that the job names by an import path."""
        names = [
            *(entry.algorithm.name for entry in self.entries),
            *(entry.algorithm.name for entry in self.pool_entries),
            *(index.name for index in self.indices),
            *(measure.name for measure in self.measures),
            *(asker.plugin.name for asker in self.askers),
            *(view.path or "" for view in self.transformers),
        ]
        return {name.partition(":")[0] for name in names if ":" in name}

    @property
    def view_names(self) -> list[str]:
        """The names of the job's views: the scalings first, then the others."""
        return [*self.settings.views_under("euclidean"), *(view.name for view in self.transformers)]

    def without_code(self) -> "Job":
        """A copy that can be sent to a process which cannot import the job's modules yet."""
        return Job(self.name, self.text, self.settings, self.datasets, self.modules)

    def with_code(self) -> "Job":
        """The job with all that its settings name imported, and checked."""
        settings, sampling, select = self.settings, self.settings.constraints, self.settings.select
        with at("indices"):
            names = indices.expand_names(indices.DEFAULT if settings.indices is None else settings.indices)
        with at("measure"):
            measures = [*map(resolve_measure, settings.measure)]
        askers = [*chain(*parse_each(parse_askers, settings, "questions"))]
        if sampling and sampling.suggested:
            askers[:0] = parse_askers({"name": SUGGESTED, "batch": sampling.suggested})
        with at("select"):
            pool_entries = parse_each(parse_candidate, select, "candidates") if select else []
        algorithms = parse_each(parse_entry, settings, "algorithms")
        return replace(
            self,
            entries=algorithms + parse_each(parse_strategy, settings, "strategies"),
            pool_entries=pool_entries,
            indices=[*map(indices.resolve, names)],
            measures=measures,
            askers=askers,
            transformers=[*chain(*parse_each(parse_views, settings, "views"))],
        )


def parse_each(parse: Callable[[Mapping[str, Any]], T], settings: object, key: str) -> list[T]:
    """The tables in one of the job's lists, parsed."""
    parsed = []
    for position, content in enumerate(getattr(settings, key)):
        if isinstance(content, Mapping):
            with at(key, position):
                parsed.append(parse(content))
    return parsed
