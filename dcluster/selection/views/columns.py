"""A table's columns made discrete, and how much a clustering says about each."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import xlogy

from dcluster.preprocess.columns.blocks import Blocks, located
from dcluster.selection.views.geometry import LONG_VECTOR

_BINS = 6


@dataclass(frozen=True, eq=False)
class DiscreteColumns:
    """Each column as integer codes: of its categories, of its few distinct values, or of quantile bins.

    Attributes:
        codes: (columns, rows).
        features: The position of each column's first feature in the matrix.
        is_exact: Whether each of a column's codes stands for one value.
    """

    names: tuple[str, ...]
    codes: np.ndarray
    features: np.ndarray
    weights: np.ndarray
    is_exact: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, blocks: Blocks) -> Self:
        """Discretise an encoded matrix, leaving out its long vectors."""
        found = []
        for block, span in located(blocks):
            if block.kind == "nominal" and block.width > 1:
                found.append((block.name, span.start, block.weight, X[:, span].argmax(axis=1), True))
            elif block.width < LONG_VECTOR:
                share = block.weight / block.width
                found += [(block.name, j, share, *_coded(X[:, j])) for j in range(span.start, span.stop)]
        names, features, weights, codes, is_exact = zip(*found, strict=True) if found else ((),) * 5
        return cls(
            names,
            np.array(codes, np.intp).reshape(-1, len(X)),
            np.array(features, np.intp),
            np.array(weights),
            np.array(is_exact, bool),
        )

    def counts(self, labels: np.ndarray) -> np.ndarray:
        """Each column's contingency table with the labels: (columns, clusters, codes)."""
        shape = len(self.codes), int(labels.max()) + 1, int(self.codes.max(initial=0)) + 1
        cells = (np.arange(shape[0])[:, None] * shape[1] + labels) * shape[2] + self.codes
        return np.bincount(cells.ravel(), minlength=np.prod(shape)).reshape(shape)

    def explained(self, labels: np.ndarray) -> np.ndarray:
        """The share of each column's entropy that knowing the cluster removes."""
        counts = self.counts(labels)
        totals, sizes = counts.sum(axis=1), counts.sum(axis=2, keepdims=True).clip(min=1)
        before = xlogy(totals, totals / len(labels)).sum(axis=1)
        return 1 - (xlogy(counts, counts / sizes).sum(axis=(1, 2)) - 1e-9) / (before - 1e-9)


def _coded(values: np.ndarray) -> tuple[np.ndarray, bool]:
    distinct, codes, sizes = np.unique(values, return_inverse=True, return_counts=True)
    if len(distinct) <= min(2 * _BINS, max(2, len(values) // 4)):
        return codes, True
    return ((sizes.cumsum() - sizes / 2) * _BINS / len(values)).astype(np.intp)[codes], False
