"""What answers gain, with COBRAS beside them: python -m tests.benchmarks.asking [SEEDS] [COLLECTION...]

It needs DCLUSTER_DATA_DIR and `pip install --no-deps cobras-ts`. Answers are simulated from the classes.
"""

import os
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from types import SimpleNamespace

import numpy as np
import pandas as pd
from sklearn.preprocessing import minmax_scale, normalize

import dcluster
from dcluster.data import sample_constraints
from dcluster.measures.external import ari
from dcluster.preprocess import as_dataset
from dcluster.study.inputs.inputs import find_data_dir, load_input
from dcluster.study.job.files import open_job
from tests.benchmarks import kinds_data

WRONG, RANDOM_SETS = 0.1, 3


def tables():
    with open_job("select-random-pairs") as job:
        for source in (load_input(spec, job, find_data_dir(None)) for spec in job.datasets):
            yield source.name, source.dataset.X, source.dataset.y


COLLECTIONS = {"tables": tables, "mixed": kinds_data.mixed, "vectors": kinds_data.vectors}


def oracle(y, wrong, seed):
    rng = np.random.default_rng([seed, len(y)])
    return lambda a, b: bool((y[a] == y[b]) != (rng.random() < wrong))


def ours(X, y, seed):
    """One session, whose answers are undone between the trials."""
    session, steps = dcluster.Session(X, random_state=seed), []

    def score(*, then_undo=True):
        found = ari(y, session.result().labels)
        while steps and then_undo:
            steps.pop(), session.undo()
        return found

    def ask_pairs(count, says):
        while len(steps) < count and (pair := session.next_pair()):
            steps.append(session.answer(*pair, says(*pair)))

    for number in range(RANDOM_SETS):
        pairs = sample_constraints(y, 50, RANDOM_SETS * seed + number)
        steps += [
            session.answer(a, b, y[a] == y[b]) for a, b in np.vstack([pairs.must_link, pairs.cannot_link])
        ]
        yield "50 random pairs", score()
    for count in (50, 100):
        ask_pairs(count, oracle(y, 0, seed))
        yield f"{count} pairs", score(then_undo=count == 100)
    ask_pairs(100, oracle(y, WRONG, seed))
    yield "100 pairs, 10% wrong", score()
    while len(steps) < 50 and (row := session.next_row()) is not None:
        steps.append(session.place(row, y[row]))
    yield "50 named rows", score()


def cobras(X, y, seed, is_vectors):
    np.int = int  # noqa: NPY001 (which it was written for)
    from cobras_ts.cobras_kmeans import COBRAS_kmeans

    X = normalize(X) if is_vectors else minmax_scale(as_dataset(X).X)
    for wrong, names in ((0, {50: "50 pairs", 100: "100 pairs"}), (WRONG, {100: "100 pairs, 10% wrong"})):
        np.random.seed(seed)  # noqa: NPY002 (it draws from there)
        querier = SimpleNamespace(
            query_points=oracle(y, wrong, seed), update_clustering=id, continue_cluster_process=lambda: True
        )
        after_each = COBRAS_kmeans(X, querier, 100).cluster()[1]
        yield from ((name, ari(y, np.array(after_each[:count][-1]))) for count, name in names.items())


def measure(case):
    collection, name, X, y, seed = case
    warnings.simplefilter("ignore")
    methods = {"dcluster": ours(X, y, seed), "COBRAS": cobras(X, y, seed, collection == "vectors")}
    return [(collection, name, seed, method, *each) for method, scores in methods.items() for each in scores]


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = "1"
    seeds, wanted = range(int(sys.argv[1]) if sys.argv[1:] else 2), sys.argv[2:] or COLLECTIONS
    for collection in wanted:
        cases = ((collection, *each, seed) for each in COLLECTIONS[collection]() for seed in seeds)
        with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
            rows = [row for each in pool.map(measure, cases) for row in each]
        scores = pd.DataFrame(rows, columns=["collection", "dataset", "seed", "method", "answers", "ari"])
        print(f"\n{collection}\n", scores.pivot_table("ari", "answers", ["method", "seed"]).round(3))
        print(scores.pivot_table("ari", "answers", "method").round(3), flush=True)
