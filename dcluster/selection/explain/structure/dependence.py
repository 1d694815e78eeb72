"""Whether clusters follow a dependence between nominal columns and the rest of a table."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import eigh, eigvalsh

_SHUFFLES = 39
_LEAST_ROWS = 5  # of a category, or a few rows that share rare ones would correlate perfectly
_MOST_FEATURES = 120
_LEAST_CORRELATION = 0.3
_LEAST_EXPLAINED = 0.25


def follows_dependence(
    numbers: np.ndarray, categories: Sequence[np.ndarray], labels: np.ndarray, random: np.random.Generator
) -> bool:
    """Whether the clusters explain a factor that a nominal column shares with other columns.

    The factors are those of Carroll's (1968) generalised canonical analysis, with each nominal column as one
    set and all the numbers as another. Dependence among the numbers alone thus counts for nothing. A factor's
    eigenvalue is about 1 for independent sets, and 1 + r for two sets with correlation r. It must exceed all
    that are found with the sets shuffled. The labels have no part in that, so choosing them cannot bias it.

    Args:
        numbers: (rows, numeric features), with no heavy tails.
        categories: Each nominal column's codes, from 0.
        labels: Each row's cluster, from 0.
        random: Shuffles the rows.
    """
    sets = [basis for codes in categories if (basis := _basis(_common_indicators(codes))).size]
    sets = sets[:_MOST_FEATURES]
    if numbers.size:
        numbers = numbers[:, :: -(-numbers.shape[1] // _MOST_FEATURES)]
        sets.append(_basis(numbers)[:, : max(1, len(numbers) // 10)])
    if len(sets) < 2:
        return False
    widths = np.array([basis.shape[1] for basis in sets])
    fitting = [w for w in range(1, widths.max() + 1) if np.minimum(widths, w).sum() <= _MOST_FEATURES]
    most = max(fitting, default=1)
    sets = [np.ascontiguousarray(basis[:, :most]) for basis in sets]

    joined = np.hstack(sets)
    values, vectors = eigh(joined.T @ joined)
    factors = joined @ vectors / np.sqrt(np.maximum(values, 1e-12))
    members = labels == np.unique(labels)[:, None]
    explained = ((members @ factors) ** 2 / members.sum(axis=1, keepdims=True)).sum(axis=0)
    strongest = values[explained >= _LEAST_EXPLAINED].max(initial=0)
    if strongest < 1 + _LEAST_CORRELATION:
        return False
    shuffled = (
        np.hstack([basis[random.permutation(len(basis))] for basis in sets]) for _ in range(_SHUFFLES)
    )
    return all(eigvalsh(each.T @ each)[-1] < strongest - 1e-9 for each in shuffled)


def _common_indicators(codes: np.ndarray) -> np.ndarray:
    counts = np.bincount(codes)
    is_common = (counts >= _LEAST_ROWS) & (counts <= len(codes) - _LEAST_ROWS)
    return (codes[:, None] == np.flatnonzero(is_common)).astype(np.float64)


def _basis(X: np.ndarray) -> np.ndarray:
    """Orthonormal columns that span the centred X, by falling variance."""
    X = X - X.mean(axis=0)
    values, vectors = np.linalg.eigh(X.T @ X)
    kept = np.flatnonzero(values > 1e-9 * values.max(initial=0))[::-1]
    return X @ vectors[:, kept] / np.sqrt(values[kept])
