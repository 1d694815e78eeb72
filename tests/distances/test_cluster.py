"""On a real cluster, whose workers are threads of this process so that they start quickly."""

import threading

import numpy as np
import pandas as pd
import pytest
from distributed import Client, futures_of, get_task_stream, wait
from numpy.testing import assert_array_equal

from dcluster import InputError, cbo, knn, rvalue
from dcluster.data import sample_constraints
from dcluster.data.large import pieces
from dcluster.distances import rows
from dcluster.parallel import active_client, map_cluster, map_threads, reporting, share, thread_count
from dcluster.preprocess import read_dataset
from tests.distances.cases import brute_knn, chunked

rng = np.random.default_rng(0)
y = rng.integers(0, 3, 400)
X = rng.integers(0, 9, (400, 3)) + y[:, None]
LINKS = sample_constraints(y, 200, 0)


def measures(X, y):
    return cbo(X, LINKS.must_link, LINKS.cannot_link), rvalue(X, y)


@pytest.fixture(scope="module")
def on_threads():
    return measures(X, y)


@pytest.fixture(scope="module")
def client(on_threads):
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp://"}
    with Client(
        processes=False, n_workers=2, threads_per_worker=1, memory_limit="16GiB", **options
    ) as client:
        yield client


@pytest.fixture
def parquet(tmp_path, monkeypatch, tiny_chunks):
    monkeypatch.setenv("DCLUSTER_LARGE_VALUES", "0")
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_parquet(tmp_path / "x.parquet", row_group_size=90)
    return tmp_path / "x.parquet"


@pytest.fixture
def blind_workers(monkeypatch):
    """Only the client's thread finds the files."""
    filesystem = pieces.filesystem

    def private(location):
        if threading.current_thread() is not threading.main_thread():
            raise FileNotFoundError(location)
        return filesystem(location)

    monkeypatch.setattr(pieces, "filesystem", private)


def test_a_small_array_stays_here(client, on_threads):
    with get_task_stream(client) as stream:
        assert measures(X, y) == on_threads
    assert not stream.data


def test_much_work_on_a_small_array_goes_to_the_workers(client, on_threads, monkeypatch):
    monkeypatch.setattr(rows, "_CLUSTER_PAIRS", 0)
    monkeypatch.setattr(rows, "_THREAD_PAIRS", 0)
    with get_task_stream(client) as stream:
        assert measures(X, y) == on_threads
    assert stream.data


def test_chunks_on_the_workers(client, on_threads, tiny_chunks):
    reports = []
    with reporting(lambda *report: reports.append(report)):
        assert measures(chunked(X, rng), y) == on_threads
    finished = {label for label, done, total in reports if done == total}
    assert finished >= {"Selecting radii", "Searching cells", "Searching across cells"}


def test_a_large_array_is_sent_in_chunks(client, tiny_chunks, monkeypatch):
    monkeypatch.setattr("dcluster.parallel._GRAPH_BYTES", 0)
    assert_array_equal(knn(X, 6), brute_knn(X, 6))


def test_workers_read_parquet(client, on_threads, parquet):
    dataset = read_dataset(parquet, target="y")
    assert measures(dataset.X, dataset.y) == on_threads


def test_workers_that_cannot_see_the_file_are_sent_its_rows(client, on_threads, parquet, blind_workers):
    dataset = read_dataset(parquet, target="y")
    assert measures(dataset.X, dataset.y) == on_threads


def test_what_was_sent_outlives_the_workers_that_held_it(client, on_threads, parquet, blind_workers):
    dataset, large = read_dataset(parquet, target="y"), share(np.arange(2**20))
    wait([large, *futures_of(dataset.X)])
    cluster, scheduler = client.cluster, client.cluster.scheduler
    for address in list(scheduler.workers):
        client.sync(scheduler.remove_worker, address, stimulus_id="test")
    cluster.scale(4)
    assert measures(dataset.X, dataset.y) == on_threads
    assert large.result().sum() == 2**19 * (2**20 - 1)


def test_rows_that_would_not_fit_are_not_sent(client, parquet, blind_workers, monkeypatch):
    monkeypatch.setattr(pieces.Piece, "__len__", lambda _: 10**9)
    with pytest.raises(InputError, match=r"cannot see .*x\.parquet"):
        read_dataset(parquet, target="y")


def test_a_task_does_its_own_work(client):
    assert active_client() is client
    assert map_cluster(lambda i, base: (base + i, active_client(), thread_count()), range(2), 10) == [
        (10, None, 1),
        (11, None, 1),
    ]


@pytest.mark.parametrize("cap", ["OMP_NUM_THREADS", "NUMBA_NUM_THREADS"])
def test_a_cap_of_one_thread_starts_none(cap, monkeypatch):
    monkeypatch.setenv(cap, "1")
    assert set(map_threads(lambda _: threading.current_thread(), range(4))) == {threading.current_thread()}
