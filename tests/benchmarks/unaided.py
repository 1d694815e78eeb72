"""Train the network that judges clusterings without labels, and measure it on datasets it did not see.

    python -m tests.benchmarks.unaided --data-dir DIR --out FOLDER [--write]

The pools are those of `select`, on overlap42, shapes32 and generated scenes. Finished fits in FOLDER
are reused. `--write` replaces the shipped weights with a network trained on all the datasets.
"""

import argparse
import json
import re
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

import dcluster
from dcluster.analysis.statistics import mean_interval
from dcluster.distances.nearest import follow_nearest
from dcluster.measures.external import ari
from dcluster.measures.indices import score_labelings
from dcluster.preprocess import apply_view, load_dataset
from dcluster.selection.pool.rating.coarse import FINE
from dcluster.selection.pool.rating.features import FEATURES
from dcluster.selection.pool.rating.network import WEIGHTS, Network, PairSample, sample_pairs
from dcluster.study.job.files import open_job
from tests.benchmarks.generated_shapes import scene

N_SCENES = 180
N_FOLDS = 5
TRAINING_PAIRS = 2_500  # of each dataset
RELATED = (
    "cluto-",
    "dense-disk-",
    "(3-spiral|pathbased)$",
    "(atom|chainlink|lsun|target|twodiamonds|wingnut)$",
    "(long1|longsquare|sizes1|smile1|spiralsquare|triangle1)$",
    "(jedit|kc1|megawatt)$",
)
MADE = {
    "command": "python -m tests.benchmarks.unaided --data-dir DIR --out FOLDER --write",
    "datasets": f"overlap42 with at most 2,000 rows, shapes32, and {N_SCENES} generated scenes",
    "target": f"whether two rows share a class, for {TRAINING_PAIRS:,} random pairs of each dataset",
    "model": "scikit-learn's MLPClassifier: 24 rectified units, alpha 1, 6 epochs of Adam, seed 0",
}


@dataclass
class Case:
    name: str
    collection: str
    truth: np.ndarray
    sample: PairSample
    outcomes: pd.DataFrame  # of each judged labeling: ARI with and without noise rows, and silhouette


def job_in(out):
    """The pool of `select` on both collections, and on scenes that are written to `out`."""
    (out / "scenes").mkdir(parents=True, exist_ok=True)
    for seed in range(N_SCENES):
        X, y = scene(seed)
        pd.DataFrame(X).add_prefix("x").assign(label=y).to_parquet(out / "scenes" / f"scene-{seed}.parquet")
    datasets = [
        {"job": "overlap42", "max_rows": 2000, "collection": "real"},
        {"job": "shapes32", "collection": "shapes"},
        {"path": str(out / "scenes" / "*.parquet"), "target": "label", "collection": "generated"},
    ]
    return {"select": {}, "datasets": datasets, "algorithms": [], "indices": []}


def case_of(spec, out, data_dir):
    data = load_dataset(spec, data_dir=data_dir)
    pool = dcluster.open_results(out).query(
        "select algorithm, labels from fits join labels using (fit_id) "
        "where dataset = ? and view is not null order by fit_id",
        [data.name],
    )
    X, y, labelings = apply_view(data.X, "minmax"), data.y, np.stack(pool["labels"])
    is_coarse = (pool["algorithm"] != "ward") | (labelings.max(axis=1) < FINE)
    found = sample_pairs(X, labelings, pool["algorithm"].tolist(), 0, is_coarse.to_numpy())
    labelings = np.array([follow_nearest(X, labels) for labels in labelings[found.rated]])
    rows = np.unique(found.pairs)
    outcomes = {
        "silhouette": score_labelings(X[rows], labelings[:, rows], ["silhouette"]).values[:, 0],
        "ari": [ari(y, labels) for labels in labelings],
        "ari_without_noise": [ari(y[y >= 0], labels[y >= 0]) for labels in labelings],
    }
    return Case(data.name, spec.collection, y, found, pd.DataFrame(outcomes))


def train(cases):
    evidence, same = [], []
    for case in cases:
        first, second = case.truth[case.sample.pairs]
        chosen = np.flatnonzero((first >= 0) & (second >= 0))[:TRAINING_PAIRS]
        evidence.append(case.sample.features[chosen])
        same.append((first == second)[chosen])
    evidence, same = np.vstack(evidence), np.concatenate(same)
    mean, scale = evidence.mean(axis=0), evidence.std(axis=0)
    model = MLPClassifier(
        (24,), alpha=1.0, batch_size=1024, learning_rate_init=0.005, max_iter=6, random_state=0
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # it stops early on purpose
        model.fit((evidence - mean) / scale, same)
    (hidden, output), (hidden_bias, output_bias) = model.coefs_, model.intercepts_
    hidden = hidden / scale[:, None]
    return Network(
        evidence.min(axis=0),
        evidence.max(axis=0),
        hidden,
        hidden_bias - mean @ hidden,
        output[:, 0],
        output_bias,
    )


def choices(cases, network):
    for case in cases:
        outcomes = case.outcomes
        rules = {
            "expected_ari": case.sample.expected_ari(network).argmax(),
            "silhouette": outcomes["silhouette"].argmax(),
            "best in the pool": outcomes["ari"].argmax(),
        }
        for rule, at in rules.items():
            yield {"dataset": case.name, "collection": case.collection, "rule": rule, **outcomes.iloc[at]}


def cross_validate(cases):
    """Every dataset is judged by a network trained on the other folds, which have none of its relatives."""
    families = [next((each for each in RELATED if re.match(each, case.name)), case.name) for case in cases]
    folds = pd.factorize(pd.Series(families))[0] % N_FOLDS
    for fold in range(N_FOLDS):
        network = train([case for case, own in zip(cases, folds, strict=True) if own != fold])
        yield from choices([case for case, own in zip(cases, folds, strict=True) if own == fold], network)


def show(title, rows):
    print(title)
    for (collection, rule), group in pd.DataFrame(rows).groupby(["collection", "rule"]):
        means = (
            "{:.3f} [{:.3f}, {:.3f}]".format(*mean_interval(group[c])) for c in ("ari", "ari_without_noise")
        )
        print(f"  {collection:10} {rule:17}", *means, sep="  ")


def report(cases, write):
    show("ARI, and ARI without noise rows, on held-out folds", cross_validate(cases))
    shapes = [case for case in cases if case.collection == "shapes"]
    others = [case for case in cases if case.collection != "shapes"]
    show("The same, trained without any of the shape collection", choices(shapes, train(others)))
    if write:
        save(train(cases))


def save(network):
    rounded = np.vectorize(lambda value: float(f"{value:.5g}"))
    parts = {name: rounded(part).tolist() for name, part in network._asdict().items()}
    lines = (
        f'"{name}": {json.dumps(part)}'
        for name, part in {"made": MADE, "features": FEATURES, **parts}.items()
    )
    WEIGHTS.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    job, store = job_in(arguments.out.resolve()), arguments.out / "results"
    dcluster.run(job, out=store, data_dir=arguments.data_dir)
    with open_job(job) as opened:
        specs = opened.datasets
    cases = Parallel(n_jobs=-1)(delayed(case_of)(spec, store, arguments.data_dir) for spec in specs)
    with threadpool_limits(1):
        report(cases, arguments.write)
