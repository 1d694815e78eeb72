"""The data hash of dcluster 0.1.0, whose stored answers have no row keys and know their data only by it.

It hashes the features as 0.1.0 encoded them: with medians in the gaps, NA as a gap, every column of numbers
as numbers, and no order among categories.
"""

from collections.abc import Collection, Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dcluster.data.cells.categories import categories
from dcluster.data.large.table import Chunk
from dcluster.data.tables.columns import BLANK, as_numbers, as_text, has_cells, is_id_name
from dcluster.hashing import array_digest
from dcluster.preprocess import Dataset, Encoder
from dcluster.preprocess.checksums import checksums, matrix_digest
from dcluster.preprocess.columns.amounts import Amount, Date
from dcluster.preprocess.columns.blocks import located
from dcluster.preprocess.columns.columns import category_codes
from dcluster.preprocess.columns.doubts import is_named_as_target
from dcluster.preprocess.datasets.survey import telling_rows


def keyless_hashes(dataset: Dataset) -> Iterator[str]:
    """The hashes that a table may have had: with numeric categories read as numbers, or under --nominal."""
    if not (encoder := dataset.encoder):
        return
    large, table = dataset.large_table, dataset.table
    for nominal in dict.fromkeys(
        [(), tuple(each.name for each in encoder.columns if each.kind == "nominal")]
    ):
        if large:
            sample = telling_rows(large, encoder.inputs, nominal).data
            sums = large.each(partial(_checksums, encoder, nominal, sample), "Recognising the data")
            yield matrix_digest(len(large), sums)
        elif table is not None:
            yield array_digest(_matrix(encoder, nominal, dataset.unfilled, table, table))


def _checksums(encoder: Encoder, nominal: Collection[str], sample: pa.Table, chunk: Chunk) -> np.ndarray:
    sums = [
        checksums(_matrix(encoder, nominal, encoder.encode(table)[0], table.data, sample), first)
        for first, table in chunk.tables(encoder.inputs)
    ]
    return np.sum(sums, axis=0)


def _matrix(
    encoder: Encoder, nominal: Collection[str], unfilled: np.ndarray, table: pa.Table, fitted: pa.Table
) -> np.ndarray:
    X, parts = np.where(np.isnan(unfilled), encoder.usual, unfilled), []
    columns = {column.name: column for column in encoder.columns}
    spans = {block.name: span for block, span in located(encoder.blocks)}
    for name in encoder.inputs:
        column = columns.get(name)
        if column and (column.kind == "vector" or isinstance(column, Date)):
            parts.append(X[:, spans[name]])
        elif name in table.column_names and has_cells(table[name].type) and not isinstance(column, Amount):
            if name in nominal and as_numbers(fitted[name]) is not None:
                parts.append(X[:, spans[name]])
            else:
                parts += _features(table[name], fitted[name], name, is_feature=column is not None)
    return np.ascontiguousarray(np.hstack(parts or [X]), np.float64)


def _features(
    cells: pa.ChunkedArray, fitted: pa.ChunkedArray, name: str, *, is_feature: bool
) -> list[np.ndarray]:
    is_declared = pa.types.is_dictionary(cells.type)
    if not is_declared and (known := as_numbers(fitted)) is not None:
        present, numbers = known[~np.isnan(known)], as_numbers(cells)
        n_distinct = len(np.unique(present))
        is_id = is_id_name(name) and n_distinct > len(known) / 2
        if not is_feature and (is_id or is_named_as_target(name) or n_distinct < 2):
            return []
        numbers = np.full(len(cells), np.nan) if numbers is None else numbers
        return [np.where(np.isnan(numbers), np.median(present), numbers)[:, None]]
    if not is_feature:
        return []
    text = as_text(fitted)
    if not is_declared:
        text = pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(BLANK)), None, text)
    _, values = categories(text, as_written=True)
    indicators = np.eye(len(values) + bool(text.null_count))[category_codes(cells, values)]
    return [indicators[:, 1:] if indicators.shape[1] == 2 else indicators]
