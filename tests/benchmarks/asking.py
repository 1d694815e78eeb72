"""What answers gain, beside rivals: python -m tests.benchmarks.asking COLLECTION METHOD...

It needs DCLUSTER_DATA_DIR, and for COBRAS `pip install --no-deps cobras-ts`. Answers are simulated from the
classes.
"""

import argparse
import os
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from multiprocessing import get_context
from types import SimpleNamespace

import numpy as np
import pandas as pd
from sklearn.preprocessing import minmax_scale, normalize

import dcluster
from dcluster.algorithms.questions.margins import extra_trees_rounds, logistic_rounds
from dcluster.data import sample_constraints
from dcluster.measures.external import ari
from dcluster.preprocess import as_dataset
from dcluster.study.inputs.inputs import find_data_dir, load_input
from dcluster.study.job.files import open_job
from tests.benchmarks import kinds_data

COUNTS = 0, 25, 50, 100, 200, 400


def tables():
    with open_job("select-random-pairs") as job:
        for source in (load_input(spec, job, find_data_dir(None)) for spec in job.datasets):
            yield source.name, source.dataset.X, source.dataset.y


def many_classes():
    """The tables of over ten classes."""
    return (data for data in (*tables(), *kinds_data.mixed()) if len(np.unique(data[2])) > 10)


COLLECTIONS = {
    "tables": tables,
    "many-classes": many_classes,
    "mixed": kinds_data.mixed,
    "vectors": kinds_data.vectors,
}


class Answerer:
    """Answers from the classes. A wrong answer is the opposite one, or another row's class."""

    def __init__(self, y, wrong, seed):
        self.y, self._wrong, self._rng = y, wrong, np.random.default_rng([seed, len(y)])

    def same(self, a, b):
        return bool((self.y[a] == self.y[b]) != (self._rng.random() < self._wrong))

    def name(self, row):
        own = self.y[row]
        return self._rng.choice(self.y[self.y != own]) if self._rng.random() < self._wrong else own


# Each method yields a number of answers, the rows that they are about, its labels and its confidence.


def ours(X, answerer, seed, counts, way):
    session, asked = dcluster.Session(X, random_state=seed), []
    drawn = sample_constraints(answerer.y, counts[-1], seed)
    random = iter(np.random.default_rng(seed).permutation(np.vstack([drawn.must_link, drawn.cannot_link])))
    ask = {"pairs": session.next_pair, "rows": session.next_row, "random": lambda: next(random, None)}[way]
    for count in counts:
        while len(asked) < count and (question := ask()) is not None:
            asked.append(question)
            if way == "rows":
                session.place(question, answerer.name(question))
            else:
                session.answer(*question, answerer.same(*question))
        found = session.result()
        yield count, np.ravel(asked), found.labels, found.confidence


def learner(X, answerer, seed, counts, rounds):
    oracle = dcluster.Oracle(answerer.same, range(len(answerer.y)), counts[-1], name=answerer.name)
    rounds, rows = rounds(as_dataset(X).X, oracle, seed), []
    for count in filter(None, counts):
        while len(rows) < count and oracle.left:
            rows, labels = next(rounds)
        yield count, rows, labels, np.nan


def cobras(X, answerer, seed, counts):
    np.int = int  # noqa: NPY001 (which it was written for)
    from cobras_ts.cobras_kmeans import COBRAS_kmeans

    X, asked = as_dataset(X).X, []
    np.random.seed(seed)  # noqa: NPY002 (it draws from there)
    querier = SimpleNamespace(
        query_points=lambda *pair: asked.append(pair) or answerer.same(*pair),
        update_clustering=id,
        continue_cluster_process=lambda: True,
    )
    after_each = COBRAS_kmeans(
        normalize(X) if X.shape[1] > 300 else minmax_scale(X), querier, counts[-1]
    ).cluster()[1]
    for count in filter(None, counts):
        yield count, np.ravel(asked[:count]), np.array(after_each[:count][-1]), np.nan


METHODS = {
    **{way: partial(ours, way=way) for way in ("pairs", "rows", "random")},
    "logistic": partial(learner, rounds=logistic_rounds),
    "extra-trees": partial(learner, rounds=extra_trees_rounds),
    "cobras": cobras,
}


def measure(case):
    method, name, X, y, seed, wrong, counts = case
    warnings.simplefilter("ignore")
    lines = []
    for count, asked, labels, confidence in METHODS[method](X, Answerer(y, wrong, seed), seed, counts):
        others = np.setdiff1d(np.arange(len(y)), asked)
        unasked = ari(y[others], labels[others]) if len(others) > len(y) / 4 else np.nan
        lines.append((method, name, seed, count, ari(y, labels), unasked, confidence))
    return lines


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collection", choices=COLLECTIONS)
    parser.add_argument("methods", nargs="+", choices=METHODS)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--most", type=int, default=400, help="answers")
    parser.add_argument("--wrong", type=float, default=0.0, help="the share of wrong answers")
    parser.add_argument("--processes", type=int)
    parser.add_argument("--out", help="a CSV file for all scores")
    options, os.environ["OMP_NUM_THREADS"] = parser.parse_args(), "1"
    counts = [count for count in COUNTS if count <= options.most]
    every = product(options.methods, COLLECTIONS[options.collection](), range(options.seeds))
    cases = ((method, *data, seed, options.wrong, counts) for method, data, seed in every)
    with ProcessPoolExecutor(options.processes, mp_context=get_context("spawn")) as pool:
        lines = [line for each in pool.map(measure, cases) for line in each]
    scores = pd.DataFrame(
        lines, columns=["method", "dataset", "seed", "answers", "all rows", "unasked rows", "confidence"]
    )
    if options.out:
        scores.to_csv(options.out, index=False)
    scores["confidence's error"] = (scores.confidence - scores["all rows"]).abs()
    for score in ("all rows", "unasked rows", "confidence's error"):
        print(f"\n{score}\n", scores.pivot_table(score, "method", "answers").round(3))
    curves = scores.pivot_table("all rows", ["method", "dataset"], "answers")
    falls = (curves.cummax(axis=1) - curves).max(axis=1)
    print("\nFalls of over 0.04 below the best so far\n", falls[falls > 0.04].round(2).to_string())


if __name__ == "__main__":
    main()
