"""The baselines beside other implementations: python -m tests.benchmarks.baselines [cobras|kmeans|time...]

It needs DCLUSTER_DATA_DIR, and
`pip install --no-deps cobras-ts active-semi-supervised-clustering metric-learn`.
Answers are simulated from the classes, for 70% of the rows. ARI is measured on the others.
"""

import sys
import time
import warnings
from functools import cache
from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.datasets import make_blobs
from sklearn.preprocessing import minmax_scale

from dcluster.algorithms import COPKMeans, MPCKMeans, PCKMeans
from dcluster.algorithms.questions.cobras import cobras
from dcluster.algorithms.questions.oracle import Oracle
from dcluster.data import sample_constraints
from dcluster.measures.external import ari
from dcluster.study.inputs.inputs import find_data_dir, load_input
from dcluster.study.job.files import open_job

KNOWN = 0.7
ESTIMATORS = (COPKMeans, PCKMeans, MPCKMeans)


@cache
def datasets():
    with open_job("overlap42") as job:
        return [load_input(spec, job, find_data_dir(None)) for spec in job.datasets]


def samples(n_rows, n_seeds):
    """Shuffled rows of each dataset, and how many of the first may be constrained."""
    for source in datasets():
        for seed in range(n_seeds):
            rows = np.random.default_rng(seed).permutation(len(source.dataset.y))[:n_rows]
            X, y = minmax_scale(source.dataset.X[rows]), source.dataset.y[rows]
            yield source.name, seed, X, y, int(KNOWN * len(y))


def answers(y, wrong, seed):
    """A pair gets the same answer from whichever method asks."""
    is_wrong = np.random.default_rng(seed).random((len(y), len(y))) < wrong
    return lambda a, b: bool((y[a] == y[b]) != is_wrong[min(a, b), max(a, b)])


def timed(function, *args, **kwargs):
    start = time.process_time()
    return function(*args, **kwargs), time.process_time() - start


def cobras_ts(X, answer, known, budget, seed):
    """Its labels after each question."""
    np.int = int  # noqa: NPY001 (which it was written for)
    from cobras_ts.cobras_kmeans import COBRAS_kmeans

    np.random.seed(seed)  # noqa: NPY002 (it draws from there)
    querier = SimpleNamespace(
        query_points=answer, update_clustering=id, continue_cluster_process=lambda: True
    )
    return np.array(COBRAS_kmeans(X, querier, budget, train_indices=range(known)).cluster()[1])


def compare_cobras():
    for name, seed, X, y, known in samples(300, 3):
        for wrong, budgets in ((0, (25, 50, 100)), (0.1, (100,))):
            answer = answers(y, wrong, seed)
            after_each, peer_seconds = timed(cobras_ts, X, answer, known, 100, seed)
            for budget in budgets:
                labels, seconds = timed(cobras, X, Oracle(answer, range(known), budget), seed)
                scores = (ari(y[known:], each[known:]) for each in (labels, after_each[:budget][-1]))
                case = f"{budget:3} questions, {wrong:.0%} wrong"
                yield case, name, *scores, seconds, peer_seconds if budget == 100 else np.nan


def peer_kmeans(name, X, n_clusters, constraints, seed):
    """Its labels, or None if it fails."""
    with np.errstate():  # importing it makes NumPy raise
        from active_semi_clustering import exceptions
        from active_semi_clustering.semi_supervised import pairwise_constraints

    np.random.seed(seed)  # noqa: NPY002 (it draws from there)
    peer = getattr(pairwise_constraints, name)(n_clusters)
    try:
        return peer.fit(X, ml=constraints.must_link.tolist(), cl=constraints.cannot_link.tolist()).labels_
    except (exceptions.ClusteringNotFoundException, exceptions.EmptyClustersException, ValueError):
        return None


def compare_kmeans():
    for name, seed, X, y, known in samples(150, 1):
        pairs, n_clusters = sample_constraints(y[:known], 75, seed), len(set(y))
        for estimator in ESTIMATORS:
            fit = estimator(n_clusters, random_state=seed).fit_predict
            ours, seconds = timed(fit, X, must_link=pairs.must_link, cannot_link=pairs.cannot_link)
            peer, peer_seconds = timed(peer_kmeans, estimator.__name__, X, n_clusters, pairs, seed)
            scores = (np.nan if each is None else ari(y[known:], each[known:]) for each in (ours, peer))
            yield estimator.__name__, name, *scores, seconds, peer_seconds


def summarise(rows):
    """Means over the datasets on which the peer gave labels, and a 95% t interval of the difference."""
    scores = pd.DataFrame(rows, columns=["case", "dataset", "ours", "peer", "seconds", "peer_seconds"])
    for case, each in scores.dropna(subset="peer").groupby("case"):
        each = each.groupby("dataset").mean(numeric_only=True)
        low, high = stats.ttest_rel(each.ours, each.peer).confidence_interval()
        print(
            f"{case}: {len(each)} datasets, ARI {each.ours.mean():.3f} against {each.peer.mean():.3f},",
            f"difference {(each.ours - each.peer).mean():+.3f} ({low:+.3f} to {high:+.3f}),",
            f"median seconds {each.seconds.median():.3f} against {each.peer_seconds.median():.3f}",
        )


def time_kmeans():
    for name, spread in (("separate", 5), ("overlapping", 12), ("no structure", 100)):
        X, y = make_blobs(2000, 30, centers=5, cluster_std=spread, random_state=0)
        pairs = sample_constraints(y, 400, 0)
        for estimator in ESTIMATORS:
            given = {"must_link": pairs.must_link, "cannot_link": pairs.cannot_link}
            seconds = min(timed(estimator(5).fit, X, **given)[1] for _ in range(2))
            print(f"{name}, {estimator.__name__}: {seconds:.2f} s")


PARTS = {
    "cobras": lambda: summarise(compare_cobras()),
    "kmeans": lambda: summarise(compare_kmeans()),
    "time": time_kmeans,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
