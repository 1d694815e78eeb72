"""Some of a dataset's rows, in memory, as a dataset."""

from dataclasses import replace
from typing import Any

import numpy as np

from dcluster.data import NOISE
from dcluster.data.large.chunks import take_rows
from dcluster.data.tables.arrays import is_lazy
from dcluster.data.tables.columns import as_text
from dcluster.data.tables.notes import Note
from dcluster.hashing import array_digest, derive_seed
from dcluster.preprocess.columns.fitting import gaps_by_feature
from dcluster.preprocess.datasets.dataset import Dataset


def take(dataset: Dataset, rows: np.ndarray) -> Dataset:
    """The `rows`, which ascend. The encoder and the classes stay those of all rows."""

    def of(array: Any) -> Any:
        return take_rows(array, rows) if is_lazy(array) else None if array is None else array[rows]

    if (large := dataset.large_table) and (encoder := dataset.encoder):
        names = [*(column.name for column in encoder.columns), *large.head.names]
        table = large.take(rows, [*dict.fromkeys(names)])
        unfilled, readable = encoder.encode(table)[0], table.data.select(large.head.names)
        ids = dataset.id_column and as_text(table.column(dataset.id_column)).fill_null("").to_numpy()
        X, filled = encoder.fill(unfilled), gaps_by_feature(unfilled, dataset.feature_names)
    else:
        X, ids = np.ascontiguousarray(of(dataset.X)), of(dataset.ids)
        readable = None if dataset.table is None else dataset.table.take(rows)
        filled = {name: np.flatnonzero(np.isin(rows, each)) for name, each in dataset.filled.items()}
    y = of(dataset.y)
    return replace(
        dataset,
        X=X,
        filled=filled,
        lazy_unfilled=None,
        cells={name: each[rows] for name, each in dataset.cells.items()},
        table=readable,
        large_table=None,
        y=y,
        ids=ids,
        data_hash=array_digest(X),
        target_hash=None if y is None else array_digest(y),
    )


def subsample(dataset: Dataset, size: int) -> Dataset:
    """At most `size` rows in their original order. Which ones depends on the number of rows alone."""
    n_rows = len(dataset.X)
    if n_rows <= size:
        return dataset
    rng = np.random.default_rng(derive_seed("subsample", n_rows, size))
    taken = take(dataset, np.sort(rng.choice(n_rows, size, replace=False)))
    if (y := taken.y) is not None:
        present, y[y != NOISE] = np.unique(y[y != NOISE], return_inverse=True)
        names = tuple(dataset.class_names[code] for code in present)
        taken = replace(taken, class_names=names, target_hash=array_digest(y))
    return replace(
        taken, notes=(*taken.notes, Note(f"kept a random sample of {size:,} of the {n_rows:,} rows"))
    )
