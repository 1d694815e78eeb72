"""The questions of `select`, as a question strategy of a job."""

from collections.abc import Callable

import numpy as np

from dcluster.algorithms.common.validation import check_count
from dcluster.algorithms.questions.oracle import Oracle


def suggested(oracle: Oracle, suggest: Callable[[int], np.ndarray], batch: int = 1) -> None:
    """The pairs that `select` suggests, `batch` at a time. With 1 they are the questions of a session."""
    check_count("batch", batch)
    for _ in range(0, oracle.left, batch):
        for a, b in suggest(min(batch, oracle.left)):
            oracle.ask(a, b)
