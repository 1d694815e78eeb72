"""A dataset as the rest of dcluster sees it: numbers, classes, and a record of where they came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, cast

import numpy as np
import pyarrow as pa

from dcluster.data import NOISE, DataRows
from dcluster.data.labels.ids import MatchBy, as_ids, can_hold_ids, row_header, row_numbers
from dcluster.data.large.table import LargeTable, chunk_ids
from dcluster.data.tables.arrays import is_lazy
from dcluster.data.tables.layout import UNKNOWN, Layout
from dcluster.data.tables.notes import Action, Note, abridged
from dcluster.data.tables.table import AS_READ, Writing
from dcluster.preprocess.columns.blocks import Blocks, located, numeric_blocks
from dcluster.preprocess.columns.encoder import Encoder

_MOST_NAMES = 10
_FIRST_ROWS = 1000  # of a large table, which show whether a column repeats its values


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset:
    """Rows to cluster. `X` and `y` are NumPy arrays, or Dask arrays if the data is large."""

    name: str
    X: Any
    """Finite float64 values in C order, one row for each point."""
    feature_names: tuple[str, ...]
    source: str
    """What was read, without any secret that its URL held."""
    data_hash: str
    """Identifies `X` alone, so that correcting a label refits nothing."""
    encoder: Encoder | None = None
    """What made `X` from the columns of a table; None if the values were taken as they were."""
    filled: Mapping[str, np.ndarray] = field(default_factory=dict)
    """For each feature that has gaps, the rows in which `X` holds a filled value. Empty for chunks."""
    lazy_unfilled: Any = None
    """`unfilled`, for a table in chunks."""
    cells: Mapping[str, np.ndarray] = field(default_factory=dict)
    """A hash of each cell, by column, for text and sparse vectors: their features depend on other rows."""
    table: pa.Table | None = None
    """The columns that a person can read, features or not, but for the target; None if only numbers came."""
    large_table: LargeTable | None = None
    """What reads the cells of a dataset in chunks. Its head has the columns that a person can read."""
    y: Any = None
    """int32 positions in `class_names`, -1 for noise and unlabelled rows; None without a target."""
    class_names: tuple[str, ...] = ()
    target_hash: str | None = None
    n_lazy_noise: int = 0
    """`n_noise`, as it was counted when a large dataset was read."""
    ids: Any = None
    id_column: str | None = None
    is_id_found: bool = False
    """Whether any id column was found, and not named by the user."""
    match_by: MatchBy | None = None
    """What the user said that whole numbers in files of labels and constraints are."""
    layout: Layout = UNKNOWN
    """How its file was read."""
    is_text_file: bool = False
    """Whether its cells came without types."""
    writing: Writing = AS_READ
    """How that file differs from its `table`."""
    notes: tuple[Note, ...] = ()

    @property
    def treatment(self) -> tuple[str, ...]:
        """What was left out, encoded or filled in, a sentence each."""
        return tuple(note.text for note in self.notes)

    @property
    def blocks(self) -> Blocks:
        """The columns that make its features."""
        if self.encoder is None:
            return numeric_blocks(self.feature_names)
        return self.encoder.blocks

    @property
    def unfilled(self) -> Any:
        """`X` with NaN for the gaps."""
        if not self.filled:
            return self.X if self.lazy_unfilled is None else self.lazy_unfilled
        X = self.X.copy()
        for j, name in enumerate(self.feature_names):
            X[self.filled.get(name, []), j] = np.nan
        return X

    @property
    def n_classes(self) -> int | None:
        """The number of classes, of which noise is none; None without a target."""
        return None if self.y is None else len(self.class_names)

    @property
    def n_noise(self) -> int:
        """The number of rows that are noise or unlabelled."""
        if self.y is None or is_lazy(self.y):
            return 0 if self.y is None else self.n_lazy_noise
        return int((self.y == NOISE).sum())

    @property
    def column_names(self) -> list[str]:
        """The columns that a person can read."""
        table = self.large_table.head.data if self.large_table else self.table
        return [] if table is None else table.column_names

    @property
    def name_header(self) -> str:
        """What a file that dcluster writes calls the column of the rows' ids, or else of their numbers."""
        if self.ids is None:
            return row_header(self.column_names)
        return self.id_column or ("index" if "id" in self.column_names else "id")

    def rows(self) -> DataRows:
        """How a file of labels or constraints can name its rows. Of the features, only the first may."""
        features, columns = {block.name for block in self.blocks}, self.column_names
        names = [*columns[:1], *(name for name in columns[1:] if name not in features)]
        found = {name: self.ids_in(name) for name in names if name != self.id_column}
        others = {name: ids for name, ids in found.items() if ids is not None}
        return DataRows(
            self.X.shape[0],
            self.ids,
            self.id_column,
            others,
            self.layout,
            self.table,
            self.is_id_found,
            self.match_by,
        )

    def ids_in(self, name: str) -> Any:
        """The cells of a column if they can name the rows, and else None. A feature needs whole numbers."""
        large, first = self.large_table, np.arange(min(self.X.shape[0], _FIRST_ROWS))
        cells = large.take(first, [name]).column(name) if large else cast(pa.Table, self.table)[name]
        if not can_hold_ids(cells.type) or len(as_ids(cells).unique()) < len(cells):
            return None
        if any(block.name == name for block in self.blocks) and (row_numbers(cells) < 0).any():
            return None
        return large.array(partial(chunk_ids, name), object) if large else cells

    def summary(self) -> list[str]:
        """What was read, in a few lines: the features, then `treatment` with long runs cut short."""
        count, shown = len(self.feature_names), []
        for block, features in located(self.blocks):
            if block.kind == "vector":
                shown.append(f"{block.name!r} (a vector of {block.width:,})")
            else:
                shown += map(repr, self.feature_names[features])
        names = ", ".join(shown[:_MOST_NAMES]) + ", ..." * (len(shown) > _MOST_NAMES)
        first = f"read {self.X.shape[0]:,} rows of {count:,} feature{'s' * (count != 1)}: {names}"
        return [first, *abridged(self.notes)]

    def without_target(self) -> "Dataset":
        notes = tuple(note for note in self.notes if note.action is not Action.UNLABELLED)
        return replace(self, y=None, class_names=(), target_hash=None, notes=notes)
