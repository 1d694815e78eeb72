"""Giving a dataset the classes that a file of labels holds."""

from dataclasses import replace
from typing import Any

import pyarrow as pa

from dcluster.data import NOISE, DatasetSpec, redact
from dcluster.data.labels.label_files import label_columns
from dcluster.data.sources.references import is_clustbench
from dcluster.data.sources.roles import read_classes
from dcluster.data.tables.arrays import is_lazy
from dcluster.data.tables.notes import Note
from dcluster.data.tables.table import Table, by_row
from dcluster.errors import InputError
from dcluster.hashing import array_digest
from dcluster.preprocess.datasets.dataset import Dataset


def with_reference(dataset: Dataset, spec: DatasetSpec) -> Dataset:
    """The dataset with the classes in the entry's `labels`, and no longer any of its source's own."""
    file, *others = spec.label_files()
    if others:
        raise InputError(f"labels names {len(others) + 1} files, and one dataset has one file of classes.")
    shown, noise = redact(file), ("0",) if spec.noise is None and is_clustbench(file) else spec.noise
    columns, said = label_columns(file, dataset.rows())
    if len(columns) > 1:
        raise InputError(
            f"{shown} has {len(columns):,} columns of labels. Give each reference a file of its own, "
            "and list them under labels."
        )
    (name,) = columns
    said = [] if is_clustbench(file) else said  # That it has no header is part of the layout.
    y, class_names, notes = read_classes(Table(shown, pa.table(columns), by_row(shown)), name, noise)
    return replace(
        dataset,
        y=_chunked_like(dataset.X, y) if is_lazy(dataset.X) else y,
        class_names=class_names,
        target_hash=array_digest(y),
        n_lazy_noise=int((y == NOISE).sum()),
        notes=(*dataset.notes, *(Note(f"labels: {each}") for each in said), *notes),
    )


def _chunked_like(X: Any, y: Any) -> Any:
    import dask.array as da

    return da.from_array(y, chunks=(X.chunks[0],))
