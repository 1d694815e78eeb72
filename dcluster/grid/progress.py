"""Progress on stderr: a bar on a terminal, plain lines elsewhere."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from dcluster.parallel import reporting

LINE_SECONDS = 10.0
_TELLING_SHARE = 0.02  # of the cost. Less says little of the time left: the first fits import and compile.

Advance = Callable[[int, float, int], None]
"""Takes the steps just done, their estimated cost, and how many of them did not succeed."""


class Progress:
    """Tells what a run is doing, unless it is `silent`."""

    def __init__(self, *, silent: bool = False) -> None:
        self._silent = silent
        self._watcher: Callable[[str], None] = lambda line: None

    def say(self, message: str) -> None:
        if not self._silent:
            print(message, file=sys.stderr, flush=True)
        self.note(message)

    def note(self, line: str) -> None:
        """Tell the watcher alone."""
        self._watcher(line)

    @contextmanager
    def watched(self, watcher: Callable[[str], None]) -> Iterator[None]:
        """In the block, `watcher` gets each line of progress, shown or not. It may raise to stop the work."""
        previous, self._watcher = self._watcher, watcher
        try:
            yield
        finally:
            self._watcher = previous

    @contextmanager
    def stage(self, name: str, steps: int, cost: float) -> Iterator[Advance]:
        """Follow a stage. The time left goes by estimated cost, since the costliest steps come first."""
        tally = _Tally(steps, cost)
        if self._silent or not sys.stderr.isatty():
            self.say(f"{name}: {steps:,} to do")
            tell = self._now_and_then(LINE_SECONDS)

            def write_line(steps: int, cost: float, failures: int) -> None:
                tally.add(steps, cost, failures)
                tell(f"{name}: {tally.so_far()}")

            yield write_line
        else:
            from rich import progress as bars
            from rich.console import Console

            columns = bars.TextColumn(name), bars.BarColumn(), bars.TextColumn("{task.description}")
            with bars.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
                task = bar.add_task(tally.so_far(), total=cost)

                def move_bar(steps: int, cost: float, failures: int) -> None:
                    tally.add(steps, cost, failures)
                    bar.update(task, advance=cost, description=tally.so_far())
                    self.note(f"{name}: {tally.so_far()}")

                yield move_bar
        self.say(f"{name}: {tally.in_all()}")

    def chunks(self) -> AbstractContextManager[None]:
        """Follow the block's passes over chunked arrays, with a line now and then."""
        tell = self._now_and_then(LINE_SECONDS / 5)
        return reporting(lambda label, done, total: tell(f"{label}: {done:,}/{total:,} chunks"))

    def _now_and_then(self, delay: float) -> Callable[[str], None]:
        """A function that notes every line, and shows one after `delay` and then each `LINE_SECONDS`."""
        next_line = time.monotonic() + delay

        def tell(line: str) -> None:
            nonlocal next_line
            self.note(line)
            if time.monotonic() >= next_line:
                next_line = time.monotonic() + LINE_SECONDS
                self.say(line)

        return tell


class _Tally:
    def __init__(self, steps: int, cost: float) -> None:
        self._steps, self._cost = steps, cost
        self._done, self._spent, self._failures = 0, 0.0, 0
        self._started = time.monotonic()

    def add(self, steps: int, cost: float, failures: int) -> None:
        self._done += steps
        self._spent += cost
        self._failures += failures

    def so_far(self) -> str:
        text = f"{self._done:,}/{self._steps:,}{self._trouble()}"
        if self._spent <= _TELLING_SHARE * self._cost:
            return text
        left = (time.monotonic() - self._started) * max(0.0, self._cost / self._spent - 1)
        return f"{text}, about {duration(left)} left"

    def in_all(self) -> str:
        return f"{self._done:,} done in {duration(time.monotonic() - self._started)}{self._trouble()}"

    def _trouble(self) -> str:
        return f", {self._failures:,} without a result" if self._failures else ""


def duration(seconds: float) -> str:
    """Such as "4.2 s", "3 min 20 s" or "2 h 5 min"."""
    if seconds < 59.5:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"
