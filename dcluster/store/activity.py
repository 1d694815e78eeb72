"""Whether a run is at work in a results folder, and asking it to stop. Both go through the folder alone."""

import time
from dataclasses import dataclass
from typing import Literal

from dcluster.errors import RunError
from dcluster.store import lock
from dcluster.store.copies import copied_tables
from dcluster.store.folder import Folder
from dcluster.store.lock import CANCEL, Claim
from dcluster.store.manifest import JOURNAL, load_manifest

STOPPED = f"{JOURNAL}/stopped"  # why the last run ended early
SUBMITTED = f"{JOURNAL}/submitted"  # the token of the one submission that may start, or start again

_MOST_SKEW_SECONDS = 300.0
_CANCEL_SECONDS = 120.0


@dataclass(frozen=True)
class Activity:
    """The state of a folder's latest run.

    Attributes:
        detail: What a running one is doing, or why a stopped one ended, as far as that is known.
        holder: The process of a running one.
    """

    state: Literal["running", "stopped", "finished"]
    detail: str = ""
    holder: str = ""


def activity(folder: Folder) -> Activity:
    if claim := live_claim(folder):
        return Activity("running", claim.doing, claim.holder)
    if (manifest := load_manifest(folder) or copied_tables(folder, None)) and manifest.finished:
        return Activity("finished")
    if not (cause := folder.read(STOPPED)) and folder.read(SUBMITTED):
        return Activity("stopped", "It was submitted, and goes on when its cluster has a worker for it.")
    return Activity("stopped", (cause or b"").decode(errors="replace"))


def live_claim(folder: Folder) -> Claim | None:
    """The claim of the run that holds the folder. It is watched only if its age leaves a doubt."""
    if (claim := Claim.read(folder)) is None or claim.is_known_dead:
        return None
    age = time.time() - claim.beat
    if abs(age) < lock.lease_seconds(folder):
        return claim
    if age > _MOST_SKEW_SECONDS:
        return None
    now = claim.watch(folder, lock.MISSED_BEATS * lock.BEAT_SECONDS)
    return None if now == claim else now


def cancel(folder: Folder) -> bool:
    """Stop the folder's run, and wait until it has saved what is done. Returns whether there was one."""
    if was_there := folder.read(SUBMITTED) is not None:
        folder.remove(SUBMITTED)
    deadline, asked = time.monotonic() + _CANCEL_SECONDS, None
    while claim := live_claim(folder):
        if claim.token != asked:
            folder.write(CANCEL, (asked := claim.token).encode())
        if time.monotonic() > deadline:
            raise RunError(f"The run ({claim.holder}) was asked to stop, and will after its present step.")
        time.sleep(0.2)
    if was_there:
        folder.write(STOPPED, b"It was cancelled.")
    return was_there or asked is not None
