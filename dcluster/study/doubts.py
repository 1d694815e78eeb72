"""Warnings about a job that is valid, and probably not what its author meant."""

import inspect
import re
from collections.abc import Iterator

from dcluster.algorithms.registry import fitting_method
from dcluster.study.inputs.ledger import Ledger
from dcluster.study.job.entries import Entry
from dcluster.study.job.job import Job
from dcluster.study.job.seeding import DREW

_CONSTRAINT_NAME = re.compile(r"(?i)[mc]ls?|.*(must|cannot|constraint|link|pairs).*")
_SEED_NAMES = ("seed", "random_seed", "rng")


def doubts_before(job: Job) -> Iterator[str]:
    """Warn of a user's estimator whose signature takes constraints or a seed that the job does not pass."""
    has_constraints = job.settings.constraints is not None or any(spec.constraints for spec in job.datasets)
    for entry in _own(job):
        is_settled = entry.plugin or entry.algorithm.uses_constraints or "use_constraints" in entry.keywords
        if has_constraints and not is_settled and (arguments := _may_take_constraints(entry)):
            yield (
                f"{entry.shown} gets no constraints, although it takes {' and '.join(arguments)}. Name the "
                'arguments in its entry, as in constraint_arguments = ["ml", "cl"], or set '
                "use_constraints = false."
            )
        seeds = [name for name in _SEED_NAMES if name in entry.defaults and name not in entry.axes]
        if seeds and not (entry.algorithm.randomized or entry.plugin or "randomized" in entry.keywords):
            yield (
                f"{entry.shown} has a parameter {seeds[0]!r}, which the job's seed and repeats do not reach. "
                f'Set seed_argument = "{seeds[0]}" in its entry, or randomized = false.'
            )


def doubts_after(job: Job, ledger: Ledger) -> Iterator[str]:
    """Warn of a user's estimator that drew from a global random generator while it was fitted."""
    undeclared = {entry.shown for entry in _own(job) if "randomized" not in entry.keywords}
    query = """
        select distinct label from journal.cells join journal.outcomes using (cell)
        where contains(warnings, ?)"""
    drew = ledger.journal.query(query, [DREW])["label"].to_pylist() if undeclared else ()
    for name in sorted(undeclared.intersection(drew)):
        yield (
            f"{name} draws from a global random generator, but is fitted once, with the seed 0. For the "
            "job's seed and repeats to apply, set randomized = true in its entry."
        )


def _own(job: Job) -> Iterator[Entry]:
    return (entry for entry in job.entries if ":" in entry.algorithm.name)


def _may_take_constraints(entry: Entry) -> list[str]:
    arguments = inspect.signature(fitting_method(entry.estimator)).parameters.values()
    named = [each.name for each in arguments if _CONSTRAINT_NAME.fullmatch(each.name)]
    return named or [f"**{each.name}" for each in arguments if each.kind is each.VAR_KEYWORD]
