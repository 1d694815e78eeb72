"""The workers that a run may use, as they come and go."""

import asyncio
import math
import time
import uuid
from collections.abc import Awaitable, Callable
from concurrent import futures
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from distributed import Client

from dcluster.errors import RunError
from dcluster.grid.preflight import check_scheduler, check_workers
from dcluster.grid.sandbox import Ticket
from dcluster.grid.worker import end_run

REFRESH_SECONDS = 1.0
MIN_PATIENCE_SECONDS = 30.0  # with a scheduler that is busy, or with workers that restart


@dataclass(frozen=True)
class Worker:
    threads: int
    memory: float


class Roster:
    """The cluster's workers by address. Each is checked when it is first seen."""

    def __init__(self, client: Client, probe: Ticket | None, wait: float) -> None:
        self.workers: dict[str, Worker] = {}
        self.run = uuid.uuid4().hex  # the name under which the workers keep sandboxes for us
        self._client, self._probe, self._wait = client, probe, wait
        self._address = client.scheduler.address if client.scheduler else "its address"
        self._refreshed = -math.inf
        self._last_staffed = time.monotonic()

    @property
    def threads(self) -> int:
        return sum(worker.threads for worker in self.workers.values())

    @property
    def smallest_memory(self) -> float:
        return min((worker.memory for worker in self.workers.values()), default=math.inf)

    def assemble(self) -> None:
        """Check the scheduler, and wait for a first worker."""
        self.refresh()
        try:
            check_scheduler(self._client)
        except OSError as error:
            raise self.lost() from error
        while not self.workers:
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
            threads = self._ask(client.scheduler.ncores)
            is_staffed = bool(self._ask(client.scheduler.ncores_running))  # a paused worker takes no task
            if new := threads.keys() - self.workers.keys():
                known = self._ask(client.scheduler.identity, n_workers=-1)["workers"]
                check_workers(client, new, self._probe, self.run)
                for address in new & known.keys():
                    self.workers[address] = Worker(
                        threads[address], known[address]["memory_limit"] or math.inf
                    )
        except (OSError, AttributeError) as error:  # a closing client has no `scheduler`
            raise self.lost() from error
        self.workers = {address: worker for address, worker in self.workers.items() if address in threads}
        self._refreshed = time.monotonic()
        if is_staffed:
            self._last_staffed = self._refreshed
        elif self._refreshed - self._last_staffed > self._wait:
            if self.workers:
                raise RunError(f"Every worker has been paused for {self._wait:g} s, for lack of memory.")
            raise RunError(
                f"The scheduler at {self._address} has had no worker for {self._wait:g} s. "
                "Start workers, or wait longer with --wait."
            )

    def release(self) -> None:
        """Stop this run's sandboxes. Those that cannot be reached end by themselves, a little later."""
        if self._client.status == "running":
            with suppress(Exception):
                self._ask(partial(self._client.run, end_run, self.run, on_error="ignore"), patience=5)
        self.run = uuid.uuid4().hex

    def __str__(self) -> str:
        workers, threads = len(self.workers), self.threads
        return f"{workers} worker{'s' * (workers != 1)}, {threads} thread{'s' * (threads != 1)}"

    def lost(self) -> RunError:
        return RunError(f"Lost the connection to the scheduler at {self._address}.")

    def _ask(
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
