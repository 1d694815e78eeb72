"""The grid of overlap42: `dcluster run` against a plain scikit-learn loop under joblib, on the same cores.

    python -m tests.benchmarks.grid_vs_joblib --data-dir DIR [--max-rows 1000]

Both fit every cell and score it by ARI, NMI, three internal indices and 20 constraint sets. dcluster's time
also covers its imports, its cluster, CBO, the R-value, Parquet and the analyses. Datasets with more than
--max-rows rows are left out, since the loop's dense kernels would take most of its time.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
import tomllib
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, parallel_config
from scipy.spatial.distance import pdist
from sklearn import metrics
from sklearn.cluster import SpectralClustering
from sklearn.mixture import GaussianMixture

import dcluster
from dcluster.data import DatasetSpec
from dcluster.preprocess import apply_view, load_dataset

JOB = (Path(__file__).parents[2] / "jobs" / "overlap42.toml").read_text()
TARGET = 1.5
WORKERS = 2
INDICES = (metrics.silhouette_score, metrics.davies_bouldin_score, metrics.calinski_harabasz_score)


def estimators(job, X, n_classes):
    """The job's cells for one dataset and view, as scikit-learn's estimators."""
    distances = pdist(X)
    median = np.median(distances[distances > 0])
    for entry in job["algorithms"]:
        for k in sorted({k if isinstance(k, int) else n_classes for k in entry["n_clusters"]}):
            for kind in entry.get("covariance_type", []):
                yield "em", GaussianMixture(k, covariance_type=kind, random_state=k)
            for n in entry.get("n_neighbors", []):  # scikit-learn counts the row itself
                graph = {"affinity": "nearest_neighbors", "n_neighbors": n + 1}
                yield "spectral", SpectralClustering(k, **graph, random_state=k)
            for width in entry.get("width", []):
                yield "spectral", SpectralClustering(k, gamma=0.5 / (width * median) ** 2, random_state=k)


def fit_and_score(cell, estimator, X, y, pairs):
    warnings.simplefilter("ignore")
    start = time.perf_counter()
    try:
        labels = estimator.fit_predict(X)
    except (ValueError, RuntimeError):
        return {**cell, "seconds": time.perf_counter() - start}
    seconds = time.perf_counter() - start
    a, b = pairs
    return {
        **cell,
        "seconds": seconds,
        "ari": metrics.adjusted_rand_score(y, labels),
        "nmi": metrics.normalized_mutual_info_score(y, labels, average_method="geometric"),
        "indices": [index(X, labels) for index in INDICES if len(set(labels)) > 1],
        "satisfied": ((labels[a] == labels[b]) == (y[a] == y[b])).sum(axis=1),
    }


def plain_loop(job, datasets):
    def calls():
        shape = (2, job["constraints"]["sets"], job["constraints"]["size"])
        for dataset, view in product(datasets, job["views"]):
            X = apply_view(dataset.X, view)
            pairs = np.random.default_rng(0).integers(len(X), size=shape)
            for algorithm, estimator in estimators(job, X, dataset.n_classes):
                cell = {"dataset": dataset.name, "view": view, "algorithm": algorithm}
                yield delayed(fit_and_score)(cell, estimator, X, dataset.y, pairs)

    with parallel_config("loky", inner_max_num_threads=1):
        return pd.DataFrame(Parallel(WORKERS)(calls()))


def dcluster_run(datasets, data_dir):
    names = json.dumps([dataset.name for dataset in datasets])
    with tempfile.TemporaryDirectory() as folder:
        job, out = Path(folder, "job.toml"), Path(folder, "results")
        job.write_text(JOB.split("[[datasets]]")[0] + f'[[datasets]]\njob = "overlap42"\nonly = {names}\n')
        command = [Path(sys.executable).with_name("dcluster"), "run", job, "--out", out]
        options = ["--data-dir", data_dir, "--workers", str(WORKERS)]
        subprocess.run([*command, *options], check=True, stdout=subprocess.DEVNULL)
        return dcluster.open_results(out).table("fits")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data-dir", type=Path, required=True)
    parser.add_argument("--max-rows", type=int, default=1000)
    args = parser.parse_args()

    job = tomllib.loads(JOB)
    datasets = (load_dataset(DatasetSpec(**entry), data_dir=args.data_dir) for entry in job["datasets"])
    datasets = sorted((d for d in datasets if len(d.X) <= args.max_rows), key=lambda d: -len(d.X))
    by_width = sorted(datasets, key=lambda d: d.X.shape[1])
    dcluster_run([by_width[0], by_width[-1]], args.data_dir)  # untimed: fills Numba's cache
    runs = {
        "dcluster": lambda: dcluster_run(datasets, args.data_dir),
        "joblib": lambda: plain_loop(job, datasets),
    }
    report = {}
    for name, run in runs.items():
        start = time.perf_counter()
        fits = run()
        wall = time.perf_counter() - start
        best = fits.groupby(["algorithm", "dataset", "view"]).ari.max()
        report[name] = pd.Series(
            {
                "wall seconds": wall,
                "seconds in fits": fits.seconds.sum(),
                "cells": len(fits),
                "failed": fits.ari.isna().sum(),
                **fits.groupby("algorithm").ari.mean().add_prefix("mean ARI, "),
                **best.groupby("algorithm").mean().add_prefix("best ARI, "),
            }
        )

    ours, theirs = report["dcluster"], report["joblib"]
    print(f"{len(datasets)} datasets, {WORKERS} workers\n{pd.DataFrame(report).round(3)}")
    print(f"speed-up: {theirs['wall seconds'] / ours['wall seconds']:.2f}x (target {TARGET}x)")
    assert ours["cells"] == theirs["cells"], "the grids differ"
    assert (theirs - ours).filter(like="ARI").max() < 0.01, "the answers are worse"


if __name__ == "__main__":
    main()
