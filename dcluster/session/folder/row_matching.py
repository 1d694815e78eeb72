"""A record of all fitted rows, by which a later version of the data finds them again."""

import numpy as np
import pandas as pd
import pyarrow as pa

from dcluster.data.labels.ids import as_ids, counts_lines
from dcluster.selection.task import Task
from dcluster.session.folder.row_keys import cell_hashes, joined, key_columns, positions, telling_columns

_NUMBER, _FIRST_IDS, _ALMOST_ALL = "number", 1000, 0.95


def row_record(task: Task) -> pa.Table:
    """Each fitted row's number, and hashes of its id and of its most telling cells."""
    cells = cell_hashes(task.dataset, telling_columns(task.dataset))
    return pa.table(
        {_NUMBER: task.records.numbers, **_ids(task), **{name: cells[name].to_numpy() for name in cells}}
    )


def places_in(record: pa.Table, task: Task, *, is_same_data: bool) -> np.ndarray:
    """The place of each fitted row in an earlier `row_record`, or -1. Ids count first, and then cells."""
    if is_same_data:
        return positions(task.records.numbers, record[_NUMBER].to_numpy())
    for name, ids in _ids(task).items():
        if name in record.column_names and ((found := positions(ids, record[name].to_numpy())) >= 0).any():
            return found
    if not (shared := [name for name in key_columns(task.dataset) if name in record.column_names]):
        return np.full(len(task.dataset.X), -1)
    now, then = cell_hashes(task.dataset, shared), record.select(shared).to_pandas()
    # A column that is in other units now is left out, if the others tell the rows apart as well.
    same = [
        name
        for name in shared
        if max(now[name].isin(then[name]).mean(), then[name].isin(now[name]).mean()) > 0.5
    ]
    if same and len(np.unique(joined(then[same]))) >= _ALMOST_ALL * len(np.unique(joined(then))):
        shared = same
    return positions(joined(now[shared]), joined(then[shared]))


def _ids(task: Task) -> dict[str, np.ndarray]:
    """The hashes of the ids, by a heading; or nothing. Ids that count the rows hold only if given as --id."""
    ids, whole = task.dataset.ids, task.whole
    if ids is None or (whole.is_id_found and counts_lines(as_ids(whole.ids[:_FIRST_IDS]))):
        return {}
    hashes = pd.util.hash_array(np.asarray(ids).astype(str).astype(object))
    return {f"id {whole.id_column}": hashes.view(np.int64)}
