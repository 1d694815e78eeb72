import pytest

from dcluster import open_results
from tests.system.hosts import PATIENCE, Host, wait_for
from tests.system.study import tables, write_study

pytestmark = pytest.mark.system

# Addresses reserved for documentation, which exist only between the two hosts of this test.
CLIENT, CLUSTER = "192.0.2.1", "192.0.2.2"


def test_a_cluster_needs_neither_the_clients_folders_nor_another_network(host, tmp_path, undisturbed):
    job = write_study(host.folder)
    with Host(tmp_path / "cluster", "far") as cluster:
        host.connect(cluster, CLIENT, CLUSTER)
        cluster.run("mount", "-t", "tmpfs", "none", host.folder)
        cluster.run("test", "-e", job, status=1)
        assert cluster.run("ip", "route", "show", "default").stdout == ""

        quiet = ["--host", CLUSTER, "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        address = f"tcp://{CLUSTER}:8786"
        servers = [
            cluster.start("dask", "scheduler", *quiet),
            cluster.start("dask", "worker", address, "--nworkers", 2, "--nthreads", 1, *quiet),
        ]
        out = host.folder / "results"
        host.run("dcluster", "run", job, "--out", out, "--wait", PATIENCE, DASK_SCHEDULER_ADDRESS=address)

        refused = host.run("dcluster", "submit", job, "--out", "far", "--scheduler", address, status=2)
        assert f"does not see {host.folder / 'far'}" in refused.output
        assert not (host.folder / "far").exists()

        # With a folder that both see, the data and a module beside the job file travel.
        (host.folder / "beside.py").write_text("def largest(X, labels):\n    return (labels == 0).sum()\n")
        (host.folder / "own.toml").write_text(job.read_text().replace("silhouette", "beside:largest"))
        for command in ("run", "submit"):
            host.run("dcluster", command, "own.toml", "--out", tmp_path / command, "--scheduler", address)
        wait_for(lambda: open_results(tmp_path / "submit").state != "running", "the submitted job")
        assert '"name":"beside:largest"' in "".join(tables(host, tmp_path / "run")["scores"])
        assert tables(host, tmp_path / "submit") == tables(host, tmp_path / "run")

        assert "Receive client connection" in servers[0].output
        assert all(server.is_running() for server in servers)
        assert cluster.run("ls", "-A", host.folder).stdout == ""
        assert list(cluster.folder.rglob("*.parquet")) == []
    assert tables(host, out) == undisturbed
