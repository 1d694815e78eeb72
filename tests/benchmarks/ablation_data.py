"""The datasets of `ablation`. Each group yields, for a seed, names with their rows and classes."""

import numpy as np
import pandas as pd
from sklearn.datasets import make_blobs

from dcluster.preprocess import read_dataset
from dcluster.selection.views.tails import has_long_tails
from tests.benchmarks import kinds_data
from tests.benchmarks.generated_shapes import spaced
from tests.support.tables import embeddings


def shuffled(datasets, most_rows, seed):
    """At most so many rows of each dataset, in a random order."""
    for name, X, y in datasets:
        rows = np.random.default_rng(seed).permutation(len(y))[:most_rows]
        yield name, X.iloc[rows] if hasattr(X, "iloc") else X[rows], y[rows]


def files(pattern):
    for path in kinds_data.shared(pattern):
        data = read_dataset(path, target="class")
        yield data.name, data.X, data.y


def tables(seed):
    return shuffled(files("overlap42/*.csv.gz"), 800, seed)


def shapes(seed):
    return shuffled(files("shapes32/*.arff"), 1500, seed)


def skewed_tables(seed):
    return (each for each in shuffled(files("overlap42/*.csv.gz"), 2000, seed) if has_long_tails(each[1]))


def large_shapes(seed):
    """The shapes that `shapes` cuts down, with all their rows."""
    return (each for each in shuffled(files("shapes32/*.arff"), None, seed) if len(each[2]) > 1500)


def mixed(seed):
    return shuffled(kinds_data.mixed(), 600, seed)


def vectors(seed):
    return shuffled(kinds_data.vectors(), 2000, seed)


def many_classes(seed):
    """The vectors with over 50 classes, with all their rows."""
    return (each for each in shuffled(kinds_data.vectors(), None, seed) if each[2].max() >= 50)


def _parquets(folder):
    for path in kinds_data.shared(f"{folder}/*.parquet"):
        table = pd.read_parquet(path)
        yield path.stem, table, pd.factorize(table.pop("class"))[0]


def texts(seed):
    return ((name, table.text.tolist(), y) for name, table, y in shuffled(_parquets("texts"), 1000, seed))


def counts(seed):
    return shuffled(_parquets("counts"), 300, seed)


def generated(count):
    """Turn a function of a random generator into a group of `count` new datasets for each seed."""

    def group(make):
        return lambda seed: ((f"{seed}-{i}", *make(np.random.default_rng([seed, i]))) for i in range(count))

    return group


def _blobs(rng, sizes, n_features, gap):
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    return spaced(rng, len(sizes), n_features, gap)[y] + rng.normal(size=(len(y), n_features)), y


@generated(3)
def hundreds(rng):
    k, n_features = rng.integers(150, 350), rng.choice([2, 6, 12])
    box = np.array([-1, 1]) * k ** (1 / n_features) * (12 if n_features == 2 else 6)
    return make_blobs(15 * k, n_features, centers=k, center_box=tuple(box), random_state=rng.integers(2**31))


@generated(8)
def nested_topics(rng):
    """Embeddings of topics with subtopics. The classes are one level or the other."""
    topics, subtopics = rng.integers(5, 16), rng.integers(3, 9)
    X, y = embeddings(12 * topics * subtopics, topics, subtopics, width=128, seed=rng.integers(2**31))
    X = X / np.linalg.norm(X, axis=1, keepdims=True) + rng.uniform(0.05, 0.15) * rng.normal(size=X.shape)
    return X, y // subtopics if rng.random() < 0.4 else y


@generated(4)
def long_tails(rng):
    X, y = _blobs(rng, [80] * rng.integers(3, 6), rng.integers(4, 8), 6)
    return np.exp(rng.uniform(1.5, 2.5) * X / X.std(axis=0)), y


@generated(8)
def many_rows(rng):
    """Blobs that touch, with ten times the rows that most algorithms are fitted on."""
    k = rng.integers(3, 9)
    return _blobs(rng, [24_000 // k] * k, rng.integers(4, 11), rng.uniform(4, 6))


@generated(4)
def decoys(rng):
    """Plain clusters that are not the classes, which differ in one other column."""
    X, _ = _blobs(rng, [120] * rng.integers(2, 5), 4, 12)
    y = rng.integers(2, size=len(X))
    return np.column_stack([X, 3.5 * y + rng.normal(size=len(y))]), y
