"""Hashes of rows and of large arrays, which do not depend on how those are cut into chunks."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from dcluster.hashing import digest
from dcluster.parallel import map_threads, spans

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


def first_copies(X: np.ndarray) -> np.ndarray:
    """The positions, ascending, of the rows that equal no earlier one."""
    return np.sort(np.unique(row_hashes(X), return_index=True)[1])


def row_hashes(X: np.ndarray) -> np.ndarray:
    """64 bits for each row, the same for equal rows."""
    salts = pd.util.hash_array(np.arange(X.shape[1]))

    def of_block(span: tuple[int, int]) -> np.ndarray:
        bits = np.add(X[slice(*span)], 0.0, dtype=np.float64).view(np.uint64) ^ salts  # -0.0 is 0.0
        return pd.util.hash_array(bits.ravel()).reshape(bits.shape).sum(axis=1)

    return np.concatenate(map_threads(of_block, spans(len(X), 2**16 // X.shape[1] + 1)))
