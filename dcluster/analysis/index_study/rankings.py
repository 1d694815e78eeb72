"""How each index, and each pair of indices, ranks one pool of clusterings. Ties have their average rank."""

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from dcluster.analysis.statistics import pearson
from dcluster.jit import kernel
from dcluster.measures.pareto import pareto_fronts

TOLERANCE = 1e-9


def rank_pool(pool: pd.DataFrame, costs: np.ndarray, names: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A pool's rows of `index_correlation` and of `index_fronts`.

    `costs` has a row per index and a column per member of the pool. Lower is better, and NaN undefined.
    """
    first, second = np.triu_indices(len(names), 1)
    undefined = np.isnan(costs)
    costs = np.where(undefined, np.inf, costs)
    either_undefined = undefined[first] | undefined[second]
    levels = _levels(costs)
    fronts = pareto_fronts(*(np.where(either_undefined, np.inf, levels[side]) for side in (first, second)))
    ranks = np.vstack([rankdata(costs, axis=1), rankdata(fronts, axis=1)])
    undefined = np.vstack([undefined, either_undefined])

    by_nmi, by_ari = (rankdata(-pool[measure].to_numpy()) for measure in ("nmi", "ari"))
    pairs = [f"{names[a]}+{names[b]}" for a, b in zip(first, second, strict=True)]
    truth = pool["is_truth"].to_numpy()
    places_truth = truth.any() & ~undefined.all(axis=1)
    table = pd.DataFrame(
        {
            "ranking": names + pairs,
            "index_a": names + [names[a] for a in first],
            "index_b": [None] * len(names) + [names[b] for b in second],
            "n_clusterings": len(pool),
            "n_undefined": undefined.sum(axis=1),
            "spearman": pearson(ranks, by_nmi),
            "kendall": kendall(ranks, by_nmi),
            "spearman_ari": pearson(ranks, by_ari),
            "kendall_ari": kendall(ranks, by_ari),
            "truth_rank": np.where(places_truth, ranks[:, truth.argmax()], np.nan),
        }
    )
    # The truth is taken out before anything is ranked, so that it cannot sway a choice.
    candidates = pool["is_candidate"].to_numpy()
    places = rankdata(_levels(costs[:, candidates]), axis=1)
    places = np.where(undefined[:, candidates], np.inf, np.vstack([places, places[first] + places[second]]))
    choices = _first_choices(pool[candidates], places)
    return table.join(choices), pd.DataFrame({"ranking": pairs, "fronts": list(fronts)})


def _levels(costs: np.ndarray) -> np.ndarray:
    """Each row's values as 0, 1, ..., with the same level for those within `TOLERANCE` (relative below 1)."""
    order = costs.argsort(axis=1)
    ascending = np.take_along_axis(costs, order, axis=1)
    step = TOLERANCE * np.minimum(np.abs(ascending[:, :-1]), 1.0)
    rises = np.cumsum(ascending[:, 1:] > ascending[:, :-1] + step, axis=1)
    levels = np.zeros(costs.shape)
    np.put_along_axis(levels, order[:, 1:], rises, axis=1)
    return levels


def _first_choices(candidates: pd.DataFrame, places: np.ndarray) -> pd.DataFrame:
    """Each ranking's candidate in the lowest place. A pair's least sum of ranks is on its first front.

    Of tied candidates the first is taken, and their order is that of a hash.
    """
    best = places.min(axis=1)
    chosen = candidates[["fit_id", "nmi", "ari"]].iloc[places.argmin(axis=1)].reset_index(drop=True)
    chosen["regret"] = candidates["nmi"].max() - chosen["nmi"]
    chosen["regret_ari"] = candidates["ari"].max() - chosen["ari"]
    chosen["n_tied"] = (places == best[:, None]).sum(axis=1)
    return chosen[np.isfinite(best)]


def kendall(ranks: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Kendall's tau-b of each row of `ranks` with `reference`. NaN where either is constant."""
    order = reference.argsort()
    levels = np.ascontiguousarray(ranks[:, order], dtype=np.int64)  # rounding down keeps order and ties
    balance = np.zeros(len(ranks))
    _count_concordance(levels, reference[order], np.empty(len(order) + 1, dtype=np.int64), balance)
    with np.errstate(invalid="ignore"):
        return balance / np.sqrt(_untied_pairs(levels) * _untied_pairs(reference.astype(np.int64)[None]))


def _untied_pairs(levels: np.ndarray) -> np.ndarray:
    rows, size = levels.shape
    counts = np.bincount((levels - 1 + size * np.arange(rows)[:, None]).ravel(), minlength=levels.size)
    return (size**2 - (counts.reshape(rows, size) ** 2).sum(axis=1)) / 2


@kernel()
def _count_concordance(
    levels: np.ndarray, reference: np.ndarray, tree: np.ndarray, balance: np.ndarray
) -> None:
    """Concordant minus discordant pairs, with `reference` ascending.

    `tree` is a Fenwick tree of the levels of the items whose reference is strictly smaller.
    """
    for row in range(len(levels)):
        for node in range(len(tree)):
            tree[node] = 0
        entered = 0
        for item in range(len(reference)):
            while reference[entered] < reference[item]:
                node = levels[row, entered]
                while node < len(tree):
                    tree[node] += 1
                    node += node & -node
                entered += 1
            balance[row] -= entered  # lower - higher = lower + (lower or equal) - all
            for node in (levels[row, item] - 1, levels[row, item]):
                while node > 0:
                    balance[row] += tree[node]
                    node -= node & -node
