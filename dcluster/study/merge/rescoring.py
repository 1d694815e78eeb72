"""Scoring merged fits on the constraint sets of other folders, from the stored tables alone."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa

from dcluster.aliases import TableRows
from dcluster.data import ConstraintSet
from dcluster.data.labels.constraints import NO_CONSTRAINTS
from dcluster.store.layout import JOB
from dcluster.study.inputs.ledger import BATCH_VALUES, Ledger
from dcluster.study.job.measures import ALWAYS, BUILTIN, measure_rows
from dcluster.study.job.sets import PlannedSet
from dcluster.study.stages.measures import WANTED, measure_value
from dcluster.study.stages.scores import Agreements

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


def rescore(ledger: Ledger) -> None:
    """Add the agreements, and dcluster's own measures on held-out rows, that the journal lacks."""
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
    tables = {
        "constraint_sets": sets,
        "measures": ledger.rows("from journal.measures") or [*measure_rows([])],
    }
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
    query = (
        "select constraint_set, a, b, link = 'must-link' as must from journal.constraints where dataset = ?"
    )
    links = ledger.journal.query(query, [cases[0]["dataset"]]).to_pandas()
    ordered = sorted(cases, key=lambda case: case["constraint_set"])
    for number, group in groupby(ordered, key=lambda case: case["constraint_set"]):
        names, own = [case["labeling"] for case in group], links[links["constraint_set"] == number]
        pairs, must = own[["a", "b"]].to_numpy(), own["must"].to_numpy()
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
