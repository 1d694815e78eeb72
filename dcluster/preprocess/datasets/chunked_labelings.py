"""Clusterings in large Parquet, as Dask arrays of codes."""

from functools import partial
from typing import Any

import numpy as np

from dcluster.data import DataRows
from dcluster.data.labels.ids import as_ids, is_row_header, row_numbers, unpadded
from dcluster.data.labels.label_files import clustering_columns
from dcluster.data.labels.label_rows import id_columns, is_named_id
from dcluster.data.labels.noise import noise_names
from dcluster.data.large.table import Chunk, LargeTable, chunk_ids
from dcluster.data.tables.sampling import sample_rows
from dcluster.preprocess.datasets.chunked_classes import list_classes

_CHECKED_ROWS = 20_000


def read_large_labelings(
    location: str, data: DataRows, noise: Any = None
) -> tuple[dict[str, Any], list[str]] | None:
    """The clusterings by name, and notes. None if the rows have to be matched by id, which takes memory."""
    table = LargeTable.of_parquet(location, lambda _: ())
    if len(table) != data.n_rows:
        return None
    sample = table.take(sample_rows(len(table), _CHECKED_ROWS), table.columns)
    suspects = id_columns(sample, data)
    ids = [name for name in suspects if is_named_id(sample, name, data) or _is_in_order(table, name, data)]
    names, notes = clustering_columns(sample, ids)
    if {*suspects} & {*names} or (ids and data.match_by != "order" and not _is_in_order(table, ids[0], data)):
        return None
    marks = None if noise is None else noise_names(noise)
    found = {name: list_classes(table, name, two_signs=False, noise=marks) for name in names}
    notes += [f"left out {name!r}, which names the rows" for name in ids]
    notes += [note for classes in found.values() for note in classes.notes]
    return {name: classes.array(table) for name, classes in found.items()}, notes


def _is_in_order(table: LargeTable, name: str, data: DataRows) -> bool:
    """Whether every row of a column has the data's id, its own number, or an id where the data has none."""
    import dask.array as da

    cells = table.array(partial(chunk_ids, name), object)
    for _, ids in data.columns():
        ids = ids if isinstance(ids, da.Array) else da.from_array(as_ids(ids).to_numpy(), cells.chunks)
        if da.map_blocks(_are_equal, cells, ids.rechunk(cells.chunks, method="tasks"), dtype=bool).all():
            return True
    lowest, highest = np.transpose(table.each(partial(_offsets, name), "Checking ids"))
    if (lowest == highest).all() and {*lowest} in ({0}, {1}):
        may_be_ids = any((row_numbers(np.asarray(ids[:1])) >= 0).all() for _, ids in data.columns())
        return name not in dict(data.columns()) and (is_row_header(name) or not may_be_ids)
    return not any(data.columns()) and bool((row_numbers(table.head.column(name)) < 0).all())


def _are_equal(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    return unpadded(as_ids(ours)).to_numpy() == unpadded(as_ids(theirs)).to_numpy()


def _offsets(name: str, chunk: Chunk) -> tuple[int, int]:
    """The least and the most by which the cells exceed their rows' numbers."""
    offsets = row_numbers(chunk.column(name)) - np.arange(chunk.start, chunk.stop)
    return offsets.min(), offsets.max()
