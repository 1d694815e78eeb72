"""Datasets and results on a real S3 server: SeaweedFS, on the loopback of a host with no other network."""

import json
import textwrap

import pytest

from tests.system.hosts import Host, wait_for
from tests.system.study import N_FITS, count_fits, start_and_hold, tables, write_study

pytestmark = pytest.mark.system

KEY, SECRET = "test-key-4f1c", "test-secret-9b2e"


def python(host, code):
    return host.run("python", "-c", textwrap.dedent(code))


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    """A host whose environment leads to the bucket `study`, which holds data/points.csv."""
    with Host(tmp_path_factory.mktemp("s3")) as host:
        user = {
            "name": "test",
            "credentials": [{"accessKey": KEY, "secretKey": SECRET}],
            "actions": ["Admin"],
        }
        (host.folder / "users.json").write_text(json.dumps({"identities": [user]}))
        host.run("mount", "--mkdir", "-t", "tmpfs", "none", "volumes")
        server = ["-ip=127.0.0.1", "-dir=volumes", "-master.telemetry=false", "-master.volumeSizeLimitMB=64"]
        server += ["-volume.max=40", "-filer.localSocket=filer.sock"]
        server += ["-s3", "-s3.config=users.json", "-s3.localSocket=s3.sock"]
        host.start("weed", "server", *server)
        wait_for(lambda: "127.0.0.1:8333" in host.listeners(), "the S3 server")
        host.env |= {
            "AWS_ENDPOINT_URL": "http://127.0.0.1:8333",
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_DEFAULT_REGION": "us-east-1",
        }
        write_study(host.folder, data="s3://study/data/*.csv")
        upload = """
            import s3fs
            fs = s3fs.S3FileSystem()
            fs.mkdir("study")
            fs.put_file("points.csv", "study/data/points.csv")
            """
        python(host, upload)
        yield host


def test_a_killed_run_is_locked_then_readable_then_resumed_and_tells_no_secret(s3, undisturbed):
    out = "s3://study/results"
    again = ["dcluster", "run", "job.toml", "--out", out, "--workers", 1]
    run, _ = start_and_hold(s3, "job.toml", out)
    rival = s3.run(*again, status=2)
    assert "in use by another run" in rival.output
    run.kill()

    assert 0 < count_fits(s3, out) < N_FITS
    status = s3.run("dcluster", "status", out)
    assert "pending" in status.output
    resumed = s3.run(*again)
    assert tables(s3, out) == undisturbed

    print_everything = """
        import pandas, s3fs
        fs = s3fs.S3FileSystem()
        print(len(pandas.read_parquet("study/results/fits", filesystem=fs)))
        for path in fs.find("study/results"):
            is_table = path.endswith(".parquet")
            print(pandas.read_parquet(fs.open(path)).to_dict("list") if is_table else fs.cat_file(path))
        """
    stored = python(s3, print_everything)
    assert stored.stdout.splitlines()[0] == str(N_FITS)
    assert "s3://study/data/points.csv" in stored.stdout
    for process in (run, rival, status, resumed, stored):
        assert KEY not in process.output
        assert SECRET not in process.output


def test_of_racing_runs_one_gets_the_lease_and_a_stalled_write_does_not_lose_it(s3):
    for scene in [s3.start("python", "-m", "tests.system.leases", name) for name in ("race", "stall")]:
        scene.wait()


def test_a_parquet_folder_is_read_whole_or_in_chunks(s3):
    code = """
        import os, numpy, pandas, s3fs
        from dcluster.preprocess import read_dataset
        frame, fs = pandas.read_csv("points.csv"), s3fs.S3FileSystem()
        fs.pipe_file("study/parts/part.2.parquet", frame[:40].to_parquet())
        fs.pipe_file("study/parts/part.10.parquet", frame[40:].to_parquet())
        for limit in ("1000000", "1"):
            os.environ["DCLUSTER_LARGE_VALUES"] = limit
            X = read_dataset("s3://study/parts", target="class").X
            print(type(X).__name__, numpy.array_equal(X, frame[["x", "y"]]))
        """
    assert python(s3, code).stdout.splitlines() == ["ndarray True", "Array True"]


def test_workers_read_large_parquet_from_a_bucket_and_write_the_assignments_there(s3):
    code = """
        import numpy, pandas, s3fs
        X = numpy.random.default_rng(0).normal(size=(210_000, 2)) + 20 * (numpy.arange(210_000) % 2)[:, None]
        frame = pandas.DataFrame(X, columns=["x", "y"])
        s3fs.S3FileSystem().pipe_file("study/large.parquet", frame.to_parquet(row_group_size=70_000))
        """
    python(s3, code)
    data, out, chunked = "s3://study/large.parquet", "s3://study/picked", {"DCLUSTER_LARGE_VALUES": "1000"}
    said = s3.run("dcluster", "select", data, "--out", out, "--workers", 2, **chunked).output
    assert "labelling all 210,000 rows\n" in said
    query = "select count(*), count(distinct row % 2) from assignments group by cluster"
    counted = s3.run("dcluster", "query", out, query, "--format", "csv").stdout
    assert counted.splitlines()[1:] == ["105000,1"] * 2
    said = s3.run("dcluster", "assign", out, data, "--out", "s3://study/new.parquet", **chunked).output
    assert "Assigned 210,000 rows to 2 of the 2 clusters" in said


def test_a_wrong_key_is_one_message_without_the_key(s3):
    for command in (["run", "job.toml", "--out", "s3://study/other"], ["status", "s3://study/results"]):
        output = s3.run("dcluster", *command, status=None, AWS_SECRET_ACCESS_KEY="wrong-secret").output
        assert "Cannot read s3://study/" in output
        assert "Traceback" not in output
        assert "wrong-secret" not in output
