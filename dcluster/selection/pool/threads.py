"""Making fits on threads of this process."""

import math
import threading
import time
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from threadpoolctl import ThreadpoolController

from dcluster.parallel import as_they_finish
from dcluster.selection.pool.fits import MOST_CHARACTERS, Fit, Outcome, Recipe, estimates
from dcluster.selection.views.views import Views

_this_thread = threading.local()


def fit_on_threads(
    groups: Sequence[Sequence[Fit]],
    views: Views,
    take: Callable[[Fit, Outcome], None],
    *,
    deadline: float = math.inf,
    essential: Collection[str] = (),
) -> None:
    """Hand each fit's outcome to `take`, on the calling thread, as its group finishes.

    With a `deadline` on the `time.monotonic` clock, the cheapest go first, and only the `essential` groups
    start after it. Each fit has one native thread, as on a worker, so that it rounds alike.
    """
    controller = ThreadpoolController()

    def order(group: Sequence[Fit]) -> tuple[bool, float]:
        seconds = estimates(group, *views.shape)[0]
        return (group[0].group not in essential, seconds) if deadline < math.inf else (False, -seconds)

    def run(group: Sequence[Fit]) -> list[tuple[Fit, Outcome]]:
        if time.monotonic() > deadline and group[0].group not in essential:
            return []
        with controller.limit(limits=1, user_api="openmp"):  # OpenMP's limit is per thread
            return list(zip(group, _outcomes(group, views), strict=True))

    with controller.limit(limits=1, user_api="blas"), _warnings_by_thread():
        for finished in as_they_finish(run, sorted(groups, key=order)):
            for fit, outcome in finished:
                take(fit, outcome)


def _outcomes(group: Sequence[Fit], views: Views) -> Iterator[Outcome]:
    recipe, started = Recipe.of(group), time.perf_counter()
    shared = _this_thread.warnings = []
    try:
        estimator = recipe.start(recipe.rows(views))
    except Exception as error:
        yield from [_failure(error, started)] * len(group)
        return
    share = (time.perf_counter() - started) / len(group)
    for index in range(len(group)):
        heard = _this_thread.warnings = [*shared]
        started = time.perf_counter()
        try:
            labels = recipe.label(estimator, views, index)
        except Exception as error:
            yield _failure(error, started)
        else:
            yield Outcome.of(estimator, labels, time.perf_counter() - started + share, heard)


def _failure(error: Exception, started: float) -> Outcome:
    return Outcome(
        status="crashed" if isinstance(error, MemoryError) else "failed",
        message=f"{type(error).__name__}: {error}"[:MOST_CHARACTERS],
        seconds=time.perf_counter() - started,
    )


@contextmanager
def _warnings_by_thread() -> Iterator[None]:
    """A fit's warnings go into its outcome. Those of other threads are shown as before."""
    with warnings.catch_warnings(action="always"):
        show = warnings.showwarning

        def record(message: Warning | str, category: type[Warning], *place: Any, **more: Any) -> None:
            if hasattr(_this_thread, "warnings"):
                _this_thread.warnings.append(f"{category.__name__}: {message}")
            else:
                show(message, category, *place, **more)

        warnings.showwarning = record
        yield
