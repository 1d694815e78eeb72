"""What happens on a Dask worker: a partition's units go through a sandbox, within the worker's memory."""

import pickle
import socket
import threading
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import psutil
from distributed import Status, get_worker

from dcluster.errors import RunError
from dcluster.grid.modules import Modules
from dcluster.grid.sandbox import Data, PickledUnit, Sandbox
from dcluster.grid.units import Failure, Unit, in_gib, too_large
from dcluster.grid.versions import Versions, compare_versions, reporter

SLICE_SECONDS = 5.0
IDLE_SECONDS = 20.0

Outcome = bytes | Failure


@dataclass(frozen=True)
class Setup:
    """What a worker needs for a run. Dask may give it a partition before the client has seen it.

    Attributes:
        versions: The client's, which the worker's must equal.
        probe: A unit that must succeed first.
    """

    versions: Versions
    probe: PickledUnit | None
    modules: Sequence[Modules]


class _Abandoned(Exception):
    """Nobody waits for the rest of this partition."""


class _Pool:
    """A worker's sandboxes. Each serves one run, so that a later run imports its code afresh."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: dict[Sandbox, tuple[str, threading.Timer]] = {}
        self._busy: dict[Sandbox, str] = {}
        self._begun: dict[str, list[Any]] = defaultdict(list)
        self.checked: set[str] = set()
        self.ended: set[str] = set()

    @contextmanager
    def lend(self, run: str, key: Any, make: Callable[[], Sandbox]) -> Iterator[Sandbox]:
        with self._lock:
            if run in self.ended:
                raise _Abandoned
            self._begun[run].append(key)
            sandbox = next((box for box, (owner, _) in self._idle.items() if owner == run), None)
            if sandbox is None:
                sandbox = make()
            else:
                self._idle.pop(sandbox)[1].cancel()
            self._busy[sandbox] = run
        try:
            yield sandbox
        except BaseException:
            sandbox.stop()  # it may be in the middle of a unit
            raise
        finally:
            # The timer covers a client that dies without saying so.
            timer = threading.Timer(0 if run in self.ended else IDLE_SECONDS, self._retire, [sandbox])
            timer.daemon = True
            with self._lock:
                del self._busy[sandbox]
                self._idle[sandbox] = run, timer
            timer.start()

    def memory(self) -> int:
        with self._lock:
            return sum(sandbox.memory for sandbox in (*self._idle, *self._busy))

    def end(self, run: str) -> list[Any]:
        with self._lock:
            self.ended.add(run)
            begun = self._begun.pop(run, [])
            idle = [sandbox for sandbox, (owner, _) in self._idle.items() if owner == run]
        for sandbox in idle:
            self._retire(sandbox)
        return begun

    def _retire(self, sandbox: Sandbox) -> None:
        with self._lock:
            entry = self._idle.pop(sandbox, None)
        if entry:
            entry[1].cancel()
            sandbox.stop()


_POOL = _Pool()


def pack_units(units: list[Unit]) -> bytes:
    """A partition for `run_partition`. Its units are much alike, and the scheduler holds a whole stage's."""
    return zlib.compress(pickle.dumps([*map(PickledUnit.of, units)]), 1)


def run_partition(units: bytes, data: Data | None, setup: Setup, run: str) -> list[list[Outcome]]:
    """The outcome of each step of each unit that was reached.

    After SLICE_SECONDS it starts no further unit, and the client deals out the rest anew. That repairs a
    wrong estimate of cost, and keeps finished work from waiting, unsaved, behind slow neighbours.
    """
    worker = get_worker()
    key = worker.get_current_task()
    limit = worker.memory_manager.memory_limit or psutil.virtual_memory().total
    own_process = psutil.Process()

    def supervise(memory: int) -> str | None:
        task = worker.state.tasks.get(key)
        closing = worker.status in (Status.closing, Status.closed)
        if closing or run in _POOL.ended or task is None or task.state == "cancelled":
            raise _Abandoned
        # Dask's nanny sees only the worker's own memory. When the sum is too high, whoever is over an
        # equal share has to go.
        room = limit - own_process.memory_info().rss
        if memory > room / worker.state.nthreads and _POOL.memory() > room:
            return f"ran out of memory: it outgrew its worker's limit of {in_gib(limit)}"
        return None

    results: list[list[Outcome]] = []
    make = partial(Sandbox, setup.modules, worker.local_directory)
    with suppress(_Abandoned), _POOL.lend(run, key, make) as sandbox:
        if run not in _POOL.checked:
            _check(f"The worker at {worker.address}", setup, sandbox, supervise)
            _POOL.checked.add(run)
        deadline = time.monotonic() + SLICE_SECONDS
        for unit in pickle.loads(zlib.decompress(units)):
            if run in _POOL.ended or (results and time.monotonic() > deadline):
                break
            skipped = too_large(unit.memory, limit)
            results.append([])
            results[-1].extend([skipped] * unit.steps if skipped else sandbox.run(unit, data, supervise))
            if sandbox.memory > limit / worker.state.nthreads / 2:
                sandbox.stop()  # what this unit left behind must not be charged to the next
    return results


def _check(who: str, setup: Setup, sandbox: Sandbox, supervise: Callable[[int], str | None]) -> None:
    compare_versions(who, reporter()(), setup.versions)
    for outcome in sandbox.run(setup.probe, None, supervise) if setup.probe else ():
        if isinstance(outcome, Failure):
            raise RunError(
                f"{who} (host {socket.gethostname()}) cannot run this job's own code. {outcome.message}. "
                "Put it beside the job file, or install it there."
            )


def end_run(run: str) -> list[Any]:
    """Stop a run's sandboxes, and list the partitions that were begun here. They return what they have."""
    return _POOL.end(run)
