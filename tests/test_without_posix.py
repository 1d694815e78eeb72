"""Windows, as far as a process on Linux can imitate it."""

import os
import subprocess
import sys

import pytest

from tests.support.runs import ROOT

pytestmark = pytest.mark.slow

START = """
from tests.support.windows import imitate
imitate()

import sys, warnings
import pandas as pd, pytest
from sklearn.datasets import make_blobs
import dcluster

X, y = make_blobs(90, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
pd.DataFrame(X, columns=["a", "b"]).to_csv("rows.csv", index=False)

def status_of(*arguments):
    from dcluster.cli import main
    sys.argv[1:] = arguments
    with pytest.raises(SystemExit) as ended:
        main()
    return ended.value.code
"""

LIBRARY = """
from dcluster import algorithms
from dcluster.session import fitting

fitting.MOST_VALUES = 1  # a large table would get worker processes
with pytest.warns(UserWarning, match="leave out cluto-graph"):
    session = dcluster.Session("rows.csv")
a, b = session.next_pair()
session.answer(a, b, y[a] == y[b])
found = session.result()
assert (found.n_clusters, found.n_failed, len(found.describe())) == (3, 0, 3)

found.model.save("model.zip")
assert (dcluster.load_model("model.zip").predict(pd.read_csv("rows.csv")) == found.labels).all()
assert status_of("assign", "model.zip", "rows.csv", "--out", "labels.csv") == 0
assert (pd.read_csv("labels.csv")["cluster"] == found.labels).all()

assert len(dcluster.score(X, [found.labels], indices=["silhouette", "dbcv"]))
assert dcluster.knn(X, 3)[1].shape == (90, 3)
for name in {*algorithms.__all__} - {"ClutoGraph", "Consensus", "Member", "consensus"}:
    assert len(getattr(algorithms, name)().fit_predict(X)) == 90, name
assert len(algorithms.Consensus(method="hgpa").fit_predict(X)) == 90
"""

REFUSALS = """
warnings.simplefilter("ignore")
for options in ({"out": "picked"}, {"workers": 1}):
    with pytest.raises(dcluster.InputError, match="needs Linux or macOS"):
        dcluster.select(X, **options)
assert status_of("run", "quickstart") == 2
assert status_of("select", "rows.csv", "--out", "picked") == 2
assert status_of("ask", "rows.csv", "--out", "picked", "--no-browser") == 2
"""


def run(script, folder):
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-c", START + script]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=1200)
    assert done.returncode == 0, done.stderr
    return done


def test_the_library_works(tmp_path):
    assert "Assigned 90 rows" in run(LIBRARY, tmp_path).stderr


def test_workers_and_results_folders_are_refused_before_anything_is_written(tmp_path):
    assert run(REFUSALS, tmp_path).stderr.count("On Windows, use WSL") == 3
    assert [path.name for path in tmp_path.iterdir()] == ["rows.csv"]
