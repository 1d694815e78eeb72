"""Chameleon's speed: against chameleon-cluster on cluto-t7-10k, and from 10^5 to 10^6 points.

    python -m tests.benchmarks.chameleon --data-dir DIR --peer-python PYTHON

All runs use one thread, after compilation, and are timed in CPU seconds.
"""

import os
import resource
import time

import numpy as np
from threadpoolctl import threadpool_limits

from dcluster.algorithms import Chameleon, Chameleon2, ChameleonMO
from dcluster.measures.external import nmi
from dcluster.preprocess import read_dataset
from tests.benchmarks.chameleon_peer import arguments, run_peer
from tests.benchmarks.chameleon_suite import Shapes


def timed(model, X, repeats):
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        labels = model.fit_predict(X)
        seconds.append(time.process_time() - start)
    return labels, min(seconds)


def against_peer(options):
    data = read_dataset(next(options.data_dir.rglob("cluto-t7-10k.arff")), target="class")
    ((labels, peer),) = run_peer(options.peer_python, [(data.X, data.n_classes)])
    print(f"chameleon-cluster: {peer:.2f} s, NMI {nmi(data.y, labels):.3f}")
    for estimator in (Chameleon2, Chameleon, ChameleonMO):
        labels, seconds = timed(estimator(data.n_classes), data.X, 3)
        print(f"{estimator.__name__}: {seconds:.3f} s ({peer / seconds:.0f}x), NMI {nmi(data.y, labels):.3f}")


def growth():
    for n, estimators in ((10**5, (Chameleon2, Chameleon, ChameleonMO)), (10**6, (Chameleon2,))):
        clusters = Shapes(0).mixture(round(n / 10.5))
        X, y = np.vstack(clusters), np.repeat(range(6), [len(cluster) for cluster in clusters])
        order = np.random.default_rng(0).permutation(len(X))
        for estimator in estimators:
            labels, seconds = timed(estimator(), X[order], 1)
            print(
                f"{estimator.__name__}, {len(X):,} points: {seconds:.2f} s, NMI {nmi(y[order], labels):.3f}"
            )
    print(f"Peak memory of the process: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GiB")


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with threadpool_limits(1):
        against_peer(arguments(__doc__))
        growth()
