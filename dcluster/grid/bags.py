"""Handing partitions to Dask as a bag, and taking their results as they complete."""

import asyncio
import queue
import uuid
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent import futures
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import dask
import dask.bag
from dask.task_spec import Task
from distributed import Client, Future

from dcluster.grid.units import Unit
from dcluster.grid.worker import Outcome, pack_units, run_partition
from dcluster.parallel import large_graphs

Result = list[list[Outcome]] | BaseException


@dataclass(frozen=True)
class Partition:
    """Units that share an input.

    Attributes:
        priority: Dask starts the highest first.
        worker: The only one that may run it, if it is pinned.
        deaths: Of workers that held its units.
        trials: How many more it may see before its units count as crashed, if it is pinned.
    """

    units: list[Unit]
    priority: float
    worker: str | None = None
    deaths: int = 0
    trials: int = 0


class _QueuedTask(Task):
    """A task that waits on the scheduler for a free thread, as Dask's own readers of data do.

    Without this mark, Dask assigns all of an input's partitions at once to the worker that holds the input.
    """

    __slots__ = ()

    @property
    def data_producer(self) -> bool:
        return True


class Bags:
    """A stage's partitions that are with Dask, by key.

    Args:
        inputs: The shared inputs by name. A worker fetches one when it first needs it.
        context: The last arguments of `run_partition`.
        room: How many results may be fetched before they are taken. The others wait on the workers.
    """

    def __init__(
        self, client: Client, stage: str, inputs: Mapping[str, Future], context: tuple[Any, ...], room: int
    ) -> None:
        self.open: dict[Any, Partition] = {}
        self._client, self._stage, self._inputs, self._context = client, stage, inputs, context
        self._loop, self._room = client.loop.asyncio_loop, asyncio.Semaphore(room)
        self._fetches: dict[Any, tuple[Future, futures.Future[None]]] = {}
        self._fetched: queue.SimpleQueue[tuple[Any, Result]] = queue.SimpleQueue()

    def submit(self, partitions: Sequence[Partition]) -> None:
        """Give Dask the partitions as one bag. A pinned one comes alone."""
        if not partitions:
            return
        name = f"{self._stage.replace(' ', '-')}-{uuid.uuid4().hex}"
        by_key = {(name, position): each for position, each in enumerate(partitions)}
        priorities = {key: each.priority for key, each in by_key.items()}
        graph = {}
        for key, each in by_key.items():
            data = None if each.units[0].data is None else self._inputs[each.units[0].data]
            graph[key] = _QueuedTask(key, run_partition, pack_units(each.units), data, *self._context)
        with dask.annotate(priority=priorities.get):
            bag = dask.bag.Bag(graph, name, len(graph))
        with large_graphs():
            bag = self._client.persist(bag, optimize_graph=False, workers=partitions[0].worker)
        self.open |= by_key
        for key, future in bag.dask.items():
            fetch = asyncio.run_coroutine_threadsafe(self._fetch(key, future), self._loop)
            self._fetches[key] = future, fetch

    def completed(self, timeout: float) -> Iterator[tuple[Partition, Result]]:
        """The partitions that have ended, after waiting that long for a first one."""
        ended = []
        with suppress(queue.Empty):
            ended.append(self._fetched.get(timeout=timeout))
            while True:
                ended.append(self._fetched.get_nowait())
        try:
            while ended:
                key, result = ended.pop()
                self._loop.call_soon_threadsafe(self._room.release)
                if key in self.open:
                    yield self.withdraw([key])[0], result
        finally:
            for each in ended:  # after `cancel`, they are still to be saved
                self._fetched.put(each)

    def withdraw(self, keys: Collection[Any]) -> list[Partition]:
        """Have Dask forget those partitions."""
        for key in keys:
            if key in self._fetches:
                future, fetch = self._fetches.pop(key)
                with suppress(RuntimeError):  # the client's loop may have closed
                    fetch.cancel()
                future.release()
        return [self.open.pop(key) for key in keys]

    async def _fetch(self, key: Any, future: Future) -> None:
        """On the client's event loop, so that a slow or lost result holds up no other."""
        with suppress(Exception):  # it is raised again below
            await future.exception()
        await self._room.acquire()
        try:
            self._fetched.put((key, await future))
        except Exception as error:
            self._fetched.put((key, error))
