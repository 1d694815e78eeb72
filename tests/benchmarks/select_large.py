"""`dcluster select` on Parquet, with two workers of 1 GiB, beside dask-ml's k-means.

    python -m tests.benchmarks.select_large [EXPONENT ...] [--folder DIR] [--peer] [--check]

Each exponent is a dataset of 10^EXPONENT rows: five overlapping blobs in 10 columns, and a distant group of
0.01% of the rows. 10^8 rows take 4 GB. --peer needs dask-ml. --check works the answers out by brute force.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow.dataset
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

import dcluster
from dcluster.measures.external import counted_scores
from tests.support.runs import DCLUSTER, descendants

FILE_ROWS, GROUP_ROWS, DISTANT = 10**6, 250_000, 5
CENTRES = np.vstack([np.random.default_rng(0).uniform(-2.5, 2.5, (DISTANT, 10)), np.full(10, 15.0)])


def part(n_rows, number):
    rng, size = np.random.default_rng(number + 1), min(n_rows, FILE_ROWS)
    y = rng.integers(DISTANT, size=size)
    y[rng.choice(size, size // 10_000, replace=False)] = DISTANT
    return (CENTRES[y] + rng.normal(size=(size, 10))).astype(np.float32), y


def parts(n_rows):
    return (part(n_rows, number) for number in range(-(-n_rows // FILE_ROWS)))


def written(folder, n_rows):
    """The classes are not in it."""
    if not (path := folder / f"blobs-{n_rows}").exists():
        path.mkdir(parents=True)
        for number, (X, _) in enumerate(parts(n_rows)):
            frame = pd.DataFrame(X).add_prefix("x")
            frame.to_parquet(path / f"{number:03}.parquet", row_group_size=GROUP_ROWS, use_dictionary=False)
    return path


def timed(*command):
    """The seconds, and the highest peak of any of its processes, in MiB."""
    started, peak = time.monotonic(), 0
    with subprocess.Popen([*map(str, command)], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            for pid in process.pid, *(each.pid for each in descendants(process.pid)):
                with suppress(OSError, TypeError, psutil.Error):
                    peak = max(
                        peak, int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
                    )
            time.sleep(0.5)
    assert process.returncode == 0
    return time.monotonic() - started, peak / 1024


def clusters_in(folder, n_rows):
    """The labels, a file of the data at a time."""
    labels = pyarrow.dataset.dataset(folder).to_table(columns=["cluster"])["cluster"]
    assert len(labels) == n_rows
    return (labels[start : start + FILE_ROWS].to_numpy() for start in range(0, n_rows, FILE_ROWS))


def report(name, n_rows, cost, folder):
    matches = Counter()
    for (_, y), labels in zip(parts(n_rows), clusters_in(folder, n_rows), strict=True):
        matches += Counter(pd.DataFrame({"y": y, "cluster": labels}).value_counts().to_dict())
    home = max((key for key in matches if key[0] == DISTANT), key=matches.get)
    n_others = sum(n for (y, cluster), n in matches.items() if cluster == home[1] and y != DISTANT)
    print(
        f"{name}, {n_rows:,} rows: {cost[0]:.1f} s, largest process {cost[1]:.0f} MiB, "
        f"ARI {counted_scores(matches)['ari']:.4f}, {len({cluster for _, cluster in matches})} clusters; "
        f"{matches[home]:,} of {n_rows // 10_000:,} distant rows in a cluster with {n_others:,} others",
        flush=True,
    )


def kmeans(path, out):
    """Told the number of groups. It reads each pass afresh, since the rows need not fit in the workers."""
    import dask.dataframe as dd
    from dask_ml.cluster import KMeans
    from distributed import Client

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "memory_limit": "1GiB"}
    with Client(n_workers=2, threads_per_worker=1, **options):
        X = dd.read_parquet(path).to_dask_array(lengths=True)
        labels, names = KMeans(len(CENTRES), random_state=0).fit(X).labels_, "{:04}.parquet".format
        dd.from_dask_array(labels, columns="cluster").to_frame().to_parquet(out, name_function=names)


def check(path, n_rows, out):
    """Sizes and means by pandas over all rows, and 2,000 labels by the nearest true centre."""
    X = np.concatenate([X for X, _ in parts(n_rows)])
    labels, results = np.concatenate([*clusters_in(out / "assignments", n_rows)]), dcluster.open_results(out)
    assert results.table("descriptions").n_rows.tolist() == np.bincount(labels).tolist()
    means = results.table("profiles").pivot(index="cluster", columns="feature", values="mean")
    assert_allclose(means, pd.DataFrame(X, dtype=float).groupby(labels).mean(), atol=1e-8)

    rows = np.random.default_rng(0).choice(n_rows, 2000, replace=False)
    assert_array_equal(dcluster.load_model(out).predict(X[rows]), labels[rows])
    best = cdist(X[rows], CENTRES[:DISTANT]).argmin(axis=1)
    agreeing = pd.crosstab(best, labels[rows]).max(axis=1).sum()
    print(f"  sizes and means agree; {agreeing:,} of 2,000 rows are with their nearest true centre")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("exponents", nargs="*", type=int, default=[4, 5, 6, 7, 8])
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--peer", action="store_true")
    parser.add_argument("--check", action="store_true")
    options = parser.parse_args()
    for n_rows in (10**exponent for exponent in options.exponents):
        with tempfile.TemporaryDirectory() as scratch:
            path, out = written(options.folder or Path(scratch), n_rows), Path(scratch, "out")
            cost = timed(*DCLUSTER, "select", path, "--out", out, "--workers", 2, "--memory-limit", "1GiB")
            report("select", n_rows, cost, out / "assignments")
            if options.check:
                check(path, n_rows, out)
            if options.peer:
                code = "import sys; from tests.benchmarks.select_large import kmeans; kmeans(*sys.argv[1:])"
                peer = Path(scratch, "peer")
                report("k-means", n_rows, timed(sys.executable, "-c", code, path, peer), peer)


if __name__ == "__main__":
    main()
