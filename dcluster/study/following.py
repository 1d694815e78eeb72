"""A run that `dcluster status` can follow, and `dcluster cancel` can stop."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from dcluster.errors import InputError, RunError
from dcluster.grid.progress import Progress
from dcluster.store.activity import STOPPED
from dcluster.store.folder import Folder
from dcluster.store.journal import Journal, open_journal
from dcluster.store.lock import Claim, lease_seconds


class _Cancelled(KeyboardInterrupt):
    """Raised by `dcluster cancel`. It unwinds the run as Ctrl-C does, so that every finished fit is saved."""


def announce_wait(folder: Folder, progress: Progress) -> None:
    """Tell the user if opening the folder means waiting for an unresponsive run's lease to expire."""
    if (claim := Claim.read(folder)) and claim.is_overdue and not claim.is_known_dead:
        progress.say(f"waiting {lease_seconds(folder):g} s to be sure that the folder's last run has ended")


@contextmanager
def followed_journal(folder: Folder, reserved: Collection[str], progress: Progress) -> Iterator[Journal]:
    """Open the journal, and record in the folder the block's progress and the cause of an early end."""
    announce_wait(folder, progress)
    with open_journal(folder, reserved) as journal:
        lease, is_stopping = journal.lease, False

        def watch(line: str) -> None:
            nonlocal is_stopping
            lease.doing = line
            if lease.is_cancelled and not is_stopping:
                is_stopping = True
                raise _Cancelled

        def record(cause: str) -> None:
            with suppress(RunError):
                lease.check()
                folder.write(STOPPED, cause.encode(errors="replace"))

        folder.remove(STOPPED)
        try:
            with progress.watched(watch):
                yield journal
        except _Cancelled:
            record("It was cancelled.")
            raise RunError("The run was cancelled.") from None
        except KeyboardInterrupt:
            record("It was interrupted.")
            raise
        except (InputError, RunError) as error:
            record(str(error))
            raise
