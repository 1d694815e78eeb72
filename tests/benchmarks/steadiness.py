"""How much the unaided result depends on the seed, on the rows' order and on which rows there are.

python -m tests.benchmarks.steadiness [seeds] [collapse] [tails] [topics] [copies]
    [--only NAME,NAME] [--seeds N]

It needs DCLUSTER_DATA_DIR. `collapse` includes clinc-levels if --levels names a .npy file of its vectors.
"""

import argparse
import warnings
from itertools import combinations

import numpy as np
import pandas as pd

import dcluster
from dcluster.measures.external import ari
from dcluster.preprocess import read_dataset
from dcluster.preprocess.datasets.subsets import subsample
from tests.benchmarks import kinds_data

SUBSAMPLE = 0.7
# The number of classes, the most rows of the largest, and the power by which the sizes fall.
TAILS = [(100, 150, 0.7), (100, 150, 1.0), (60, 360, 1.0), (100, 300, 0.8), (30, 150, 1.0)]


def tables():
    for path in kinds_data.shared("overlap42/*.csv.gz"):
        data = subsample(read_dataset(path, target="class"), 2000)
        yield data.name, data.X, data.y


def labels_of(X, seed=0, **options):
    return dcluster.Session(X, random_state=seed, **options).result().labels


def seeds(options):
    """The mean ARI between the results of two seeds, and with the classes."""
    for collection in (kinds_data.vectors, kinds_data.mixed, tables):
        if options.only and collection.__name__ not in options.only:
            continue
        for name, X, y in collection():
            found = [labels_of(X, seed) for seed in range(options.seeds)]
            yield {
                "group": collection.__name__,
                "data": name,
                "between seeds": np.mean([ari(*pair) for pair in combinations(found, 2)]),
                "ari": np.mean([ari(y, each) for each in found]),
            }


def collapse(options):
    """The median and the worst ARI of five runs, each with its own seed and subsample."""
    sets = [*kinds_data.vectors()]
    if options.levels:
        [path] = kinds_data.shared("texts/clinc-levels.parquet")
        sets.append((path.stem, np.load(options.levels), pd.factorize(pd.read_parquet(path)["class"])[0]))
    for name, X, y in sets:
        rng, count = np.random.default_rng(29), y.max() + 1
        shares = {
            "all classes": np.ones(count),
            "half of the classes": rng.permutation(count) < (count + 1) // 2,
            "long tail": (1 + rng.permutation(count) * min(1, 20 / count)) ** -0.5,
        }
        for group, share in shares.items():
            rows = np.flatnonzero(rng.random(len(y)) < share[y])
            draws = (rng.choice(rows, int(SUBSAMPLE * len(rows)), replace=False) for _ in range(5))
            found = [ari(y[each], labels_of(X[each], seed)) for seed, each in enumerate(draws)]
            median, worst = np.median(found), min(found)
            yield {"group": group, "data": name, "median": median, "worst": worst, "gap": median - worst}


def tails(_):
    """The ARI on classes of very unequal sizes, without and with their number."""
    sets = {name: (X, y) for name, X, y in kinds_data.vectors()}
    for seed, (count, top, power) in enumerate(TAILS):
        rng, classes = np.random.default_rng(100 + seed), []
        for name, most in {
            "bbc": 2 * (top > 150),
            "stackoverflow": 4,
            "banking77": 10,
            "clinc150": 100,
        }.items():
            X, y = sets[name]
            classes += [X[y == each] for each in rng.permutation(y.max() + 1)[:most]]
        parts = [rows[: max(2, int(top * rank**-power))] for rank, rows in enumerate(classes[:count], 1)]
        X, y = np.vstack(parts), np.repeat(np.arange(count), [*map(len, parts)])
        free, told = ari(y, labels_of(X)), ari(y, labels_of(X, n_clusters=count))
        yield {"group": "texts", "data": f"{count} classes, {len(y)} rows", "unaided": free, "told": told}


def topics(options):
    """The ARI on short texts of few topics, by TF-IDF."""
    for path in kinds_data.shared("texts/xsid-*.parquet"):
        table = pd.read_parquet(path)
        texts, y = table.text.tolist(), pd.factorize(table["class"])[0]
        found = [ari(y, labels_of(texts, seed, text_model="tfidf")) for seed in range(options.seeds)]
        yield {"group": "xsid", "data": path.stem, "ari": np.mean(found), "worst": min(found)}


def copies(_):
    """The ARI on 600 rows, of which all or a third have some slightly noisy copies."""
    for name, X, y in kinds_data.vectors():
        if name not in ("bbc", "stackoverflow"):
            continue
        for count, share in ((0, 1), (2, 1), (3, 1), (4, 1), (8, 1), (4, 0.33)):
            rng = np.random.default_rng(0)
            rows = rng.permutation(len(y))[:600].repeat(1 + count * (rng.random(600) < share))
            noisy = X[rows] + 0.1 * X.std(axis=0) * rng.normal(size=X[rows].shape)
            yield {"group": name, "data": f"{count} of {share:.0%}", "ari": ari(y[rows], labels_of(noisy))}


def main():
    parts = {part.__name__: part for part in (seeds, collapse, tails, topics, copies)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[*parts])
    parser.add_argument("--only", help="the collections of `seeds`: vectors, mixed, tables")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--levels")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in options.parts:
        table = pd.DataFrame(parts[name](options)).set_index(["group", "data"])
        means = table.groupby("group", sort=False).mean()
        print(name, table.round(2).to_string(), means.round(3).to_string(), sep="\n\n", flush=True)


if __name__ == "__main__":
    main()
