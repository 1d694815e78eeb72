"""What a user asks of the clusters: how many, how small, and whether rows may stay outside."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from dcluster.algorithms.common.validation import check_count, check_flag
from dcluster.errors import InputError

MOST_CLUSTERS = 500  # unless more are asked for

_FAIR_SHARE = 0.1  # a clustering with fewer of the rows outside its largest cluster is penalised
_SMALL_OF_ALL, _SMALL_OF_LARGEST, _NEVER_SMALL = 0.01, 0.1, 15  # a small cluster is below all three
_SMALL_OF_MEAN = 0.1  # Of many clusters that are asked for, some may be rare classes.


@dataclass(frozen=True)
class Limits:
    """Bounds on the result.

    Attributes:
        counts: The fewest and the most clusters, if they were given.
        min_size: The fewest rows of a cluster, if they were given.
        outliers: Whether rows may get the label -1.
        for_islands: How many clusters beyond `fewest` are required. Small, distant groups may supply them.
    """

    counts: tuple[int, int] | None = None
    min_size: int | None = None
    outliers: bool = False
    for_islands: int = 0

    @classmethod
    def of(cls, n_rows: int, n_clusters: Any, min_cluster_size: Any = None, outliers: Any = False) -> Self:
        """Validate the arguments of `select`."""
        check_flag("outliers", outliers)
        counts = None if n_clusters is None else _counts(n_clusters, n_rows)
        if min_cluster_size is not None:
            check_count("min_cluster_size", min_cluster_size)
            if (fewest := counts[0] if counts else 2) * min_cluster_size > n_rows:
                raise InputError(
                    f"{fewest:,} clusters of at least {min_cluster_size:,} rows need "
                    f"{fewest * min_cluster_size:,} rows, and the data has {n_rows:,}."
                )
        return cls(counts, min_cluster_size and int(min_cluster_size), bool(outliers))

    @property
    def exact(self) -> int | None:
        """The number of clusters, if only one is allowed."""
        return self.counts[0] if self.counts and self.counts[0] == self.counts[1] else None

    @property
    def fewest(self) -> int:
        return self.counts[0] if self.counts else 2

    def most(self, n_rows: int) -> int:
        most = self.counts[1] if self.counts else min(MOST_CLUSTERS, n_rows // 2)
        return min(most, n_rows // (self.min_size or 1))

    def smallest(self, sizes: np.ndarray) -> int:
        """The size below which a cluster is *small*: `min_size`, or a default that suits the `sizes`."""
        if self.min_size:
            return self.min_size
        share = min(_SMALL_OF_ALL * sizes.sum(), _SMALL_OF_LARGEST * sizes.max(), _NEVER_SMALL)
        usual = max(2, int(np.ceil(share)))
        if self.fewest * _SMALL_OF_ALL <= _SMALL_OF_MEAN:
            return usual
        return min(usual, max(1, int(_SMALL_OF_MEAN * sizes.sum() / self.fewest)))

    def n_sizeable(self, labels: np.ndarray) -> int:
        """The number of clusters that are not small."""
        sizes = np.bincount(labels[labels >= 0], minlength=1)
        return int(np.count_nonzero(sizes >= self.smallest(sizes)))

    def size_penalty(self, labels: np.ndarray) -> float:
        """A factor from 0 to 1 on a clustering's rating, near 0 if all clusters but the largest are small.

        It also falls with the share of rows that `min_size` would move to other clusters.
        """
        if self.min_size == 1:
            return 1.0
        sizes = np.bincount(labels[labels >= 0], minlength=1)
        least = self.smallest(sizes)
        others = sizes[sizes >= max(least, Limits().smallest(sizes))].sum() - sizes.max()
        staying = sizes[sizes >= least].sum() / max(sizes.sum(), 1) if self.min_size else 1.0
        return float(np.clip(others / (_FAIR_SHARE * len(labels)), 0.01, 1) * staying**2)

    def params(self) -> dict[str, Any]:
        """The limits that were set, under the names of `select`'s arguments."""
        given = {
            "n_clusters": self.exact or (self.counts and list(self.counts)),
            "min_cluster_size": self.min_size,
            "outliers": self.outliers,
        }
        return {name: value for name, value in given.items() if value}


def _counts(given: Any, n_rows: int) -> tuple[int, int]:
    if isinstance(given, range) and given.step == 1:
        given = given.start, given.stop - 1
    if not isinstance(given, tuple | list):
        check_count("n_clusters", given, least=2, rows=n_rows)
        return int(given), int(given)
    if len(given) != 2:
        raise InputError(f"n_clusters is a number, or a range as (fewest, most), not {given!r}.")
    check_count("n_clusters", given[0], least=2, rows=n_rows)
    check_count("The upper end of n_clusters", given[1], least=given[0])
    return int(given[0]), min(int(given[1]), n_rows)
