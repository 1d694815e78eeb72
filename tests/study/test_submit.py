"""`submit`, `status` and `cancel`, with a stock scheduler and stock workers."""

import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from dcluster import InputError, RunError, open_results, run
from dcluster.data import DatasetSpec
from dcluster.store.activity import cancel
from dcluster.store.folder import Folder
from dcluster.study.submit import Attachments
from tests.support.runs import (
    DCLUSTER,
    STRIPES,
    alive,
    assert_same_tables,
    dcluster,
    descendants,
    lines,
    started,
    stripes_job,
    wait_until,
    write_job,
)

LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]


def held_job(folder):
    """Ten quick fits, and one that hangs until the file `cure` exists."""
    job = stripes_job(n_clusters=list(range(2, 12)))
    stuck = {"fault": "hang", "unless": str(folder / "cure"), "log": str(folder / "log")}
    job["algorithms"].append({"name": STRIPES, **stuck})
    return write_job(folder / "job.toml", job)


@pytest.fixture
def cluster(tmp_path):
    """The flags that reach a scheduler, and a function that starts a worker of two threads."""
    file, dask = tmp_path / "scheduler.json", [sys.executable, "-m", "dask"]
    with ExitStack() as stack:
        stack.enter_context(started(*dask, "scheduler", *LOOPBACK, "--port", 0, "--scheduler-file", file))
        worker = [*dask, "worker", *LOOPBACK, "--scheduler-file", file, "--no-nanny", "--nthreads", 2]
        yield ["--scheduler-file", file, "--wait", 180], lambda: stack.enter_context(started(*worker))


def count_saved(out):
    return open_results(out).status()["ok"].sum()


@pytest.mark.slow
def test_a_submitted_job_is_followed_cancelled_and_resumed_on_another_worker(cluster, tmp_path):
    flags, start_worker = cluster
    worker, out = start_worker(), tmp_path / "out"
    submit = ["submit", held_job(tmp_path), "--out", out, *flags]
    submitted = dcluster(*submit)
    assert submitted.returncode == 0, submitted.stderr
    assert f"dcluster status {out}" in submitted.stdout
    assert open_results(out).state == "running"
    assert "in use by another run" in dcluster(*submit).stderr

    wait_until(lambda: count_saved(out) == 10)
    wait_until(lambda: "Now at fits: 10/11, about" in dcluster("status", out).stdout)
    family = descendants(worker.pid)
    cancelled = dcluster("cancel", out).stdout
    assert cancelled.startswith("Stopped. 11 fits planned: 10 ok, 1 pending.\nIt was cancelled.")
    wait_until(lambda: not alive(family))
    assert dcluster("cancel", out).stdout.startswith("Nothing was running.")

    (tmp_path / "log").unlink()
    assert dcluster(*submit).returncode == 0
    wait_until(lambda: lines(tmp_path / "log"))
    family = descendants(worker.pid)
    worker.kill()
    wait_until(lambda: not alive(family))
    assert "goes on when its cluster has a worker" in dcluster("status", out).stdout
    (tmp_path / "cure").touch()
    start_worker()
    wait_until(lambda: open_results(out).state == "finished")
    assert "Finished. 11 fits planned: 11 ok." in dcluster("status", out).stdout
    assert (out / "report.html").exists()
    assert dcluster("run", tmp_path / "job.toml", "--out", tmp_path / "plain", *flags).returncode == 0
    assert_same_tables(tmp_path / "plain", out)


@pytest.mark.slow
def test_an_output_that_the_cluster_cannot_see_is_refused(cluster, tmp_path):
    flags, start_worker = cluster
    start_worker()
    refused = dcluster("submit", "quickstart", "--out", "memory://results", *flags)
    assert refused.returncode == 2
    assert "does not see memory://results" in refused.stderr


def test_submit_needs_a_cluster(tmp_path):
    refused = dcluster("submit", "quickstart", cwd=tmp_path)
    assert (refused.returncode, list(tmp_path.iterdir())) == (2, [])
    assert "give --scheduler" in refused.stderr


@pytest.mark.slow
def test_cancel_stops_a_run_from_python_and_keeps_its_fits(one_worker, tmp_path):
    out = tmp_path / "out"
    job = stripes_job(n_clusters=[2, 3], fault="hang", log=str(tmp_path / "log"))

    with ThreadPoolExecutor(1) as pool:
        cancelling = pool.submit(lambda: wait_until(lambda: lines(tmp_path / "log")) and cancel(Folder(out)))
        with pytest.raises(RunError, match="The run was cancelled"):
            run(job, out=out, client=one_worker)
    assert cancelling.result()
    assert open_results(out).state == "stopped"
    assert run(stripes_job(), out=out, client=one_worker).state == "finished"


@pytest.mark.slow
def test_a_hangup_saves_as_sigterm_does(tmp_path):
    out = tmp_path / "out"
    hearing = ["env", "--default-signal=HUP"]  # the tests themselves may run under nohup
    with started(*hearing, *DCLUSTER, "run", held_job(tmp_path), "--out", out, "--workers", 2) as process:
        wait_until(lambda: lines(tmp_path / "log") and count_saved(out) == 10)
        family = descendants(process.pid)
        os.killpg(process.pid, signal.SIGHUP)
        _, errors = process.communicate(timeout=120)
        wait_until(lambda: not alive(family))
    assert process.returncode == 1
    assert errors.endswith(
        "Interrupted. What had finished is saved. To resume, run the same command again.\n"
    )
    assert (
        "Stopped. 11 fits planned: 10 ok, 1 pending.\nIt was interrupted." in dcluster("status", out).stdout
    )


def test_only_the_files_that_the_cluster_lacks_travel_and_within_a_limit(tmp_path, monkeypatch):
    for name in (
        "seen.csv",
        "parts/0.parquet",
        "parts/1.parquet",
        "pairs.csv",
        "store/far.csv",
        "store/x.csv",
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    specs = [
        DatasetSpec(path=str(tmp_path / "seen.csv"), constraints=str(tmp_path / "pairs.csv")),
        DatasetSpec(sources=[{"path": str(tmp_path / "parts")}]),
        DatasetSpec(name="far", openml=1),
    ]

    def unseen(files):
        return {file for file in files if not file.endswith(("seen.csv", "0.parquet"))}

    sent = Attachments.of(specs, tmp_path / "store", unseen)
    assert sorted(sent.files.values()) == [
        b"pairs.csv",
        b"parts/0.parquet",
        b"parts/1.parquet",
        b"store/far.csv",
    ]
    (first, second, third), store = sent.unpack(there := tmp_path / "there", specs, tmp_path / "store")
    assert (first.path, third) == (specs[0].path, specs[2])
    assert first.files("constraints") == [f"{there}{tmp_path}/pairs.csv"]
    assert sorted(os.listdir(second.sources[0].path)) == ["0.parquet", "1.parquet"]
    assert os.listdir(store) == ["far.csv"]
    monkeypatch.setattr("dcluster.study.submit.MAX_BYTES", 20)
    with pytest.raises(InputError, match=r"does not see .*parquet"):
        Attachments.of(specs, None, unseen)
