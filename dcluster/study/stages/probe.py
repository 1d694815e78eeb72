"""The check that a worker has a job's own estimators, indices and plug-ins, as the client has them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from dcluster.algorithms import registry
from dcluster.aliases import TableRows
from dcluster.errors import InputError
from dcluster.grid.units import Failure, Unit
from dcluster.measures import indices

if TYPE_CHECKING:
    from dcluster.study.job.job import Job
    from dcluster.study.job.measures import Measure
    from dcluster.study.job.plugins import Plugin


@dataclass(frozen=True, kw_only=True)
class Probe(Unit):
    """Names to import, each with the hash of its source."""

    estimators: dict[str, int | str]
    measures: dict[str, int | str]
    functions: dict[str, int | str]

    def step(self, prepared: None, index: int) -> TableRows:
        finders: list[tuple[dict[str, int | str], Callable[[str], int | str]]] = [
            (self.estimators, lambda name: registry.resolve(name).version),
            (self.measures, lambda name: indices.resolve(name).version),
            (self.functions, lambda name: registry.source_version(registry.load_estimator(name))),
        ]
        for versions, find in finders:
            for name, version in versions.items():
                if find(name) != version:
                    raise InputError(f"Its copy of {name} differs from the client's")
        return {}

    def failed(self, index: int, failure: Failure) -> TableRows:
        return {}


def probe_for(job: "Job") -> Probe | None:
    """The probe for a job, or None if it names no importable code. A notebook's code is sent as a pickle."""
    algorithms = [e.algorithm for e in job.entries if not e.plugin and e.estimator.__module__ != "__main__"]
    algorithms += [e.algorithm for e in job.pool_entries if e.method.estimator.__module__ != "__main__"]
    estimators = {each.name: each.version for each in algorithms if each.name not in registry.registered()}
    measures = {each.name: each.version for each in job.indices if each.name not in indices.built_in()}
    plugins = [
        *filter(None, (entry.plugin for entry in job.entries)),
        *(asker.plugin for asker in job.askers),
    ]
    named: list[Plugin | Measure] = [*plugins, *job.measures]
    functions: dict[str, int | str] = {
        each.name: each.version or ""
        for each in named
        if ":" in each.name and each.function.__module__ != "__main__"
    }
    if not (estimators or measures or functions):
        return None
    return Probe(estimators=estimators, measures=measures, functions=functions, timeout=120)
