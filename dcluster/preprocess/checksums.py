"""Hashes of large arrays that do not depend on how those are cut into chunks."""

from collections.abc import Sequence

import numpy as np

from dcluster.hashing import digest
from dcluster.parallel import spans

_BLOCK_VALUES = 2**16


def checksums(values: np.ndarray, first_row: int) -> np.ndarray:
    """Two 64-bit sums for each column of 8-byte values, each of which is scrambled with its row's number.

    The sums of chunks add up to those of all rows. The constants are SplitMix64's.
    """
    size, sums = _BLOCK_VALUES // values.shape[1] + 1, np.zeros((values.shape[1], 2), np.uint64)
    buffers = np.empty((2, values.shape[1], min(size, len(values))), np.uint64)
    for start, stop in spans(len(values), size):
        bits, spare = buffers[:, :, : stop - start]
        rows = np.arange(first_row + start, first_row + stop, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        np.add(values[start:stop].view(np.uint64).T, rows, out=bits)
        for i, multiplier in enumerate((0xBF58476D1CE4E5B9, 0x94D049BB133111EB)):
            bits ^= np.right_shift(bits, 30, out=spare)
            bits *= np.uint64(multiplier)
            bits ^= np.right_shift(bits, 27, out=spare)
            sums[:, i] += bits.sum(axis=1)
    return sums


def matrix_digest(n_rows: int, of_chunks: Sequence[np.ndarray]) -> str:
    """The hash of a matrix, from the `checksums` of its chunks."""
    return digest(n_rows, *np.sum(of_chunks, axis=0).tolist())
