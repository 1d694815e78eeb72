"""A canonical order of rows, which depends neither on the order they came in nor on the columns' units."""

import numpy as np


def canonical_order(X: np.ndarray) -> np.ndarray:
    """The rows' positions: sorted by their values, and then shuffled by a fixed permutation."""
    return sorted_order(X)[np.random.default_rng([len(X), 1]).permutation(len(X))]


def sorted_order(X: np.ndarray) -> np.ndarray:
    """The rows' positions in lexicographic order, NaN last. Only tied rows are sorted by a later column."""
    order, tied, runs = np.arange(len(X)), np.arange(len(X)), np.zeros(len(X), np.intp)
    for column in X.T:
        values = column[order[tied]]
        by_value = np.lexsort((values, runs))
        order[tied], values = order[tied[by_value]], values[by_value]
        is_equal = (values[1:] == values[:-1]) | (np.isnan(values[1:]) & np.isnan(values[:-1]))
        is_first = np.append(True, ~is_equal | (runs[1:] != runs[:-1]))
        is_tied = ~(is_first & np.append(is_first[1:], True))
        if not is_tied.any():
            break
        tied, runs = tied[is_tied], is_first.cumsum()[is_tied]
    return order


def drawn_rows(X: np.ndarray, count: int) -> np.ndarray:
    """The first `count` rows in canonical order. They repeat only if there are too few."""
    return X[np.resize(canonical_order(X), count)]
