"""The figures of MOCK and the ensembles in docs/benchmarks/ that are not from the job `multiobjective`.

python -m tests.benchmarks.multiobjective shapes --data-dir DIR | speed | large | noise | spirals
"""

import argparse
import time

import numpy as np
import pandas as pd
from sklearn.datasets import make_blobs
from threadpoolctl import threadpool_limits

from dcluster import consensus
from dcluster.algorithms import MOCK, KMeans, LawTopchyJain
from dcluster.measures.external import ari, nmi
from dcluster.preprocess import load_dataset
from dcluster.study.job.files import open_job
from tests.algorithms.multiobjective_data import kmeans_and_single_linkage, noisy_copies, spirals_and_blobs


def timed(function, *args, **kwargs):
    """The result, and the seconds of one core that it took."""
    start = time.process_time()
    return function(*args, **kwargs), time.process_time() - start


def shapes(options):
    """NMI on shapes32, unscaled and at full size."""
    rows = {}
    with open_job("shapes32") as job:
        specs = job.datasets
    for spec in specs:
        data = load_dataset(spec, data_dir=options.data_dir)
        row = rows[data.name] = {"kmeans told": nmi(data.y, KMeans(data.n_classes).fit_predict(data.X))}
        for name, delta in (("mock", 0), ("delta", "auto")):
            mock = MOCK(delta=delta, random_state=options.seed).fit(data.X)
            row[f"{name} best"] = max(nmi(data.y, labels) for labels in mock.front_labels_)
            row[f"{name} automatic"] = nmi(data.y, mock.labels_)
            row[f"{name} told"] = nmi(data.y, mock.set_params(n_clusters=data.n_classes).cut())
    table = pd.DataFrame(rows).T
    return pd.concat([table, table.mean().to_frame("mean").T])


def _mock_times(cases, seed):
    MOCK(generations=1).fit(make_blobs(50, random_state=0)[0])  # compiles
    rows = []
    for n_rows, n_features, delta in cases:
        X, truth = make_blobs(n_rows, n_features, centers=8, center_box=(-40, 40), random_state=seed)
        labels, seconds = timed(MOCK(delta=delta).fit_predict, X)
        rows.append((n_rows, n_features, delta, seconds, nmi(truth, labels)))
    return pd.DataFrame(rows, columns=["rows", "features", "delta", "seconds", "nmi"])


def speed(options):
    """MOCK with its three control runs, on eight blobs."""
    return _mock_times(
        [(n, d, delta) for n in (1000, 10_000) for d in (2, 20) for delta in (0, "auto")], options.seed
    )


def large(options):
    """The same with 100,000 rows."""
    return _mock_times([(100_000, 2, "auto")], options.seed)


def noise(options):
    """ARI of the consensus of relabelled copies of a balanced partition: the worst and the mean of seeds."""
    rows = []
    for *case, seeds in ((1000, 5, 20, 0.0, 5), (1000, 5, 20, 0.3, 5), (100_000, 10, 50, 0.3, 1)):
        for method in ("cspa", "hgpa", "mcla", "best"):
            runs = []
            for seed in range(options.seed, options.seed + seeds):
                truth, copies = noisy_copies(*case, seed)
                labels, seconds = timed(consensus, copies, method=method)
                runs.append((ari(truth, labels), seconds))
            rows.append((*case, method, np.min(runs, axis=0)[0], *np.mean(runs, axis=0)))
    columns = ["rows", "clusters", "copies", "redrawn", "method", "worst", "mean", "seconds"]
    return pd.DataFrame(rows, columns=columns)


def spirals(options):
    """ARI of Law-Topchy-Jain on ten draws of two spirals beside two touching blobs."""
    rows = []
    for seed in range(options.seed, options.seed + 10):
        X, truth = spirals_and_blobs(seed)
        members = kmeans_and_single_linkage(X)
        found = [LawTopchyJain(size_exponent=power).fit(X, members=members).labels_ for power in (0.9, 1)]
        rows.append([max(ari(truth, member.labels) for member in members), *(ari(truth, f) for f in found)])
    return pd.DataFrame(rows, columns=["best input", "law-topchy-jain", "size_exponent=1"]).agg(
        ["min", "mean", "max"]
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (shapes, speed, large, noise, spirals)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--data-dir")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with threadpool_limits(1):
        print(parts[arguments.part](arguments).round(3).to_string())
