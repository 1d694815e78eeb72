"""Dealing units into partitions of about equal cost."""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from dcluster.grid.units import Unit

PER_THREAD = 8  # partitions for each thread, so that all threads finish at about the same time
TARGET_SECONDS = 2.0
MAX_UNITS = 500
WAVE_BYTES = 128 * 2**20
STEP_SECONDS = 5e-4  # what even an empty step costs


def cost(unit: Unit) -> float:
    return unit.seconds + STEP_SECONDS * unit.steps


def balance(units: list[Unit], threads: int) -> list[list[Unit]]:
    """Partitions that each need one shared input, the costliest first.

    Each unit, from the costliest down, joins its input's lightest partition. Units of equal cost are thus
    dealt out in turn, and slow neighbours part even when their estimates are wrong.
    """
    target = min(TARGET_SECONDS, sum(map(cost, units)) / (PER_THREAD * threads))
    by_data = defaultdict(list)
    for unit in sorted(units, key=cost, reverse=True):
        by_data[unit.data].append(unit)
    weighed = [partition for group in by_data.values() for partition in _deal(group, target)]
    return [members for _, members in sorted(weighed, key=lambda pair: -pair[0])]


def _deal(units: list[Unit], target: float) -> list[tuple[float, list[Unit]]]:
    share = sum(min(1.0, max(cost(unit) / target, 1 / MAX_UNITS)) for unit in units)
    count = min(len(units), math.ceil(share))
    heap: list[tuple[float, int, list[Unit]]] = [(0.0, position, []) for position in range(count)]
    for unit in units:
        load, position, members = heap[0]
        members.append(unit)
        heapq.heapreplace(heap, (load + cost(unit), position, members))
    return [(load, members) for load, _, members in heap]


def waves(units: Iterable[Unit], input_size: Callable[[str], float], room: float) -> Iterator[list[Unit]]:
    """Runs of units whose own arrays fit in the client together, and whose shared inputs fit in `room`."""
    wave: list[Unit] = []
    carried, inputs = 0, dict[str, float]()
    for unit in units:
        new = {} if unit.data is None or unit.data in inputs else {unit.data: input_size(unit.data)}
        if carried >= WAVE_BYTES or (new and inputs and sum((inputs | new).values()) > room):
            yield wave
            wave, carried, inputs = [], 0, {}
            new = {} if unit.data is None else {unit.data: input_size(unit.data)}
        wave.append(unit)
        carried += unit.nbytes
        inputs |= new
    if wave:
        yield wave
