"""Loading a dataset from the first of its sources that works."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from dcluster.data import NOISE, redact
from dcluster.data.files.locations import reading
from dcluster.data.formats.parquet import open_parts
from dcluster.data.labels.label_files import label_columns
from dcluster.data.sources.references import is_clustbench
from dcluster.data.sources.roles import assign_roles, read_classes
from dcluster.data.sources.sources import find_copy, read_source
from dcluster.data.sources.spec import COLUMN_SETTINGS, DatasetSpec, Source, default_name, parse_spec
from dcluster.data.tables.arrays import is_lazy
from dcluster.data.tables.columns import match_column
from dcluster.data.tables.layout import Layout
from dcluster.data.tables.notes import Note
from dcluster.data.tables.table import Table, by_row
from dcluster.errors import InputError
from dcluster.hashing import array_digest
from dcluster.preprocess.datasets.chunked import is_large, read_chunked
from dcluster.preprocess.datasets.dataset import Dataset
from dcluster.preprocess.datasets.prepare import prepare
from dcluster.preprocess.datasets.subsets import subsample


def read_dataset(
    path: str | os.PathLike,
    *,
    target: str | None = None,
    id: str | None = None,
    drop: Sequence[str] = (),
    used: Sequence[str] = (),
    before_chunks: Callable[[], object] = lambda: None,
    **settings: Any,
) -> Dataset:
    """The dataset at a path or URL. The columns `target`, `id` and `drop` are kept out of the features.

    The columns `used` must make features, even if they hold dates or look like ids or classes.
    `settings` are further keys of a job's dataset, such as `separator`, `nominal`, `text` and `text_model`.
    """
    spec = parse_spec(path, target=target or None, id=id or None, drop=drop, **settings)
    return load_dataset(spec, used=used, before_chunks=before_chunks)


def load_dataset(
    spec: DatasetSpec,
    *,
    data_dir: str | os.PathLike | None = None,
    before_chunks: Callable[[], object] = lambda: None,
    used: Sequence[str] = (),
) -> Dataset:
    """The dataset that an entry describes.

    Its sources are tried in order. A file in `data_dir` that has the dataset's name stands in for all
    that would need a download; if it cannot be read, that is an error. `before_chunks` is called before
    large Parquet is read, which is the moment to start a cluster.
    """
    name = default_name(spec)
    if spec.labels:  # A copy may have its rows in another order.
        data_dir = None
    failures = []
    for source in spec.sources or (spec,):
        if source.is_remote and data_dir is not None and (copy := find_copy(name, Path(data_dir))):
            dataset = _load(Source(path=str(copy)), spec, name, before_chunks, used, is_copy=True)
            break
        try:
            dataset = _load(source, spec, name, before_chunks, used)
            break
        except InputError as error:
            failures.append(str(error))
    else:
        raise InputError(" Then: ".join(failures))
    if failures:
        passed_over = (Note(f"passed over a source: {failure}") for failure in failures)
        dataset = replace(dataset, notes=(*passed_over, *dataset.notes))
    dataset = replace(dataset, match_by=spec.match_by)
    if spec.labels:
        dataset = _with_reference(dataset, spec)
    return subsample(dataset, spec.max_rows) if spec.max_rows else dataset


def _load(
    source: Source,
    spec: DatasetSpec,
    name: str,
    before_chunks: Callable[[], object],
    used: Sequence[str],
    *,
    is_copy: bool = False,
) -> Dataset:
    unset = [key for key in COLUMN_SETTINGS if key not in source.model_fields_set]
    settings = source.model_copy(update={key: getattr(spec, key) for key in unset})
    layout = Layout.of(dict(source))
    needs_memory = settings.text or settings.missing == "drop"
    if source.location and not needs_memory and is_large(source.location):
        before_chunks()
        with reading(source.location):
            if is_copy:
                settings = _for_copy(settings, open_parts(source.location).schema.names)
            dataset = read_chunked(source.location, settings, used)
        return replace(dataset, name=name, layout=layout)
    table = read_source(source)
    if is_copy:
        settings = _for_copy(settings, table.names)
    elif spec.sources and table.target and not source.target:
        settings = settings.model_copy(update={"target": match_column(spec.target or "", table.names)})
    dataset = prepare(assign_roles(table, settings, used), name)
    return dataset if dataset.is_text_file else replace(dataset, layout=layout)


def _for_copy(settings: Source, names: list[str]) -> Source:
    """A copy may have been cleaned already, and then lacks some of the columns to drop or retype."""
    present = {
        key: tuple(column for column in columns if match_column(column, names))
        for key in ("drop", "numeric", "nominal")
        if (columns := getattr(settings, key)) != "all"
    }
    return settings.model_copy(update=present)


def _with_reference(dataset: Dataset, spec: DatasetSpec) -> Dataset:
    """The dataset with the classes in the entry's `labels`, and no longer any of its source's own."""
    file, *others = spec.files("labels")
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
