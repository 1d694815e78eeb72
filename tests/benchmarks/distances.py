"""CBO and neighbour search in memory, against other libraries on as many threads.

    python -m tests.benchmarks.distances [cbo] [low] [high] [--threads N] [--quitefastmst PYTHON]

quitefastmst is under the AGPL, so it is run by the interpreter of another environment.
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

import dcluster
from dcluster.data import sample_constraints
from dcluster.distances import distance_block
from dcluster.distances.pairs import link_scores
from dcluster.parallel import map_threads, thread_count
from tests.distances.cases import kth_radius

QUITEFASTMST = """
import sys, time, numpy, quitefastmst
X, seconds = numpy.load(sys.argv[1]), []
for _ in range(3):
    start = time.perf_counter()
    indices = quitefastmst.knn_euclid(X, 6)[1]
    seconds.append(time.perf_counter() - start)
numpy.save(sys.argv[1], indices)
print(min(seconds))
"""


def clock():
    """On one thread, processor time, which other programs disturb less."""
    return time.process_time() if thread_count() == 1 else time.perf_counter()


def timed(function, repeats=1):
    """The least time of some calls, and the result."""
    seconds = []
    for _ in range(repeats):
        start = clock()
        result = function()
        seconds.append(clock() - start)
    return min(seconds), result


def product_rate(dtype):
    """Multiply-adds a second in a large BLAS product."""
    A = np.ones((2000, 2000), dtype)
    return len(A) ** 3 / timed(lambda: A @ A, 3)[0]


def bandwidth():
    """Bytes a second, read and written, in copies that do not fit the cache."""
    pairs = [np.ones((2, 2**24)) for _ in range(thread_count())]
    seconds, _ = timed(lambda: map_threads(lambda pair: np.copyto(*pair), pairs), 3)
    return sum(pair.nbytes for pair in pairs) / seconds


def compare(name, seconds, ours):
    print(f"  {name:34} {seconds:7.2f} s   dcluster is {seconds / ours:.1f} times as fast")


def cbo(_):
    n, d = 10**6, 8
    X, y = make_blobs(n, d, centers=5, random_state=0)
    links, k = sample_constraints(y, 200, 0), 10 + n // 20
    ends = np.unique([*links.must_link, *links.cannot_link])
    ours, value = timed(lambda: dcluster.cbo(X, links.must_link, links.cannot_link), 4)
    share = len(ends) * n * d / ours / product_rate(np.float32)
    print(f"CBO, N = {n:,}, d = {d}: {value:.4f} in {ours:.2f} s, {share:.0%} of the float32 product rate")

    def by_cdist(rows):
        distances = cdist(X[rows], X)
        distances.partition(k)
        return distances[:, k].copy()

    def by_scikit_learn():
        model = NearestNeighbors(n_neighbors=k + 1, n_jobs=thread_count()).fit(X)
        return [model.kneighbors(X[rows])[0][:, -1] for rows in np.array_split(ends, 4)]

    radii, batches = kth_radius(X, ends, k), np.array_split(ends, 100)
    for name, peer, repeats in [
        ("cdist + partition, radii only", lambda: map_threads(by_cdist, batches), 2),
        ("NearestNeighbors, radii only", by_scikit_learn, 1),
    ]:
        seconds, theirs = timed(peer, repeats)
        np.testing.assert_allclose(np.concatenate(theirs), radii, rtol=1e-12)
        compare(name, seconds, ours)

    rate = product_rate(np.float64)
    seconds, _ = timed(lambda: map_threads(lambda _: distance_block(X[:128], X[:1024]).size, range(1000)), 2)
    print(f"Distance blocks: {1000 * 128 * 1024 * d / seconds / rate:.0%} of the float64 product rate")
    many = sample_constraints(y[:40_000], 20_000, 0)
    radii = kth_radius(X[:40_000], np.arange(40_000), 2010)
    seconds, _ = timed(lambda: link_scores(X, radii, many.must_link, many.cannot_link), 2)
    pairs = len(many.must_link) * (len(many.must_link) / 2 + len(many.cannot_link))
    share = 4 * d * pairs / seconds / rate  # skipped pairs count as done
    print(f"Pair scores of 20,000 constraints: {seconds:.2f} s, {share:.0%} of the float64 product rate")


def against_scikit_learn(X):
    dcluster.knn(X[:5000], 6)
    ours, (distances, indices) = timed(lambda: dcluster.knn(X, 6), 3 if X.shape[1] < 10 else 1)
    print(f"6-NN, N = {len(X):,}, d = {X.shape[1]}: {ours:.2f} s")
    seconds, theirs = timed(
        lambda: NearestNeighbors(n_neighbors=6, n_jobs=thread_count()).fit(X).kneighbors()
    )
    np.testing.assert_allclose(theirs[0], distances, rtol=1e-9)
    np.testing.assert_array_equal(theirs[1], indices)
    compare("scikit-learn", seconds, ours)
    return ours, indices


def low(options):
    X = make_blobs(10**6, 3, centers=5, random_state=0)[0]
    ours, indices = against_scikit_learn(X)
    if options.quitefastmst:
        with tempfile.TemporaryDirectory() as folder:
            np.save(path := Path(folder, "X.npy"), X)
            seconds = float(subprocess.check_output([options.quitefastmst, "-c", QUITEFASTMST, path]))
            np.testing.assert_array_equal(np.load(path), indices)
        compare("quitefastmst", seconds, ours)
    print(
        f"  input and output take {(X.nbytes + 2 * indices.nbytes) / ours / bandwidth():.1%} of the bandwidth"
    )


def high(_):
    against_scikit_learn(make_blobs(10**5, 64, centers=5, random_state=0)[0])
    X = make_blobs(40_000, 64, centers=1, random_state=0)[0]
    seconds, _ = timed(lambda: dcluster.knn(X, 6))
    share = X.size * len(X) / 2 / seconds / product_rate(np.float32)
    print(f"  40,000 in one blob, no block skipped: {seconds:.2f} s, {share:.0%} of the float32 product rate")


def main():
    parts = {part.__name__: part for part in (cbo, low, high)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--threads", type=int, default=thread_count())
    parser.add_argument("--quitefastmst", metavar="PYTHON")
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = str(options.threads)
    with threadpool_limits(options.threads):
        single, double = product_rate(np.float32) / 1e9, product_rate(np.float64) / 1e9
        print(f"{thread_count()} thread(s): {single:.0f} float32 and {double:.0f} float64 G multiply-adds/s")
        print(f"Memory bandwidth: {bandwidth() / 1e9:.0f} GB/s")
        for name in options.parts:
            parts[name](options)


if __name__ == "__main__":
    main()
