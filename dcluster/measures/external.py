"""How well a clustering matches the true classes.

On either side the label -1, noise, counts as one more class, as it does in scikit-learn.

Where ARI, NMI or AMI is 0 / 0, it takes scikit-learn's value: 1 for equal partitions, and else 0. A null
would drop a clustering that found nothing from a comparison, instead of ranking it last.
"""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_array, eye_array, hstack
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.special import gammaln

from dcluster.data import NOISE
from dcluster.data.large.chunks import map_chunks
from dcluster.data.tables.arrays import is_lazy
from dcluster.errors import InputError
from dcluster.jit import kernel

_MOST_EXACT = 2**24  # rows, for AMI's table of factorials

_AGREEMENTS = ("ari", "nmi", "ami", "fowlkes_mallows", "ari_without_noise", "nmi_without_noise")
DIRECTIONS = dict.fromkeys(_AGREEMENTS, "higher") | {"variation_of_information": "lower"}
REASONS = {"fowlkes_mallows": "every cluster, or every class, is a single row"}
"""Why an index is NaN, for those that can be."""


def canonical(labels: ArrayLike) -> np.ndarray:
    """Labels renumbered from 0 in order of first appearance, so that equal partitions are equal arrays.

    -1 stays -1.
    """
    codes = np.asarray(labels)
    n = len(codes)
    if n == 0:
        return np.empty(0, dtype=np.int32)
    if codes.dtype.kind != "i" or codes.min() < NOISE or codes.max() >= n:
        codes = np.where(codes == NOISE, NOISE, np.unique(codes, return_inverse=True)[1])
    # Index -1 gives noise the last slot.
    first_row = np.full(int(codes.max()) + 2, n)
    np.minimum.at(first_row, codes, np.arange(n))
    first_row[NOISE] = n
    number = np.empty(len(first_row), dtype=np.int32)
    number[first_row.argsort()] = np.arange(len(first_row))
    number[NOISE] = NOISE
    return number[codes]


def external_scores(truth: ArrayLike, labels: ArrayLike) -> dict[str, float]:
    """Every external index, by name.

    Where `truth` marks some rows as noise, `ari_without_noise` and `nmi_without_noise` leave those out.
    """
    return _scores(np.asarray(truth), np.asarray(labels), None)


def counted_scores(matches: Mapping[tuple[int, int], int]) -> dict[str, float]:
    """`external_scores`, from the number of rows that have each true class and label."""
    truth, labels = np.array([*matches]).T
    return _scores(truth, labels, np.array([*matches.values()]))


def count_matches(truth: np.ndarray, labels: np.ndarray) -> Counter[tuple[int, int]]:
    """For `counted_scores`, from codes. Those of chunks add up."""
    width = int(labels.max()) + 2
    cells, counts = np.unique((truth + np.int64(1)) * width + labels + 1, return_counts=True)
    pairs = np.column_stack(np.divmod(cells, width)) - 1
    return Counter(dict(zip(map(tuple, pairs.tolist()), counts.tolist(), strict=True)))


def chunked_scores(truth: Any, labels: Any) -> dict[str, float]:
    """`external_scores` of codes, of which either may be a Dask array."""
    if not is_lazy(truth):
        return external_scores(truth, labels)
    chunks = map_chunks(_matches_in, None, truth[:, None], labels, label="Comparing with the target")
    return counted_scores(sum(chunks, Counter()))


def _matches_in(_: None, __: int, truth: np.ndarray, labels: np.ndarray) -> Counter[tuple[int, int]]:
    return count_matches(truth[:, 0], labels)


def _scores(truth: np.ndarray, labels: np.ndarray, counts: np.ndarray | None) -> dict[str, float]:
    table = _Contingency.of(truth, labels, counts)
    scores = {
        "ari": table.ari(),
        "nmi": table.nmi(),
        "ami": table.ami(),
        "fowlkes_mallows": table.fowlkes_mallows(),
        "variation_of_information": table.variation_of_information(),
    }
    kept = truth != NOISE
    if 0 < np.count_nonzero(kept) < len(kept):
        table = _Contingency.of(truth[kept], labels[kept], None if counts is None else counts[kept])
        scores |= {"ari_without_noise": table.ari(), "nmi_without_noise": table.nmi()}
    return scores


def ari(a: ArrayLike, b: ArrayLike) -> float:
    """The adjusted Rand index (Hubert and Arabie 1985): 1 for equal partitions, 0 by chance."""
    return _Contingency.of(a, b).ari()


def nmi(a: ArrayLike, b: ArrayLike) -> float:
    """Normalised mutual information, I / sqrt(H(a) H(b)), in [0, 1] (Strehl and Ghosh 2002).

    It is 1 if both partitions have one cluster, and 0 if just one has.
    """
    return _Contingency.of(a, b).nmi()


def matched_accuracy(truth: ArrayLike, labels: ArrayLike) -> float:
    """The largest share of rows that are right if each cluster stands for another class.

    Rows of clusters that are left without a class are wrong. Noise is one more class, or cluster.
    """
    classes, clusters = canonical(truth) + 1, canonical(labels) + 1
    counts = coo_array((np.ones(len(classes)), (classes, clusters))).tocsr()
    # Each class may also match a column of its own, for no gain. The solver takes a weight of 0 for no edge.
    counts.data += 1
    gains = hstack([counts, eye_array(counts.shape[0])], format="csr")
    matched = min_weight_full_bipartite_matching(gains, maximize=True)
    return float((gains[matched] - 1).sum() / len(classes))


class _Margin(NamedTuple):
    """The non-empty groups of a partition, the pairs of rows inside them, and their entropy in nats."""

    sizes: np.ndarray
    pairs: int
    entropy: float

    @classmethod
    def of(cls, counts: np.ndarray, n: int) -> "_Margin":
        sizes = counts[counts > 0]
        sizes.sort()  # so that rounding does not depend on how the groups are numbered
        shares = sizes / n
        squares = int(sizes @ sizes) if n < 2**31 else sum(size * size for size in sizes.tolist())
        return cls(sizes, (squares - n) // 2, -float((shares * np.log(shares)).sum()))


class _Contingency(NamedTuple):
    """Two partitions of `n` rows, and the partition into their intersections."""

    n: int
    a: _Margin
    b: _Margin
    joint: _Margin

    @classmethod
    def of(cls, first: ArrayLike, second: ArrayLike, counts: np.ndarray | None = None) -> "_Contingency":
        """With `counts`, the labels are distinct combinations, each of which stands for so many rows."""
        a, b = np.asarray(first), np.asarray(second)
        if a.ndim != 1 or a.shape != b.shape or not a.size:
            raise InputError(f"Expected two labelings of the same rows, got shapes {a.shape} and {b.shape}.")
        n = len(a)
        a, b = _bins(a), _bins(b)
        if counts is not None:
            margins = np.bincount(a, counts).astype(np.int64), np.bincount(b, counts).astype(np.int64), counts
            return cls(n := int(counts.sum()), *(_Margin.of(each, n) for each in margins))
        in_a, in_b = np.bincount(a), np.bincount(b)
        cells = a * len(in_b) + b
        is_small = len(in_a) * len(in_b) <= 16 * n
        in_both = np.bincount(cells) if is_small else np.unique(cells, return_counts=True)[1]
        return cls(n, _Margin.of(in_a, n), _Margin.of(in_b, n), _Margin.of(in_both, n))

    @property
    def equal(self) -> bool:
        return len(self.a.sizes) == len(self.b.sizes) == len(self.joint.sizes)

    @property
    def information(self) -> float:
        return max(self.a.entropy + self.b.entropy - self.joint.entropy, 0.0)

    def ari(self) -> float:
        if self.equal:
            return 1.0
        total, chance = self.n * (self.n - 1) // 2, self.a.pairs * self.b.pairs
        return 2 * (self.joint.pairs * total - chance) / ((self.a.pairs + self.b.pairs) * total - 2 * chance)

    def nmi(self) -> float:
        if self.equal:
            return 1.0
        scale = math.sqrt(self.a.entropy * self.b.entropy)
        return self.information / scale if scale else 0.0

    def ami(self) -> float:
        """(I - E[I]) / (mean entropy - E[I]), with the arithmetic mean (Vinh, Epps and Bailey 2010)."""
        if self.equal:
            return 1.0
        if {len(self.a.sizes), len(self.b.sizes)} & {1, self.n}:
            return 0.0  # every shuffle of the rows gives the same I
        freedom = (len(self.a.sizes) - 1) * (len(self.b.sizes) - 1)
        if self.n > _MOST_EXACT and freedom < self.n / 1e4:
            expected = freedom / (2 * self.n)  # 2 n I tends to a chi-square, and is off by less than this
        else:
            expected = _expected_information(self.a.sizes, self.b.sizes, gammaln(np.arange(1.0, self.n + 2)))
        return (self.information - expected) / ((self.a.entropy + self.b.entropy) / 2 - expected)

    def fowlkes_mallows(self) -> float:
        """The geometric mean of precision and recall over pairs of rows, in [0, 1]; NaN if one is 0 / 0."""
        scale = math.sqrt(self.a.pairs * self.b.pairs)
        return self.joint.pairs / scale if scale else math.nan

    def variation_of_information(self) -> float:
        """H(a) + H(b) - 2 I in nats: a metric, 0 for equal partitions (Meila 2007)."""
        return max(2 * self.joint.entropy - self.a.entropy - self.b.entropy, 0.0)


def _bins(labels: np.ndarray) -> np.ndarray:
    """The same partition as small non-negative integers."""
    if labels.dtype.kind == "i" and labels.min() >= NOISE and labels.max() < len(labels):
        return labels.astype(np.int64) + 1
    return np.unique(labels, return_inverse=True)[1]


@kernel()
def _expected_information(a: np.ndarray, b: np.ndarray, log_factorial: np.ndarray) -> float:
    """The mean of I over all shuffles of the rows, given each side's group sizes in ascending order."""
    n = len(log_factorial) - 1
    total = row_term = cell_term = 0.0
    for i in range(len(a)):
        if i == 0 or a[i] != a[i - 1]:  # groups of one size have the same term
            row_term = 0.0
            for j in range(len(b)):
                if j == 0 or b[j] != b[j - 1]:
                    r, c = a[i], b[j]
                    fixed = log_factorial[r] + log_factorial[n - r] - log_factorial[n]
                    fixed += log_factorial[c] + log_factorial[n - c]
                    # By Hoeffding's bound, overlaps further from the mean have a chance under 2 exp(-50).
                    mean, reach = r * c / n, 5 * math.sqrt(min(r, c)) + 1
                    cell_term = 0.0
                    for k in range(max(1, r + c - n, int(mean - reach)), min(r, c, int(mean + reach)) + 1):
                        log_chance = fixed - log_factorial[k] - log_factorial[n - r - c + k]
                        log_chance -= log_factorial[r - k] + log_factorial[c - k]
                        cell_term += k / n * math.log(k / mean) * math.exp(log_chance)
                row_term += cell_term
        total += row_term
    return total
