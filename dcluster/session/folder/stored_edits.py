"""A folder's edits, and the clusters as they were shown last.

Each is a Parquet file with a column for each array of its states, and the rest as JSON in its metadata. The
file of an edit is never changed. The rows that they are about are listed once, in a file of their own.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from itertools import accumulate

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel

from dcluster.errors import RunError
from dcluster.hashing import digest
from dcluster.selection.clusters.clusters import Clusters, Edit, Level
from dcluster.selection.clusters.returning import carried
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
    asked: str
    names: Mapping[int, Name]
    held: list[int]
    moved: dict[str, int]
    groups: Mapping[str, int]
    overruled: list[tuple[int, int]]
    coarser: list[Mapping[int, Name]]
    finer: list[Mapping[int, Name]]
    pick: int | None
    n_replaced: int


class _Header(BaseModel):
    """`count` is that of the answers before an edit, or of the edits before the state that was shown.

    A moved row is found by its `origin`, as that of an answer is, or else by its place among the `rows`.
    """

    text: str
    count: int
    rows: str
    origin: Origin
    places: dict[str, int]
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
        edits = [*accumulate(edits, carried)]
        if found := self._read(_SHOWN):
            last, (shown,) = found
            shown = self._completed(shown if last.count == len(edits) else replace(shown, basis=""), shown)
        if edits:
            edits[-1] = edits[-1]._replace(after=self._completed(edits[-1].after, shown))
            _warn_of_lost(edits[-1].after, len(header.states[-1].moved) - len(after.moved))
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
                asked=each.asked,
                names=each.names,
                held=sorted(each.held),
                moved={names[row][0]: cluster for row, cluster in each.moved.items()},
                groups=each.groups,
                overruled=each.overruled.tolist(),
                coarser=[level.names for level in each.coarser],
                finer=[level.names for level in each.finer],
                pick=each.pick,
                n_replaced=each.n_replaced,
            )
            for each in states
        ]
        numbers = self._task.records.numbers
        places = {names[numbers[i]][0]: i for i in np.flatnonzero(np.isin(numbers, [*moved])).tolist()}
        header = _Header(
            text=text, count=count, rows=self._rows, origin=origin, places=places, states=described
        )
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
        if (places := self._places.get(header.rows)) is not None:
            numbers = dict(zip(places.tolist(), self._task.records.numbers.tolist(), strict=True))
            rows = {name: numbers[place] for name, place in header.places.items() if place in numbers} | rows
        arrays = (column.to_numpy().astype(np.int32) for column in table.columns)
        states = [
            Clusters(
                homes=next(arrays),
                chosen=next(arrays),
                basis=each.basis,
                asked=each.asked,
                names=each.names,
                held=frozenset(each.held),
                moved={rows[row]: cluster for row, cluster in each.moved.items() if row in rows},
                groups=each.groups,
                overruled=np.array(each.overruled, np.int64).reshape(-1, 2),
                coarser=tuple(Level(next(arrays), names) for names in each.coarser),
                finer=tuple(Level(next(arrays), names) for names in each.finer),
                pick=each.pick,
                n_replaced=each.n_replaced,
            )
            for each in header.states
        ]
        return header, states if places is None else [each.on_rows(places) for each in states]

    def _table(self, name: str) -> pa.Table:
        content = pa.BufferReader(self._folder.read(f"{EDITS}/{name}") or b"")
        return pq.ParquetFile(content, page_checksum_verification=True).read()

    def _completed(self, state: Clusters, shown: Clusters | None) -> Clusters:
        """The state with the model's labels for unknown rows, since two samples may share hardly a row."""
        if not (self._task.sample and shown and (state.homes < 0).any()):
            return state
        clusters = {*np.unique(self._by_model).tolist()} - {-1}
        if clusters - shown.names.keys() or state.held - clusters:  # the model is from before the last edit
            return state
        homes = np.where(state.homes < 0, self._by_model, state.homes).astype(np.int32)
        return replace(state, homes=homes, chosen=homes)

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


def _warn_of_lost(found: Clusters, rows: int) -> None:
    clusters = len(found.held.union(found.given).difference(found.numbers))
    if lost := [f"the rows of {clusters:,} of the edited clusters"] * bool(clusters) + [
        f"{rows:,} of the moved rows"
    ] * bool(rows):
        warn(
            f"The data no longer has {' and '.join(lost)}, or has them with other values and no id. "
            "Those edits count again if the rows come back."
        )


def _as_bytes(table: pa.Table) -> bytes:
    pq.write_table(table, sink := pa.BufferOutputStream(), compression="zstd", write_page_checksum=True)
    return sink.getvalue().to_pybytes()
