"""A module for each section. Its `build` yields nothing if the job lacks what the section is about."""

from collections.abc import Callable, Iterator

from dcluster.analysis.methods.summary import leads
from dcluster.report.document import Block
from dcluster.report.sections import (
    algorithms,
    choice,
    clusterings,
    clusters,
    indices,
    levels,
    methods,
    multiobjective,
    overlap,
    run,
    strategies,
)
from dcluster.report.source import Source

Build = Callable[[Source], Iterator[Block]]

_BY_CONSTRAINTS: dict[str, Build] = {"Choosing an algorithm": strategies.build, "Overlap": overlap.build}
_BY_CLASSES: dict[str, Build] = {
    "Algorithms": algorithms.build,
    "Combined clusterings": multiobjective.combinations,
    "MOCK's front": multiobjective.fronts,
    "Validity indices": indices.build,
}
_SELECTION: dict[str, Build] = {
    "The clusters": clusters.build,
    "Levels": levels.build,
    "The constraints": choice.answers,
    "Alternatives": choice.alternatives,
    "How it was chosen": choice.method,
    "Overlap": overlap.build,
}
_RUN: dict[str, Build] = {
    "Datasets": run.datasets,
    "What failed": run.failures,
    "Where the time went": run.time,
    "How to rerun it": run.rerun,
}


def sections(source: Source) -> dict[str, Build]:
    """The report's sections by title. What the job is most likely about comes first."""
    if source.is_selection:
        return _SELECTION | _RUN
    has_constraints = len(source.query("from constraints limit 1")) > 0
    study = _BY_CONSTRAINTS | _BY_CLASSES if has_constraints else _BY_CLASSES | _BY_CONSTRAINTS
    compared: dict[str, Build] = {"Methods compared": methods.build}
    study = compared | study if leads(source) else study | compared
    return study | {"The clusterings": clusterings.build} | _RUN
