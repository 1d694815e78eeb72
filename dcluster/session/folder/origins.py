"""Which rows the names in a file of answers stand for. A name is an id, or a row's number at the time."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np
from pydantic import BaseModel, TypeAdapter, model_validator

from dcluster.data.labels.ids import as_ids, counts_lines, find_ids, row_numbers
from dcluster.preprocess import Dataset
from dcluster.session.folder.keyless import keyless_hashes
from dcluster.session.folder.row_keys import Key, find_keys
from dcluster.store.folder import Folder, checksum
from dcluster.store.manifest import JOURNAL

FORMER = "was "
"""Goes before the name of a row that has left the data, once that name could mean another row."""

_FIRST_IDS = 1000
_FILE = f"{JOURNAL}/asked.json"


class Origin(BaseModel):
    """The data and the answers that one file was written for.

    Attributes:
        data: The data's hash.
        constraints: For suggestions, the hash of the constraints that they followed from.
        id_column: The column of the names: "" for an unnamed index, and None if they are row numbers.
        keys: Hashes of each named row's values, to find the row again if the name no longer fits.
        replaces: While the file is being written with other names, its former checksum and origin.
    """

    data: str
    constraints: str | None = None
    id_column: str | None = None
    keys: dict[str, Key] = {}
    replaces: "tuple[str, Origin] | None" = None

    @model_validator(mode="before")
    @classmethod
    def _from_list(cls, stored: Any) -> Any:
        """An origin without keys may be stored as a list of its fields."""
        return dict(zip(cls.model_fields, stored, strict=False)) if isinstance(stored, list) else stored

    def find(self, names: Collection[str], dataset: Dataset) -> dict[str, int]:
        """The present row of each name. One whose row has left the data is left out."""
        if not (names := [*names]):
            return {}
        ids, numbers = self._ids_in(dataset), row_numbers(names)
        rows = np.where(numbers < len(dataset.X), numbers, -1) if ids is None else find_ids(ids, names)
        likely, holds = dict(zip(names, rows.tolist(), strict=True)), self._hold_for(dataset, ids)
        found = {name: row for name, row in likely.items() if holds and row >= 0}
        sought = [name for name in names if name not in found and (not holds or name.startswith(FORMER))]
        return found | find_keys(
            dataset, {name: self.keys[name] for name in sought if name in self.keys}, likely
        )

    def names_hold(self, dataset: Dataset) -> bool:
        """Whether the names still mean the same rows."""
        return self._hold_for(dataset, self._ids_in(dataset))

    def _hold_for(self, dataset: Dataset, ids: Any) -> bool:
        """Ids that just count the rows change with each export, so they hold only if given as --id."""
        if ids is None:
            return self.id_column is None and self.is_of(dataset)
        is_named = self.id_column == id_column_of(dataset) and not dataset.is_id_found
        return is_named or not self.keys or self.is_of(dataset) or not counts_lines(as_ids(ids[:_FIRST_IDS]))

    def is_of(self, dataset: Dataset) -> bool:
        return self.data == dataset.data_hash

    def migrated(self, dataset: Dataset) -> "Origin":
        """The origin with the dataset's present hash, if it has the hash that 0.1.0 gave the same data."""
        is_earlier = not (self.keys or self.is_of(dataset)) and self.data in keyless_hashes(dataset)
        return self.model_copy(update={"data": dataset.data_hash}) if is_earlier else self

    def _ids_in(self, dataset: Dataset) -> Any:
        """The ids by which the file names rows, or None. Without keys, a new --id counts as the old."""
        if self.id_column is None or self.id_column == id_column_of(dataset):
            return None if self.id_column is None else dataset.ids
        if self.id_column in dataset.column_names:
            return dataset.ids_in(self.id_column)
        return None if self.keys or dataset.is_id_found else dataset.ids


_BY_FILE = TypeAdapter(dict[str, Origin])


def id_column_of(dataset: Dataset) -> str | None:
    return None if dataset.ids is None else dataset.id_column or ""


def read_origin(folder: Folder, name: str) -> Origin | None:
    origin = _read(folder).get(name)
    if origin and origin.replaces and folder.checksum(name) == origin.replaces[0]:
        return origin.replaces[1]
    return origin


def write_origin(folder: Folder, name: str, origin: Origin | None) -> None:
    """Record a file's origin, or forget the file if `origin` is None."""
    if (origins := _read(folder)).pop(name, None) != origin:
        folder.write(_FILE, _BY_FILE.dump_json(origins | ({name: origin} if origin else {})))


def replacing(origin: Origin, former: Origin, content: bytes) -> Origin:
    """An origin that fits the old `content` and the new, in case the process dies between two writes."""
    return origin.model_copy(update={"replaces": (checksum(content), former)})


def _read(folder: Folder) -> dict[str, Origin]:
    with suppress(ValueError):
        return _BY_FILE.validate_json(folder.read(_FILE) or "{}")
    return {}
