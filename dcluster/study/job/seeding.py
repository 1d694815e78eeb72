"""Seeding the global random generators, which users' code may draw from."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

DREW = "it drew from a global random generator"


def seed_generators(seed: int) -> None:
    """Seed Python, NumPy and, if it is imported, PyTorch. That lasts, so call it only in a sandbox."""
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


def has_drawn(seed: int) -> bool:
    """Whether Python's or NumPy's generator was used since `seed_generators(seed)`."""
    fresh = random.Random(seed).random(), np.random.RandomState(seed % 2**32).random_sample()
    return (random.random(), np.random.random_sample()) != fresh  # noqa: NPY002


@contextmanager
def globally_seeded(seed: int) -> Iterator[None]:
    """Seed Python's and NumPy's generators for the block, and then restore their state."""
    states = random.getstate(), np.random.get_state()  # noqa: NPY002
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])  # noqa: NPY002
