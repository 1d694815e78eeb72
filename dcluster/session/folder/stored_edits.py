"""A folder's edits, and the clusters as they were shown last.

Each is a Parquet file with a column for each array of its states, and the rest as JSON in its metadata. The
file of an edit is never changed. The rows that they are about are listed once, in a file of their own.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel

from dcluster.errors import RunError
from dcluster.hashing import digest
from dcluster.selection.clusters.clusters import Clusters, Edit, Level
from dcluster.selection.explain.names import Name, quoted
from dcluster.selection.task import Task
from dcluster.session.folder.earlier import by_model
from dcluster.session.folder.origins import Origin
from dcluster.session.folder.row_matching import places_in, row_record
from dcluster.session.folder.stored_answers import StoredAnswers
from dcluster.store.manifest import JOURNAL
from dcluster.warn import warn

EDITS = f"{JOURNAL}/edits"

_SHOWN, _OF_AN_EDIT, _METADATA = "shown.parquet", re.compile(r"\d+\.parquet"), b"dcluster"


class _State(BaseModel):
    """`Clusters` without its arrays. Moved rows go by the names that `_Header.origin` knows."""

    basis: str
    names: Mapping[int, Name]
    held: list[int]
    moved: dict[str, int]
    groups: Mapping[str, int]
    overruled: list[tuple[int, int]]
    coarser: list[Mapping[int, Name]]
    finer: list[Mapping[int, Name]]
    pick: int | None


class _Header(BaseModel):
    """`count` is that of the answers before an edit, or of the edits before the state that was shown."""

    text: str
    count: int
    rows: str
    origin: Origin
    states: list[_State]


class StoredEdits:
    """Reads and writes them for the rows of one task."""

    def __init__(self, answers: StoredAnswers, task: Task) -> None:
        self._answers, self._folder, self._task = answers, answers.folder, task
        self._files = self._listed()
        self._places: dict[str, np.ndarray] = {}

    def read(self) -> tuple[tuple[Edit, ...], Clusters | None]:
        """The edits, and the clusters that were shown last, if any of their rows is still there."""
        edits, shown = [], None
        for name in self._files:
            if not (found := self._read(name)):
                raise RunError(
                    f"{self._answers.shown(f'{EDITS}/{name}')} is damaged, or the list of its rows is. "
                    "To go on without that edit, delete the file."
                )
            header, (before, after) = found
            edits.append(Edit(self._without_dropped(header), header.count, before, after))
        if found := self._read(_SHOWN):
            header, (shown,) = found
            shown = self._completed(shown if header.count == len(edits) else replace(shown, basis=""), shown)
            edits[-1:] = [each._replace(after=self._completed(each.after, shown)) for each in edits[-1:]]
        if edits and (
            lost := edits[-1].after.held.union(edits[-1].after.given).difference(edits[-1].after.numbers)
        ):
            warn(
                f"The rows of {len(lost):,} of the edited clusters have left the data. "
                "Their edits count again if they come back."
            )
        return (*edits,), shown if shown and shown.numbers else None

    def add(self, edit: Edit) -> None:
        """Write an edit, durably."""
        self.check_unchanged()
        name = f"{max((int(each.partition('.')[0]) for each in self._files), default=0) + 1:04d}.parquet"
        content = self._content(edit.text, edit.n_answers, edit.before, edit.after)
        self._folder.write(f"{EDITS}/{name}", content)
        self._files = self._listed()

    def drop_last(self) -> None:
        self.check_unchanged()
        self._folder.remove(f"{EDITS}/{[*self._files][-1]}")
        if (files := self._listed()) == self._files:
            raise RunError(f"Cannot write to {self._folder.shown}, so the edit was not undone.")
        self._files = files

    def show(self, clusters: Clusters) -> None:
        """Write the state that the next one takes its numbers and names from."""
        self._folder.write(f"{EDITS}/{_SHOWN}", self._content("", len(self._files), clusters))
        if not self._listed():
            for name in {*self._folder.names(EDITS)} - {_SHOWN, self._rows}:
                self._folder.remove(f"{EDITS}/{name}")

    def check_unchanged(self) -> None:
        if self._listed() != self._files:
            raise RunError(
                f"The clusters in {self._folder.shown} were edited by another program. Start again."
            )

    def _listed(self) -> dict[str, object]:
        """The edits' files in order, each with the time at which it was written."""
        names = sorted(
            filter(_OF_AN_EDIT.fullmatch, self._folder.names(EDITS)), key=lambda name: (len(name), name)
        )
        return {name: self._folder.modified(f"{EDITS}/{name}") for name in names}

    @cached_property
    def _rows(self) -> str:
        """The name of the file that lists the task's rows."""
        dataset = self._task.dataset
        ids = None if dataset.ids is None else digest(np.asarray(dataset.ids).astype(str).tolist())
        key = digest(self._task.whole.data_hash, dataset.data_hash, dataset.id_column, ids)
        return f"rows-{key[:16]}.parquet"

    def _content(self, text: str, count: int, *states: Clusters) -> bytes:
        if self._rows not in self._folder.names(EDITS):
            self._folder.write(f"{EDITS}/{self._rows}", _as_bytes(row_record(self._task)))
        moved = {row for each in states for row in each.moved}
        origin, names = self._answers.origin_of(moved, self._task.sample), self._answers.named(moved)
        described = [
            _State(
                basis=each.basis,
                names=each.names,
                held=sorted(each.held),
                moved={names[row][0]: cluster for row, cluster in each.moved.items()},
                groups=each.groups,
                overruled=each.overruled.tolist(),
                coarser=[level.names for level in each.coarser],
                finer=[level.names for level in each.finer],
                pick=each.pick,
            )
            for each in states
        ]
        header = _Header(text=text, count=count, rows=self._rows, origin=origin, states=described)
        arrays = [
            labels
            for each in states
            for labels in (each.homes, each.chosen, *(level.labels for level in (*each.coarser, *each.finer)))
        ]
        names_of_columns = [*map(str, range(len(arrays)))]
        return _as_bytes(pa.table(arrays, names_of_columns, metadata={_METADATA: header.model_dump_json()}))

    def _read(self, name: str) -> tuple[_Header, list[Clusters]] | None:
        """A file's header and its states, on the task's rows. None if it is absent or damaged."""
        try:
            table = self._table(name)
            header = _Header.model_validate_json(table.schema.metadata[_METADATA])
            if header.rows != self._rows and header.rows not in self._places:
                is_same = header.origin.is_of(self._task.whole)
                self._places[header.rows] = places_in(
                    self._table(header.rows), self._task, is_same_data=is_same
                )
        except (pa.ArrowException, OSError, ValueError, KeyError, TypeError):
            return None
        rows = header.origin.find({row for each in header.states for row in each.moved}, self._task.whole)
        arrays = (column.to_numpy().astype(np.int32) for column in table.columns)
        states = [
            Clusters(
                homes=next(arrays),
                chosen=next(arrays),
                basis=each.basis,
                names=each.names,
                held=frozenset(each.held),
                moved={rows[row]: cluster for row, cluster in each.moved.items() if row in rows},
                groups=each.groups,
                overruled=np.array(each.overruled, np.int64).reshape(-1, 2),
                coarser=tuple(Level(next(arrays), names) for names in each.coarser),
                finer=tuple(Level(next(arrays), names) for names in each.finer),
                pick=each.pick,
            )
            for each in header.states
        ]
        places = self._places.get(header.rows)
        return header, states if places is None else [each.on_rows(places) for each in states]

    def _table(self, name: str) -> pa.Table:
        content = pa.BufferReader(self._folder.read(f"{EDITS}/{name}") or b"")
        return pq.ParquetFile(content, page_checksum_verification=True).read()

    def _completed(self, state: Clusters, shown: Clusters) -> Clusters:
        """The state with the model's labels for unknown rows, since two samples may share hardly a row."""
        if not (self._task.sample and (state.homes < 0).any()):
            return state
        homes = np.where(state.homes < 0, self._by_model, state.homes).astype(np.int32)
        is_current = shown.names.keys() >= {*np.unique(self._by_model).tolist()} - {-1} >= state.held
        return replace(state, homes=homes, chosen=homes) if is_current else state

    @cached_property
    def _by_model(self) -> np.ndarray:
        return by_model(self._task.dataset, self._folder)

    def _without_dropped(self, header: _Header) -> str:
        """An edit's text, without generated names that tell of a column which is dropped by now."""
        text, dropped = header.text, self._task.encoder.dropped
        for cluster, name in (each for state in header.states for each in state.names.items()):
            if not name.is_given and any(column in name.text for column in dropped):
                text = text.replace(quoted(name.text), f"cluster {cluster}")
        return text


def _as_bytes(table: pa.Table) -> bytes:
    pq.write_table(table, sink := pa.BufferOutputStream(), compression="zstd", write_page_checksum=True)
    return sink.getvalue().to_pybytes()
