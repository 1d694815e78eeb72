"""Tables of numbers that need more than the usual pool: python -m tests.benchmarks.hard_tables [PART...]

The parts are counts, zeros, noise, hundreds, rare, widths, scales and units.
It needs DCLUSTER_DATA_DIR.
Each line has the ARI of `select` without hints, as the mean and the worst of several draws, and the seconds.
"""

import sys
import time
import warnings
from itertools import product

import numpy as np
import pandas as pd
from sklearn.datasets import make_blobs

import dcluster
from dcluster.measures.external import ari
from tests.benchmarks import ablation_data, kinds_data
from tests.benchmarks.generated_shapes import spaced


def gene_counts(seed, n_rows=400, width=300, k=5):
    """Overdispersed counts, whose classes differ in a tenth of the columns, and whose row totals vary."""
    rng = np.random.default_rng(seed)
    y = rng.integers(k, size=n_rows)
    effects = np.exp(1.5 * rng.normal(size=(k, width)) * (rng.random((k, width)) < max(0.1, 12 / width)))
    means = rng.lognormal(0, 1.5, width) * effects[y] * rng.lognormal(0, 0.7, (n_rows, 1))
    return rng.poisson(means * rng.gamma(3, 1 / 3, means.shape)).astype(float), y


def balances(seed, n_rows=900, held=1, others=0):
    """Three segments, each with `held` of three log-normal balances above 0, beside irrelevant columns."""
    rng = np.random.default_rng(seed)
    y = rng.choice(3, n_rows, p=rng.dirichlet([12] * 3))
    amounts = rng.lognormal(rng.uniform(5, 10, 3), rng.uniform(0.7, 1.8, 3), (n_rows, 3)).round(2)
    is_held = (np.arange(3) - y[:, None]) % 3 < held
    return np.column_stack([amounts * is_held, rng.normal(size=(n_rows, others))]), y


def far_blobs(seed, n_rows, k, n_noise):
    """Blobs that lie 10 to 100 deviations apart in one column, beside columns of noise. Half are rounded."""
    rng = np.random.default_rng([seed, n_rows, k, n_noise])
    y, X = (np.arange(n_rows) % 3).clip(max=k - 1), rng.normal(size=(n_rows, 1 + n_noise))
    X[:, 0] += y * 10 ** rng.uniform(1, 2)
    return X.round(1) if seed % 2 else X, y


def many_blobs(seed, k):
    return make_blobs(20 * k, 8, centers=k, center_box=(-20, 20), random_state=seed)


def rare_group(seed, n_rows):
    rng = np.random.default_rng(seed)
    y, width = rng.choice(5, n_rows, p=[0.6, 0.25, 0.1, 0.04, 0.01]), rng.integers(2, 11)
    return spaced(rng, 5, width, 9)[y] + rng.normal(size=(n_rows, width)), y


def labels_of(X, seed=0):
    return dcluster.Session(X, random_state=seed).result().labels


def report(name, draws, score=ari):
    started = time.perf_counter()
    scores = [score(y, labels_of(X, seed)) for seed, (X, y) in enumerate(draws)]
    seconds = (time.perf_counter() - started) / len(scores)
    print(f"{name}: {np.mean(scores):.3f}, worst {min(scores):.3f}, {seconds:.1f} s", np.round(scores, 2))


def counts():
    for path in kinds_data.shared("counts/*.parquet"):
        table = pd.read_parquet(path)
        y = pd.factorize(table.pop("class"))[0]
        report(path.stem, [(table, y)] * 5)
    for width in (30, 60, 300):
        report(f"{width} generated counts", (gene_counts(seed, width=width) for seed in range(4)))


def zeros():
    for held, others in ((1, 0), (2, 0), (1, 2), (2, 2)):
        report(f"{held} held, {others} other columns", (balances(s, 900, held, others) for s in range(6)))


def noise():
    for n_rows, k in product((30, 90, 300, 2000), (2, 3)):
        draws = (far_blobs(seed, n_rows, k, n_noise) for seed, n_noise in enumerate((1, 1, 2, 3, 6)))
        report(f"{k} blobs, {n_rows:,} rows", draws)


def hundreds():
    for k in (100, 200, 300, 500):
        report(f"{k} blobs", (many_blobs(seed, k) for seed in range(2)))


def rare():
    """The score is the Jaccard index of the smallest group and its cluster."""

    def jaccard(y, labels):
        is_found = labels == np.bincount(labels[y == 4]).argmax()
        return (is_found & (y == 4)).sum() / (is_found | (y == 4)).sum()

    for n_rows in (19_000, 190_000):
        report(f"{n_rows:,} rows", (rare_group(seed, n_rows) for seed in range(3)), jaccard)


def projected(width):
    """1,000 rows of each set of vectors, projected at random. A wider projection extends a narrower."""
    for _, X, y in ablation_data.shuffled(kinds_data.vectors(), 1000, 0):
        yield (X - X.mean(axis=0)) @ np.random.default_rng(0).normal(size=(width, X.shape[1])).T, y


def widths():
    for width in (24, 25, 40, 63, 64, 95, 96):
        report(f"{width} columns", projected(width))
    for width in (100, 101):
        report(f"{width} positive columns", ((X - X.min(), y) for X, y in projected(width)))


def scales():
    for ratio in (2, 5, 15, 25):
        units = np.where(np.arange(128) < 6, ratio, 1)
        report(f"6 of 128 columns {ratio} times as wide", ((X * units, y) for X, y in projected(128)))


def units():
    """The score is the ARI between the results before and after the first column is multiplied by 1,000."""
    tables = (X for _, X, _ in ablation_data.shuffled(ablation_data.files("overlap42/*.csv.gz"), 400, 0))
    pairs = ((X * np.r_[1000, np.ones(X.shape[1] - 1)], labels_of(X, s)) for s, X in enumerate(tables))
    report("42 tables", pairs)


PARTS = {part.__name__: part for part in (counts, zeros, noise, hundreds, rare, widths, scales, units)}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or PARTS:
        print(f"\n{part}")
        PARTS[part]()
