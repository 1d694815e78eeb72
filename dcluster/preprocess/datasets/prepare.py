"""From a table, a DataFrame or an array to a dataset."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from dcluster.data.cells.missing import UNDECLARED, Missing
from dcluster.data.large.chunks import with_known_chunks
from dcluster.data.large.table import LargeTable, partition_sizes
from dcluster.data.sources.roles import ColumnType, Roles, read_classes, read_ids
from dcluster.data.sources.spec import Source
from dcluster.data.tables.arrays import as_sparse, copy_matrix, is_lazy, is_sparse
from dcluster.data.tables.columns import find_column
from dcluster.data.tables.frames import as_column, as_frame, frame_table
from dcluster.data.tables.layout import UNKNOWN, Unsettled
from dcluster.data.tables.limits import check_shape
from dcluster.data.tables.notes import Note
from dcluster.errors import InputError
from dcluster.hashing import array_digest
from dcluster.preprocess.columns.encoder import Encoder
from dcluster.preprocess.columns.fitting import Encoded, fit_encoder, fit_matrix, joined, readable_columns
from dcluster.preprocess.columns.vectors import fit_sparse
from dcluster.preprocess.datasets.chunked import chunked_array, chunked_table, large_values
from dcluster.preprocess.datasets.dataset import Dataset

_VECTOR, _TEXT = "vector", "text"  # the names of columns that came without one


def prepare(roles: Roles, name: str, source: str | None = None) -> Dataset:
    """The dataset in a table whose columns have their roles."""
    table, is_id_found, roles = roles.table, not roles.id, roles.with_found_id()
    y, class_names, class_notes = (
        read_classes(table, roles.target, roles.noise) if roles.target else (None, (), [])
    )
    encoded = fit_encoder(roles)
    return replace(
        _dataset(encoded, source or table.source),
        name=name,
        table=readable_columns(roles, encoded.encoder),
        y=y,
        class_names=class_names,
        target_hash=None if y is None else array_digest(y),
        ids=read_ids(table, roles.id) if roles.id else None,
        id_column=roles.id,
        is_id_found=is_id_found,
        layout=table.layout or UNKNOWN,
        is_text_file=table.layout is not None,
        writing=table.writing,
        notes=(*roles.notes, *encoded.notes, *class_notes),
    )


def as_dataset(
    X: Any,
    *,
    text: Sequence[str] = (),
    text_model: str | os.PathLike[str] | None = None,
    numeric: Sequence[str] = (),
    used: Sequence[str] = (),
    unit: bool = True,
    missing: Missing | None = UNDECLARED,
) -> Dataset:
    """A copy of a caller's rows, all of them. A DataFrame's columns are treated as those of a file.

    Args:
        X: An array, a table, a sparse matrix, or a flat sequence of texts or of vectors. A large Dask array
            or DataFrame is not copied, but read in chunks.
        text: The columns to embed as text.
        text_model: A sentence model's name or folder, or "tfidf".
        numeric: The columns to read as numbers, or as days if they hold dates.
        used: The columns that must make features, even if they hold dates or look like ids or classes.
        unit: Whether sparse rows are scaled to length 1 before they are reduced.
        missing: The values that stand for gaps, and those that do not. With None, an array has no codes.
    """
    text, numeric, used = map(_names, (text, numeric, used))
    if is_lazy(X):
        if large := _in_chunks(X, text, numeric, used, missing):
            return large
        X = X.compute()
    frame = as_frame(X)
    if frame is None and (cells := as_column(X)) is not None:
        is_text = isinstance(cells.dropna().iloc[0], str)
        name = str(cells.name) if cells.name is not None else _TEXT if is_text else _VECTOR
        frame, text = cells.to_frame(name), text or ([name] if is_text and not numeric else [])
    if frame is not None:
        model = os.fspath(text_model) if text_model else None
        roles = _frame_roles(frame, text, numeric, used)
        return _of_frame(replace(roles, text_model=model, unit=unit, missing=missing or UNDECLARED))
    if text or text_model:
        raise InputError("text and text_model need X to be a DataFrame, or a flat sequence of strings.")
    dataset = _of_sparse(X, unit) if is_sparse(X) else _of_array(X, missing)
    for name in (*numeric, *used):
        find_column(name, [block.name for block in dataset.blocks], "X")
    return dataset


def _in_chunks(
    X: Any, text: list[str], numeric: list[str], used: list[str], missing: Missing | None
) -> Dataset | None:
    """None if X is better read into memory."""
    if hasattr(X, "columns"):
        if not any(sizes := partition_sizes(X)) or not len(X.columns):
            return None
        if text:
            check_shape("X", sum(sizes), len(X.columns))
            return None
        if len(table := LargeTable.of_frame(X, sizes)) * table.width <= large_values():
            return None
        said = missing or UNDECLARED
        settings = Source.model_construct(
            numeric=tuple(numeric), missing_values=said.values, not_missing=said.real
        )
        return replace(chunked_table(table, settings, used), source="a Dask DataFrame")
    if not hasattr(X, "chunks") or text or (X := with_known_chunks(X)).size <= large_values():
        return None
    return chunked_array(X, missing)


def _names(given: Any) -> list[str]:
    return [given] if isinstance(given, str) else [] if given is None else list(map(str, given))


def _of_array(X: Any, missing: Missing | None) -> Dataset:
    matrix = copy_matrix(X)
    names = tuple(map(str, range(matrix.shape[1])))
    return _dataset(fit_matrix(matrix, names, missing, is_named=False), "an array")


def _of_sparse(X: Any, unit: bool) -> Dataset:
    fitted = fit_sparse(_VECTOR, as_sparse(X), np.zeros(X.shape[0], bool), unit=unit)
    if isinstance(fitted, Note):
        raise InputError("X holds only zeros, so there is nothing to cluster.")
    return _dataset(joined(Encoder((fitted.column,), (_VECTOR,)), [fitted], fitted.notes), "a sparse matrix")


def _dataset(encoded: Encoded, source: str) -> Dataset:
    return Dataset(
        name="data",
        X=encoded.X,
        feature_names=encoded.encoder.feature_names,
        source=source,
        data_hash=array_digest(encoded.X),
        encoder=encoded.encoder,
        filled=encoded.filled,
        cells=encoded.cells,
        notes=tuple(encoded.notes),
    )


def _frame_roles(frame: pd.DataFrame, text: Sequence[str], numeric: list[str], used: list[str]) -> Roles:
    table = frame_table(frame)
    if not len(table):
        raise InputError(f"X must have rows and columns, but its shape is {frame.shape}.")
    kinds: dict[str, ColumnType] = {
        find_column(name, table.names, "X: numeric"): "numeric" for name in numeric
    }
    kinds |= {find_column(name, table.names, "X: text"): "text" for name in text}
    return Roles(table, table.names, kinds, used=[find_column(name, table.names, "X") for name in used])


def _of_frame(roles: Roles) -> Dataset:
    try:
        return prepare(roles, "data", "a DataFrame")
    except Unsettled as error:
        raise InputError(
            f"{error.args[0]} Correct it, drop the column, or make it categorical. If it marks a gap, "
            "list it under `missing`."
        ) from None
