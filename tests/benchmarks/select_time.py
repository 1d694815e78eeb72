"""The time of `select` and its model: python -m tests.benchmarks.select_time [processes] [session] [large]"""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import pandas as pd
import psutil
from sklearn.datasets import make_blobs

import dcluster
from dcluster.data import sample_constraints
from dcluster.measures.external import ari
from tests.support.runs import DCLUSTER
from tests.support.tables import hints

ROUNDS = 5
COMMAND = [*DCLUSTER, "select", "data.csv", "--constraints", "pairs.csv", "--out"]
IRIS = "import dcluster; from sklearn.datasets import load_iris; dcluster.select(load_iris().data)"


def blobs(n_rows):
    return make_blobs(n_rows, n_features=10, centers=5, cluster_std=4.0, random_state=0)


def write_inputs(n_rows, folder):
    X, y = blobs(n_rows)
    pd.DataFrame(X).add_prefix("x").to_csv(folder / "data.csv", index=False)
    pairs = sample_constraints(y, 200, 0)
    rows = [(*p, "must-link") for p in pairs.must_link] + [(*p, "cannot-link") for p in pairs.cannot_link]
    pd.DataFrame(rows, columns=["a", "b", "link"]).to_csv(folder / "pairs.csv", index=False)
    return y


def seconds(function, *arguments, **options):
    started = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - started


def processes(folder):
    """Whole processes in turn, against one that only imports KMeans. The first round warms the caches."""
    write_inputs(2000, folder)
    rounds = []
    for number in range(ROUNDS + 1):
        commands = {
            "import KMeans": [sys.executable, "-c", "from sklearn.cluster import KMeans"],
            "select(iris)": [sys.executable, "-c", IRIS],
            "dcluster select, 2,000 x 10": [*COMMAND, f"picked-{number}"],
        }
        options = {"cwd": folder, "check": True, "capture_output": True}
        rounds.append({name: seconds(subprocess.run, each, **options) for name, each in commands.items()})
    medians = pd.DataFrame(rounds[1:]).median()
    for name, value in medians.items():
        print(f"{name}: {value:.2f} s, {value / medians.iloc[0]:.2f} times")


def session(folder):
    """At 2,000 rows: a result after each further answer, and the model on a million rows."""
    X, y = blobs(1_002_000)
    for count in (0, 20, 200):
        opened, choosing = dcluster.Session(X[:2000], **hints(y[:2000], count)), []
        model = opened.result().model
        for _ in range(ROUNDS):
            a, b = opened.next_pair()
            opened.answer(a, b, y[a] == y[b])
            choosing.append(seconds(opened.result))
        print(
            f"{count} constraints: result {median(choosing):.2f} s "
            f"(at most {max(choosing):.2f}); a million rows: "
            f"predict {seconds(model.predict, X[2000:]):.1f} s, "
            f"assign {seconds(model.assign, X[2000:]):.1f} s"
        )


def large(folder):
    """The command's time and peak memory."""
    for n_rows in (2000, 100_000, 1_000_000):
        y = write_inputs(n_rows, folder)
        started, peak = time.monotonic(), 0
        process = psutil.Popen([*COMMAND, str(n_rows)], cwd=folder, stdout=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(p.memory_info().rss for p in (process, *process.children(True))))
            time.sleep(0.1)
        took, score = time.monotonic() - started, ari(y, pd.read_csv(folder / f"{n_rows}/labels.csv").cluster)
        print(f"{n_rows:,} x 10: {took:.0f} s, {peak / 2**30:.2f} GiB, ARI {score:.2f}", flush=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or ("processes", "session", "large"):
        with TemporaryDirectory() as scratch:
            {"processes": processes, "session": session, "large": large}[name](Path(scratch))
