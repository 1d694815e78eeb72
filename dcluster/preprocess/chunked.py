"""Datasets too large for one process: Parquet that the workers read in chunks.

The treatment is that of a dataset in memory, except that missing values and text features are refused.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dcluster.data.arrays import LARGEST_VALUE
from dcluster.data.chunks import raise_first
from dcluster.data.columns import as_numbers, as_text, find_column, has_cells, is_number, match_column
from dcluster.data.dates import holds_dates
from dcluster.data.formats import is_parquet
from dcluster.data.formats.parquet import as_table, count_values, open_parts
from dcluster.data.labels import NOISE, encode_target
from dcluster.data.limits import MAX_CELLS
from dcluster.data.locations import reading, redact, split_name
from dcluster.data.notes import Note, dropped, left_out
from dcluster.data.pieces import Piece, list_pieces, within_reach
from dcluster.data.table import Table
from dcluster.data.vectors import is_vector
from dcluster.errors import InputError
from dcluster.hashing import digest
from dcluster.parallel import compute
from dcluster.preprocess.dataset import Dataset
from dcluster.preprocess.dates import dates_left_out
from dcluster.preprocess.doubts import reason_to_leave_out
from dcluster.preprocess.fitting import no_features_error

LARGE_VALUES = 2**24
MAX_CLASSES = 100_000

_TOO_LARGE = "The data is so large that it is read in chunks, where nothing is"


class _Statistics(NamedTuple):
    """What a piece holds in each column."""

    low: np.ndarray  # infinite if all are missing
    high: np.ndarray
    first_missing: np.ndarray  # a row, or infinity
    checksums: np.ndarray


def is_large(location: str) -> bool:
    """Whether `location` is Parquet with more rows times columns than DCLUSTER_LARGE_VALUES."""
    limit = os.environ.get("DCLUSTER_LARGE_VALUES") or str(LARGE_VALUES)
    if not limit.isdecimal():
        raise InputError(f"DCLUSTER_LARGE_VALUES must be a whole number, not {limit!r}.")
    with reading(location):
        if not is_parquet(location):
            return False
        parts = open_parts(location)
        return parts.count_rows() * len(parts.schema) > int(limit)


def has_vectors(location: str, drop: Sequence[str]) -> bool:
    """Whether `location` is Parquet with a column of vectors that is not dropped.

    Raises:
        InputError: It has, and is too large for memory, where alone vectors are read.
    """
    with reading(location):
        if not is_parquet(location):
            return False
        parts = open_parts(location)
        unwanted = {match_column(name, parts.schema.names) for name in drop}
        names = [each.name for each in parts.schema if is_vector(each.type) and each.name not in unwanted]
        if names and (count := count_values(parts)) > MAX_CELLS:
            raise InputError(
                f"{redact(location)} holds {count:,} values. A table with a column of vectors, as "
                f"{names[0]!r} is, is read into memory, where the limit is {MAX_CELLS:,}. Use fewer rows, "
                "save each entry as a column of its own, or drop the column."
            )
    return bool(names)


def read_chunked(
    location: str, *, target: str | None = None, id: str | None = None, drop: Sequence[str] = ()
) -> Dataset:
    """The dataset at a Parquet location, with Dask arrays for X, y and the ids.

    The workers of the active client, or else threads, go through it once to check and hash it.
    """
    source, pieces = redact(location), list_pieces(location)
    if not pieces:
        raise InputError(f"{source} has no rows.")
    head = as_table(pa.table(next(pieces[0].batches(pieces[0].schema.names))), source)
    unwanted = [find_column(name, head.names, f"{source}: drop") for name in drop]
    target = target and find_column(target, head.names, f"{source}: target")
    id = id and find_column(id, head.names, f"{source}: id")

    notes, columns = list(map(dropped, unwanted)), []
    for name in head.names:
        kind = head.column(name).type
        if name in (target, id) and not has_cells(kind):
            raise InputError(f"{source}: column {name!r} is of type {kind}, which makes no target or id.")
        if name in (target, id, *unwanted):
            continue
        if reason := reason_to_leave_out(head, name, has_target=bool(target)):
            notes.append(left_out(name, reason))
        elif is_number(kind):
            columns.append(name)
        elif has_cells(kind):
            raise InputError(f"{source}: column {name!r} holds text. {_TOO_LARGE} encoded. Drop the column.")
        elif holds_dates(head.column(name)):
            notes.append(dates_left_out(name))
        else:
            notes.append(left_out(name, f"is of type {kind}"))
    if not columns:
        raise no_features_error(source, notes)

    used = list(dict.fromkeys([*columns, *filter(None, (target, id))]))
    rows = _Rows(within_reach(pieces, used), [len(piece) for piece in pieces])
    checksums, feature_notes = _features(rows, columns, source)
    features, data_hash = list(checksums), digest(sum(rows.sizes), *checksums.values())
    y, class_names, class_notes, target_hash = (
        _classes(rows, target, head) if target else (None, (), [], None)
    )
    return Dataset(
        name=split_name(location)[0],
        X=rows.array(partial(_matrix, features), np.float64, len(features)),
        y=y,
        feature_names=tuple(features),
        class_names=class_names,
        ids=rows.array(partial(_ids, id), object) if id else None,
        source=source,
        id_column=id or None,
        notes=(*notes, *feature_notes, *class_notes),
        data_hash=data_hash,
        target_hash=target_hash,
    )


class _Rows(NamedTuple):
    pieces: list[Any]  # or stand-ins for them
    sizes: list[int]

    def each(self, function: Callable[[Piece, int], Any], label: str) -> list:
        """`function(piece, its first row)` for every piece."""
        from dask import delayed

        pieces = zip(self.pieces, np.cumsum([0, *self.sizes[:-1]]), strict=True)
        tasks = [delayed(_attempt)(function, piece, start) for piece, start in pieces]
        return raise_first(compute(tasks, label=label))

    def array(self, function: Callable[[Piece], np.ndarray], dtype: Any, *width: int) -> Any:
        """The Dask array whose chunks are `function(piece)`."""
        import dask.array

        name = f"read-rows-{uuid4().hex}"
        graph = {(name, i, *(0 for _ in width)): (function, piece) for i, piece in enumerate(self.pieces)}
        return dask.array.Array(graph, name, (tuple(self.sizes), *zip(width)), dtype=dtype)


def _features(rows: _Rows, columns: list[str], source: str) -> tuple[dict[str, list[int]], list[Note]]:
    """The checksums of the columns that make features, and what became of the others."""
    found = _Statistics(
        *map(np.array, zip(*rows.each(partial(_statistics, columns), "Reading"), strict=True))
    )
    low, high = found.low.min(axis=0), found.high.max(axis=0)
    checksums, notes = {}, []
    for i, name in enumerate(columns):
        if low[i] > high[i]:
            notes.append(left_out(name, "is empty"))
        elif low[i] == high[i] and (low < high).any():
            notes.append(left_out(name, "is constant"))
        elif np.isfinite(row := found.first_missing[:, i].min()):
            raise InputError(
                f"{source}, row {row:.0f}: column {name!r} has a missing value. {_TOO_LARGE} filled in. "
                "Fill it in the file, or drop the column."
            )
        else:
            checksums[name] = found.checksums[:, i].sum(axis=0).tolist()
    if not checksums:
        raise no_features_error(source, notes)
    return checksums, notes


def _statistics(columns: list[str], piece: Piece, start: int) -> _Statistics:
    low, high, first_missing = np.full((3, len(columns)), [[np.inf], [-np.inf], [np.inf]])
    checksums = np.zeros((len(columns), 2), np.uint64)
    for values, spare in _float_batches(columns, piece):
        low, high = (
            np.fmin(low, np.fmin.reduce(values, axis=1)),
            np.fmax(high, np.fmax.reduce(values, axis=1)),
        )
        if low.min() < -LARGEST_VALUE or high.max() > LARGEST_VALUE:
            row, column = np.argwhere(np.abs(values.T) > LARGEST_VALUE)[0]
            raise InputError(
                f"{redact(piece.location)}, row {start + row}: column {columns[column]!r} has "
                f"{values[column, row]}. Values must be finite and within ±{LARGEST_VALUE:g}."
            )
        if np.isnan(values.min()):
            missing = np.isnan(values)
            rows = np.where(missing.any(axis=1), start + missing.argmax(axis=1), np.inf)
            first_missing = np.minimum(first_missing, rows)
        checksums += _checksums(values.view(np.uint64), start, spare.view(np.uint64))
        start += values.shape[1]
    return _Statistics(low, high, first_missing, checksums)


def _checksums(bits: np.ndarray, start: int, spare: np.ndarray) -> np.ndarray:
    """Two 64-bit sums along the last axis, of each value scrambled in place with its row number.

    Unlike a hash of the bytes, these add up to the same whatever the chunks. The constants are SplitMix64's.
    """
    rows, sums = np.arange(start, start + bits.shape[-1], dtype=np.uint64), []
    bits += np.multiply(rows, np.uint64(0x9E3779B97F4A7C15), out=rows)
    for multiplier in 0xBF58476D1CE4E5B9, 0x94D049BB133111EB:
        bits ^= np.right_shift(bits, 30, out=spare)
        bits *= np.uint64(multiplier)
        bits ^= np.right_shift(bits, 27, out=spare)
        sums.append(bits.sum(axis=-1))
    return np.stack(sums, axis=-1)


def _classes(rows: _Rows, target: str, head: Table) -> tuple[Any, tuple[str, ...], list[Note], str]:
    source, declared = head.source, pa.types.is_dictionary(head.column(target).type)
    found = rows.each(partial(_count_cells, target), "Listing classes")
    cells = pa.concat_tables(found).group_by("values", use_threads=False).aggregate([("counts", "sum")])
    _check_classes(len(cells), target, source)
    codes, class_names, _ = encode_target(
        cells["values"].dictionary_encode() if declared else cells["values"]
    )
    if not class_names:
        raise InputError(f"{source}: the target {target!r} gives no row a class.")
    n_noise = cells["counts_sum"].to_numpy()[codes == NOISE].sum()
    encode = partial(_codes, target, as_text(cells["values"]).combine_chunks(), codes)
    checksums = rows.each(partial(_checksum_codes, encode), "Reading classes")
    notes = [Note(f"{n_noise:,} rows are noise or have no class")] if n_noise else []
    return rows.array(encode, np.int32), class_names, notes, digest(np.sum(checksums, axis=0).tolist())


def _check_classes(count: int, target: str, source: str) -> None:
    if count > MAX_CLASSES:
        raise InputError(
            f"{source}: the target {target!r} has more than {MAX_CLASSES:,} different values. "
            "A target holds classes, not measurements or ids."
        )


def _count_cells(target: str, piece: Piece, _: int) -> pa.Table:
    counts = pa.Table.from_struct_array(_column(target, piece).value_counts())
    _check_classes(len(counts), target, redact(piece.location))
    return counts


def _codes(target: str, cells: pa.Array, codes: np.ndarray, piece: Piece) -> np.ndarray:
    column = pc.dictionary_encode(_column(target, piece).combine_chunks(), null_encoding="encode")
    return codes[pc.index_in(as_text(column.dictionary), cells).to_numpy()][column.indices.to_numpy()]


def _checksum_codes(encode: Callable[[Piece], np.ndarray], piece: Piece, start: int) -> np.ndarray:
    bits = encode(piece).astype(np.uint64)
    return _checksums(bits, start, np.empty_like(bits))


def _matrix(columns: list[str], piece: Piece) -> np.ndarray:
    matrix, start = np.empty((len(piece), len(columns))), 0
    for values, _ in _float_batches(columns, piece):
        matrix[start : start + values.shape[1]] = values.T
        start += values.shape[1]
    return matrix


def _float_batches(columns: list[str], piece: Piece) -> Iterator[np.ndarray]:
    """Each batch as (column, row), and a spare array like it.

    The memory is used again for the next batch. Dask's workers hand freed memory straight back to the
    system, and faulting it in again would cost more than reading the file.
    """
    buffer = np.empty((2, len(columns), 0))
    for batch in piece.batches(columns):
        if len(batch) > buffer.shape[2]:
            buffer = np.empty((2, len(columns), len(batch)))
        for row, column in zip(buffer[0], batch.columns, strict=True):
            row[: len(batch)] = as_numbers(column)
        yield buffer[:, :, : len(batch)]


def _column(name: str, piece: Piece) -> pa.ChunkedArray:
    column = pa.chunked_array([batch[name] for batch in piece.batches([name])])
    return as_text(column) if pa.types.is_dictionary(column.type) else column  # Dictionaries vary by piece.


def _ids(name: str, piece: Piece) -> np.ndarray:
    return as_text(_column(name, piece)).fill_null("").to_numpy(zero_copy_only=False)


def _attempt(function: Callable[[Piece, int], Any], piece: Piece, start: int) -> Any:
    try:
        return function(piece, start)
    except InputError as error:
        return error
