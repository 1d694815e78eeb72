"""What the grid costs: python -m tests.benchmarks.grid [cells] [workers] [partitions] [busy] [sandbox]"""

import os
import pickle
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import psutil

from dcluster import open_results, run
from dcluster.grid.units import Unit
from tests.support.runs import DCLUSTER, ENVIRONMENT, ROOT, lines, started, stripes_job, wait_until, write_job

DASK = [sys.executable, "-m", "dask"]
LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
QUIET = {"DASK_LOGGING__DISTRIBUTED": "error"}  # nobody reads their pipes


def timed_run(folder, job, workers):
    """Wall seconds, CPU seconds and peak bytes of the client, which also hosts the local scheduler."""
    out = Path(tempfile.mkdtemp(dir=folder))
    command = [*DCLUSTER, "run", write_job(folder / "job.toml", job), "--out", out, "--workers", str(workers)]
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | ENVIRONMENT) as client:
        while client.poll() is None:
            if peak := re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{client.pid}/status").read_text()):
                memory, cpu = int(peak[1]) * 1024, sum(psutil.Process(client.pid).cpu_times()[:2])
            time.sleep(0.1)
    assert client.returncode == 0
    return time.perf_counter() - began, cpu, memory, out


def cells(folder):
    """Tiny fits, with the default indices and five constraint sets, from the command to the report."""
    for count in (100, 10_000, 100_000):
        job = stripes_job(
            [{"builtin": "iris", "max_rows": 50}], n_clusters=[2, 3], tag=list(range(count // 2))
        )
        del job["indices"]
        seconds, cpu, memory, out = timed_run(folder, job | {"constraints": {"sets": 5, "size": 20}}, 2)
        results = open_results(out)
        assert results.status()["ok"].sum() == count
        files = max(len(list((out / table).iterdir())) for table in results.tables)
        print(
            f"{count:>7,} cells: {seconds:.1f} s ({1e3 * seconds / count:.2f} ms a cell), "
            f"client CPU {cpu:.1f} s, peak {memory / 2**20:.0f} MiB, at most {files} files a table"
        )


def workers(folder):
    """A compute-bound grid on one worker and on two, less the time of a grid with one cell for each."""
    net = {}
    for count in (1, 2):
        grid = {"name": "em", "n_clusters": 10, "covariance_type": "full"}
        job = {"indices": [], "datasets": [{"builtin": "digits"}], "algorithms": [grid]}
        start_up = timed_run(folder, job | {"repeats": count}, count)[0]
        net[count] = timed_run(folder, job | {"repeats": 240 + count}, count)[0] - start_up
    print(f"240 EM fits: {net[1]:.1f} s on one worker, {net[2]:.1f} s on two: {net[1] / net[2]:.2f}x")


@dataclass(frozen=True, kw_only=True)
class Nothing(Unit):
    def step(self, prepared, index):
        return {}

    def failed(self, index, failure):
        raise AssertionError(failure)


@contextmanager
def cluster(folder, n_workers, n_threads):
    """A client, and the process of its scheduler."""
    from dcluster.grid.cluster import connect
    from dcluster.grid.options import ClusterOptions

    file = folder / f"scheduler-{time.monotonic_ns()}.json"
    where = *LOOPBACK, "--scheduler-file", file
    with ExitStack() as stack:
        scheduler = stack.enter_context(started(*DASK, "scheduler", *where, "--port", 0, **QUIET))
        size = "--nworkers", n_workers, "--nthreads", n_threads
        stack.enter_context(started(*DASK, "worker", *where, *size, **QUIET))
        client = stack.enter_context(connect(ClusterOptions(scheduler_file=file, wait=120)))
        client.wait_for_workers(n_workers)
        yield client, psutil.Process(scheduler.pid)


def partitions(folder, count=5000):
    """The CPU time that one partition costs the client and the scheduler, each in its own process."""
    from dcluster.grid.progress import Progress
    from dcluster.grid.runner import open_grid
    from tests.benchmarks.grid import Nothing  # under the name by which workers import it

    with (
        cluster(folder, 1, 2) as (client, scheduler),
        open_grid(client, lambda rows: None, Progress(silent=True), probe=None, wait=120) as grid,
    ):
        processes = psutil.Process(), scheduler
        before = [sum(process.cpu_times()[:2]) for process in processes]
        grid.run("nothing", [Nothing(data="input", seconds=10)] * count, lambda name: None)
        used = [
            1e3 * (sum(p.cpu_times()[:2]) - start) / count for p, start in zip(processes, before, strict=True)
        ]
    print(f"one partition: {used[0]:.1f} ms of the client, {used[1]:.1f} ms of the scheduler")


def busy(folder, count=1280, n_workers=8, n_threads=8):
    """Fits that sleep for 1 to 20 s, all with one estimate. Timed from the first fit to the report."""
    rng = np.random.default_rng(0)
    for n_datasets in (16, 1):
        datasets, log = [], folder / f"log-{n_datasets}"
        for number in range(n_datasets):
            np.save(path := folder / f"{number}.npy", rng.normal(size=(10_000, 10)))
            datasets.append({"path": str(path)})
        pauses = rng.uniform(1, 20, count // n_datasets).tolist()
        job = stripes_job(datasets, pause=pauses, log=str(log), random_state=0)
        with cluster(folder, n_workers, n_threads) as (client, _), ThreadPoolExecutor() as watcher:
            first_fit = watcher.submit(lambda log: wait_until(log.exists) and time.monotonic(), log)
            results = run(job, out=folder / f"out-{n_datasets}", client=client, progress=False)
            seconds = time.monotonic() - first_fit.result()
        assert results.status()["ok"].sum() == len(lines(log)) == count
        share = n_datasets * sum(pauses) / (n_workers * n_threads * seconds)
        print(
            f"{count:,} fits on {n_datasets} datasets: {seconds:.0f} s, threads {share:.1%} busy", flush=True
        )


@dataclass(frozen=True, kw_only=True)
class Clocked(Unit):
    """Reports the time that another unit would take without a sandbox."""

    inner: Unit

    @property
    def steps(self):
        return self.inner.steps

    def prepare(self, data):
        began = time.perf_counter()
        return self.inner.prepare(data), time.perf_counter() - began

    def step(self, prepared, index):
        began = time.perf_counter()
        rows = self.inner.step(prepared[0], index)
        return rows, time.perf_counter() - began + prepared[1] / self.steps

    def failed(self, index, failure):
        raise AssertionError(failure)


def sandbox(folder):
    """The time outside the fits, for overlap42's grid on at most 300 rows. It needs DCLUSTER_DATA_DIR."""
    from dcluster.grid.sandbox import Data, PickledUnit, Sandbox
    from dcluster.store.folder import Folder
    from dcluster.store.journal import preview_journal
    from dcluster.study.inputs.inputs import find_data_dir, load_input
    from dcluster.study.inputs.ledger import Ledger
    from dcluster.study.job.files import open_job
    from dcluster.study.records.plan import Plan
    from dcluster.study.stages.fits import fit_units
    from tests.benchmarks.grid import Clocked

    with open_job("overlap42") as job:
        job = replace(job, datasets=[spec.model_copy(update={"max_rows": 300}) for spec in job.datasets])
        plan = Plan.of(job, [load_input(spec, job, find_data_dir(None)) for spec in job.datasets])
    units = list(fit_units(Ledger(preview_journal(Folder(folder))), plan.cells, 600))
    data = {name: Data(name, pickle.dumps(source.arrays())) for name, source in plan.inputs.items()}
    tickets = [(PickledUnit.of(Clocked(inner=u)), data[u.data]) for u in units]
    box = Sandbox()
    began = time.perf_counter()
    outcomes = [outcome for ticket in tickets for outcome in box.run(*ticket, lambda memory: None)]
    total = time.perf_counter() - began
    box.stop()
    inside = sum(pickle.loads(outcome)[1] for outcome in outcomes if isinstance(outcome, bytes))
    print(f"{len(outcomes):,} fits: {inside:.1f} s inside them, {total - inside:.1f} s outside")


if __name__ == "__main__":
    os.chdir(ROOT)
    benchmarks = {each.__name__: each for each in (cells, workers, partitions, busy, sandbox)}
    for name in sys.argv[1:] or benchmarks:
        with tempfile.TemporaryDirectory() as scratch:
            benchmarks[name](Path(scratch))
