"""The grid's cells, and the content that identifies each."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from itertools import product
from typing import TYPE_CHECKING

from dcluster.hashing import digest
from dcluster.selection.fits import Fit, fit_id
from dcluster.study.entries import Entry
from dcluster.study.inputs import Input

if TYPE_CHECKING:
    from dcluster.study.job import Job


@dataclass(slots=True, kw_only=True)
class Cell(Fit):
    """A fit with its place in a job.

    Attributes:
        members: The fits that it combines, if it is of the second stage.
    """

    input: Input
    label_free: bool = True
    repeat: int = 0
    constraint_set: int | None = None
    members: list["Cell"] = field(default_factory=list)

    @classmethod
    def in_pool(cls, fit: Fit, source: Input) -> "Cell":
        return cls(input=source, **{each.name: getattr(fit, each.name) for each in fields(fit)})

    @property
    def fit_id(self) -> str:
        return fit_id(self.input.name, self.constraint_set, self.key)

    @property
    def combines(self) -> bool:
        return self.method.algorithm.combines

    def stored_as(self, labelings: Mapping[str, str]) -> str:
        """The name of its outcome. A combination is redone when a member that had failed succeeds."""
        if not self.combines:
            return self.key
        return digest(self.key, [labelings.get(member.key) for member in self.members])


def cells_of(job: "Job", source: Input, view: str) -> list[Cell]:
    """The cells of one view of one dataset, each once, in an order that the job's own does not affect."""
    view = source.view_for(view)
    first = _distinct(job, source, view, [entry for entry in job.entries if not entry.algorithm.combines], [])
    pool = [cell for cell in first if cell.constraint_set is None]
    return first + _distinct(job, source, view, [e for e in job.entries if e.algorithm.combines], pool)


def _distinct(job: "Job", source: Input, view: str, entries: list[Entry], pool: list[Cell]) -> list[Cell]:
    found: dict[tuple[str, int], Cell] = {}
    for entry in entries:
        if entry.inputs is None:
            members = [cell for cell in pool if cell.label_free]
        else:
            members = [cell for cell in pool if cell.method.algorithm.name in entry.inputs]
        for cell in _expand(job, source, view, entry, members):
            kept = found.setdefault((cell.key, cell.constraint_set or 0), cell)
            if kept is not cell:
                kept.params = kept.params | cell.params
                kept.label_free |= cell.label_free
    return [found[key] for key in sorted(found)]


def _expand(job: "Job", source: Input, view: str, entry: Entry, members: list[Cell]) -> Iterator[Cell]:
    combined = digest([member.key for member in members]) if entry.algorithm.combines else None
    members_are_free = all(member.label_free for member in members)
    sets: list[tuple[int | None, str | None]] = [(None, None)]
    if entry.use_constraints and source.constraint_sets:
        sets = [(number, pairs.digest) for number, pairs in enumerate(source.constraint_sets)]
    for params, label_free in entry.points(source.dataset.n_classes):
        repeats = range(job.settings.repeats if entry.draws_seed(params) else 1)
        for repeat, (number, pairs) in product(repeats, sets):
            yield Cell.of(
                entry,
                params,
                view,
                source.dataset.data_hash,
                seed=job.settings.seed,
                draw=repeat,
                constraints_hash=pairs,
                members_hash=combined,
                metric=source.metric,
                input=source,
                label_free=label_free and members_are_free,
                repeat=repeat,
                constraint_set=number,
                members=members,
            )
