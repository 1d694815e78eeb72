"""Security settings reach every connection, on a real TLS cluster."""

import json
import os
import ssl
from dataclasses import dataclass
from pathlib import Path

import dask
import pytest
from distributed import Client, LocalCluster, Security

from dcluster import InputError
from dcluster.grid.cluster import connect
from dcluster.grid.hosting import launch
from dcluster.grid.options import ClusterOptions

CIPHER = "ECDHE-RSA-AES128-GCM-SHA256"
KEYS = Security.temporary()


@dataclass
class Describe:
    """A program that writes down how it is connected."""

    file: Path

    def __call__(self, client):
        arguments, connection = client.connection_args, client.scheduler_comm.comm.stream.socket
        found = {
            "cipher": connection.cipher()[0],
            "version": connection.version(),
            "minimum": arguments["ssl_context"].minimum_version.name,
            "name": connection.server_hostname,
            "extra": arguments["extra_conn_args"],
            "files": os.listdir(),
        }
        self.file.write_text(json.dumps(found))


def tls_cluster(**options):
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "processes": False}
    return LocalCluster(n_workers=0, protocol="tls://", security=KEYS, **local, **options)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (
            {"tls_ciphers": CIPHER, "tls_max_version": ssl.TLSVersion.TLSv1_2, "extra_conn_args": {"a": 1}},
            {"cipher": CIPHER, "version": "TLSv1.2", "extra": {"a": 1}},
        ),
        ({"tls_min_version": ssl.TLSVersion.TLSv1_3}, {"minimum": "TLSv1_3"}),
    ],
)
def test_a_hosted_program_connects_as_its_worker_does(tmp_path, monkeypatch, settings, expected):
    monkeypatch.chdir(tmp_path)
    Path("worker.pem").write_text(KEYS.tls_worker_cert + KEYS.tls_worker_key)
    security = Security(True, tls_ca_file=KEYS.tls_ca_file, tls_worker_cert="worker.pem", **settings)
    with tls_cluster() as cluster, Client(cluster, set_as_default=False) as client:
        cluster.new_spec["options"] |= {"security": security, "scheduler_sni": "head"}
        cluster.scale(1)
        assert launch(client, Describe(tmp_path / "found.json")).result(180) is None
    found = json.loads((tmp_path / "found.json").read_text())
    assert found == found | expected | {"name": "head", "files": []}


def load(info):
    return KEYS


def test_dasks_security_loader_is_used():
    with tls_cluster() as cluster:
        options = ClusterOptions(scheduler=cluster.scheduler_address)
        with dask.config.set({"distributed.client.security-loader": f"{__name__}.load"}), connect(options):
            pass
        with (
            dask.config.set({"distributed.client.security-loader": "absent.load"}),
            pytest.raises(InputError, match="No module named 'absent'"),
        ):
            connect(options).__enter__()


def test_the_tls_options_keep_the_rest_of_dasks_configuration(tmp_path):
    (file := tmp_path / "client.pem").write_text(KEYS.tls_client_cert + KEYS.tls_client_key)
    settings = {"distributed.comm.tls.ciphers": CIPHER, "distributed.comm.tls.max-version": 1.2}
    with tls_cluster() as cluster, dask.config.set(settings):
        options = ClusterOptions(scheduler=cluster.scheduler_address, tls_ca_file=file, tls_cert=file)
        with connect(options) as client:
            assert client.scheduler_comm.comm.stream.socket.cipher()[0] == CIPHER
