"""The hash by which stored answers without keys know their data.

It is of the features as they were made then: with medians in the gaps, NA as a gap, every column of numbers
as numbers, and no order among categories.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dcluster.data.categories import categories
from dcluster.data.columns import BLANK, as_numbers, as_text, has_cells, is_id_name
from dcluster.hashing import array_digest
from dcluster.preprocess import Dataset
from dcluster.preprocess.amounts import Amount, Date
from dcluster.preprocess.blocks import located
from dcluster.preprocess.doubts import is_named_as_target


def keyless_hash(dataset: Dataset) -> str | None:
    """None unless the dataset is a table in memory."""
    table, encoder = dataset.table, dataset.encoder
    if table is None or encoder is None:
        return None
    X, parts = dataset.unfilled, []
    columns = {column.name: column for column in encoder.columns}
    spans = {block.name: span for block, span in located(encoder.blocks)}
    for name in encoder.inputs:
        column = columns.get(name)
        if column and (column.kind == "vector" or isinstance(column, Date)):
            parts.append(np.where(np.isnan(X[:, spans[name]]), column.usual, X[:, spans[name]]))
        elif name in table.column_names and has_cells(table[name].type) and not isinstance(column, Amount):
            parts += _features(table[name], name, is_feature=column is not None)
    return array_digest(np.ascontiguousarray(np.hstack(parts), np.float64)) if parts else None


def _features(cells: pa.ChunkedArray, name: str, *, is_feature: bool) -> list[np.ndarray]:
    is_declared = pa.types.is_dictionary(cells.type)
    if not is_declared and (numbers := as_numbers(cells)) is not None:
        present = numbers[~np.isnan(numbers)]
        n_distinct = len(np.unique(present))
        is_id = is_id_name(name) and n_distinct > len(numbers) / 2
        if not is_feature and (is_id or is_named_as_target(name) or n_distinct < 2):
            return []
        return [np.where(np.isnan(numbers), np.median(present), numbers)[:, None]]
    if not is_feature:
        return []
    text = as_text(cells)
    if not is_declared:
        text = pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(BLANK)), None, text)
    codes, values = categories(text, as_written=True)
    indicators = np.eye(len(values) + int((codes < 0).any()))[codes]
    return [indicators[:, 1:] if indicators.shape[1] == 2 else indicators]
