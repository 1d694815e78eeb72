"""The union of several folders' journals: all their work, and their current plans."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, groupby
from typing import Any

import pyarrow as pa

from dcluster.errors import InputError
from dcluster.store import layout, sql
from dcluster.store.activity import live_claim
from dcluster.store.copies import refuse_copy
from dcluster.store.folder import Folder
from dcluster.store.journal import Journal, preview_journal
from dcluster.store.manifest import MANIFEST, load_manifest, require_manifest
from dcluster.store.tables import INT, TEXT, schema

PART_ROWS = 2**18

_SETS = """
    from sources.constraint_sets left join (
        select folder, dataset, constraint_set, md5(string_agg("row", ' ' order by "row")) as held_out
        from sources.held_out group by all
    ) using (folder, dataset, constraint_set)
    order by dataset, folder, constraint_set"""

# Every folder's planned fits. Equal ones have the same `fit`, and the one that stands for them is `kept`.
# The key of a combination or a choice depends on others' labels. Older folders have it in the plan itself.
_PLANNED = """
    create table planned as
    with placed as (
        select p.* replace (number as constraint_set, if(is_derived, null, p.cell) as cell),
               if(is_derived, coalesce(d.cell, p.cell), null) as derived_cell, status = 'ok' as is_ok
        from (select *, inputs is not null or algorithm = 'select' as is_derived from sources.plan) p
        left join numbers using (folder, dataset, constraint_set)
        left join sources.derived_cells d using (folder, fit_id)
        left join sources.outcomes o on o.folder = p.folder and o.cell = coalesce(d.cell, p.cell)
    ), grouped as (
        select *, dense_rank() over (
            order by dataset, constraint_set, view, algorithm, coalesce(label, algorithm), inputs, seed,
                     coalesce(cell, params)
        ) as fit
        from placed
    )
    select * replace (
        bool_or(label_free) over equal as label_free,
        coalesce(refit_cell, min(refit_cell) over equal) as refit_cell
    ), 1 = row_number() over (
        partition by fit
        order by role is not distinct from 'pool', is_derived and is_ok is not true, folder, fit_id
    ) as kept
    from grouped window equal as (partition by fit)"""

# Fits of different sets may have had one id. The first keeps it.
_IDS = """
    create table ids as
    select fit, if(
        row_number() over (partition by fit_id order by folder) = 1,
        fit_id, md5(concat_ws(' ', fit_id, constraint_set, cell, derived_cell))[:24]
    ) as id
    from planned where kept"""

Row = dict[str, Any]


def _renumbered(table: str, key: str = "dataset, number") -> str:
    """A table of sets, with the rows for each `key` from the first folder that has any."""
    return f"""
        select t.* replace (number as constraint_set)
        from sources.{table} t left join numbers using (folder, dataset, constraint_set)
        qualify folder = min(folder) over (partition by {key})"""


_JOB = {
    "datasets": """
        from sources.datasets
        qualify row_number() over (partition by dataset order by status <> 'ok', folder) = 1""",
    "plan": """
        with members as (
            select owner as fit, list(id order by position) as member_ids
            from (
                select folder, fit as owner, unnest(inputs) as fit_id,
                       generate_subscripts(inputs, 1) as position
                from planned where kept
            ) join planned using (folder, fit_id) join ids using (fit) group by owner
        )
        select p.* replace (id as fit_id, coalesce(member_ids, inputs) as inputs)
        from planned p join ids using (fit) left join members using (fit) where kept""",
    "derived_cells": """
        select id as fit_id, derived_cell as cell
        from planned join ids using (fit) where kept and derived_cell is not null""",
    "index_cells": """
        select id as fit_id, name, c.cell, c.reason
        from sources.index_cells c join planned using (folder, fit_id) join ids using (fit)
        qualify row_number() over (partition by id, name order by c.cell is null, folder) = 1""",
    "constraints": _renumbered("constraints"),
    "held_out": _renumbered("held_out"),
    "points": "from sources.points qualify folder = min(folder) over (partition by dataset, view)",
    # Clusters are described only where there is a single choice.
    "profiled_features": """
        from sources.profiled_features
        where (select count(*) from planned where kept and algorithm = 'select') = 1
            and (select count(distinct dataset) from sources.datasets) = 1
        qualify folder = min(folder) over ()""",
    "measures": """
        select * replace (
            if(position is null, null, row_number() over (order by position is null, folder, position) - 1)
            as position
        ) from (
            from sources.measures
            qualify row_number() over (partition by name order by position is null, folder) = 1
        )""",
    "indices": """
        from sources.indices
        qualify row_number() over (partition by name order by length(measure) desc, measure desc) = 1""",
    # A row without a set gives the R-value of a dataset that has none.
    "overlap_plan": f"""
        from ({_renumbered("overlap_plan", "dataset, view, number, k_rule")})
        qualify constraint_set is not null or count(constraint_set) over (partition by dataset, view) = 0""",
    "runs": """
        select * replace (row_number() over (order by started, job_name) as run)
        from (select distinct * exclude (folder) replace (0 as run) from sources.runs)""",
}

# What folders must agree on: the rows that say it, the columns that name it, and the message.
_RENAME = "Give one of them another name in its job, and run that again: no fit is redone."
_LOADED = "datasets where status = 'ok'"
_AGREED = {
    "data_hash": (_LOADED, "dataset", f"has different features in {{}}. {_RENAME}"),
    "target_hash": (_LOADED, "dataset", f"has different classes in {{}}. {_RENAME}"),
    "coalesce(metric, 'euclidean')": (_LOADED, "dataset", f"has different metrics in {{}}. {_RENAME}"),
    "space": ("plan where view is not null", "dataset, view", f"is made differently in {{}}. {_RENAME}"),
    "params": (
        "plan where algorithm = 'select'",
        "dataset",
        "has different settings of [select] in {}. Query the folders together instead.",
    ),
}


class Union:
    """Several results folders that can be merged. They are only read."""

    def __init__(self, folders: Sequence[Folder]) -> None:
        self._folders, self._journals = folders, [*map(_source, folders)]
        with sql.explained(*folders):
            self._connection = sql.connect_journals({each.folder: each.manifest for each in self._journals})
            self._check()
            sets, numbers = unite_sets(sql.fetch(self._connection, _SETS).to_pylist())
            self._sets = pa.Table.from_pylist(sets, layout.JOB["constraint_sets"])
            columns = schema(folder=INT, dataset=TEXT, constraint_set=INT, number=INT)
            self._connection.register("numbers", pa.Table.from_pylist(numbers, columns))
            self._connection.execute(f"{_PLANNED}; {_IDS}")

    def write_to(self, journal: Journal) -> None:
        """Make it the whole of a journal, in one commit."""
        tables = {name: self._rows(_best_attempts(name), layout.WORK[name]) for name in layout.KEYS}
        for name, query in _JOB.items():
            tables[name] = self._rows(f"from ({query}) order by all", layout.JOB[name])
        with sql.explained(*self._folders):
            journal.rewrite({**tables, "labelings": self._labelings(), "constraint_sets": [self._sets]})

    def _check(self) -> None:
        for value, (rows, key, message) in _AGREED.items():
            query = f"""
                select {key}, list(folder order by folder) as folders
                from (select {key}, min(folder) as folder from sources.{rows} group by {key}, {value})
                group by {key} having count(distinct folder) > 1 order by {key} limit 1"""
            for row in sql.fetch(self._connection, query).to_pylist():
                subject = f"view {row['view']!r} of" if "view" in row else "dataset"
                places = " and ".join(self._folders[number].shown for number in row["folders"])
                raise InputError(f"The {subject} {row['dataset']!r} {message.format(places)}")

    def _rows(self, query: str, columns: pa.Schema) -> Iterator[pa.Table]:
        for batch in self._connection.sql(query).to_arrow_reader(PART_ROWS):
            yield pa.table(batch).select(columns.names).cast(columns)

    def _labelings(self) -> Iterator[pa.Table]:
        """Part by part, since they need not fit in memory."""
        seen: set[str] = set()
        for part in (part for journal in self._journals for part in journal.parts("labelings")):
            hashes = part["labeling"].to_pylist()
            yield part.filter(pa.array([each not in seen for each in hashes], pa.bool_()))
            seen.update(hashes)


def _source(folder: Folder) -> Journal:
    refuse_copy(folder, "merged")
    require_manifest(folder)
    if load_manifest(folder) is None:
        raise InputError(f"There are no dcluster results in {folder.shown}: it has no {MANIFEST}.")
    if claim := live_claim(folder):
        raise InputError(f"{folder.shown} is in use by a run ({claim.holder}). Merge it when that has ended.")
    return preview_journal(folder)


def _best_attempts(table: str) -> str:
    """A success before a failure, and then the first folder's. Any later attempt will supersede these."""
    if "status" in layout.WORK[table].names:
        best = f"row_number() over (partition by {layout.KEYS[table]} order by status <> 'ok', folder) = 1"
    else:
        best = "folder = min(folder) over (partition by cell)"
    return f"select * replace (0 as attempt) from sources.{table} qualify {best}"


def unite_sets(rows: Iterable[Row]) -> tuple[list[Row], list[Row]]:
    """The distinct sets, and for each given one the `number` that it has among them.

    `rows` are those of `journal.constraint_sets` in the order of dataset and folder, with `folder`, and with
    `held_out`, a hash of those rows. A set keeps the number that it first had, unless that is taken.
    """
    sets, numbers = [], []
    for dataset, of_dataset in groupby(rows, key=lambda row: row["dataset"]):
        united: dict[int, Row] = {}
        for folder, of_folder in groupby(of_dataset, key=lambda row: row["folder"]):
            own = {row["constraint_set"]: row for row in of_folder}
            for old, new in _numbers(own, united).items():
                known = {key: value for key, value in united.get(new, {}).items() if value is not None}
                is_older = own[old]["origin"] is None
                united[new] = own[old] | {"numbered": is_older or own[old]["numbered"]} | known
                united[new]["constraint_set"] = new
                numbers.append({"folder": folder, "dataset": dataset, "constraint_set": old, "number": new})
        sets += [united[number] for number in sorted(united)]
    return sets, numbers


def _numbers(own: dict[int, Row], united: dict[int, Row]) -> dict[int, int]:
    """No two sets of one folder become one, although those of a small dataset may be equal."""
    alike = defaultdict(list)
    for number, row in united.items():
        alike[row["pairs"], row["held_out"]].append(number)
    found: dict[int, int] = {}
    for is_same in (_have_one_origin, _may_have_one_origin):
        for old, row in own.items():
            others = alike[row["pairs"], row["held_out"]] if old not in found else []
            if same := [number for number in others if is_same(row, united[number])]:
                found[old] = same[0]
                others.remove(same[0])
    found |= {old: old for old in own if old not in found and old not in united}
    taken = {*united, *found.values()}
    free = (number for number in count() if number not in taken)
    return {old: found[old] if old in found else next(free) for old in own}


def _have_one_origin(a: Row, b: Row) -> bool:
    return a["origin"] == b["origin"]


def _may_have_one_origin(a: Row, b: Row) -> bool:
    """Older folders record no origin, and one file may go by two names."""
    if a["shared"] is False or b["shared"] is False:
        return False
    return None in (a["origin"], b["origin"]) or a["source"] == b["source"] == "file"
