import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dcluster import InputError
from dcluster.data.labels.ids import find_ids
from dcluster.data.large import chunks, pieces
from dcluster.preprocess import apply_view, as_dataset, read_dataset
from dcluster.preprocess.datasets import survey
from dcluster.preprocess.datasets.chunked import is_large
from dcluster.preprocess.datasets.subsets import take

N = 900


def read_chunked(path, **settings):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DCLUSTER_LARGE_VALUES", "0")
        return read_dataset(path, **settings)


@pytest.fixture(autouse=True)
def _small_pieces(monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_VALUES", 1000)
    monkeypatch.setattr(pieces, "_BATCH_VALUES", 0)
    monkeypatch.setattr(survey, "MOST_ROWS", 100)


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    columns = {
        "name": [f"r{row}" for row in range(N)],
        "x": rng.normal(size=N),
        "single": rng.normal(size=N).astype(np.float32),
        "count": rng.integers(0, 9, N, dtype=np.uint8),
        "flag": rng.random(N) < 0.5,
        "late": np.arange(N) > N - 3,
        "constant": 7.0,
        "empty": np.nan,
        "user_id": np.arange(N),
        "when": pd.Timestamp("2020-01-01"),
        "junk": "text",
        "kind": np.sort(rng.choice(["a", "b", "c"], N)),
    }
    return pd.DataFrame(columns)


def write(frame, path, **options):
    frame.to_parquet(path, **options)
    return str(path)


@pytest.mark.parametrize(
    "options", [{}, {"row_group_size": 7}, {"row_group_size": 400}, {"partition_cols": ["kind"]}]
)
def test_the_same_dataset_as_in_memory(frame, tmp_path, options):
    roles = {"target": "kind", "id": "name", "drop": ["junk"]}
    path = write(frame, tmp_path / "x.parquet", **options)
    lazy, held = read_chunked(path, **roles), read_dataset(path, **roles)
    assert lazy.X.npartitions > 2
    for field in "X", "y", "ids":
        assert_array_equal(getattr(lazy, field).compute(), getattr(held, field))
    assert (lazy.feature_names, lazy.class_names) == (held.feature_names, held.class_names)
    assert sorted(lazy.treatment) == sorted(held.treatment)


@pytest.mark.parametrize(
    "cells",
    [
        pa.array([10, 2, -1, None]),
        pa.array([-1, 1, 1, -1]),
        pa.array([0.5, np.nan, 2.0, None]),
        pa.array(["b", " a", "?", "noise"]),
        pa.array(["NA", "EU", None, "EU"]).dictionary_encode(),
        pa.array([True, False, None, True]),
    ],
)
def test_classes_are_coded_as_in_memory(cells, tmp_path):
    path = str(tmp_path / "x.parquet")
    pq.write_table(pa.table({"x": np.arange(N), "y": cells.take(np.arange(N) * 4 // N)}), path, 100)
    lazy, held = read_chunked(path, target="y"), read_dataset(path, target="y")
    assert_array_equal(lazy.y.compute(), held.y)
    assert (lazy.class_names, lazy.n_noise) == (held.class_names, held.n_noise)


def test_hashes_follow_the_content_and_not_the_layout(frame, tmp_path):
    def hashes(frame, **options):
        dataset = read_chunked(write(frame, tmp_path / "x.parquet", **options), target="kind")
        return dataset.data_hash, dataset.target_hash

    frame = frame[["x", "count", "kind"]]
    data, target = hashes(frame)
    assert hashes(frame, row_group_size=33) == (data, target)
    assert hashes(frame.assign(x=frame.x.to_numpy()[[1, 0, *range(2, N)]]))[0] != data
    assert hashes(frame.assign(x=frame.x.where(frame.index != 500, -frame.x)))[0] != data
    relabelled = hashes(frame.assign(kind=["b", *frame.kind[1:]]))
    assert (relabelled[0] == data, relabelled[1] == target) == (True, False)


@pytest.mark.parametrize(
    ("change", "roles", "message"),
    [
        (lambda f: f.assign(x=f.x.where(f.index < 654, np.inf)), {}, "row 654: column 'x' has inf"),
        (lambda f: f.assign(n=np.where(f.index == 654, "many", f.index.astype(str))), {}, "row 654: 'many'"),
        (lambda f: f, {"target": "z"}, "no column 'z'"),
        (lambda f: f, {"drop": ["x"]}, "no column to use"),
        (lambda f: f.assign(y=np.nan), {"target": "y"}, "no row a class"),
        (lambda f: f[:0], {}, "no rows"),
    ],
)
def test_refusals(frame, tmp_path, change, roles, message):
    with pytest.raises(InputError, match=message):
        read_chunked(write(change(frame[["x"]]), tmp_path / "x.parquet"), **roles)


def test_a_file_that_shrinks_is_noticed(frame, tmp_path):
    dataset = read_chunked(write(frame[["x"]], tmp_path / "x.parquet"))
    write(frame[["x"]][:100], tmp_path / "x.parquet")
    with pytest.raises(InputError, match="changed"):
        dataset.X.compute()


def test_large_goes_by_the_metadata(frame, tmp_path, monkeypatch):
    path = write(frame[["x", "count"]], tmp_path / "x.parquet")
    assert not is_large(path)
    monkeypatch.setenv("DCLUSTER_LARGE_VALUES", str(2 * N - 1))
    assert is_large(path)
    assert not is_large(str(tmp_path / "x.csv"))
    monkeypatch.setenv("DCLUSTER_LARGE_VALUES", "many")
    with pytest.raises(InputError, match="whole number"):
        is_large(path)


def test_ids_are_looked_up_in_the_chunks():
    ids = da.from_array(np.array(["a", "b", "c", "d", "b"], object), chunks=2)
    assert find_ids(ids, ["d", "z", "a", "d"]).tolist() == [3, -1, 0, 3]
    with pytest.raises(InputError, match=r"Row 4.*'b' was used before"):
        find_ids(ids, ["a", "b"])


@pytest.mark.parametrize("view", ["raw", "minmax", "standard", "quantile"])
def test_views_match_those_in_memory_whatever_the_chunks(view):
    X = np.random.default_rng(1).normal(size=(N, 3)) * [1, 1e-3, 0] + 1e8
    one, other = (apply_view(da.from_array(X, size), view).compute() for size in [(70, 2), (N, 3)])
    assert_array_equal(one, other)
    assert_allclose(one, apply_view(X, view), rtol=0, atol=1e-13 if view == "standard" else 0)


@pytest.fixture
def mixed():
    rng = np.random.default_rng(2)
    city = rng.choice(["Oslo", "Rome", "Lima"], N).astype(object)
    city[[700, 701]] = "Rare", None
    columns = {
        "x": np.where(np.arange(N) % 9 == 4, np.nan, rng.integers(0, 3, N)),
        "city": city,
        "code": np.where(np.arange(N) == 333, 7, rng.integers(0, 2, N)),
        "v": [*rng.normal(size=(N, 3))],
        "note": [f"row number {row}" for row in range(N)],
    }
    return pd.DataFrame(columns)


@pytest.mark.parametrize("row_group_size", [50, N])
def test_gaps_rare_categories_and_vectors_are_treated_as_in_memory(mixed, tmp_path, row_group_size):
    path = write(mixed, tmp_path / "x.parquet", row_group_size=row_group_size)
    lazy, held = (read(path, nominal=["code"], drop=["note"]) for read in (read_chunked, read_dataset))
    assert {"city=Rare", "city=(missing)", "code=7", "v[2]"} <= set(lazy.feature_names)
    assert lazy.feature_names == held.feature_names
    assert_array_equal(lazy.unfilled.compute(), held.unfilled)
    assert_array_equal(lazy.X.compute(), lazy.encoder.fill(held.unfilled))  # whatever the chunks
    assert max(lazy.X.chunks[0]) * lazy.X.shape[1] <= 3 * chunks.CHUNK_VALUES
    [more] = set(lazy.treatment) - set(held.treatment)
    assert "from a sample" in more
    assert set(held.treatment) < set(lazy.treatment)


def test_some_rows_come_with_their_cells_and_gaps(mixed, tmp_path):
    path, rows = write(mixed, tmp_path / "x.parquet", row_group_size=50), np.array([3, 4, 13, 700, 899])
    lazy, held = (take(read(path, id="note"), rows) for read in (read_chunked, read_dataset))
    assert_array_equal(lazy.unfilled, held.unfilled)
    assert lazy.table.to_pylist() == held.table.to_pylist()
    assert lazy.ids.tolist() == [f"row number {row}" for row in rows]
    assert lazy.filled["x"].tolist() == [1, 2]


def test_dask_frames_and_arrays_are_read_as_parquet_is(mixed, tmp_path, monkeypatch):
    frame = mixed.drop(columns="v")
    held, parquet = as_dataset(frame), read_chunked(write(frame, tmp_path / "x.parquet"))
    monkeypatch.setenv("DCLUSTER_LARGE_VALUES", "0")
    parts = dd.from_pandas(frame, 4)
    lazy = as_dataset(dd.concat([parts[parts.code < 0], parts]))
    assert_array_equal(lazy.unfilled.compute(), held.unfilled)
    assert_array_equal(X := lazy.X.compute(), parquet.X.compute())  # both take donors from the same sample
    assert lazy.data_hash == parquet.data_hash == as_dataset(da.from_array(X, (70, 2))).data_hash
    with pytest.raises(InputError, match="nan in row 4, column 0"):
        as_dataset(da.from_array(frame[["x"]].to_numpy(), 3))


def test_clean_numbers_keep_the_hashes_that_results_were_stored_under(tmp_path):
    frame = pd.DataFrame({"a": np.arange(N) / 7, "b": np.arange(N) % 5, "y": np.arange(N) % 3})
    dataset = read_chunked(write(frame, tmp_path / "x.parquet"), target="y")
    assert (dataset.data_hash, dataset.target_hash) == (
        "357b2a72361e5b474a283f54",
        "c46a84be2c76c6db54dfefe8",
    )
