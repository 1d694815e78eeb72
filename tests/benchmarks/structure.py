"""How often `select` reports structure, by family of data: python -m tests.benchmarks.structure [REPEATS]

The first table has data without clusters, where every report is a false alarm. The second has data with
clusters. Its public datasets need DCLUSTER_DATA_DIR. Each generated family is drawn at every size, REPEATS
times (default 3), with a number of columns that changes from draw to draw.
"""

import os
import sys
import warnings
import zlib
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io.arff import loadarff

import dcluster

SIZES = (50, 150, 500, 2000, 5000)


def narrow(random):
    return random.choice([1, 2, 2, 3, 5, 10, 20])


def wide(random):
    return random.choice([50, 100, 384])


def correlated(random, rows, columns):
    """Gaussian columns of unit variance, which share one to three factors."""
    loadings = random.normal(size=(random.integers(1, 4), columns)) * random.uniform(0.5, 2)
    X = random.normal(size=(rows, len(loadings))) @ loadings + random.normal(size=(rows, columns))
    return X / np.sqrt(1 + (loadings**2).sum(axis=0))


def unit(X):
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def box(random, rows):
    columns = narrow(random)
    return random.random((rows, columns)) * random.lognormal(size=columns)


def ball(random, rows):
    columns = random.choice([2, 2, 3, 5])
    return unit(random.normal(size=(rows, columns))) * random.random((rows, 1)) ** (1 / columns)


def skewed(random, rows):
    shape = rows, narrow(random)
    return random.exponential(size=shape) if random.random() < 0.5 else random.lognormal(size=shape)


def high_dimensional(random, rows):
    draw = [random.normal, random.uniform, random.exponential][random.integers(3)]
    return draw(size=(rows, wide(random)))


def unit_vectors(random, rows):
    spreads = np.arange(1, wide(random) + 1) ** -random.uniform(0.25, 1)
    shift = random.choice([0, 0.5]) * random.normal(size=len(spreads))
    rotation = np.linalg.qr(random.normal(size=(len(spreads), len(spreads))))[0]
    return unit(((random.normal(size=(rows, len(spreads))) + shift) * spreads) @ rotation)


def heavy_tails(random, rows):
    return correlated(random, rows, narrow(random)) / np.sqrt(random.chisquare(3, size=(rows, 1)))


def rounded(random, rows):
    X = correlated(random, rows, max(2, narrow(random)))
    return np.clip(np.round(3 + 1.2 * X), 1, 5) if random.random() < 0.5 else np.round(3 * X)


def mixed(random, rows, n_groups=1):
    """Numbers, an amount that is often 0, and categories. Within a group all are independent."""
    groups = random.integers(n_groups, size=rows)
    table = {f"x{i}": random.normal(1.5 * random.permutation(n_groups)[groups]) for i in range(3)}
    table["amount"] = random.lognormal(size=rows) * (random.random(rows) < 0.6)
    for i in range(random.integers(2, 6)):
        shares = random.dirichlet(np.ones(random.choice([2, 3, 5, 12])))
        typical = random.permutation(max(n_groups, len(shares)))[groups] % len(shares)
        is_typical = random.random(rows) < 0.7 * (n_groups > 1)
        codes = np.where(is_typical, typical, random.choice(len(shares), rows, p=shares))
        table[f"c{i}"] = [f"v{code}" for code in codes]
    return pd.DataFrame(table)


def blobs(random, rows):
    """Two to five, whose centres are ten standard deviations apart."""
    columns = random.choice([2, 5, 20, 100, 384])
    centres = np.linalg.qr(random.normal(size=(columns, min(columns, random.integers(2, 6)))))[0].T
    return 10 / np.sqrt(2) * centres[np.arange(rows) % len(centres)] + random.normal(size=(rows, columns))


def one_column(random, rows):
    X = random.normal(size=(rows, random.choice([2, 5, 20, 100])))
    X[:, 0] += 8 * (np.arange(rows) % 2)
    return X


WITHOUT = {
    "uniform box": box,
    "uniform ball": ball,
    "correlated Gaussian": lambda random, rows: correlated(random, rows, narrow(random)),
    "skewed": skewed,
    "skewed, correlated": lambda random, rows: np.exp(correlated(random, rows, narrow(random))),
    "high-dimensional": high_dimensional,
    "high-dimensional, correlated": lambda random, rows: correlated(random, rows, wide(random)),
    "unit vectors": unit_vectors,
    "heavy tails": heavy_tails,
    "rounded": rounded,
    "mixed, independent": mixed,
}
WITH = {
    "blobs": blobs,
    "blobs along one column": one_column,
    "mixed, three groups": lambda random, rows: mixed(random, rows, 3),
}


def generate(family, rows, repeat):
    random = np.random.default_rng([zlib.crc32(family.encode()), rows, repeat])
    return (WITHOUT | WITH)[family](random, rows)


def public(folder):
    """The family and the file of each public dataset."""
    yield from (("shapes32", path) for path in sorted((folder / "shapes32").glob("*.arff")))
    yield from (("vectors", path) for path in sorted((folder / "vectors").glob("*.parquet")))
    for name in ("overlap42/iris", "overlap42/wine", "mixed/penguins"):
        if (path := folder / f"{name}.csv.gz").exists():
            yield "iris, wine, penguins", path


def read(path):
    """A public dataset without its last column, the class."""
    if path.suffix == ".parquet":
        return np.stack(pd.read_parquet(path).vector).astype(np.float64)
    return (pd.DataFrame(loadarff(path)[0]) if path.suffix == ".arff" else pd.read_csv(path)).iloc[:, :-1]


def measure(case):
    family, *source = case
    warnings.simplefilter("ignore")
    X = read(*source) if len(source) == 1 else generate(*case)
    name = source[0].name.partition(".")[0] if len(source) == 1 else "{} x {}".format(*X.shape)
    return family, name, dcluster.select(X).has_structure


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = "1"
    repeats = range(int(sys.argv[1]) if sys.argv[1:] else 3)
    cases = [(family, rows, repeat) for family in WITHOUT | WITH for rows in SIZES for repeat in repeats]
    if folder := os.environ.get("DCLUSTER_DATA_DIR"):
        cases += public(Path(folder))
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        results = pd.DataFrame(pool.map(measure, cases), columns=["family", "name", "reported"])
    for title, has_clusters in (("Without clusters", False), ("With clusters", True)):
        own = results[results.family.isin(WITHOUT) != has_clusters]
        rates = own.groupby("family", sort=False).reported.agg(datasets="size", reported="sum", rate="mean")
        wrong = own[own.reported != has_clusters].groupby("family").name.agg(", ".join)
        print(f"{title}\n{rates.round(2).assign(wrong=wrong).fillna('').to_string()}\n")
