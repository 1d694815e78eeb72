"""Watching a cluster during a run: whether it is still there, and what workers it has."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from concurrent import futures
from dataclasses import dataclass
from typing import Any

from distributed import Client, Future

from dcluster.errors import RunError
from dcluster.grid.versions import compare_versions, reporter, versions

REFRESH_SECONDS = 1.0
MIN_PATIENCE_SECONDS = 30.0  # with a scheduler that is busy, or with workers that restart


@dataclass(frozen=True)
class Worker:
    threads: int
    memory: float


class Monitor:
    """The cluster's workers by address. Each one's versions are checked when it is first seen.

    Dask itself would wait for ever on a scheduler that is gone or has no workers.
    """

    def __init__(self, client: Client, wait: float) -> None:
        self.workers: dict[str, Worker] = {}
        self._client, self._wait = client, wait
        self._address = client.scheduler.address if client.scheduler else "its address"
        self._refreshed = -math.inf
        self._unstaffed_since: float | None = None
        self._demand: Future | None = None

    @property
    def threads(self) -> int:
        return sum(worker.threads for worker in self.workers.values())

    def wait_for_worker(self, note: Callable[[str], None] = lambda line: None) -> None:
        """Check the scheduler, and wait for a first worker."""
        self.refresh()
        try:
            report = self._client.run_on_scheduler(reporter())  # it unpickles the graph
        except OSError as error:
            raise self.lost() from error
        except Exception as error:
            report = error
        compare_versions(f"The scheduler at {self._address}", report, versions())
        # An adaptive cluster starts a worker for this task, and keeps one for as long as its result is held.
        self._demand = self._client.submit(int, pure=False)
        while not self.workers:
            note("waiting for a worker")
            time.sleep(0.1)
            self.refresh()
        self._wait = max(self._wait, MIN_PATIENCE_SECONDS)

    def refresh(self) -> None:
        """Ask the scheduler, at most once a second. Raises if it is gone, or long without workers."""
        client = self._client
        if client.status != "running":
            raise self.lost()
        if time.monotonic() - self._refreshed < REFRESH_SECONDS:
            return
        try:
            threads = self.ask(client.scheduler.ncores)
            is_staffed = bool(self.ask(client.scheduler.ncores_running))  # a paused worker takes no task
            if new := threads.keys() - self.workers.keys():
                known, ours = self.ask(client.scheduler.identity, n_workers=-1)["workers"], versions()
                for address, report in client.run(reporter(), workers=list(new), on_error="return").items():
                    if not isinstance(report, OSError):  # a worker that left is no fault
                        compare_versions(f"The worker at {address}", report, ours)
                for address in new & known.keys():
                    memory = known[address]["memory_limit"] or math.inf
                    self.workers[address] = Worker(threads[address], memory)
        except (OSError, AttributeError) as error:  # a closing client has no `scheduler`
            raise self.lost() from error
        self.workers = {address: worker for address, worker in self.workers.items() if address in threads}
        self._refreshed = time.monotonic()
        self._unstaffed_since = None if is_staffed else self._unstaffed_since or self._refreshed
        if self._unstaffed_since and self._refreshed - self._unstaffed_since > self._wait:
            if self.workers:
                raise RunError(f"Every worker has been paused for {self._wait:g} s, for lack of memory.")
            raise RunError(
                f"The scheduler at {self._address} has had no worker for {self._wait:g} s. "
                "Start workers, or wait longer with --wait."
            )

    def close(self) -> None:
        if self._demand:
            self._demand.release()

    def __str__(self) -> str:
        workers, threads = len(self.workers), self.threads
        return f"{workers} worker{'s' * (workers != 1)}, {threads} thread{'s' * (threads != 1)}"

    def lost(self) -> RunError:
        return RunError(f"Lost the connection to the scheduler at {self._address}.")

    def ask(
        self, call: Callable[..., Awaitable[Any]], patience: float | None = None, **arguments: Any
    ) -> Any:
        """The answer to a call on the client's event loop. Dask would keep dialling a dead scheduler."""

        async def answer() -> Any:
            return await call(**arguments)

        pending = asyncio.run_coroutine_threadsafe(answer(), self._client.loop.asyncio_loop)
        deadline = time.monotonic() + (patience or max(self._wait, MIN_PATIENCE_SECONDS))
        while not futures.wait([pending], timeout=0.2).done:
            if self._client.status != "running" or time.monotonic() > deadline:
                pending.cancel()
                raise self.lost()
        return pending.result()
