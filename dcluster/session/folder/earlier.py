"""The labels that a folder's last written choice gave the rows."""

import io
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from dcluster.data.tables.table import Table, by_row
from dcluster.errors import InputError
from dcluster.hashing import array_digest
from dcluster.preprocess import Dataset
from dcluster.preprocess.columns.blocks import located
from dcluster.selection.large.sample import MOST_HELD
from dcluster.selection.model import FILE_NAME
from dcluster.selection.model.parts import read_model
from dcluster.selection.task import Task
from dcluster.session.folder.files import LABELS, inert
from dcluster.session.folder.row_keys import positions
from dcluster.store.folder import Folder
from dcluster.store.journal import Journal
from dcluster.store.layout import JOB


class EarlierChoice:
    """Finds the task's rows in the last choice, and counts those that a new one moves."""

    def __init__(self, task: Task) -> None:
        self._task, self._keys = task, RowKeys(task.dataset)
        self._in_file = np.full(len(task.dataset.X), -1)

    def read_old_folder(self, journal: Journal) -> None:
        """Read labels.csv if the journal has no record of the last choice. Call it before a new plan."""
        if "assigned" in journal.manifest.parts or LABELS not in journal.folder.names():
            return
        if len(self._task.whole.X) <= MOST_HELD:
            self._in_file = _labels_in_file(self._task.whole, journal)[self._task.records.numbers]

    def labels(self, journal: Journal) -> np.ndarray:
        """Each fitted row's cluster in the last choice, or -1."""
        earlier, task = self._keys.earlier_labels(journal), self._task
        earlier = self._in_file if earlier is None else earlier
        if task.sample and (earlier < 0).any():
            earlier = np.where(earlier < 0, by_model(task.dataset, journal.folder), earlier)
        return earlier

    def n_reassigned(self, labels: np.ndarray, journal: Journal, say: Callable[[str], None]) -> int | None:
        """How many rows have another cluster now, or None if the last choice had none of them."""
        earlier, task = self.labels(journal), self._task
        if not (is_shared := earlier >= 0).any():
            return None
        moved, n_shared = (
            round(task.records.weights[each].sum()) for each in (is_shared & (earlier != labels), is_shared)
        )
        about = "about " * bool(task.sample and moved)
        say(f"since the last choice: {about}{moved:,} of its {n_shared:,} rows moved to another cluster")
        return moved

    def record(self, labels: np.ndarray) -> pa.Table:
        """The journal's table `assigned` for these labels."""
        return self._keys.assigned(labels)


class RowKeys:
    """Hashes of each row's id and values, which identify the row in a later version of the dataset."""

    def __init__(self, dataset: Dataset) -> None:
        self._ids = None if dataset.ids is None else _hashes(np.asarray(dataset.ids).astype(str))
        self._contents = _contents(dataset)

    def assigned(self, labels: np.ndarray) -> pa.Table:
        """The journal's record of these rows' labels."""
        ids = pa.nulls(len(labels)) if self._ids is None else self._ids
        return pa.table([ids, self._contents, labels], schema=JOB["assigned"])

    def earlier_labels(self, journal: Journal) -> np.ndarray | None:
        """Each row's last cluster, or -1 for a new row. None if the journal has no record of a choice."""
        stored = next(journal.parts("assigned"), None)
        if stored is None:
            return None
        clusters = np.append(stored["cluster"].to_numpy(), -1)
        if self._ids is not None and not stored["id"].null_count:
            found = positions(self._ids, stored["id"].to_numpy())
            if (found >= 0).any():
                return clusters[found]
        return clusters[positions(self._contents, stored["content"].to_numpy())]


def _labels_in_file(dataset: Dataset, journal: Journal) -> np.ndarray:
    """Each row's cluster in labels.csv or -1, for a folder of a release that kept no `assigned`."""
    X, ids = dataset.X, dataset.ids
    labels = np.full(len(X), -1)
    if not (content := journal.folder.read(LABELS)):
        return labels
    with suppress(ValueError, KeyError):  # the user has made something else of it
        table = pd.read_csv(io.BytesIO(content), dtype=str, keep_default_na=False)
        clusters = np.append(table["cluster"].astype(int).clip(-1, len(table)), -1)
        if ids is not None and (not dataset.is_id_found or table.columns[0] != "id"):
            names = np.array([str(inert(name)) for name in np.asarray(ids).tolist()], dtype=object)
            labels = clusters[positions(_hashes(names), _hashes(table.iloc[:, 0].to_numpy(object)))]
        elif array_digest(X[: len(table)]) in journal.query("from journal.datasets")["data_hash"].to_pylist():
            labels[: len(table)] = clusters[:-1]
    return labels


def by_model(dataset: Dataset, folder: Folder) -> np.ndarray:
    """The rows' labels under the folder's model, or -1. It is needed since two samples may share no row."""
    with suppress(InputError):
        model, table = read_model(f"{folder.location}/{FILE_NAME}"), dataset.table
        if table is not None and {each.name for each in model.encoder.columns} <= set(table.column_names):
            return model.labeller.labels(model.encoder.transform(Table("", table, by_row("")))[0])
        if model.encoder.feature_names == dataset.feature_names and not dataset.cells:
            return model.labeller.labels(dataset.X)
    return np.full(len(dataset.X), -1)


def _hashes(values: np.ndarray) -> np.ndarray:
    return pd.util.hash_array(values.astype(object) if values.dtype.kind == "U" else values).view(np.int64)


def _contents(dataset: Dataset) -> np.ndarray:
    """A hash of each row: the sum of its features' hashes, leaving out zeros and filled gaps.

    So the features' order, new categories and a new median do not matter. Text and sparse vectors count by
    their cells, since new rows change their features.
    """
    total, names = np.zeros(len(dataset.X), dtype=np.int64), dataset.feature_names
    salts = _hashes(np.array(names))
    for block, features in located(dataset.blocks):
        if block.name in dataset.cells:
            total += _hashes(dataset.cells[block.name].view(np.int64) ^ salts[features.start])
            continue
        for name, salt, column in zip(names[features], salts[features], dataset.X.T[features], strict=True):
            counts = column != 0
            counts[dataset.filled.get(name, [])] = False
            total += _hashes(_hashes(column) ^ salt) * counts
    return total
