"""The check that a worker has a job's own estimators, indices and plug-ins, as the client has them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from dcluster.algorithms import registry
from dcluster.aliases import TableRows
from dcluster.errors import InputError
from dcluster.grid.units import Failure, Unit
from dcluster.measures import indices
from dcluster.study.job.job import Job
from dcluster.study.job.measures import Measure
from dcluster.study.job.plugins import Plugin

_FINDERS: dict[str, Callable[[str], int | str]] = {
    "estimator": lambda name: registry.resolve(name).version,
    "index": lambda name: indices.resolve(name).version,
    "function": lambda name: registry.source_version(registry.load_estimator(name)),
}


@dataclass(frozen=True, kw_only=True)
class Probe(Unit):
    """Code to import: its kind among `_FINDERS`, its name, and the hash of its source."""

    code: Sequence[tuple[str, str, int | str | None]]

    def step(self, prepared: None, index: int) -> TableRows:
        for kind, name, version in self.code:
            if _FINDERS[kind](name) != version:
                raise InputError(f"Its copy of {name} differs from the client's")
        return {}

    def failed(self, index: int, failure: Failure) -> TableRows:
        return {}


def probe_for(job: Job) -> Probe | None:
    """The probe for a job, or None if it names no importable code. A notebook's code is sent as a pickle."""
    algorithms = [e.algorithm for e in job.entries if not e.plugin and e.estimator.__module__ != "__main__"]
    algorithms += [e.algorithm for e in job.pool_entries if e.method.estimator.__module__ != "__main__"]
    plugins = [each.plugin for each in job.entries if each.plugin] + [each.plugin for each in job.askers]
    named: list[Plugin | Measure] = [*plugins, *job.measures]
    functions = [each for each in named if ":" in each.name and each.function.__module__ != "__main__"]
    code = [
        *(("estimator", a.name, a.version) for a in algorithms if a.name not in registry.registered()),
        *(("index", i.name, i.version) for i in job.indices if i.name not in indices.built_in()),
        *(("function", f.name, f.version) for f in functions),
    ]
    return Probe(code=code, timeout=120) if code else None
