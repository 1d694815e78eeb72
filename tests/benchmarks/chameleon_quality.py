"""Chameleon's quality on the 32 shape datasets and on generated ones, beside Genie and chameleon-cluster.

    python -m tests.benchmarks.chameleon_quality --data-dir DIR --peer-python PYTHON

NMI counts noise as a class. ARI leaves the rows of true noise out.
"""

import time
from collections import namedtuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from dcluster.algorithms import Chameleon, Chameleon2, ChameleonMO, Genie
from dcluster.measures.external import ari, nmi
from dcluster.preprocess import read_dataset
from tests.benchmarks.chameleon_peer import arguments, run_peer
from tests.benchmarks.chameleon_suite import generate

Problem = namedtuple("Problem", "suite family X y")

UNSEEN_SEED = 100
"""The defaults were chosen on the seeds 0 to 2."""

MODELS = [
    Chameleon2(),
    Genie(),
    ChameleonMO(),
    Chameleon(),
    Chameleon2(variant="published"),
    *(Chameleon2(bisection=name) for name in ("kl", "metis", "spectral")),
    *(Chameleon2(noise=name) for name in ("dbscan", "sparse")),
    ChameleonMO(n_fronts=5),
]


def agreement(y, labels, cut):
    return {f"nmi {cut}": nmi(y, labels), f"ari {cut}": ari(y[y >= 0], labels[y >= 0])}


def measure(model, X, y):
    start = time.process_time()
    labels = model.fit_predict(X)
    row = {"seconds": time.process_time() - start}
    if model.n_clusters is None:
        row |= agreement(y, labels, "auto")
    return row | agreement(y, model.set_params(n_clusters=y.max() + 1).cut(), "true k")


def other_cuts(X, y):
    """Chameleon 2's NMI with one more cluster for the noise, and at the best of up to 60 clusters."""
    model = Chameleon2().prepare(X)
    scores = {k: nmi(y, model.set_params(n_clusters=k).cut()) for k in range(2, 61)}
    return {"k with noise": scores[len(np.unique(y))], "best": max(scores.values())}


def show(name, problems, rows):
    table = pd.DataFrame(rows)
    groups = (
        table.groupby(np.array([getattr(p, key) for p in problems])).mean() for key in ("suite", "family")
    )
    print(f"\n{name}\n{pd.concat(groups).round(3)}", flush=True)


def load(data_dir):
    shapes = (read_dataset(path, target="class") for path in sorted(data_dir.rglob("shapes32/*.arff")))
    found = [
        Problem("shapes32", "with noise" if data.n_noise else "clean", data.X, data.y) for data in shapes
    ]
    return found + [Problem("generated", family, X, y) for family, _, X, y in generate(UNSEEN_SEED)]


def compare_models(problems):
    for model in MODELS:
        clone(model).fit(problems[0].X)  # compiles, or loads what was compiled
        show(model, problems, [measure(clone(model), p.X, p.y) for p in problems])
    shapes = [p for p in problems if p.suite == "shapes32"]
    show(other_cuts.__doc__, shapes, [other_cuts(p.X, p.y) for p in shapes])


def compare_peer(problems, python):
    found = run_peer(python, [(p.X, int(p.y.max()) + 1) for p in problems])
    pairs = zip(problems, found, strict=True)
    rows = [{"seconds": seconds} | agreement(p.y, labels, "true k") for p, (labels, seconds) in pairs]
    show("chameleon-cluster", problems, rows)


if __name__ == "__main__":
    options = arguments(__doc__)
    datasets = load(options.data_dir)
    compare_models(datasets)
    compare_peer(datasets, options.peer_python)
