import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn.preprocessing import normalize

from dcluster import InputError
from dcluster.preprocess import as_dataset, read_dataset
from dcluster.preprocess.columns import svd
from dcluster.preprocess.columns.blocks import Block

V = np.random.default_rng(0).integers(-9, 9, (12, 3)) / 4
SPARK = pa.struct(
    {"type": pa.int8(), "size": pa.int32(), "indices": pa.list_(pa.int32()), "values": pa.list_(pa.float64())}
)


@pytest.fixture
def parquet(tmp_path):
    def save(**columns):
        pq.write_table(pa.table(columns), path := tmp_path / "data.parquet", row_group_size=5)
        return path

    return save


def spark(row, is_sparse):
    if is_sparse:
        return {"type": 0, "size": len(row), "indices": np.flatnonzero(row), "values": row[row != 0]}
    return {"type": 1, "values": row}


@pytest.mark.parametrize(
    "column",
    [
        pa.array(V.tolist(), pa.list_(pa.float32())),
        pa.array(V.tolist(), pa.large_list(pa.float64())),
        pa.array(V.tolist(), pa.list_(pa.float32(), 3)),
        pa.array(list(V.astype(np.float16))),
        pa.array([spark(row, False) for row in V], SPARK),
        pa.array([spark(row, i % 2) for i, row in enumerate(V)], SPARK),
        pa.array([str(row.tolist()) for row in V]),
        pa.array([str(row) for row in V]),
    ],
)
def test_each_form_of_vector_is_one_block_in_a_file_a_frame_and_a_series(column, parquet):
    path = parquet(v=column)
    frame = pd.read_parquet(path)
    for dataset in read_dataset(path), as_dataset(frame), as_dataset(frame.v, numeric=["v"]):
        assert np.array_equal(dataset.X, V)
        assert dataset.blocks == (Block("v", "vector", 3),)
        assert dataset.feature_names == ("v[0]", "v[1]", "v[2]")
        assert dataset.summary() == ["read 12 rows of 3 features: 'v' (a vector of 3)"]


def test_cells_may_be_lists_and_arrays_of_any_type():
    cells = pd.Series([[1, 2], np.float32([3, 4]), np.int8([5, 6]), (7.5, 8)])
    assert as_dataset(cells).X.tolist() == [[1, 2], [3, 4], [5, 6], [7.5, 8]]


def test_ranges_in_brackets_stay_categories(write):
    assert read_dataset(write("age\n" + '"[0, 10]"\n"[10, 20]"\n' * 5)).blocks[0].kind == "nominal"


def test_gaps_in_vectors_are_filled_from_other_rows():
    dataset = as_dataset(pd.Series([[0, 2]] * 8 + [[4, 6]] * 9 + [None, [0, np.nan], []]))
    assert dataset.X[-2].tolist() == [0, 2]
    assert dataset.encoder.is_blank(dataset.unfilled)[-3:].tolist() == [True, False, True]
    assert dataset.treatment == ("filled 3 missing or incomplete vectors of 'vector' from other rows",)
    new = np.array([[np.nan, 6]])
    assert dataset.encoder.transform(new)[0].tolist() == [[4, 6]]
    assert np.isnan(new[0, 0])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([*V.tolist(), [1, 2]], "row 12: column 'v' has a vector of length 2, but all must be of length 3"),
        ([[1], [1, 2], [1, 2, 3]], "no column to use.*lists of different lengths, from 1 to 3"),
        ([[1, 2], [3, np.inf]], "row 1: column 'v' has a value that is infinite"),
        ([*map(str, V.tolist()), "[1, ..., 3]"], "row 12: column 'v' is no vector"),
        ([{"type": 0, "size": 2, "indices": [i], "values": [1]} for i in (1, 2)], "row 1.*index outside"),
        ([{"type": 0, "size": 2, "indices": [0], "values": [1, 2]}], "row 0.*unequally many"),
    ],
)
def test_faulty_vectors_are_refused_with_their_row(cells, message):
    with pytest.raises(InputError, match=message):
        as_dataset(pd.DataFrame({"v": cells}))


def test_one_vector_column_takes_any_matrix_of_its_width():
    encoder = as_dataset(pd.DataFrame({"v": list(V), "name": list("abcdefghijkl")})).encoder
    for rows in V, V.tolist(), sparse.csr_array(V), pd.DataFrame(V), pd.Series(list(V)):
        assert np.array_equal(encoder.transform(rows)[0], V)
    with pytest.raises(InputError, match=r"shape \(12, 2\), but the model takes rows of 3"):
        encoder.transform(V[:, :2])
    with pytest.raises(InputError, match="lacks the column 'v'"):
        encoder.transform(pd.DataFrame(V, columns=["x", "y", "z"]))


def test_each_entry_of_a_vector_counts_towards_large_parquet(parquet, monkeypatch):
    path = parquet(x=V[:, 0], v=V.tolist())
    monkeypatch.setenv("DCLUSTER_LARGE_VALUES", "48")
    held = read_dataset(path).X
    monkeypatch.setenv("DCLUSTER_LARGE_VALUES", "47")
    assert isinstance(held, np.ndarray)
    assert np.array_equal(read_dataset(path).X.compute(), held)


def test_an_array_is_copied_and_its_new_rows_are_filled_and_checked():
    dataset = as_dataset(V)
    assert not np.shares_memory(dataset.X, V)
    rows, notes = dataset.encoder.transform(np.array([[1, np.nan, 3]], np.float32))
    assert rows.tolist() == [[1, np.median(V[:, 1]), 3]]
    assert "1 missing values of '1'" in notes[0].text
    with pytest.raises(InputError, match="row 1: column '2' has inf"):
        dataset.encoder.transform([[1, 2, 3], [1, 2, np.inf]])


@pytest.mark.parametrize("unit", [True, False])
def test_a_sparse_matrix_of_any_width_keeps_its_distances(unit):
    rows, columns = np.nonzero(V)
    wide = sparse.coo_array((V[rows, columns], (rows, columns * 2**38)), shape=(12, 2**40))
    dataset = as_dataset(wide, unit=unit)
    assert dataset.blocks == (Block("vector", "vector", 3),)
    assert np.allclose(pdist(dataset.X), pdist(normalize(V) if unit else V), atol=1e-5)
    assert np.array_equal(dataset.encoder.transform(wide.tocsr()[3:5])[0], dataset.X[3:5])


def test_sparse_components_are_few_repeatable_and_apply_to_dense_rows(monkeypatch):
    monkeypatch.setattr(svd, "MOST_COLUMNS", 300)
    X = sparse.csr_matrix(sparse.random_array((250, 400), density=0.05, random_state=0))
    before, dataset = X.copy(), as_dataset(X)
    assert (before != X).nnz == 0
    assert dataset.encoder.columns[0].svd.components.shape == (300, 200)
    assert as_dataset(X.tocsc()).data_hash == dataset.data_hash
    assert np.array_equal(dataset.encoder.transform(X[:5].toarray())[0], dataset.X[:5])


def test_wide_sparse_spark_vectors_are_reduced_as_a_matrix_is(parquet):
    X = sparse.random_array((12, 5000), density=0.01, random_state=0)
    cells = [spark(row, True) for row in X.toarray()]
    dataset = read_dataset(parquet(v=pa.array([*cells, None], SPARK)))
    assert np.allclose(pdist(dataset.X[:12]), pdist(as_dataset(X).X), atol=1e-5)
    assert np.isnan(dataset.unfilled[12]).all()
    assert np.array_equal(dataset.encoder.transform(pd.Series([*cells, None]))[0], dataset.X)


@pytest.mark.parametrize(
    ("rows", "message"), [([[0, 0], [0, 0]], "only zeros"), ([[0, 0], [1, np.nan]], "nan in row 1, column 1")]
)
def test_faulty_sparse_matrices_are_refused(rows, message):
    with pytest.raises(InputError, match=message):
        as_dataset(sparse.csr_array(np.array(rows)))
