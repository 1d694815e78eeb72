"""How much shorter a table's description gets if each row's cluster is stated first.

This is the integrated classification likelihood of a latent class model (Biernacki, Celeux and Govaert, 2000)
against that of one class. Naming the clusters costs their entropy. A clustering that restates one column
saves just that much, so it gains nothing, and neither does one that sets a rare category aside.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import gammaln, xlogy

from dcluster.selection.views.columns import DiscreteColumns

_PRIOR_ROWS = 3.0  # of a Dirichlet prior that is centred on the column's overall shares
_LEAST_VARIANCE = 0.005  # within the clusters, as a share of a column's
_SLICING_GAIN = 0.5  # nats a row: what a Gaussian code gains by slicing a column that has no gap
_LEAST_SAVING = 0.1  # nats a row: the unit of savings in a table that has none to speak of


@dataclass(frozen=True, eq=False)
class Compression:
    """A table to be compressed: its discrete `columns`, and the standardised `values` of the binned ones."""

    columns: DiscreteColumns
    values: np.ndarray

    @classmethod
    def of(cls, columns: DiscreteColumns, X: np.ndarray) -> Self:
        """`X` must be in a view that has one feature for each encoded one."""
        values = X[:, columns.features[~columns.is_exact]]
        values = values - values.mean(axis=0)
        return cls(columns, values / np.maximum(values.std(axis=0), 1e-12))

    def saving(self, labels: np.ndarray, price: float = 1.0) -> float:
        """The description length that the labels save, in nats per row. Columns count by relative weight.

        The labels themselves cost `price` times their entropy.
        """
        sizes, binned = np.bincount(labels), ~self.columns.is_exact
        gains = self._by_codes(labels, sizes)
        gains[binned] = np.maximum(gains[binned], self._by_values(labels, sizes))
        weights = self.columns.weights
        weights = weights / np.median(weights[weights > 0]) if weights.any() else weights
        return float(weights @ gains + price * xlogy(sizes, sizes / len(labels)).sum() / len(labels))

    def _by_codes(self, labels: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        counts, n = self.columns.counts(labels), len(labels)
        totals = counts.sum(axis=1)
        column, _, code = filled = counts.nonzero()
        prior = _PRIOR_ROWS * totals[column, code] / n
        within = np.bincount(column, gammaln(counts[filled] + prior) - gammaln(prior), len(counts))
        within -= (gammaln(sizes + _PRIOR_ROWS) - gammaln(_PRIOR_ROWS)).sum()
        return (within - xlogy(totals, totals / n).sum(axis=1)) / n

    def _by_values(self, labels: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Each binned column's saving under a Gaussian for each cluster, which sees gaps that bins hide."""
        n = len(labels)
        sums = sparse.csc_array((np.ones(n), labels, np.arange(n + 1))) @ self.values
        explained = (sums**2 / sizes[:, None]).sum(axis=0) / n
        cost = np.log1p(sizes).sum() / (2 * n)
        return -np.log1p(-(1 - _LEAST_VARIANCE) * explained) / 2 - cost - _SLICING_GAIN


def compression_merit(savings: np.ndarray, power: float = 1.0) -> np.ndarray:
    """From 0 to 1, how close each saving comes to the best one, raised to a `power`."""
    return np.exp(power * (savings - savings.max()) / max(savings.max(), _LEAST_SAVING))
