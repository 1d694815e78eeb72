"""A child process that runs units, and that can hang, crash or swell without harm to its worker.

Dask cannot stop a running task, and its workers may not start `multiprocessing` children. A plain
subprocess needs no setting on the cluster. It lives for many units, so imports are paid once.
"""

import os
import select
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from multiprocessing import Pipe
from typing import Any, Self

import cloudpickle
import psutil

from dcluster.grid.modules import Modules, importable
from dcluster.grid.units import Failure, Unit

POLL_SECONDS = 0.05
GRACE_SECONDS = 600.0  # for imports and for compilation, which do not count towards a timeout
ONE_THREAD = dict.fromkeys(
    [
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "BLIS_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "NUMBA_NUM_THREADS",
        "NUMEXPR_NUM_THREADS",
        "LOKY_MAX_CPU_COUNT",
    ],
    "1",
)


@dataclass(frozen=True)
class PickledUnit:
    """A pickled unit and its limits. Only the child unpickles it, so only the child imports a job's code."""

    content: bytes
    steps: int
    timeout: float
    memory: float

    @classmethod
    def of(cls, unit: Unit) -> Self:
        return cls(cloudpickle.dumps(unit), unit.steps, unit.timeout, unit.memory)


@dataclass(frozen=True)
class Data:
    """A shared input, pickled."""

    name: str
    content: bytes


class _Lost(Exception):
    def __init__(self, failure: Failure) -> None:
        self.failure = failure


class Sandbox:
    """One child, started when needed and again after each loss.

    `supervise` is called many times a second with the child's memory in bytes. It returns the reason to
    kill the child, or None, and may raise to abandon the work. The child can import the `modules`, which
    are copied to the folder `scratch` if need be.
    """

    def __init__(self, modules: Sequence[Modules] = (), scratch: str | None = None) -> None:
        self._modules, self._scratch, self._copies = modules, scratch, ExitStack()
        self._child: subprocess.Popen[bytes] | None = None
        self._data_name: str | None = None
        self.memory = 0

    def run(
        self, unit: PickledUnit, data: Data | None, supervise: Callable[[int], str | None]
    ) -> Iterator[bytes | Failure]:
        """The pickled rows, or the failure, of each step."""
        done = 0
        while done < unit.steps:
            prepared = False
            try:
                self._send(unit, done, data)
                kind, value = self._receive(GRACE_SECONDS, supervise)
                if kind == "loaded":
                    kind, value = self._receive(unit.timeout, supervise)
                else:
                    self._data_name = None
                if kind == "failed":
                    yield from [value] * (unit.steps - done)
                    return
                prepared = True
                while done < unit.steps:
                    yield self._receive(unit.timeout, supervise)[1]
                    done += 1
            except _Lost as lost:
                self.stop()
                affected = 1 if prepared else unit.steps - done
                yield from [lost.failure] * affected
                done += affected

    def stop(self) -> None:
        """Kill the child and all that it started."""
        child, self._child = self._child, None
        if child is None:
            return
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._guard.pid, signal.SIGKILL)
        child.kill()  # in case it left the group
        child.wait()
        self._guard.communicate()
        self._pipe.close()
        self._output.close()
        self._copies.close()
        self.memory = 0

    def _start(self) -> None:
        # The guard leads the child's process group, and kills it when the worker's end of its input
        # closes. So the child dies with the worker, even while it hangs in native code.
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", "read line; kill -s KILL 0"], stdin=subprocess.PIPE, process_group=0
        )
        self._pipe, childs_end = Pipe()
        self._output = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115 (closed by `stop`)
        search_path = self._copies.enter_context(importable(self._modules, self._scratch))
        home = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
        environment = os.environ | ONE_THREAD
        # Dask's nanny sets this low, and malloc then maps every NumPy temporary afresh: up to 3x slower.
        environment.pop("MALLOC_TRIM_THRESHOLD_", None)
        with childs_end:
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-c", _BOOT, str(childs_end.fileno()), home],
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                stderr=self._output,
                pass_fds=[childs_end.fileno()],
                process_group=self._guard.pid,
                env=environment,
            )
        self._process = psutil.Process(self._child.pid)
        self._descendants: list[psutil.Process] = []
        self._next_check = self._next_census = time.monotonic()
        self._data_name = None
        self._readable = select.poll()
        self._readable.register(self._pipe, select.POLLIN)
        self._pipe.send([*map(os.path.abspath, search_path)])

    def _send(self, unit: PickledUnit, first_step: int, data: Data | None) -> None:
        if self._child is None or self._child.poll() is not None:
            self.stop()
            self._start()
        self._output.truncate(0)
        new = data if data is not None and data.name != self._data_name else None
        try:
            self._pipe.send((unit.content, first_step, new is not None))
            if new is not None:
                self._pipe.send_bytes(new.content)
                self._data_name = new.name
        except OSError:
            raise _Lost(Failure("crashed", self._post_mortem())) from None

    def _receive(self, timeout: float, supervise: Callable[[int], str | None]) -> tuple[str, Any]:
        started = time.monotonic()
        compiling_since = None
        while True:
            readable = self._readable.poll(POLL_SECONDS * 1000)
            now = time.monotonic()
            if readable:
                try:
                    kind, value = self._pipe.recv()
                except (EOFError, OSError):
                    raise _Lost(Failure("crashed", self._post_mortem(), now - started)) from None
                if kind != "compiling":
                    return kind, value
                if compiling_since is not None:
                    started += now - compiling_since
                compiling_since = now if value else None
            elif self._child is not None and self._child.poll() is not None:  # its own child has the pipe
                raise _Lost(Failure("crashed", self._post_mortem(), now - started))
            if now - started > timeout + (0 if compiling_since is None else GRACE_SECONDS):
                raise _Lost(Failure("timeout", f"stopped after {timeout:g} s", now - started))
            if now >= self._next_check:
                self._next_check = now + POLL_SECONDS
                if reason := supervise(self._measure(now)):
                    raise _Lost(Failure("crashed", reason, now - started))

    def _measure(self, now: float) -> int:
        if now >= self._next_census:  # listing descendants reads all of /proc
            self._next_census = now + 2.0
            with suppress(psutil.Error):
                self._descendants = self._process.children(recursive=True)
        total = 0
        for process in (self._process, *self._descendants):
            with suppress(psutil.Error):
                total += process.memory_info().rss
        self.memory = total
        return total

    def _post_mortem(self) -> str:
        assert self._child is not None
        try:
            code = self._child.wait(5)
        except subprocess.TimeoutExpired:
            return "closed its pipe to the worker"
        if code >= 0:
            cause = f"exited with status {code}"
        else:
            name = next((known.name for known in signal.Signals if known == -code), f"signal {-code}")
            cause = f"killed by {name}" + (", perhaps for lack of memory" if name == "SIGKILL" else "")
        self._output.seek(max(0, self._output.seek(0, os.SEEK_END) - 600))
        last_words = self._output.read().decode(errors="replace").strip()
        return f"{cause}. Its last output: {last_words}" if last_words else cause


_BOOT = (
    "import sys; sys.path.append(sys.argv[2]); from dcluster.grid.child import main; main(int(sys.argv[1]))"
)
