"""`merge`: the runs of several folders as one, with its own analyses and report."""

import ast
import os
import shlex
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa

from dcluster.aliases import Location, TableRows
from dcluster.data import ConstraintSet
from dcluster.data.labels.constraints import NO_CONSTRAINTS
from dcluster.errors import DamageError, InputError
from dcluster.store import Results
from dcluster.store.folder import Folder
from dcluster.store.journal import open_journal, preview_journal
from dcluster.store.layout import JOB
from dcluster.store.merge import Union
from dcluster.store.results import distinct_folders
from dcluster.store.written import listed
from dcluster.study.inputs.ledger import BATCH_VALUES, Ledger
from dcluster.study.job.job import Job
from dcluster.study.job.measures import ALWAYS, BUILTIN, measure_rows
from dcluster.study.job.schema import Settings
from dcluster.study.job.sets import PlannedSet
from dcluster.study.records.records import conclude, record_run, table_names
from dcluster.study.stages.measures import WANTED, measure_value
from dcluster.study.stages.scores import Agreements
from dcluster.warn import warn

_LACKING_SCORES = f"""
    select name
    from (select distinct space, labeling, refit_cell from journal.labelled where view is not null) f
    cross join journal.indices anti join journal.index_values using (space, labeling, measure)
    where measure is not null and (not refits or refit_cell is null)
    union
    select name from journal.labelled cross join journal.indices
    anti join journal.index_cells using (fit_id, name) where measure is null and view is not null
    union
    select name from (from ({WANTED}) anti join journal.measured using (split, labeling, measure))
    join journal.measures using (measure)
    order by name"""

_LACKING_SETS = """
    select coalesce(label, algorithm) as name
    from (
        select dataset, label, algorithm, count(distinct constraint_set) as n_fitted
        from journal.cells where constraint_set is not null and role <> 'questions' group by all
    ) join (
        select dataset, count(*) as n_sets
        from journal.constraint_sets where coalesce(shared, true) group by all
    ) using (dataset)
    where n_fitted < n_sets group by all order by all"""

_KNOWN = {each.stored_as: each for each in (*BUILTIN.values(), *ALWAYS)}

_HELD_OUT = """
    select dataset, constraint_set, target_hash,
           list("row" order by "row") as rows, list(truth order by "row") as truth
    from journal.held_out join journal.datasets using (dataset) group by all"""

_LACKING_AGREEMENTS = """
    select distinct dataset, n_rows, s.constraint_set, labeling
    from journal.labelled join journal.constraint_sets s using (dataset) join journal.datasets using (dataset)
    anti join journal.agreements using (pairs, labeling)"""

_LACKING_MEASURES = f"""
    select dataset, n_rows, split, labeling, list(measure) as measures
    from (from ({WANTED}) anti join journal.measured using (split, labeling, measure))
    join journal.datasets using (dataset) group by all"""


def merge(folders: Iterable[Location], *, out: Location) -> Results:
    """Merge results folders into a new one, and analyse the union. Nothing is fitted, and no data is read.

    Equal fits and equal constraint sets appear once. A warning names what only some of the jobs computed.

    Parameters
    ----------
    folders : list of path
        The `out` of each run, on disk or at fsspec URLs. They are not changed. Where they differ, a success
        counts before a failure, and then the first folder.
    out : path
        A folder without results, or that of the same merge, which is then made again.

    Returns
    -------
    results : `Results`
        The tables in `out`.

    Raises
    ------
    InputError
        A folder has no journal, or one name stands for different datasets. Nothing was written.
    RunError
        A folder could not be read or written.

    Examples
    --------
    >>> import dcluster
    >>> for name in ("iris", "wine"):
    ...     job = {"datasets": [{"builtin": name}], "algorithms": [{"name": "ward"}], "indices": []}
    ...     _ = dcluster.run(job, out=name, workers=1, progress=False)
    >>> both = dcluster.merge(["iris", "wine"], out="both")
    >>> both.status()["dataset"].tolist()
    ['iris', 'wine']
    """
    sources = distinct_folders([folders] if isinstance(folders, str | os.PathLike) else folders)
    target = Folder(out)
    command = shlex.join(["dcluster", "merge", *(each.shown for each in sources), "--out", target.shown])
    text = f"# {' '.join(command.splitlines())}\n"
    _check_target(target, sources, text)
    union = Union(sources)
    with open_journal(target, table_names()) as journal:
        union.write_to(journal)
        ledger = Ledger(journal)
        settings = Settings(seed=_seed(ledger), indices=[], datasets=[{}], algorithms=[])
        record_run(journal, job := Job("merge", text, settings, datasets=[]))
        _rescore(ledger)
        conclude(journal, results := Results(target.shown), job)
        gaps = [*_gaps(ledger)]
    for gap in gaps:
        warn(f"{gap} To fill that in, run a job that has all of it into {target.shown}.")
    return results


def _check_target(target: Folder, sources: list[Folder], text: str) -> None:
    for source in sources:
        if f"{target.location.rstrip('/')}/".startswith(f"{source.location.rstrip('/')}/"):
            raise InputError(f"A merge leaves {source.shown} as it is, so its output must lie outside it.")
    try:
        journal = preview_journal(target)
    except DamageError:
        with open_journal(target, table_names()):  # which repairs it
            journal = preview_journal(target)
    last = Ledger(journal).rows("select job from journal.runs order by run desc limit 1")
    if last[0]["job"] != text if last else "outcomes" in journal.manifest.parts:
        raise InputError(
            f"{target.shown} holds other results. Choose a new folder; to keep these, merge them into it too."
        )


def _seed(ledger: Ledger) -> int:
    """The latest job's seed, for the analyses. A job's text is TOML, or a dict's repr, or a comment."""
    for row in ledger.rows("select job from journal.runs order by run desc"):
        for parse in (tomllib.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError):
                if content := parse(row["job"]):
                    return int(content.get("seed", 0))
    return 0


def _gaps(ledger: Ledger) -> Iterator[str]:
    for query, some in (_LACKING_SCORES, "fits have a value"), (_LACKING_SETS, "constraint sets have a fit"):
        if names := [row["name"] for row in ledger.rows(query)]:
            yield f"Only some of the {some} of {listed(names, most=5)}."
    pending = "select count(*) as n from journal.cells anti join journal.outcomes using (cell)"
    if count := ledger.rows(pending)[0]["n"]:
        yield f"The runs were unfinished, with {count:,} of their fits still to do."


def _rescore(ledger: Ledger) -> None:
    """Score the fits on other folders' constraint sets and held-out rows, from the stored tables alone."""
    splits = _record_splits(ledger)
    for labels, cases in _with_labels(ledger, _LACKING_AGREEMENTS):
        for rows in _agreements(ledger, labels, cases):
            ledger.journal.add(rows)
    for labels, cases in _with_labels(ledger, _LACKING_MEASURES):
        ledger.journal.add({"measured": [*_measured(splits, labels, cases)]})
    ledger.journal.flush()


def _record_splits(ledger: Ledger) -> dict[str | None, tuple[np.ndarray, np.ndarray]]:
    """The held-out rows and their classes, by key. Also stores the keys, which older folders lack."""
    splits, names = {}, {}
    for each in ledger.journal.query(_HELD_OUT).to_struct_array():
        rows, truth = (each[column].values.to_numpy() for column in ("rows", "truth"))
        name = PlannedSet(NO_CONSTRAINTS, held_out=rows).split(each["target_hash"].as_py())
        splits[name], names[each["dataset"].as_py(), each["constraint_set"].as_py()] = (rows, truth), name
    sets = [
        row | {"split": names.get((row["dataset"], row["constraint_set"]))}
        for row in ledger.rows("from journal.constraint_sets")
    ]
    measures = ledger.rows("from journal.measures") or [*measure_rows([])]
    tables = {"constraint_sets": sets, "measures": measures}
    ledger.journal.replace({name: pa.Table.from_pylist(rows, JOB[name]) for name, rows in tables.items()})
    return splits


def _with_labels(ledger: Ledger, query: str) -> Iterator[tuple[dict[str, np.ndarray], list[dict[str, Any]]]]:
    """A query's rows in batches of one dataset, with their labels. Fits made on a sample are left out."""
    rows = ledger.rows(f"from ({query}) order by dataset, labeling")
    for (_, n_rows), group in groupby(rows, key=lambda row: (row["dataset"], row["n_rows"])):
        cases = [[*each] for _, each in groupby(group, key=lambda row: row["labeling"])]
        size = max(1, BATCH_VALUES // n_rows)
        for start in range(0, len(cases), size):
            batch = [case for each in cases[start : start + size] for case in each]
            labels = ledger.journal.labelings({case["labeling"] for case in batch})
            if whole := [case for case in batch if len(labels[case["labeling"]]) == n_rows]:
                yield labels, whole


def _agreements(
    ledger: Ledger, labels: dict[str, np.ndarray], cases: list[dict[str, Any]]
) -> Iterator[TableRows]:
    query = "select constraint_set, a, b, link from journal.constraints where dataset = ?"
    links = ledger.journal.query(query, [cases[0]["dataset"]]).to_pandas()
    ordered = sorted(cases, key=lambda case: case["constraint_set"])
    for number, group in groupby(ordered, key=lambda case: case["constraint_set"]):
        names, own = [case["labeling"] for case in group], links[links["constraint_set"] == number]
        pairs, must = own[["a", "b"]].to_numpy(), (own["link"] == "must-link").to_numpy()
        stacked, sets = np.stack([labels[name] for name in names]), [ConstraintSet(pairs[must], pairs[~must])]
        yield Agreements(labelings=names, labels=stacked, sets=sets).step(None, 0)


def _measured(
    splits: dict[str | None, tuple[np.ndarray, np.ndarray]],
    labels: dict[str, np.ndarray],
    cases: list[dict[str, Any]],
) -> Iterator[dict[str, Any]]:
    """Yield the built-in measures' values. A user's own is skipped: a merge imports no code."""
    for case in (each for each in cases if each["split"] in splits):
        rows, truth = splits[case["split"]]
        found = labels[case["labeling"]][rows].astype(np.int32)
        for name in filter(_KNOWN.__contains__, case["measures"]):
            key = {"split": case["split"], "labeling": case["labeling"], "measure": name}
            yield key | measure_value(_KNOWN[name], truth.astype(np.int32), found)
