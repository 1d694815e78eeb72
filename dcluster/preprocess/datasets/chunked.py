"""Datasets too large for one process: the encoder is fitted on some rows, and applied to each chunk."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from dcluster.data.cells.missing import CODES, Missing
from dcluster.data.files.locations import reading
from dcluster.data.formats import is_parquet
from dcluster.data.formats.parquet import count_values, open_parts
from dcluster.data.large.chunks import Chunks
from dcluster.data.large.table import Chunk, LargeTable, chunk_ids
from dcluster.data.sources.roles import cells_of, name_roles
from dcluster.data.sources.spec import Source
from dcluster.data.tables.arrays import as_matrix
from dcluster.data.tables.columns import match_column
from dcluster.data.tables.notes import Action, Note, added_up
from dcluster.errors import InputError
from dcluster.preprocess.checksums import checksums, matrix_digest
from dcluster.preprocess.columns.encoder import Encoder
from dcluster.preprocess.columns.fitting import fit_encoder, readable_columns
from dcluster.preprocess.datasets.blanks import fill_chunk
from dcluster.preprocess.datasets.chunked_labelings import list_classes
from dcluster.preprocess.datasets.dataset import Dataset
from dcluster.preprocess.datasets.survey import telling_rows

LARGE_VALUES = 2**24


def large_values() -> int:
    """The most values of data that is read into memory although it could be read in chunks."""
    limit = os.environ.get("DCLUSTER_LARGE_VALUES") or str(LARGE_VALUES)
    if not limit.isdecimal():
        raise InputError(f"DCLUSTER_LARGE_VALUES must be a whole number, not {limit!r}.")
    return int(limit)


def is_large(location: str) -> bool:
    """Whether `location` is Parquet with more than `large_values`."""
    limit = large_values()
    with reading(location):
        return is_parquet(location) and count_values(open_parts(location)) > limit


def read_chunked(location: str, settings: Source, used: Sequence[str] = ()) -> Dataset:
    """The dataset at a Parquet location, with Dask arrays for X, y and the ids."""

    def dropped(names: list[str]) -> set[str | None]:
        kept = {match_column(name, names) for name in (settings.target, settings.id) if name}
        return {match_column(name, names) for name in settings.drop} - kept

    return chunked_table(LargeTable.of_parquet(location, dropped), settings, used)


def chunked_table(table: LargeTable, settings: Source, used: Sequence[str] = ()) -> Dataset:
    """The workers of the active client, or else threads, go through it to survey it, and to hash it."""
    roles = name_roles(table.head, settings, used)
    for role, name in (("target", roles.target), ("id", roles.id)):
        if name:
            cells_of(table.head, name, role)
    nominal = [name for name, kind in roles.kinds.items() if kind == "nominal"]
    roles = replace(roles, table=telling_rows(table, roles.features, nominal), n_rows=len(table))
    if not roles.id and (found := roles.with_found_id().id) and table.names_each_row(found):
        roles = replace(roles, id=found)
    encoder, _, fitting_notes, _, _ = fit_encoder(roles)
    width = len(encoder.feature_names)
    table = table.narrowed(width)
    sums, said = zip(*table.each(partial(_check, encoder), "Checking"), strict=True)
    notes = [
        *roles.notes,
        *(note for note in fitting_notes if note.action not in (Action.FILLED, Action.BLANKED)),
    ]
    if filled := added_up(note for each in said for note in each if not _is_category(note, encoder)):
        sampled = f"took those values from a sample of {len(roles.table):,} rows"
        notes += [*filled, *[Note(sampled)] * (len(roles.table) < len(table))]
    dataset = Dataset(
        name="data",
        X=table.array(partial(_filled, encoder), np.float64, width),
        lazy_unfilled=table.array(partial(_unfilled, encoder), np.float64, width),
        feature_names=encoder.feature_names,
        source=table.source,
        data_hash=matrix_digest(len(table), sums),
        encoder=encoder,
        large_table=replace(table, head=replace(table.head, data=readable_columns(roles, encoder)[:0])),
        ids=table.array(partial(chunk_ids, roles.id), object) if roles.id else None,
        id_column=roles.id,
        is_id_found=not settings.id,
        notes=tuple(notes),
    )
    return _with_target(dataset, table, roles.target, roles.noise) if roles.target else dataset


def chunked_array(X: Any, missing: Missing | None) -> Dataset:
    """A Dask array of numbers, whose values are checked as those of any array are.

    One that may have codes for gaps is read as a table. Without a `missing`, it has none.
    """
    chunks = Chunks.from_dask(X)
    sums, ends = zip(*chunks.each(_check_block, "Checking"), strict=True)
    X = X[:, None] if X.ndim == 1 else X
    X = X.rechunk((tuple(np.diff(chunks.starts).tolist()), -1), method="tasks").astype(np.float64)
    if missing and (missing.values or np.isin([np.min(ends, (0, 1)), np.max(ends, (0, 1))], CODES).any()):
        import dask.dataframe

        table = LargeTable.of_frame(dask.dataframe.from_dask_array(X), X.chunks[0])
        settings = Source.model_construct(
            numeric="all", missing_values=missing.values, not_missing=missing.real
        )
        return replace(chunked_table(table, settings), source="a Dask array")
    return Dataset(
        name="data",
        X=X,
        feature_names=tuple(map(str, range(chunks.n_features))),
        source="a Dask array",
        data_hash=matrix_digest(chunks.shape[0], sums),
    )


def encode_chunk(encoder: Encoder, names: Sequence[str], chunk: Chunk) -> tuple[np.ndarray, list[Note]]:
    """The features that the columns of those `names` make, with NaN for gaps; and notes on the cells."""
    matrix, notes = np.empty((len(chunk), len(encoder.feature_names))), []
    for first, table in chunk.tables(names):
        matrix[first - chunk.start :][: len(table)], said = encoder.encode(table)
        notes += said
    return matrix, added_up(notes)


def _filled(encoder: Encoder, chunk: Chunk) -> np.ndarray:
    return fill_chunk(encoder, _unfilled(encoder, chunk), chunk.start)


def _unfilled(encoder: Encoder, chunk: Chunk) -> np.ndarray:
    return encode_chunk(encoder, [column.name for column in encoder.columns], chunk)[0]


def _check(encoder: Encoder, chunk: Chunk) -> tuple[np.ndarray, list[Note]]:
    matrix, notes = encode_chunk(encoder, [column.name for column in encoder.columns], chunk)
    return checksums(fill_chunk(encoder, matrix, chunk.start), chunk.start), notes


def _check_block(block: np.ndarray, start: int) -> tuple[np.ndarray, list[np.ndarray]]:
    """The checksums, and each column's least and greatest value."""
    matrix = as_matrix(block, first_row=start)
    return checksums(matrix, start), [matrix.min(axis=0), matrix.max(axis=0)]


def _is_category(note: Note, encoder: Encoder) -> bool:
    """That gaps are a category has been said already."""
    return any(each.kind == "nominal" and each.name == note.column for each in encoder.columns)


def _with_target(dataset: Dataset, table: LargeTable, target: str, marks: Sequence[str] | None) -> Dataset:
    classes = list_classes(table, target, noise=marks)
    if not classes.names:
        raise InputError(f"{table.source}: the target {target!r} gives no row a class.")
    noise = Note(f"{classes.n_noise:,} rows are noise or have no class", Action.UNLABELLED)
    return replace(
        dataset,
        y=classes.array(table),
        class_names=classes.names,
        target_hash=classes.digest(table),
        n_lazy_noise=classes.n_noise,
        notes=(*dataset.notes, *map(Note, classes.notes), *[noise] * (classes.n_noise > 0)),
    )
