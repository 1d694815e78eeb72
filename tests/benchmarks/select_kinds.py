"""`select` beside its peers on vectors, text and mixed tables.

    python -m tests.benchmarks.select_kinds [PART...]

The parts are vectors, mixed, other-texts, other-tables, generated, folds, time and fashion.
It needs DCLUSTER_DATA_DIR, and the peers: pip install evoc kmodes umap-learn. `kinds_data` says where the
other data comes from. Rows that a peer calls noise join their nearest clustered row.
"""

import resource
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import median

import numpy as np
import pandas as pd
from sklearn.cluster import HDBSCAN, KMeans, kmeans_plusplus
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.preprocessing import normalize, scale

import dcluster
from dcluster.data import sample_constraints
from dcluster.distances.nearest import follow_nearest
from dcluster.preprocess import as_dataset
from dcluster.preprocess.columns.blocks import located
from dcluster.selection.choice.choose import choose
from dcluster.selection.pool.rating import rate, stability
from tests.benchmarks import kinds_data

N_SETS, N_PAIRS = 5, 200
POWERS = (0, 1 / 12, 1 / 6, 1 / 3, 2 / 3)


def ari(y, labels):
    return adjusted_rand_score(y[y >= 0], labels[y >= 0])


def ours(X, y):
    found = dcluster.select(X)
    pool, limits = found._result.fitted.pool, found._result.fitted.task.limits
    sets = (sample_constraints(y, N_PAIRS, seed) for seed in range(N_SETS))
    return {
        "select": ari(y, found.labels),
        "select, best of the alternatives too": max(
            ari(y, each.labels) for each in [found, *found.alternatives]
        ),
        "select, told k": ari(y, dcluster.select(X, n_clusters=int(y.max()) + 1).labels),
        "select, 200 pairs": np.mean(
            [ari(y, choose(pool, each, limits=limits, seed=0).labels) for each in sets]
        ),
    }


def kmeans(X, k):
    return KMeans(k, n_init=3, random_state=0).fit_predict(X)


def by_silhouette(X, counts):
    return max((kmeans(X, k) for k in counts), key=lambda labels: silhouette_score(X, labels))


def vector_peers(X, k):
    from evoc import EVoC
    from umap import UMAP

    X = normalize(as_dataset(X).X)
    layout = UMAP(n_components=5, metric="cosine", min_dist=0, random_state=0).fit_transform(X)
    return {
        "k-means by silhouette": by_silhouette(X, [2, 3, 5, 8, 10, 15, 20, 30, 50, 75, 100, 150]),
        "k-means, told k": kmeans(X, k),
        "UMAP and HDBSCAN": follow_nearest(layout, HDBSCAN(10, copy=True).fit_predict(layout)),
        "UMAP and k-means, told k": kmeans(layout, k),
        "EVoC": follow_nearest(X, EVoC(random_state=0).fit_predict(X.astype(np.float32))),
    }


def table_peers(X, k):
    from kmodes.kprototypes import KPrototypes

    data = as_dataset(X)
    numbers = scale(
        np.hstack([data.X[:, at] for block, at in located(data.blocks) if block.kind == "numeric"])
    )
    nominal = [data.X[:, at] for block, at in located(data.blocks) if block.kind == "nominal"]
    nominal = [np.hstack([each, 1 - each]) if each.shape[1] == 1 else each for each in nominal]
    found = {
        "k-means by silhouette": by_silhouette(np.hstack([numbers, *nominal]), range(2, 11)),
        "k-means with FAMD's weights, told k": kmeans(
            np.hstack([numbers, *(e / e.mean(0) ** 0.5 for e in nominal)]), k
        ),
        "k-prototypes, told k": kmeans(numbers, k),
    }
    if nominal:
        coded = np.column_stack([numbers, *(each.argmax(axis=1) for each in nominal)])
        width = numbers.shape[1]
        # Its own starts fail when there are many clusters, so it gets k-means++ seeds.
        seeds = coded[kmeans_plusplus(np.hstack([numbers, *nominal]), k, random_state=0)[1]]
        model = KPrototypes(k, init=[seeds[:, :width], seeds[:, width:]], n_init=1, random_state=0)
        found["k-prototypes, told k"] = model.fit_predict(coded, categorical=[*range(width, coded.shape[1])])
    return found


def compare(datasets, peers):
    table = pd.DataFrame(
        {
            name: ours(X, y) | {peer: ari(y, labels) for peer, labels in peers(X, int(y.max()) + 1).items()}
            for name, X, y in datasets
        }
    )
    print(table.round(2).assign(mean=table.mean(axis=1).round(3)).to_string(), flush=True)


def folds():
    """The rating of vectors has one constant. Each source is scored with the one that suits the others."""
    scores, shipped = {}, stability.MODULARITY_POWER
    for name, X, y in kinds_data.vectors():
        pool = dcluster.select(X)._result.fitted.pool
        for stability.MODULARITY_POWER in POWERS:
            best = rate(pool.views, pool.fits, pool.labels, 0).argmax()
            scores[name, stability.MODULARITY_POWER] = ari(y, pool.labels[best])
        stability.MODULARITY_POWER = shipped
    table = pd.Series(scores).unstack()
    sources = table.index.str[:5]  # the two of CLINC are one
    held_out = [table.loc[name, table[sources != name[:5]].mean().idxmax()] for name in table.index]
    print(
        table.round(2).rename(columns="{:.2f}".format).to_string(),
        f"Held out: {np.mean(held_out):.3f}",
        sep="\n",
    )


def timed(function, X):
    started = time.perf_counter()
    return function(X), time.perf_counter() - started


def times():
    table = make_blobs(2000, n_features=10, centers=5, cluster_std=4.0, random_state=0)[0]
    embeddings = next(X for name, X, _ in kinds_data.vectors() if name == "clinc150")
    rounds = [[timed(dcluster.select, X)[1] for X in (table, embeddings)] for _ in range(6)]
    narrow, wide = map(median, zip(*rounds[1:], strict=True))
    print(f"2,000 x 10: {narrow:.1f} s; 3,000 x 384: {wide:.1f} s, {wide / narrow:.2f} times")


def on_fashion(name, seed):
    """The ARI, the seconds once kernels are compiled, and the process's peak memory in GiB."""
    X, y = kinds_data.fashion()
    if name == "EVoC":
        from evoc import EVoC

        X, method = X.astype(np.float32), EVoC().fit_predict
    else:
        method = lambda X: dcluster.select(X, random_state=seed).labels  # noqa: E731
    method(X[:3000])
    labels, seconds = timed(method, X)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return name, ari(y, follow_nearest(normalize(X), labels)), seconds, peak


def fashion():
    with ProcessPoolExecutor(1, mp_context=get_context("spawn"), max_tasks_per_child=1) as pool:
        runs = [
            pool.submit(on_fashion, name, seed).result() for seed in range(3) for name in ("select", "EVoC")
        ]
    print(pd.DataFrame(runs, columns=["method", "ARI", "seconds", "GiB"]).round(2).to_string(index=False))


PARTS = {
    "vectors": lambda: compare(kinds_data.vectors(), vector_peers),
    "mixed": lambda: compare(kinds_data.mixed(), table_peers),
    "other-texts": lambda: compare(kinds_data.other_texts(), vector_peers),
    "other-tables": lambda: compare(kinds_data.other_tables(), table_peers),
    "generated": lambda: compare(kinds_data.generated(), lambda X, k: {}),
    "folds": folds,
    "time": times,
    "fashion": fashion,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or PARTS:
        print(f"\n{part}")
        PARTS[part]()
