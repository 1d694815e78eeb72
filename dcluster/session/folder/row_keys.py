"""Recognising rows by their values, after rows or columns of the data were added, removed or moved."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from dcluster.data.tables.arrays import is_lazy
from dcluster.preprocess import Dataset
from dcluster.preprocess.checksums import row_hashes
from dcluster.preprocess.columns.blocks import located
from dcluster.preprocess.columns.columns import Nominal
from dcluster.preprocess.datasets.subsets import take

Key = dict[str, int]
"""The hashes of a row's cells in some columns that make features."""

_MOST_COLUMNS, _COMPARED_COLUMNS, _COMPARED_ROWS = 16, 200, 1000


def telling_columns(dataset: Dataset) -> list[str]:
    """The columns that tell the most rows apart, for `keys_of`."""
    names = [*key_columns(dataset)]
    hashes = cell_hashes(
        take(dataset, np.arange(min(len(dataset.X), _COMPARED_ROWS))),
        names[:: -(-len(names) // _COMPARED_COLUMNS)],
    )
    return hashes.nunique().nlargest(_MOST_COLUMNS).index.tolist()


def keys_of(dataset: Dataset, columns: Sequence[str]) -> list[Key]:
    """The key of each row of a dataset in memory."""
    return [dict(zip(columns, row, strict=True)) for row in cell_hashes(dataset, columns).to_numpy().tolist()]


def find_keys(dataset: Dataset, keys: Mapping[str, Key], likely: Mapping[str, int]) -> dict[str, int]:
    """The row that has each key, by the key's name. A row that has left the data is left out.

    The `likely` rows are tried first. For data in chunks, no other rows are tried.
    """
    present, by_columns, found = key_columns(dataset), defaultdict(list), dict[str, int]()
    for name, key in keys.items():
        by_columns[tuple(column for column in key if column in present)].append(name)
    for columns, names in by_columns.items():
        if columns:
            wanted = joined(pd.DataFrame([[keys[name][each] for each in columns] for name in names]))
            rows = _at_their_numbers(dataset, columns, wanted, np.array([likely[name] for name in names]))
            if (rows < 0).any() and not is_lazy(dataset.X):
                rows = _anywhere(dataset, columns, wanted)
            found |= {name: row for name, row in zip(names, rows.tolist(), strict=True) if row >= 0}
    return found


def positions(keys: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Where each key is, or -1. The second of two equal keys finds the second, and so on."""

    def distinct(values: np.ndarray) -> np.ndarray:
        return values + pd.Series(values).groupby(values).cumcount().to_numpy()

    return pd.Index(distinct(among)).get_indexer(pd.Index(distinct(keys)))


def _at_their_numbers(
    dataset: Dataset, columns: Sequence[str], wanted: np.ndarray, numbers: np.ndarray
) -> np.ndarray:
    is_same = (numbers >= 0) & (numbers < len(dataset.X))
    if is_same.any():
        rows, at = np.unique(numbers[is_same], return_inverse=True)
        is_same[is_same] = joined(cell_hashes(take(dataset, rows), columns))[at] == wanted[is_same]
    return np.where(is_same, numbers, -1)


def _anywhere(dataset: Dataset, columns: Sequence[str], wanted: np.ndarray) -> np.ndarray:
    """Search all rows for the keys. A key is not found if it matches rows that differ in other columns."""
    ours = joined(cell_hashes(dataset, columns))
    fits = np.isin(ours, wanted)
    variants = pd.Series(row_hashes(dataset.X[fits]) if fits.any() else []).groupby(ours[fits]).nunique()
    return np.where(np.isin(wanted, variants.index[variants == 1]), positions(wanted, ours), -1)


def key_columns(dataset: Dataset) -> dict[str, int]:
    """Each column's position, by its type and name. A column whose type changed counts as a new one."""
    fitted = dataset.encoder.columns if dataset.encoder else ()
    kinds = [type(column).__name__ for column in fitted] or ["Numeric"] * len(dataset.blocks)
    return {
        f"{kind} {block.name}": j for j, (kind, block) in enumerate(zip(kinds, dataset.blocks, strict=True))
    }


def cell_hashes(dataset: Dataset, columns: Sequence[str]) -> pd.DataFrame:
    """A hash of each cell in some of the `key_columns`."""
    X, places, spans, found = dataset.unfilled, key_columns(dataset), [*located(dataset.blocks)], {}
    for name in columns:
        block, span = spans[places[name]]
        column = dataset.encoder and dataset.encoder.columns[places[name]]
        if isinstance(column, Nominal):
            hashes = pd.util.hash_array(np.array([each or "" for each in column.categories], object))
            found[name] = hashes[column.codes(X[:, span])]
        else:
            found[name] = dataset.cells[block.name] if block.name in dataset.cells else row_hashes(X[:, span])
    return pd.DataFrame(found).astype(np.uint32)


def joined(hashes: pd.DataFrame) -> np.ndarray:
    """One hash for each row of `cell_hashes`."""
    return row_hashes(hashes.to_numpy(np.float64)).view(np.int64)
