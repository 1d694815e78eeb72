"""Uncertainty over datasets. `tests/benchmarks/coverage.py` shows that each procedure holds its level."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import special
from scipy.stats import rankdata

LEVEL = 0.05
MIN_DATASETS = 6  # with fewer, even one method ahead on all of them has p > 0.05
DIGITS = 12  # values that agree to this many decimals are tied

_MIN_VARYING = 4
_MOST_EXACT = 100
_UNBOUNDED = (-np.inf, np.inf)
_RANGES = {"ari": (-0.5, 1.0), "ami": (-1.0, 1.0)}
_RANGES |= dict.fromkeys(("nmi", "accuracy", "fowlkes_mallows"), (0.0, 1.0))


def range_of(measure: str) -> tuple[float, float]:
    """The values that a measure can take. Those of a user's own are not known."""
    return _RANGES.get(measure.removesuffix("_without_noise"), _UNBOUNDED)


def mean_interval(values: ArrayLike, bounds: tuple[float, float] = _UNBOUNDED) -> tuple[float, float, float]:
    """The mean of one value per dataset, and the ends of its 95% interval. See `mean_intervals`."""
    mean, low, high = mean_intervals(np.asarray(values, dtype=np.float64)[None], bounds)
    return float(mean[0]), float(low[0]), float(high[0])


def mean_intervals(
    matrix: ArrayLike, bounds: tuple[float, float] = _UNBOUNDED, level: float = LEVEL
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean of each row, which has a value per dataset, and the ends of its 95% interval.

    Student's interval is too short on the side of a long tail, which a few datasets may not even show. So
    each end moves out by 24 / n² of the reach from the mean to the furthest value on its side, and by 4 / n
    of what that reach exceeds the other by.

    NaN is left out. The ends are NaN for fewer than `MIN_DATASETS` values, or if fewer than four differ from
    the median. They stay within `bounds`, the range of the measure. `level` is the risk of a miss.
    """
    values = np.sort(np.asarray(matrix, dtype=np.float64), axis=1)  # so that no sum depends on the order
    n = (~np.isnan(values)).sum(axis=1)
    if not values.size:
        return np.full(len(values), np.nan), np.full(len(values), np.nan), np.full(len(values), np.nan)
    rows = np.arange(len(values))
    varying = (np.abs(values - values[rows, n // 2, None]) > 10.0**-DIGITS).sum(axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.nansum(values, axis=1) / n
        n = np.where((n >= MIN_DATASETS) & (varying >= _MIN_VARYING), n, np.nan)
        error = np.sqrt(np.nansum((values - mean[:, None]) ** 2, axis=1) / (n * (n - 1)))
        half = special.stdtrit(n - 1, 1 - level / 2) * error
        below, above = mean - values[:, 0], np.fmax.reduce(values, axis=1) - mean
        low = mean - half - 24 * below / n**2 - 4 * np.maximum(below - above, 0) / n
        high = mean + half + 24 * above / n**2 + 4 * np.maximum(above - below, 0) / n
    return mean, np.clip(low, *bounds), np.clip(high, *bounds)


def correlation_interval(x: ArrayLike, y: ArrayLike) -> tuple[float, float, float]:
    """Pearson's correlation over datasets, and the ends of its 95% interval.

    The interval is three standard errors on either side of Fisher's z, which skewed data needs to hold 95%.
    The error is the jackknife's, but at least the 1 / sqrt(n - 3) of normal data. It needs `MIN_DATASETS`
    pairs, and a correlation that is defined and short of perfect whichever of them is left out.
    """
    pairs = np.array([x, y], dtype=np.float64)
    n = pairs.shape[1]
    correlation = float(pearson(*pairs))
    if n < MIN_DATASETS:
        return correlation, np.nan, np.nan
    others = (np.arange(n)[:, None] + np.arange(1, n)) % n
    without = pearson(*pairs[:, others])
    if not (np.abs(without) < 1 - 10.0**-DIGITS).all():
        return correlation, np.nan, np.nan
    error = np.sqrt(max((n - 1) * np.arctanh(without).var(), 1 / (n - 3)))
    low, high = np.tanh(np.arctanh(correlation) + np.array([-3, 3]) * error)
    return correlation, float(low), float(high)


def pearson(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Pearson's correlation along the last axis. NaN where either is constant."""
    varies = (np.ptp(x, axis=-1) > 0) & (np.ptp(y, axis=-1) > 0)
    x, y = (values - values.mean(axis=-1, keepdims=True) for values in (x, y))
    scale = np.sqrt((x * x).sum(axis=-1) * (y * y).sum(axis=-1))
    return np.clip((x * y).sum(axis=-1) / np.where(varies, scale, np.nan), -1, 1)


def wilcoxon(differences: ArrayLike) -> float:
    """The two-sided p of Wilcoxon's signed-rank test, from one difference per dataset. See `wilcoxons`."""
    return float(wilcoxons(np.asarray(differences, dtype=np.float64)[None])[0])


def wilcoxons(matrix: ArrayLike) -> np.ndarray:
    """The two-sided p of Wilcoxon's signed-rank test of each row.

    Zeros and NaN are left out, and ties share their mean rank. Up to 100 differences, p is exact: the share
    of all assignments of signs to those ranks that are as uneven. With no difference left it is 1.
    """
    values = np.nan_to_num(np.asarray(matrix, dtype=np.float64)).round(DIGITS)
    p_values = np.ones(len(values))
    if not values.size:
        return p_values
    zeros = (values == 0).sum(axis=1, keepdims=True)
    doubled = np.where(values == 0, 0, 2 * (rankdata(np.abs(values), axis=1) - zeros)).astype(np.int64)
    lesser = np.minimum((doubled * (values > 0)).sum(axis=1), (doubled * (values < 0)).sum(axis=1))
    for row, ranks in enumerate(np.sort(doubled, axis=1)):
        ranks = ranks[ranks > 0]
        if len(ranks) > _MOST_EXACT:
            p_values[row] = 2 * special.ndtr((2 * lesser[row] - ranks.sum()) / np.sqrt((ranks**2).sum()))
        elif len(ranks):
            p_values[row] = 2 * _rank_sum_distribution(tuple(ranks.tolist()))[lesser[row]]
    return np.minimum(p_values, 1.0)


@lru_cache(maxsize=256)
def _rank_sum_distribution(ranks: tuple[int, ...]) -> np.ndarray:
    """The probability that a random subset of `ranks` sums to at most 0, 1, ... up to half their total."""
    counts = np.zeros(sum(ranks) // 2 + 1)
    counts[0] = 1
    for rank in ranks:
        counts[rank:] += counts[:-rank].copy()
    return counts.cumsum() / 2.0 ** len(ranks)


def holm(p_values: ArrayLike) -> np.ndarray:
    """Holm's adjustment of a family of p-values, in their order. NaN is no test, and stays NaN."""
    raw = np.asarray(p_values, dtype=np.float64)
    order = raw.argsort()[: np.count_nonzero(~np.isnan(raw))]
    adjusted = np.full(len(raw), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(raw[order] * np.arange(len(order), 0, -1)), 1.0)
    return adjusted


def datasets_needed(n_tests: int = 1) -> int:
    """The fewest datasets on which any of a family of Wilcoxon tests can pass Holm's correction."""
    return int(np.ceil(np.log2(2 * max(n_tests, 1) / LEVEL)))


def verdicts(difference: ArrayLike, low: ArrayLike, high: ArrayLike, p_holm: ArrayLike) -> np.ndarray:
    """+1 where a paired difference is shown to be positive, -1 where negative, and else 0.

    The corrected test must pass, and the mean must have an interval that is clear of 0: the test alone would
    favour a method that is a little ahead on most datasets and far behind on the rest.
    """
    is_clear = (np.asarray(low, dtype=np.float64) > 0) | (np.asarray(high, dtype=np.float64) < 0)
    is_shown = (np.asarray(p_holm, dtype=np.float64) <= LEVEL) & is_clear
    return np.where(is_shown, np.sign(np.asarray(difference, dtype=np.float64)), 0).astype(np.int64)
