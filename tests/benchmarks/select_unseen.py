"""How well the model labels rows that it never saw: python -m tests.benchmarks.select_unseen [SETS]

It needs DCLUSTER_DATA_DIR. The splits and constraints are those of the job select-held-out, but here `select`
gets only the 70% of the rows that the constraints come from.
"""

import os
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd

import dcluster
from dcluster.algorithms.multiobjective.members import contingency
from dcluster.analysis.statistics import mean_interval
from dcluster.measures.external import ari
from dcluster.study.inputs.inputs import find_data_dir, load_input
from dcluster.study.job.files import open_job


def measure(case):
    name, X, y, held_out, pairs = case
    warnings.simplefilter("ignore")
    fitted = np.setdiff1d(np.arange(len(X)), held_out)
    given = {kind: fitted.searchsorted(getattr(pairs, kind)) for kind in ("must_link", "cannot_link")}
    found = dcluster.select(X[fitted], **given)
    assert np.count_nonzero(found.model.predict(X[fitted]) != found.labels) <= found.n_moved, name
    assigned = found.model.assign(X[held_out])
    classes = contingency(found.labels, y[fitted], (found.n_clusters, y.max() + 2)).argmax(axis=1)
    score = ari(y[held_out], assigned.cluster)
    return assigned.assign(dataset=name, ari=score, is_right=classes[assigned.cluster] == y[held_out])


def cases(n_sets):
    with open_job("select-held-out") as job:
        for source in (load_input(spec, job, find_data_dir(None)) for spec in job.datasets):
            for each in source.sets[:n_sets]:
                yield source.name, source.dataset.X, source.dataset.y, each.held_out, each.constraints


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        rows = pd.concat(pool.map(measure, cases(int(sys.argv[1]) if sys.argv[1:] else 5)))
    scores = rows.groupby("dataset").ari.mean()
    mean, low, high = mean_interval(scores)
    print(scores.round(3).to_string())
    print(f"\nARI on unseen rows: {mean:.3f} ({low:.2f} to {high:.2f}), {len(scores)} datasets")
    print("\nBy certainty: the share of the rows, and of those whose class is their cluster's commonest")
    bands = rows.groupby(pd.cut(rows.certainty, [0, 0.5, 0.7, 0.9, 1]), observed=True).is_right
    print(pd.DataFrame({"rows": bands.size() / len(rows), "right": bands.mean()}).round(2))
