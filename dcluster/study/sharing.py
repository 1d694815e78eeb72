"""Finding out which of the client's folders and files a cluster's workers see too."""

import hashlib
import os
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from dcluster.errors import InputError, RunError
from dcluster.store.folder import Folder

if TYPE_CHECKING:
    from distributed import Client


def why_not_shared(client: "Client", folder: Folder) -> str | None:
    """Why some worker cannot write to the folder, or None if all can. The test leaves nothing behind."""
    made = [each for each in Path(folder.root, "_").parents if not each.exists()] if folder.is_local else []
    name = f".dcluster-{uuid.uuid4().hex}"
    folder.write(name, b"test")
    try:
        faults = client.run(_try_writing, folder.location, name, on_error="return")
    finally:
        folder.remove(name)
        for each in made:
            with suppress(OSError):
                each.rmdir()
    return next((f"The worker at {address} {fault}" for address, fault in faults.items() if fault), None)


def unseen_files(client: "Client", paths: Sequence[str]) -> set[str]:
    """The client's files that some worker lacks, or has with other content."""
    ours = _fingerprints(paths)
    found = client.run(_fingerprints, paths).values()
    return {path for theirs in found for path in paths if theirs.get(path) != ours.get(path)}


def _try_writing(location: str, name: str) -> str | None:
    try:
        if (folder := Folder(location)).read(name) is None:
            return f"does not see {folder.shown}."
        folder.write(reply := f"{name}-{uuid.uuid4().hex}", b"test")
        folder.remove(reply)
    except (InputError, RunError) as error:
        return f"says: {error}"
    return None


def _fingerprints(paths: Sequence[str]) -> dict[str, tuple[int, bytes]]:
    """The size, and a hash of the start, of each file that can be read."""
    found = {}
    for path in paths:
        with suppress(OSError), open(path, "rb") as file:
            found[path] = os.path.getsize(path), hashlib.sha256(file.read(2**20)).digest()
    return found
