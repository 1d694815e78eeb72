"""A program that runs on a cluster, beside a worker, after the client that sent it has gone."""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import distributed
from distributed import Client, Future, Security, Status, Worker
from distributed.protocol.pickle import dumps

from dcluster.grid.options import WAIT_SECONDS
from dcluster.parallel import large_graphs

Program = Callable[[Client], None]
"""It has a process, a client and an empty working folder of its own. Losing its worker is Ctrl-C to it."""

_BOOT = "import sys; sys.path[:] = sys.argv[1:]; from dcluster.grid.hosting import main; main()"


def launch(client: Client, program: Program) -> Future:
    """Start a program. If its worker goes, Dask starts it again on another.

    Returns:
        Its last output if it failed, or else None.
    """
    with large_graphs():
        future = client.submit(_host, pickle.dumps(program, protocol=5), pure=False)
    distributed.fire_and_forget(future)
    return future


def main() -> None:
    """The program's process. It is told to stop by the end of its input."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    address, security, folder, pickled = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_stop_with_worker, daemon=True).start()
    with Client(address, security=security, timeout=WAIT_SECONDS) as client:
        os.chdir(folder)  # only now, since the paths of TLS files may be relative to the worker's folder
        pickle.loads(pickled)(client)


def _host(program: bytes) -> str | None:
    worker = distributed.get_worker()
    distributed.secede()  # the worker's thread is free for fits
    environment = {name: value for name, value in os.environ.items() if name != "MALLOC_TRIM_THRESHOLD_"}
    search = [*map(os.path.abspath, sys.path), str(Path(__file__).parents[2])]
    with (
        tempfile.TemporaryDirectory(dir=worker.local_directory, ignore_cleanup_errors=True) as folder,
        tempfile.TemporaryFile() as output,
    ):
        with subprocess.Popen(
            [sys.executable, "-c", _BOOT, *search],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            env=environment,
            start_new_session=True,
        ) as child:
            assert child.stdin is not None
            child.stdin.write(dumps((worker.scheduler.address, _AsWorker(worker), folder, program)))
            child.stdin.flush()
            while child.poll() is None and worker.status not in (Status.closing, Status.closed):
                with suppress(subprocess.TimeoutExpired):
                    child.wait(0.5)
        if worker.status in (Status.closing, Status.closed):
            raise distributed.Reschedule
        output.seek(max(0, output.seek(0, os.SEEK_END) - 600))
        last_words = output.read().decode(errors="replace").strip().rpartition("\n")[2]
    return (last_words or f"It ended with status {child.returncode}.") if child.returncode else None


class _AsWorker(Security):
    """Makes a client in another process connect with all the settings that a worker connects with."""

    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self._security = worker.security
        self._arguments = worker.connection_args | {"ssl_context": None}  # a context cannot be pickled

    def get_connection_args(self, role: str) -> dict[str, Any]:
        return self._arguments | self._security.get_connection_args("worker")


def _stop_with_worker() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)
