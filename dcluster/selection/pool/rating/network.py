"""From the features of pairs of rows to a score for each clustering."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from dcluster.distances.nearest import follow_nearest
from dcluster.measures.external import canonical
from dcluster.measures.indices.scoring import degeneracy
from dcluster.selection.pool.rating.features import pair_features

MAX_ROWS = 2_000
N_PAIRS = 20_000
WEIGHTS = Path(__file__).with_name("network.json")


class Network(NamedTuple):
    """One hidden layer of rectified units. Inputs are clipped to the range that it was trained on."""

    low: np.ndarray
    high: np.ndarray
    hidden_weights: np.ndarray
    hidden_bias: np.ndarray
    output_weights: np.ndarray
    output_bias: np.ndarray

    def chances(self, features: np.ndarray) -> np.ndarray:
        # einsum, unlike a BLAS product, rounds alike on any number of threads.
        hidden = np.einsum("pf,fh->ph", features.clip(self.low, self.high), self.hidden_weights)
        return expit(
            (np.maximum(hidden + self.hidden_bias, 0) * self.output_weights).sum(axis=1) + self.output_bias
        )


class PairSample(NamedTuple):
    """A sample of pairs of rows, and what is known about each."""

    pairs: np.ndarray  # (2, pairs): rows of the data
    features: np.ndarray  # (pairs, features)
    rated: np.ndarray  # the positions of the labelings that are not degenerate
    together: np.ndarray  # (rated, pairs)

    def expected_ari(self, network: Network) -> np.ndarray:
        """For the rated labelings: the adjusted Rand index, with the chances in place of the truth."""
        chances = network.chances(self.features)
        p, t = chances.mean(), self.together.mean(axis=1)
        both = np.einsum("lp,p->l", self.together, chances) / len(chances)
        return (both - p * t) / ((p + t) / 2 - p * t)


def expected_ari(
    X: np.ndarray,
    labelings: np.ndarray,
    algorithms: Sequence[str],
    *,
    seed: int = 0,
    reference_labelings: np.ndarray | None = None,
) -> np.ndarray:
    """An estimate of each labeling's ARI with the unknown classes: good for ranking, not calibrated.

    Args:
        X: The data in the min-max view, whichever views the labelings were fitted on.
        labelings: The whole pool, one labeling to a row; -1 is noise, which joins the nearest cluster.
            A score depends on the rest of the pool, which should be varied, but not on its order.
        algorithms: The name of the algorithm that made each labeling.
        seed: Draws the pairs, and the `MAX_ROWS` rows that stand for a larger dataset.
        reference_labelings: A mask of the labelings that the pairs' features come from. By default, all.

    Returns:
        NaN for a labeling that has fewer than two clusters, or only singletons, among the rows drawn.
    """
    scores = np.full(len(labelings), np.nan)
    if found := sample_pairs(X, labelings, algorithms, seed, reference_labelings):
        scores[found.rated] = found.expected_ari(_trained())
    return scores


def sample_pairs(
    X: np.ndarray,
    labelings: np.ndarray,
    algorithms: Sequence[str],
    seed: int,
    is_reference: np.ndarray | None = None,
) -> PairSample | None:
    """Random pairs of rows with their features, or None if no labeling can be rated."""
    random = np.random.default_rng(seed)
    rows = np.sort(random.choice(len(X), min(len(X), MAX_ROWS), replace=False))
    X, pool = np.asarray(X[rows], dtype=np.float64), [canonical(labels[rows]) for labels in labelings]
    rated = [at for at, labels in enumerate(pool) if not degeneracy(labels)]
    if not rated or (X[0] == X).all():
        return None
    rated.sort(key=lambda at: (algorithms[at], pool[at].tobytes()))  # so that sums have one order
    codes = np.array([follow_nearest(X, pool[at]) for at in rated])
    a = random.integers(len(X), size=N_PAIRS)
    b = (a + random.integers(1, len(X), size=N_PAIRS)) % len(X)
    used = is_reference[rated] if is_reference is not None and is_reference[rated].any() else slice(None)
    features = pair_features(X, codes[used], np.array(algorithms)[rated][used].tolist(), a, b)
    return PairSample(rows[[a, b]], features, np.array(rated), codes[:, a] == codes[:, b])


@cache
def _trained() -> Network:
    stored = json.loads(WEIGHTS.read_text())
    return Network(*(np.array(stored[name]) for name in Network._fields))
