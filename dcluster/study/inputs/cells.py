"""The cells of a job's grid. A cell is one planned fit, and is identified by a hash of its content."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from itertools import product
from typing import Any

from dcluster.algorithms.base import CONSTRAINT_ARGUMENTS
from dcluster.hashing import array_digest, digest
from dcluster.selection.pool.candidates import GIVEN, GIVEN_METHOD
from dcluster.selection.pool.fits import Fit, fit_id
from dcluster.study.inputs.inputs import Input
from dcluster.study.job.entries import Entry
from dcluster.study.job.job import Job
from dcluster.study.job.sets import PlannedSet


@dataclass(slots=True, kw_only=True)
class Cell(Fit):
    """A planned fit, with the dataset, repeat and constraint set that the job gives it.

    Attributes:
        label: The entry's label, or a given labeling's name. None means the algorithm's name.
        role: As in the table `fits`.
        members: The fits that a consensus method or a selection strategy takes as its input.
    """

    input: Input
    label: str | None = None
    role: str = "algorithm"
    label_free: bool = True
    repeat: int = 0
    constraint_set: PlannedSet | None = None
    members: list["Cell"] = field(default_factory=list)

    @classmethod
    def in_pool(cls, fit: Fit, source: Input) -> "Cell":
        return cls(input=source, role="pool", **{each.name: getattr(fit, each.name) for each in fields(fit)})

    @property
    def fit_id(self) -> str:
        names = [self.label or "", self.view] if self.label or self.view in self.input.made else []
        tag = self.constraint_set.tag if self.constraint_set else None
        return fit_id(self.input.name, tag, self.key, *names)

    @property
    def combines(self) -> bool:
        return self.method.algorithm.combines

    def stored_as(self, labelings: Mapping[str, str]) -> str:
        """The key of the stored outcome. That of a combination changes with its members' labels."""
        if not self.combines:
            return self.key
        return digest(self.key, [labelings.get(member.key) for member in self.members])


def cells_of(job: Job, source: Input, view: str) -> list[Cell]:
    """The distinct cells of one view of one dataset. Their order does not depend on the job file's."""
    view = source.view_for(view)
    first = _distinct(job, source, view, [entry for entry in job.entries if not entry.algorithm.combines], [])
    first += _given(source, view)
    pool = sorted((cell for cell in first if cell.constraint_set is None), key=lambda cell: cell.key)
    return first + _distinct(job, source, view, [e for e in job.entries if e.algorithm.combines], pool)


def _distinct(job: Job, source: Input, view: str, entries: list[Entry], pool: list[Cell]) -> list[Cell]:
    found: dict[tuple[str, int, str], Cell] = {}
    for entry in entries:
        for cell in _expand(job, source, view, entry, _members(entry, pool)):
            number = cell.constraint_set.number if cell.constraint_set else 0
            kept = found.setdefault((cell.key, number, cell.label or ""), cell)
            if kept is not cell:
                kept.params = kept.params | cell.params
                kept.label_free |= cell.label_free
    return [found[key] for key in sorted(found)]


def _members(entry: Entry, pool: list[Cell]) -> list[Cell]:
    """The distinct fits that an entry combines. One is label-free if any entry makes it without labels."""
    if entry.inputs is None:
        members = [cell for cell in pool if cell.label_free]
    else:
        members = [cell for cell in pool if entry.inputs & {cell.method.algorithm.name, cell.label}]
    distinct: dict[str, Cell] = {}
    for cell in members:
        if cell.key not in distinct or cell.label_free > distinct[cell.key].label_free:
            distinct[cell.key] = cell
    return list(distinct.values())


def _expand(job: Job, source: Input, view: str, entry: Entry, members: list[Cell]) -> Iterator[Cell]:
    combined = digest([member.key for member in members]) if entry.algorithm.combines else None
    members_are_free = all(member.label_free for member in members)
    sets: Sequence[PlannedSet | None] = (
        source.shared_sets if entry.use_constraints and source.sets else [None]
    )
    data_hash, scaling = source.content_in(view)
    for params, label_free in entry.points(source.dataset.n_classes):
        repeats = range(job.settings.repeats if entry.draws_seed(params) else 1)
        for repeat, planned in product(repeats, sets):
            cell = Cell.of(
                entry,
                params,
                scaling,
                data_hash,
                seed=job.settings.seed,
                draw=repeat,
                constraints_hash=_constraints_hash(entry, planned) if planned else None,
                members_hash=combined,
                metric=source.metric_in(view),
                input=source,
                label=entry.label,
                role="strategy" if entry.plugin else "algorithm",
                label_free=label_free and members_are_free,
                repeat=repeat,
                constraint_set=planned,
                members=members,
            )
            cell.view = view
            yield cell


def _constraints_hash(entry: Entry, planned: PlannedSet) -> str:
    names, pairs = entry.algorithm.constraint_arguments, planned.constraints.digest
    return pairs if names == CONSTRAINT_ARGUMENTS else digest(pairs, names)


def _given(source: Input, view: str) -> Iterator[Cell]:
    """A cell for each given labeling. Every view has one, so that each view's indices score it."""
    data_hash, scaling = source.content_in(view)
    for name, labels in sorted(source.given.items()) if not source.fault_in(view) else ():
        content: dict[str, Any] = {"members_hash": array_digest(labels), "metric": source.metric_in(view)}
        place: dict[str, Any] = {"input": source, "label": name, "role": GIVEN}
        cell = Cell.of(GIVEN_METHOD, {"name": name}, scaling, data_hash, seed=0, **content, **place)
        cell.view = view
        yield cell
