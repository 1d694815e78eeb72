"""Where blocks of work run: on threads, or on the active Dask client. Dask is imported only for use."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from itertools import islice
from threading import local
from typing import Any, TypeVar
from uuid import uuid4

from threadpoolctl import threadpool_limits

T = TypeVar("T")
Listener = Callable[[str, int, int], None]

_GRAPH_BYTES = 2**22  # Anything larger is sent once, as a task of its own, and not in each graph.
_MOST_AT_ONCE = 32
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_this_thread = local()


def thread_count() -> int:
    """The threads one call may use: every core, unless OMP_NUM_THREADS or NUMBA_NUM_THREADS allows fewer.

    Work that is already one of several parallel tasks gets one.
    """
    if _inside_task():
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    caps = (os.environ.get(name, "") for name in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"))
    return max(1, min([cores, *(int(cap) for cap in caps if cap.isdecimal())]))


@contextmanager
def one_native_thread() -> Iterator[None]:
    """Hold BLAS to one thread, as on a worker, so that results round alike everywhere."""
    with threadpool_limits(1):
        yield


def active_client() -> Any:
    """The caller's Dask client, or None. A task has none: it does its own work."""
    distributed = sys.modules.get("distributed")
    if distributed is None or _inside_task():
        return None
    try:
        return distributed.Client.current()
    except ValueError:
        return None


def slot_count() -> int:
    """The number of tasks that can run at once."""
    client = active_client()
    return thread_count() if client is None else max(1, sum(client.nthreads().values()))


@contextmanager
def reporting(listener: Listener) -> Iterator[None]:
    """Tell `listener(label, done, total)` how the labelled work inside this block is getting on."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def map_threads(function: Callable[..., T], items: Iterable[Any], *shared: Any, label: str = "") -> list[T]:
    """`[function(item, *shared) for item in items]`, on `thread_count()` threads."""
    items = list(items)
    threads = min(thread_count(), len(items))
    if threads <= 1:
        return [function(item, *shared) for item in counted(items, len(items), label)]
    with _pool(threads) as pool:
        return list(counted(pool.map(lambda item: function(item, *shared), items), len(items), label))


def as_they_finish(function: Callable[..., T], items: Iterable[Any]) -> Iterator[T]:
    """`function` of each item, started in order on `thread_count()` threads and yielded as each ends."""
    with _pool(thread_count()) as pool:
        for future in as_completed([pool.submit(function, item) for item in items]):
            yield future.result()


def map_cluster(function: Callable[..., T], items: Iterable[Any], *shared: Any, label: str = "") -> list[T]:
    """`map_threads`, but on the active Dask client if there is one. `shared` is sent once.

    The round trip takes tenths of a second, so this is for work that takes seconds.
    """
    if active_client() is None:
        return map_threads(function, items, *shared, label=label)
    from dask import delayed

    sent = share(shared)
    return compute([delayed(_apply)(function, item, sent) for item in items], label=label)


def share(value: Any) -> Any:
    """A stand-in for `value` among the arguments of many delayed calls, so that it is sent once."""
    from dask import delayed
    from dask.sizeof import sizeof

    client = active_client()
    if client is not None and sizeof(value) > _GRAPH_BYTES:
        return send(client, value)
    return delayed(value, traverse=False)


def send(client: Any, value: Any, name: str = "sent") -> Any:
    """A future of `value`. The scheduler keeps a copy, so unlike scattered data it outlives its worker."""
    from dask.task_spec import Task

    key = f"{name}-{uuid4().hex}", 0  # a group of its own, so that Dask takes the workers in turn
    with large_graphs():
        return client.get({key: Task(key, _keep, value)}, key, sync=False)


def large_graphs() -> AbstractContextManager[object]:
    """Dask warns of arrays in a graph because they tend to be sent repeatedly. Ours are sent once."""
    import dask

    return dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"})


def compute(tasks: Sequence[Any], *, label: str = "", steps: Sequence[Any] | None = None) -> list:
    """The values of delayed `tasks`. Progress counts `steps`, which are tasks on the way to them."""
    results, client = _run(tasks, label, tasks if steps is None else steps), active_client()
    return results if client is None else client.gather(results)


def in_turn(tasks: Iterable[Any], total: int, label: str) -> Iterator[Any]:
    """The values of delayed `tasks` in order, computed a few at a time so that they do not pile up here."""
    tasks, size = iter(tasks), min(2 * slot_count(), _MOST_AT_ONCE)
    batches = iter(lambda: [*islice(tasks, size)], [])
    return counted((value for batch in batches for value in compute(batch)), total, label)


def hold(tasks: Sequence[Any], *, label: str = "") -> list:
    """Compute delayed `tasks` and leave their values where they are. Returns stand-ins, as `share` does."""
    results = _run(tasks, label, tasks)
    return results if active_client() else [share(value) for value in results]


def _run(tasks: Sequence[Any], label: str, steps: Sequence[Any]) -> list:
    """Futures if there is a client, or else values."""
    import dask
    import dask.threaded

    # Waiting for the steps themselves would keep their values in memory.
    ticks = [dask.delayed(_forget)(step) for step in steps]
    if (client := active_client()) is not None:
        futures = client.compute([*tasks, *ticks], optimize_graph=False)
        finished = sys.modules["distributed"].as_completed(futures[len(tasks) :])
        for future in counted(finished, len(ticks), label):
            if future.status != "finished":
                future.result()
        return futures[: len(tasks)]

    keys, progress = {tick.key for tick in ticks}, counted(range(len(ticks) + 1), len(ticks), label)
    next(progress)
    callbacks = [(None, None, None, lambda key, *_: key in keys and next(progress), None)]
    with _pool(thread_count()) as pool:
        values = dask.compute(*tasks, *ticks, scheduler=dask.threaded.get, pool=pool, callbacks=callbacks)
    return list(values[: len(tasks)])


def counted(items: Iterable[T], total: int, label: str) -> Iterator[T]:
    """`items`, with a report of progress before the first and after each."""
    listener = _listener.get() if label else None
    if listener:
        listener(label, 0, total)
    for done, item in enumerate(items, 1):
        yield item
        if listener:
            listener(label, done, total)


def spans(length: int, size: int) -> list[tuple[int, int]]:
    """The (start, stop) of consecutive blocks of `size` that cover `length`."""
    return [(start, min(start + size, length)) for start in range(0, length, size)]


def _inside_task() -> bool:
    worker = sys.modules.get("distributed.worker")
    on_worker = hasattr(getattr(worker, "thread_state", None), "execution_state")
    return on_worker or hasattr(_this_thread, "pooled")


@contextmanager
def _pool(threads: int) -> Iterator[ThreadPoolExecutor]:
    pool = ThreadPoolExecutor(threads, initializer=setattr, initargs=(_this_thread, "pooled", True))
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)  # so that Ctrl-C does not wait for the queue


def _apply(function: Callable[..., T], item: Any, shared: tuple) -> T:
    return function(item, *shared)


def _keep(value: T) -> T:
    return value


def _forget(_: Any) -> None:
    pass
