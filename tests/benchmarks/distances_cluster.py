"""CBO and the R-value on two small workers, from Parquet: time, scaling and peak memory.

    python -m tests.benchmarks.distances_cluster [rows] [constraints] [rvalue] [--folder DIR] [--check]

The files take 4 GB. They are written to a temporary folder, unless --folder names one to keep them in.
--check also works the answers out in memory, with SciPy where it can, which needs 8 GB.
"""

import argparse
import os
import resource
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from distributed import Client, LocalCluster
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

import dcluster
from dcluster.data import sample_constraints
from dcluster.preprocess import read_dataset
from tests.distances.cases import kth_radius

FILE_ROWS = 10**6


def blobs(folder, n, d):
    """A Parquet folder of five overlapping Gaussian blobs, with a column `class`."""
    path = folder / f"blobs-{n}-{d}"
    if not path.exists():
        path.mkdir(parents=True)
        rng = np.random.default_rng(0)
        centres = rng.uniform(-2, 2, (5, d))
        for part in range(-(-n // FILE_ROWS)):
            y = rng.integers(0, 5, min(n, FILE_ROWS))
            frame = pd.DataFrame(centres[y] + rng.normal(size=(len(y), d))).add_prefix("x")
            frame.assign(**{"class": y}).to_parquet(path / f"part-{part}.parquet")
    return path


def in_memory(path):
    for file in sorted(path.iterdir(), key=lambda file: (len(file.name), file.name)):
        frame = pq.read_table(file).to_pandas()
        yield frame.drop(columns="class").to_numpy(), frame["class"].to_numpy()


def peak_mib():
    """Linux keeps a parent's peak in a child's `ru_maxrss`, so its own record comes first."""
    if (status := Path("/proc/self/status")).exists():
        return int(status.read_text().split("VmHWM:")[1].split()[0]) / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def warm_up():
    X = np.random.default_rng(0).normal(size=(5000, 3))
    links = sample_constraints(np.arange(len(X)) % 2, 50, 0)
    dcluster.cbo(X, links.must_link, links.cannot_link)
    dcluster.knn(X, 6)


@contextmanager
def two_workers(memory):
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=memory, **options) as cluster,
        Client(cluster) as client,
    ):
        client.run(warm_up)
        processes = client.run(os.getpid)
        yield
        assert client.run(os.getpid) == processes, "a worker was restarted"
        print(
            f"  peak memory: worker {max(client.run(peak_mib).values()):.0f} MiB, client {peak_mib():.0f} MiB"
        )


def timed(name, measure, path):
    start = time.perf_counter()
    value = measure(read_dataset(path, target="class"))
    seconds = time.perf_counter() - start
    print(f"{name}, {path.name}: {value:.6f} in {seconds:.1f} s", flush=True)
    return seconds, value


def cbo_of(size):
    def measure(dataset):
        links = sample_constraints(dataset.y, size, 0)
        return dcluster.cbo(dataset.X, links.must_link, links.cannot_link)

    return measure


def rows(folder, check):
    paths = [blobs(folder, n, 8) for n in (5 * 10**6, 5 * 10**7)]
    with two_workers("1GiB"):
        (tenth, _), (whole, _) = (timed("CBO", cbo_of(200), path) for path in paths)
        print(f"  ten times the rows take {whole / tenth:.1f} times as long")
        k = 10 + 5 * 10**7 // 20
        radii = kth_radius(read_dataset(paths[1], target="class").X, np.arange(400), k) if check else None
    if check:
        queries = next(in_memory(paths[1]))[0][:400:100]
        distances = np.hstack([cdist(queries, X) for X, _ in in_memory(paths[1])])
        np.testing.assert_array_equal(radii[::100], np.partition(distances, k)[:, k])


def constraints(folder, check):
    path = blobs(folder, 2 * 10**5, 8)
    with two_workers("1GiB"):
        _, value = timed("CBO of 20,000 constraints", cbo_of(20_000), path)
    if check:
        assert value == cbo_of(20_000)(read_dataset(path, target="class"))


def rvalue(folder, check):
    paths = [blobs(folder, n, 3) for n in (10**6, 10**7)]
    with two_workers("2GiB"):
        (tenth, _), (whole, value) = (
            timed("R-value", lambda dataset: dcluster.rvalue(dataset.X, dataset.y), path) for path in paths
        )
        print(f"  ten times the rows take {whole / tenth:.1f} times as long")
    if check:
        X, y = map(np.concatenate, zip(*in_memory(paths[1]), strict=True))
        tree = KDTree(X)
        nearest = tree.query(X[tree.indices], 7, workers=-1)[1]
        assert value == np.mean((y[nearest[:, 1:]] != y[nearest[:, :1]]).sum(axis=1) > 1)


def main():
    parts = {part.__name__: part for part in (rows, constraints, rvalue)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--check", action="store_true")
    options = parser.parse_args()
    warm_up()
    with tempfile.TemporaryDirectory() as temporary:
        for name in options.parts:
            parts[name](options.folder or Path(temporary), options.check)


if __name__ == "__main__":
    main()
