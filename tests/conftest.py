import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("dcluster", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("dcluster")

# A shell starts a background job with Ctrl-C ignored, and the processes that tests start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Test processes share the cores, so idle native threads must not spin.
os.environ |= {"OPENBLAS_NUM_THREADS": "1", "OMP_WAIT_POLICY": "passive"}

# Taken out of the environment, so that only the tests that ask for the datasets find them.
DATA_DIR = os.environ.pop("DCLUSTER_DATA_DIR", None) or os.environ.get("DCLUSTER_TEST_DATA_DIR")
if DATA_DIR:
    os.environ["DCLUSTER_TEST_DATA_DIR"] = str(Path(DATA_DIR).resolve())  # for pytest-xdist's processes


def pytest_runtest_setup(item):
    if item.get_closest_marker("datasets") and not DATA_DIR:
        pytest.skip("DCLUSTER_DATA_DIR is not set")


@pytest.fixture(scope="session")
def data_dir():
    if not DATA_DIR:
        pytest.skip("DCLUSTER_DATA_DIR is not set")
    return Path(os.environ["DCLUSTER_TEST_DATA_DIR"])


@pytest.fixture(scope="session", autouse=True)
def _private_download_cache(tmp_path_factory):
    os.environ["DCLUSTER_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def one_worker():
    """A real cluster that the tests share. It is nobody's default, so other tests do not meet it."""
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "memory_limit": "1GiB"}
    with (
        LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client
