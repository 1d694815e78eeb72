"""One run at a time in a results folder. A dead run's lock never stands in the way."""

import json
import os
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Self

import psutil

from dcluster.errors import InputError, RunError
from dcluster.platforms import require_posix
from dcluster.store.folder import Folder, checksum, unguarded
from dcluster.store.manifest import JOURNAL

LOCK, LEASE, CANCEL = f"{JOURNAL}/lock", f"{JOURNAL}/lease.json", f"{JOURNAL}/cancel"
HEIRS = f"{JOURNAL}/heirs"  # under the token of each run that lost the lease, the claim that took it
BEAT_SECONDS = 2.0
MISSED_BEATS = 6
MISSED_REMOTE_BEATS = 30  # outlasts three requests in a row that each stall for 15 s


class InUseError(InputError):
    """Another run holds the folder."""


class LostError(RunError):
    """Another run has taken the folder from this one."""


@contextmanager
def locked(folder: Folder) -> Iterator["Lease"]:
    """Hold the folder.

    The lease does that. A kernel lock only refuses a rival sooner, since some file systems grant one to each
    node: BeeGFS by default, and Lustre with `localflock`.
    """
    require_posix("Writing a results folder")
    with _kernel_lock(folder):
        lease = Lease(folder)
        lease.acquire()
        try:
            yield lease
        finally:
            lease.release()


@dataclass(frozen=True)
class Claim:
    """What the lease's file says.

    Attributes:
        holder: The process, in words.
        machine: Equal for processes that can see each other's ids.
        beat: When it was written, by the holder's clock.
        doing: The holder's last line of progress.
    """

    token: str = ""
    holder: str = ""
    machine: str = ""
    pid: int = 0
    beat: float = 0.0
    doing: str = field(default="", compare=False)

    @classmethod
    def read(cls, folder: Folder) -> Self | None:
        """The holder's claim: that in the lease's file, or that of its last heir."""
        claim, name = None, LEASE
        while (content := folder.read(name)) is not None:
            try:
                claim = cls(**{key: each for key, each in json.loads(content).items() if hasattr(cls, key)})
            except ValueError:  # it is only just being made, or its maker died at that
                claim = cls(checksum(f"{name} {folder.modified(name).timestamp()}".encode()))
            name = claim.heir
        return claim

    @property
    def content(self) -> bytes:
        return json.dumps(asdict(self)).encode()

    @property
    def heir(self) -> str:
        """The file that a run creates to take the lease from this holder."""
        return f"{HEIRS}/{self.token}.json"

    @property
    def is_overdue(self) -> bool:
        """Whether the holder has missed a beat or more, by this machine's clock."""
        return abs(time.time() - self.beat) > 3 * BEAT_SECONDS

    @property
    def is_known_dead(self) -> bool:
        """Whether its holder ran on this machine, and has ended."""
        if self.machine != _machine():
            return False
        try:
            os.kill(self.pid, 0)
            return psutil.Process(self.pid).status() == psutil.STATUS_ZOMBIE
        except (OSError, psutil.Error) as error:  # another user's process may be hidden
            return isinstance(error, ProcessLookupError)

    def watch(self, folder: Folder, seconds: float) -> Self | None:
        """The folder's claim once it changes, its holder ends or the time is up. No clocks need agree."""
        for _ in range(round(4 * seconds / BEAT_SECONDS)):
            if self.is_known_dead or self.read(folder) != self:
                break
            time.sleep(BEAT_SECONDS / 4)
        return self.read(folder)


def lease_seconds(folder: Folder) -> float:
    """How long a holder may be silent before it is taken for dead."""
    return BEAT_SECONDS * (MISSED_BEATS if folder.is_local else MISSED_REMOTE_BEATS)


class Lease:
    """A file that its holder rewrites every few seconds.

    A run takes it by creating a file that only one can create: the lease's own, or else the dead holder's
    `Claim.heir`. That file stays, so a beat that arrives late does not win the lease back.

    Attributes:
        predecessor: The token of the dead run that it was taken from, if any.
        doing: A line of progress, which the next beat writes.
        is_cancelled: Whether the holder has been asked to stop.
    """

    def __init__(self, folder: Folder) -> None:
        self.token = uuid.uuid4().hex[:12]
        self.predecessor: str | None = None
        self.doing = ""
        self.is_cancelled = False
        holder = f"process {os.getpid()} on {socket.gethostname()}"
        self._folder, self._claim = folder, Claim(self.token, holder, _machine(), os.getpid())
        self._stop = threading.Event()
        self._heart = threading.Thread(target=self._keep_beating, daemon=True)

    def acquire(self) -> None:
        """Take the lease and guard the folder's files with it, or raise `InUseError`."""
        folder = self._folder
        seen = Claim.read(folder)
        dead = seen and seen.watch(folder, lease_seconds(folder))
        if dead and dead != seen:
            raise in_use(folder, dead.holder)
        self._claim = replace(self._claim, beat=time.time())
        folder.create(dead.heir if dead else LEASE, self._claim.content)
        if dead or not folder.is_local:
            time.sleep(BEAT_SECONDS / 4)  # where a store ignores the condition, the later writer goes on
        if (now := Claim.read(folder) or Claim()).token != self.token:
            raise in_use(folder, now.holder)
        if dead:
            self.predecessor = dead.token or None
            with suppress(RunError):  # the next beat makes up for it
                self._beat()
        folder.guard = self._guard
        self._heart.start()

    def check(self) -> None:
        """Raise unless the folder is still held."""
        if (Claim.read(self._folder) or Claim()).token != self.token:
            raise LostError(f"Another run took over {self._folder.shown} while this one was silent.")

    def release(self) -> None:
        self._stop.set()
        self._heart.join()
        with suppress(RunError):
            self.check()
            self._folder.remove(CANCEL)
            self._folder.remove(LEASE)
        self._folder.guard = unguarded

    def _guard(self) -> None:
        """`check`, with no request to the store while the last beat is too recent for a takeover."""
        if self._claim.is_overdue:
            self.check()

    def _beat(self) -> None:
        """Renew the lease, with a deadline: s3fs waits for ever on a server that ignores an upload."""
        claim = replace(self._claim, beat=time.time(), doing=self.doing)
        self._folder.write(LEASE, claim.content, timeout=lease_seconds(self._folder) / 4)
        self._claim = claim

    def _keep_beating(self) -> None:
        while not self._stop.wait(BEAT_SECONDS):
            with suppress(RunError):  # a lost lease or a lasting outage stops the next write
                self.check()
                self._beat()
                self.is_cancelled = self._folder.read(CANCEL) == self.token.encode()


def in_use(folder: Folder, holder: str) -> InUseError:
    by = f" ({holder})" if holder else ""
    return InUseError(f"{folder.shown} is in use by another run{by}. Wait for it, or choose another folder.")


@contextmanager
def _kernel_lock(folder: Folder) -> Iterator[None]:
    if not folder.is_local:
        yield
        return
    import fcntl  # here, so that Windows can read results

    path = Path(folder.path(LOCK))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("a+")
    except OSError as error:
        raise InputError(f"Cannot write results to {folder.shown}: {error.strerror}.") from error
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise in_use(folder, (Claim.read(folder) or Claim()).holder) from None
        except OSError:
            pass  # a file system without locks, such as Lustre mounted without `flock`
        yield


def _machine() -> str:
    """The host's name, and on Linux its boot and its namespace of processes: containers share names."""
    parts = [socket.gethostname()]
    with suppress(OSError):
        parts += Path("/proc/sys/kernel/random/boot_id").read_text().strip(), os.readlink("/proc/self/ns/pid")
    return " ".join(parts)
