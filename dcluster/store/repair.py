"""Making a damaged results folder consistent, so that a run computes what is lost as if it were new."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Set
from dataclasses import replace

import pyarrow as pa

from dcluster.errors import DamageError
from dcluster.hashing import array_digest
from dcluster.store import layout, sql
from dcluster.store.damage import damaged, files_of
from dcluster.store.folder import Folder
from dcluster.store.lock import Lease
from dcluster.store.manifest import MANIFEST, PARTS, Manifest, load_manifest
from dcluster.store.parts import SPARES, open_part, stored_parts, table_of, with_spare, write_part
from dcluster.store.written import ASIDE, OF_TABLES, Written, listed, set_aside
from dcluster.warn import warn

_OF_A_CHOICE = ("choice_values", "rank_values", "profile_values")
_CHOICES = " union ".join(
    ["select cell from journal.cells where algorithm = 'select'"]
    + [f"select cell from journal.{name}" for name in _OF_A_CHOICE]
)
_FORGOTTEN = {
    "runs": "The list of runs starts afresh.",
    "constraint_sets": "The constraint sets are numbered afresh.",
    "assigned": "The clusters may get other numbers.",
}


def repaired(folder: Folder, lease: Lease) -> Manifest:
    """The manifest of a folder that is held, after any repair. A warning says what that was.

    Nothing is deleted: a file that the manifest ceases to list is set aside.
    """
    try:
        manifest = load_manifest(folder)
    except DamageError:
        manifest = None
    if manifest is None and not stored_parts(folder):
        return load_manifest(folder) or Manifest()
    written = Written(folder, OF_TABLES)
    files = files_of(manifest.parts, manifest.published) if manifest else _all_parts(folder)
    faults = damaged(written, files)
    lost = {file for file in faults if not _restore_from_spare(written, file)}
    notes = []
    if manifest is None or lost:
        with sql.explained(folder):
            repair = _Repair(folder, lease, manifest, files, lost)
            notes = repair.commit()
        faults, manifest = [MANIFEST] * (manifest is None) + faults, repair.manifest
    current = {each for file in files_of(manifest.parts) for each in with_spare(file)}
    for spare in damaged(written, (file for file in current if file.startswith(SPARES))):
        folder.write(spare, folder.read(spare.replace(SPARES, PARTS, 1)) or b"")
    for file in [*written.checksums]:
        if file in lost or (file.startswith((PARTS, SPARES)) and file not in current):
            del written.checksums[file]
    written.save()
    if faults:
        verb = "was" if len(faults) == 1 else "were"
        warn(" ".join([f"Repaired {folder.shown}: {listed(faults)} {verb} missing or damaged.", *notes]))
    return manifest


def _all_parts(folder: Folder) -> list[str]:
    spares = (f"{PARTS}/{name}" for name in folder.names(SPARES) if name.endswith(".parquet"))
    return sorted({*stored_parts(folder), *spares})


def _restore_from_spare(written: Written, file: str) -> bool:
    folder, spares = written.folder, with_spare(file)[1:]
    if not spares or damaged(written, spares) or not (content := folder.read(spares[0])):
        return False
    folder.write(file, content)
    return True


class _Repair:
    """Builds the manifest of what is left of the `files`, of which some are `lost`.

    Where the `old` manifest is gone too, any table may have lost a part.
    """

    def __init__(
        self, folder: Folder, lease: Lease, old: Manifest | None, files: list[str], lost: Set[str]
    ) -> None:
        self._folder, self._lease, self._old = folder, lease, old
        self._files = [file for file in files if file.startswith(PARTS) or file in lost]
        if old:
            self._lost = {name for name, each in old.parts.items() if lost & each.keys()}
            parts = {name: {f: each[f] for f in each if f not in lost} for name, each in old.parts.items()}
            self.manifest = replace(
                old,
                parts={name: each for name, each in parts.items() if each},
                published={name: each for name, each in old.published.items() if lost.isdisjoint(each)},
            )
        else:
            self._lost = {*layout.WORK, *map(table_of, lost)}
            self.manifest = self._of_parts([file for file in files if file not in lost])

    def commit(self) -> list[str]:
        """Save the manifest, and give sentences on what was done."""
        folder, notes = self._folder, []
        for name, part in _salvaged(folder, self.manifest, self._lost):
            self._add(name, part)
        if self._lost:
            self._drop_incomplete()
            self.manifest = replace(self.manifest, published={}, plan=None)
            notes.append("What could not be recovered is computed again.")
            notes += [_FORGOTTEN[name] for name in _FORGOTTEN if name in self._lost - {*self.manifest.parts}]
        elif self._old:
            notes.append("The journal is whole, so nothing is lost.")
        self.manifest = replace(self.manifest, commit=self.manifest.commit + 1, finished=False)
        self._lease.check()
        moved = self._set_aside([] if self._old else [MANIFEST])
        self.manifest.save(folder)
        current = set(files_of(self.manifest.parts))
        unlisted = [file for file in self._files if file not in current]
        moved += self._set_aside([each for file in unlisted for each in with_spare(file)])
        return notes + [f"The old files are in {folder.shown.rstrip('/')}/{ASIDE}/."] * bool(moved)

    def _set_aside(self, files: list[str]) -> list[str]:
        return [set_aside(self._folder, file) for file in files if self._folder.checksum(file)]

    def _of_parts(self, files: list[str]) -> Manifest:
        """All work, and the latest part of each of the job's tables. A killed run may have left two."""
        parts: dict[str, dict[str, int]] = defaultdict(dict)
        last_attempt = 0
        for file in sorted(files, key=self._folder.modified):
            name, part = table_of(file), open_part(self._folder, file).read()
            if name not in layout.WORK:
                parts[name].clear()
            elif "attempt" in part.column_names:
                last_attempt = max(last_attempt, part["attempt"].to_numpy().max(initial=0))
            parts[name][file] = part.nbytes
        return Manifest(commit=int(last_attempt) + 1, parts=dict(parts))

    def _drop_incomplete(self) -> None:
        """Drop the rows that say that something is done, if other rows of that work are lost."""
        if self._old is None:
            seen: set[str] = set()

            def is_repeated(labeling: str) -> bool:
                was_seen = labeling in seen
                seen.add(labeling)
                return was_seen

            self._drop("labelings", "labeling", is_repeated)
        queries = ["select cell from journal.outcomes anti join journal.labelings using (labeling)"]
        queries += [
            f"select cell from ({_CHOICES}) anti join journal.{name} using (cell)"
            for name in _OF_A_CHOICE
            if name in self._lost
        ]
        incomplete = self._cells(
            f"select cell from journal.outcomes where status = 'ok' and cell in ({' union '.join(queries)})"
        )
        self._drop("outcomes", "cell", incomplete.__contains__)
        if "outcomes" in self._lost:  # a question strategy may have given a clustering with its set
            orphans = "select cell from journal.asked anti join journal.outcomes using (cell)"
            incomplete |= self._cells(orphans)
        self._drop("asked", "cell", incomplete.__contains__)

    def _cells(self, query: str) -> set[str]:
        with sql.connect_journal(self._folder, self.manifest) as connection:
            return set(sql.fetch(connection, query)["cell"].to_pylist())

    def _drop(self, name: str, column: str, is_dropped: Callable[[str], bool]) -> None:
        for file in list(self.manifest.parts.get(name, ())):
            part = open_part(self._folder, file)
            if not all(kept := [not is_dropped(key) for key in part.read([column])[column].to_pylist()]):
                del self.manifest.parts[name][file]
                self._add(name, part.read().filter(pa.array(kept)))

    def _add(self, name: str, part: pa.Table) -> None:
        entry = write_part(self._folder, self._lease.token, name, part)
        self.manifest.parts.setdefault(name, {}).update(entry)
        self._files += entry


def _salvaged(folder: Folder, manifest: Manifest, lost: Set[str]) -> Iterator[tuple[str, pa.Table]]:
    """New parts for the `lost` tables, from the published ones. `manifest` lists only whole files."""
    if "runs" in lost and not manifest.parts.get("runs"):
        yield from (("runs", part) for part in _published(folder, manifest, "runs"))
    if "outcomes" in lost and not lost & {"plan", "derived_cells"}:
        yield from (("outcomes", part) for part in _outcomes(folder, manifest))
    if "labelings" in lost:
        yield from (("labelings", part) for part in _labelings(folder, manifest))


def _published(folder: Folder, manifest: Manifest, name: str) -> Iterator[pa.Table]:
    return (open_part(folder, file).read() for file in manifest.published.get(name, ()))


def _outcomes(folder: Folder, manifest: Manifest) -> Iterator[pa.Table]:
    columns = layout.WORK["outcomes"]
    query = f"""
        select distinct on (cell) cell, f.*, {manifest.commit} as attempt
        from fits f join journal.cells using (fit_id) where cell is not null"""
    with sql.connect_journal(folder, manifest) as connection:
        for fits in _published(folder, manifest, "fits"):
            connection.register("fits", fits)
            yield sql.fetch(connection, query).select(columns.names).cast(columns)


def _labelings(folder: Folder, manifest: Manifest) -> Iterator[pa.Table]:
    with sql.connect_journal(folder, manifest) as connection:
        known = set(sql.fetch(connection, "select labeling from journal.labelings")["labeling"].to_pylist())
    for part in _published(folder, manifest, "labels"):
        hashes = (array_digest(labels.values.to_numpy()) for labels in part["labels"])
        if rows := {labeling: row for row, labeling in enumerate(hashes) if labeling not in known}:
            known.update(rows)
            yield pa.table([[*rows], part["labels"].take([*rows.values()])], schema=layout.WORK["labelings"])
