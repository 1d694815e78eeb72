"""Datasets that need no file: four that come with scikit-learn, and five generated shapes."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from dcluster.data.tables.table import Table, by_row

_ROWS_PER_CLASS = 250
_BUNDLED = ("iris", "wine", "breast-cancer", "digits")

Shape = Callable[[np.random.RandomState], list[np.ndarray]]


def _scatter(rng: np.random.RandomState, x: ArrayLike, y: ArrayLike, spread: ArrayLike) -> np.ndarray:
    """One class: points at (x, y) with Gaussian noise."""
    return np.column_stack([x, y]) + rng.standard_normal((_ROWS_PER_CLASS, 2)) * np.asarray(spread)


def _cross(rng: np.random.RandomState) -> list[np.ndarray]:
    """Two elongated Gaussians with one centre, after Figure 1 of Adam and Blockeel (2017)."""
    return [_scatter(rng, 0, 0, spread) for spread in ([1, 0.2], [0.2, 1])]


def _moons(rng: np.random.RandomState) -> list[np.ndarray]:
    angle = np.linspace(0, np.pi, _ROWS_PER_CLASS)
    x, y = np.cos(angle), np.sin(angle)
    return [_scatter(rng, x, y, 0.06), _scatter(rng, 1 - x, 0.5 - y, 0.06)]


def _circles(rng: np.random.RandomState) -> list[np.ndarray]:
    angle = np.linspace(0, 2 * np.pi, _ROWS_PER_CLASS, endpoint=False)
    return [_scatter(rng, radius * np.cos(angle), radius * np.sin(angle), 0.05) for radius in (1, 0.5)]


def _blobs(rng: np.random.RandomState) -> list[np.ndarray]:
    return [_scatter(rng, x, y, spread) for x, y, spread in ((0, 0, 1), (7, 1, 1.4), (3, 7, 0.7))]


def _spirals(rng: np.random.RandomState) -> list[np.ndarray]:
    angle = np.pi * np.sqrt(np.linspace(0.25, 9, _ROWS_PER_CLASS))  # Evenly spaced along the arm.
    return [
        _scatter(rng, sign * angle * np.cos(angle), sign * angle * np.sin(angle), 0.2) for sign in (1, -1)
    ]


_SHAPES: dict[str, Shape] = {
    "cross": _cross,
    "moons": _moons,
    "circles": _circles,
    "blobs": _blobs,
    "spirals": _spirals,
}
BUILTINS = (*_BUNDLED, *_SHAPES)


def read_builtin(name: str) -> Table:
    """One of `BUILTINS`, with its classes in the column 'class'."""
    if name in _SHAPES:
        # NumPy keeps this generator's stream fixed, and rounding hides the last bit of a platform's sine.
        parts = _SHAPES[name](np.random.RandomState(0))
        X, features = np.vstack(parts).round(6), ["x", "y"]
        classes = np.repeat(np.arange(len(parts)), _ROWS_PER_CLASS)
    else:
        from sklearn import datasets

        bunch = getattr(datasets, f"load_{name.replace('-', '_')}")()
        X, features, classes = bunch.data, bunch.feature_names, bunch.target_names[bunch.target]
    source = f"builtin:{name}"
    data = pa.table([*X.T, classes], [*map(str, features), "class"])
    return Table(source, data, by_row(source), target="class")
