"""Running a stage's units on a cluster, and handing over their rows as they arrive."""

import math
import pickle
import time
import uuid
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import dask
from dask.delayed import Delayed, delayed
from distributed import Client, Future, KilledWorker

from dcluster.aliases import TableRows
from dcluster.errors import InputError, RunError
from dcluster.grid.bags import Bags, Partition, Result
from dcluster.grid.modules import Modules
from dcluster.grid.monitor import Monitor
from dcluster.grid.partitions import balance, cost, waves
from dcluster.grid.progress import Advance, Progress
from dcluster.grid.sandbox import Data, PickledUnit
from dcluster.grid.units import Failure, Unit, too_large
from dcluster.grid.versions import versions
from dcluster.grid.worker import Outcome, Setup, end_run
from dcluster.interrupts import uninterrupted
from dcluster.parallel import send

FAREWELL_SECONDS = 5.0
TRIALS_ALONE = 2  # for a unit of a partition that Dask gave up on
INPUT_SHARE = 0.15  # of a worker's memory, for the inputs of one wave: a worker may get them all


@contextmanager
def open_grid(
    client: Client,
    sink: Callable[[TableRows], None],
    progress: Progress,
    *,
    probe: Unit | None,
    wait: float,
    modules: Sequence[Modules] = (),
) -> Iterator["Grid"]:
    """A run's use of a cluster that has passed the checks. In the block, Dask arrays compute there too.

    Args:
        sink: Takes rows on the client. It is also called without any while the grid waits.
        probe: A unit that must succeed on a worker before that worker runs any other.
        wait: The seconds to wait for a worker.
        modules: Source files that the units import.
    """
    with closing(Monitor(client, wait)) as monitor:
        monitor.wait_for_worker(progress.note)
        progress.say(f"cluster: {monitor}")
        setup = send(client, Setup(versions(), PickledUnit.of(probe) if probe else None, modules), "setup")
        # By name: a nanny pickles the configuration when it restarts its worker.
        with (
            client.as_current(),
            dask.config.set(scheduler="dask.distributed"),
            closing(Grid(client, monitor, setup, sink, progress)) as grid,
        ):
            yield grid


class Grid:
    """Runs stages. Every step of every unit gives rows: its own, or those of its failure."""

    def __init__(
        self,
        client: Client,
        monitor: Monitor,
        setup: Future,
        sink: Callable[[TableRows], None],
        progress: Progress,
    ) -> None:
        self._client, self._monitor, self._setup = client, monitor, setup
        self._sink, self._progress = sink, progress
        self._run = uuid.uuid4().hex  # the name under which the workers keep sandboxes for us
        self._data: dict[str, Future] = {}

    def run(
        self,
        stage: str,
        units: Iterable[Unit],
        inputs: Callable[[str], object],
        *,
        deadline: float = math.inf,
    ) -> None:
        """Run units in the workers' sandboxes.

        `inputs` gives a shared input by its name: any object, or a `Delayed` that builds it on a worker.
        With a `deadline` on the `time.monotonic` clock, the cheapest units go first, and those that have
        not finished by then give no rows.
        """
        self._monitor.refresh()
        room = min((each.memory for each in self._monitor.workers.values()), default=math.inf) * INPUT_SHARE

        def size(name: str) -> float:
            value = inputs(name)
            return room if isinstance(value, Delayed) else getattr(value, "nbytes", 0)

        for wave in waves(units, size, room):
            steps = sum(unit.steps for unit in wave)
            with self._progress.stage(stage, steps, sum(map(cost, wave))) as advance:
                feasible = list(self._skip_oversized(wave, advance))
                needed = {unit.data for unit in feasible if unit.data is not None}
                if sum(map(size, needed | self._data.keys())) > room:
                    self._data = {name: future for name, future in self._data.items() if name in needed}
                for name in needed - self._data.keys():
                    self._data[name] = self._share(name, inputs(name))
                self._run_wave(stage, feasible, advance, deadline)

    def run_here(self, stage: str, units: list[Unit], inputs: Callable[[str], object]) -> None:
        """Run units of one step on the client: those that spread their own work over the cluster."""
        with (
            self._progress.stage(stage, len(units), sum(map(cost, units))) as advance,
            self._progress.chunks(),
        ):
            for unit in units:
                try:
                    rows, failures = unit.step(unit.prepare(unit.data and inputs(unit.data)), 0), 0
                except (InputError, KilledWorker) as error:
                    status = "failed" if isinstance(error, InputError) else "crashed"
                    rows, failures = unit.failed(0, Failure(status, str(error))), 1
                except Exception as error:
                    raise self._explain(error) from error
                self._sink(rows)
                advance(1, cost(unit), failures)

    def close(self) -> None:
        self._end_sandboxes()

    def _skip_oversized(self, units: list[Unit], advance: Advance) -> Iterator[Unit]:
        """Settle what no worker could hold here, before its input is gathered on one."""
        largest = max((worker.memory for worker in self._monitor.workers.values()), default=math.inf)
        for unit in units:
            if skipped := too_large(unit.memory, largest):
                self._deliver([unit], [[skipped] * unit.steps], advance)
            else:
                yield unit

    def _share(self, name: str, value: object) -> Future:
        """An input as one task, from which the scheduler restores it when its workers die."""
        if isinstance(value, Delayed):
            return self._client.compute(delayed(_pack)(name, value))
        return send(self._client, _pack(name, value), "dataset")

    def _run_wave(self, stage: str, units: list[Unit], advance: Advance, deadline: float) -> None:
        threads = max(1, self._monitor.threads)
        dealt = balance(units, threads)
        if deadline < math.inf:
            dealt = sorted((units[::-1] for units in dealt), key=lambda units: cost(units[-1]))
        bags = Bags(self._client, stage, self._data, (self._setup, self._run), room=max(16, 2 * threads))
        suspects: deque[Partition] = deque()
        try:
            # At most 0, so that a long stage does not starve the others who use this cluster.
            bags.submit([Partition(each, -rank / len(dealt)) for rank, each in enumerate(dealt)])
            while (bags.open or suspects) and time.monotonic() < deadline:
                self._monitor.refresh()
                self._try_alone(suspects, bags, advance)
                with uninterrupted():  # between the queue and the sink, nobody else has a result
                    for partition, result in bags.completed(timeout=0.2):
                        if isinstance(result, KilledWorker):
                            suspects += self._blame(partition, result.allowed_failures + 1, advance)
                        else:
                            bags.submit(self._settle(partition, result, advance))
                self._sink({})
                advance(0, 0.0, 0)
            with uninterrupted():
                self._salvage(bags, advance)
        except KeyboardInterrupt:
            self._salvage(bags, advance)
            raise
        finally:
            bags.withdraw(list(bags.open))

    def _settle(self, partition: Partition, result: Result, advance: Advance) -> list[Partition]:
        """Take a partition's rows. Returns the units that it did not reach, dealt anew."""
        if isinstance(result, BaseException):
            raise self._explain(result) from result
        units = partition.units
        if result and len(result[-1]) < units[len(result) - 1].steps:
            result.pop()  # its worker closed in the middle of that unit
        self._deliver(units, result, advance)
        rest = units[len(result) :]
        count = math.ceil(len(rest) / max(1, len(result)))
        return [Partition(rest[start::count], partition.priority) for start in range(count)]

    def _blame(self, partition: Partition, deaths: int, advance: Advance) -> list[Partition]:
        """The units to try alone after Dask has given up on a partition, or after its pinned worker died.

        Dask charges a death to every task on the worker, so they may all be innocent.
        """
        units = partition.units
        if partition.worker is None:
            return [Partition([unit], 0, deaths=deaths, trials=TRIALS_ALONE) for unit in units]
        if partition.trials > 1:
            return [replace(partition, deaths=partition.deaths + 1, trials=partition.trials - 1)]
        failure = Failure("crashed", f"its worker died {partition.deaths + 1} times")
        self._deliver(units, [[failure] * unit.steps for unit in units], advance)
        return []

    def _try_alone(self, suspects: deque[Partition], bags: Bags, advance: Advance) -> None:
        """Once all else is done, give each suspect a worker to itself."""
        if any(partition.worker is None for partition in bags.open.values()):
            return
        workers = self._monitor.workers
        orphans = [key for key, each in bags.open.items() if each.worker not in workers]
        for partition in bags.withdraw(orphans):
            suspects += self._blame(partition, 1, advance)
        for address in [*workers.keys() - {each.worker for each in bags.open.values()}][: len(suspects)]:
            bags.submit([replace(suspects.popleft(), worker=address)])

    def _deliver(self, units: list[Unit], outcomes: list[list[Outcome]], advance: Advance) -> None:
        merged: dict[str, list[dict[str, Any]]] = defaultdict(list)
        steps, spent, failures = 0, 0.0, 0
        for unit, results in zip(units, outcomes, strict=False):
            for index, result in enumerate(results):
                failures += isinstance(result, Failure)
                rows = unit.failed(index, result) if isinstance(result, Failure) else pickle.loads(result)
                for table, new in rows.items():
                    merged[table].extend(new)
            steps += len(results)
            spent += cost(unit)
        self._sink(merged)
        advance(steps, spent, failures)

    def _salvage(self, bags: Bags, advance: Advance) -> None:
        """Give up what has not begun, stop what is running, and fetch what that has finished."""
        if not bags.open:
            return
        bags.withdraw(bags.open.keys() - self._end_sandboxes())
        deadline = time.monotonic() + FAREWELL_SECONDS
        while bags.open and time.monotonic() < deadline:
            for partition, result in bags.completed(timeout=0.2):
                if not isinstance(result, BaseException):
                    self._deliver(partition.units, result, advance)

    def _end_sandboxes(self) -> set[Any]:
        """Returns the keys of the partitions that were begun. Sandboxes out of reach end a little later."""
        run, self._run, begun = self._run, uuid.uuid4().hex, {}
        if self._client.status == "running":
            with suppress(Exception):
                begun = self._monitor.ask(partial(self._client.run, end_run, run, on_error="ignore"), 5)
        return {key for keys in begun.values() for key in keys}

    def _explain(self, error: BaseException) -> RunError:
        if isinstance(error, CancelledError) or self._client.status != "running":
            return self._monitor.lost()
        if isinstance(error, RunError):
            return RunError(*error.args)
        return RunError(f"A worker could not do its work: {type(error).__name__}: {error}.")


def _pack(name: str, value: object) -> Data:
    return Data(name, pickle.dumps(value, protocol=5))
