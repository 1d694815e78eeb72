"""The table `assignments` of a dataset that was sampled: a part for each chunk, written as it is labelled.

A part's name holds a hash of the choice, so an interrupted run can reuse the parts that it has written.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dcluster.data.large.chunks import map_chunks
from dcluster.data.tables.arrays import is_lazy
from dcluster.grid.progress import Progress
from dcluster.parallel import active_client
from dcluster.selection.large.all_rows import ChunkLabeller, Labelled
from dcluster.selection.large.sample import MOST_HELD
from dcluster.selection.model.parts import assigned
from dcluster.session.folder.files import ASSIGNMENTS, assignment_columns, assignment_table
from dcluster.session.result import Result
from dcluster.store.folder import Folder, checksum
from dcluster.store.journal import Journal
from dcluster.store.manifest import parquet_bytes
from dcluster.store.publish import remove_parts
from dcluster.store.written import OF_TABLES, recorded
from dcluster.study.sharing import why_not_shared


@dataclass(frozen=True, eq=False)
class _Writer:
    """What a Dask task needs to write a part. If `location` is None, the client writes it instead."""

    labelling: ChunkLabeller
    names: dict[int, str]
    header: str
    stamp: str
    location: str | None
    keeps_rows: bool

    def name(self, start: int) -> str:
        return f"{ASSIGNMENTS}/part-{start:013d}-{self.stamp}.parquet"

    def of_chunk(
        self, start: int, X: np.ndarray, y: np.ndarray | None, ids: np.ndarray | None, stored: bytes | None
    ) -> tuple[int, Labelled, str, bytes | None]:
        """Label a chunk. Returns its start, totals and checksum, and bytes for the client to write."""
        ids, content = np.arange(start, start + len(X)) if ids is None else ids, None
        folder = Folder(self.location) if self.location else None
        stored = folder.read(self.name(start)) if folder else stored
        if earlier := _labels_in(stored, ids):
            found = self.labelling.counted(X, y, *earlier)
        else:
            found = self.labelling.of_chunk(start, X, y)
            columns = assigned(np.asarray(found.labels), np.asarray(found.certainty), self.names)
            content = parquet_bytes(assignment_table(assignment_columns(self.header, ids, columns)))
        if folder and content:
            folder.write(self.name(start), content)
        found = found if self.keeps_rows else found._replace(labels=None, certainty=None)
        return start, found, checksum(content or stored or b""), None if folder else content


def write_assignments(journal: Journal, result: Result, stamp: str, progress: Progress) -> list[str]:
    """Label all rows, and return the paths of the parts. This becomes the result's `last_pass`."""
    folder, whole, client = journal.folder, result.task.whole, active_client()
    is_shared = not (client and is_lazy(whole.X) and why_not_shared(client, folder))
    location, keeps_rows = folder.location if is_shared else None, len(whole.X) <= MOST_HELD
    labelling = result.labelling(with_certainty=True)
    writer = _Writer(labelling, result.name_texts, whole.name_header, stamp, location, keeps_rows)
    published = {name: files for name, files in journal.manifest.published.items() if name != ASSIGNMENTS}
    journal.commit(published=published, finished=False)
    begun = [
        f"{ASSIGNMENTS}/{name}" for name in folder.names(ASSIGNMENTS) if name.endswith(f"{stamp}.parquet")
    ]
    with recorded(folder, OF_TABLES) as parts:
        remove_parts(parts, ASSIGNMENTS, begun)
        for file in begun:  # a task may write it again
            parts.make_room(file)
        begun = [file for file in begun if file not in parts.moved]
    route = "" if is_shared else ", through this process, since the workers cannot write to the folder"
    resumed = f"; {len(begun):,} part{'s are' if len(begun) > 1 else ' is'} there already" * bool(begun)
    progress.say(f"labelling all {len(whole.X):,} rows{route}{resumed}")
    files: list[str] = []

    def stored(start: int) -> bytes | None:
        return folder.read(writer.name(start)) if begun and not is_shared else None

    def written() -> Iterator[Labelled]:
        columns = whole.unfilled, whole.y, whole.ids
        chunks = map_chunks(
            _Writer.of_chunk, writer, *columns, label="Labelling", each=stored, are_small=is_shared
        )
        for start, found, its_checksum, content in chunks:
            files.append(writer.name(start))
            parts.checksums[files[-1]] = its_checksum
            if content:
                folder.write(files[-1], content)
            yield found

    with recorded(folder, OF_TABLES) as parts:
        result.last_pass = Labelled.joined(written())
        remove_parts(parts, ASSIGNMENTS, files)
    return files


def _labels_in(content: bytes | None, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The labels and certainties in a part, or None if it is damaged or has other ids."""
    try:
        stored_ids, labels, certainty = (
            each.to_numpy() for each in pq.read_table(pa.BufferReader(content or b"")).columns[:3]
        )
    except (pa.ArrowInvalid, OSError, ValueError):
        return None
    return (labels, certainty) if np.array_equal(stored_ids, ids) else None
