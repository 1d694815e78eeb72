"""The numbers of constraint sets, which stay as they are when a job grows in its folder."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count
from typing import Any

from dcluster.study.inputs.inputs import Input
from dcluster.study.inputs.ledger import Ledger
from dcluster.study.job.sets import SUGGESTED, PlannedSet

Row = dict[str, Any]


def numbered(inputs: Iterable[Input], ledger: Ledger) -> list[Input]:
    """Number the datasets' constraint sets, keeping the numbers from the folder's last plan.

    A new set takes the number that it has in other datasets if that is free, and else the lowest free one. In
    a new folder, a dataset's sets thus count from 0 in their order.
    """
    earlier = defaultdict(list)
    for row in ledger.rows("from journal.constraint_sets order by dataset, constraint_set"):
        earlier[row["dataset"]].append(row)
    inputs = sorted(inputs, key=lambda each: each.name)
    kept = {each.name: dict(_recognised(each.sets, earlier[each.name])) for each in inputs}
    usual = {each.origin: each.number for sets in kept.values() for each in sets.values()}
    return [replace(each, sets=_completed(each.sets, kept[each.name], usual)) for each in inputs]


def _recognised(sets: list[PlannedSet], earlier: list[Row]) -> Iterator[tuple[int, PlannedSet]]:
    """Yield the position of each set that the last plan had too, and the set with its old number.

    Older folders know a set only by its pairs. Suggested pairs change with `select`, so they match by size.
    """
    known = defaultdict(list)
    for row in earlier:
        known[row["origin"] or row["pairs"]].append(row)
    by_size, current = defaultdict(list), {each.constraints.digest for each in sets}
    for row in earlier:
        if row["origin"] is None and row["pairs"] not in current:
            by_size[row["n_constraints"]].append(row)
    for position, each in enumerate(sets):
        alike = by_size[each.size] if each.source == SUGGESTED else []
        if rows := known[each.origin] or known[each.constraints.digest] or alike:
            row = rows.pop(0)
            is_numbered = row["origin"] is None or bool(row["numbered"])
            yield position, replace(each, number=row["constraint_set"], numbered=is_numbered)


def _completed(
    sets: list[PlannedSet], kept: dict[int, PlannedSet], usual: dict[str | None, int]
) -> list[PlannedSet]:
    done, taken = dict(kept), {each.number for each in kept.values()}
    for position, each in enumerate(sets):
        if position not in done and each.origin in usual and usual[each.origin] not in taken:
            done[position] = replace(each, number=usual[each.origin])
            taken.add(usual[each.origin])
    free = (number for number in count() if number not in taken)
    return [done.get(position) or replace(each, number=next(free)) for position, each in enumerate(sets)]
