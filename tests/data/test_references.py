"""Classes in files of their own, and labels that mean noise."""

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from dcluster.data import DataRows, DatasetSpec, expand, read_labelings
from dcluster.errors import InputError
from dcluster.preprocess import load_dataset, read_dataset
from dcluster.study.submit import Attachments


@pytest.fixture
def noisy():
    """Three tight clusters, numbered from 1, and rows with 0 that are scattered between them."""
    rng = np.random.default_rng(0)
    y = np.repeat([1, 2, 3, 0], [60, 60, 60, 30])
    X = np.array([[0, 0], [2, 2], [8, 2], [5, 8]])[y] + rng.normal(0, 0.3, (len(y), 2))
    X[y == 0] = rng.uniform(0, 10, (30, 2))
    return X, y


@pytest.fixture
def battery(tmp_path, noisy):
    X, y = noisy
    (folder := tmp_path / "sipu").mkdir()
    for name in ("flame", "r1.5"):
        np.savetxt(folder / f"{name}.data.gz", X)
        np.savetxt(folder / f"{name}.labels0.gz", y, fmt="%d")
    np.savetxt(folder / "flame.labels1.gz", 1 + (y > 1), fmt="%d")
    return folder


def names(base, **keys):
    return [spec.name for spec in expand(DatasetSpec(**keys), base)]


@pytest.mark.parametrize("keys", [{}, {"labels": "sipu/{name}.labels*.gz", "noise": 0}])
def test_clustbench_gives_a_dataset_for_each_reference(battery, keys):
    specs = expand(DatasetSpec(path="sipu/*.data.gz", **keys), battery.parent)
    first, second, _ = datasets = [*map(load_dataset, specs)]
    assert [each.name for each in datasets] == ["flame", "flame.labels1", "r1.5"]
    assert (first.X.shape, first.class_names, first.n_noise) == ((210, 2), ("1", "2", "3"), 30)
    assert (second.data_hash, second.n_classes, second.n_noise) == (first.data_hash, 2, 0)
    assert second.target_hash != first.target_hash


def test_no_name_depends_on_the_other_references(battery):
    data = {"path": "flame.data.gz"}
    assert names(battery, **data, labels="flame.labels1.gz") == ["flame.labels1"]
    assert names(battery, **data, labels="flame.labels1.gz", name="x") == ["x"]
    assert names(battery, **data, labels=["a.csv", "flame-b.csv"]) == ["flame", "flame.b"]
    for expert in ("ann", "bo"):
        (battery / expert).mkdir()
        (battery / expert / "flame.csv").touch()
        assert names(battery, **data, labels="*/{name}.csv")[0] == "flame.ann"
    (unlabelled,) = expand(DatasetSpec(**data, labels=[]), battery)
    assert load_dataset(unlabelled).y is None


def test_a_sample_keeps_each_row_with_its_label(battery, noisy):
    spec = expand(DatasetSpec(path="flame.data.gz", max_rows=50), battery)[0]
    dataset, (X, y) = load_dataset(spec), noisy
    rows = [np.flatnonzero((row == X).all(axis=1))[0] for row in dataset.X]
    assert len(rows) == 50
    assert dataset.y.tolist() == (y[rows] - 1).tolist()


def test_labels_are_matched_by_id_also_in_chunks(tmp_path, monkeypatch):
    data, labels = tmp_path / "a.parquet", tmp_path / "truth.csv"
    pd.DataFrame({"id": [*"abcd"], "x": [1.0, 5, 2, 7], "class": [1, 2, 1, 2]}).to_parquet(data)
    labels.write_text("id,kind\nd,2\nc,1\nb,junk\na,1\n")
    for limit in ("1000", "1"):
        monkeypatch.setenv("DCLUSTER_LARGE_VALUES", limit)
        dataset = load_dataset(DatasetSpec(path=data, id="id", labels=labels, noise="Junk"))
        assert (np.asarray(dataset.y).tolist(), dataset.n_noise) == ([0, -1, 0, 1], 1)
        assert dataset.feature_names == ("x",)
        assert read_dataset(data, target="class", noise=[2.0]).n_noise == 2


def test_faulty_labels_get_one_message(battery):
    (battery / "short.txt").write_text("1\n2\n")
    (battery / "two.csv").write_text("a,b\n" + "1,2\n" * 210)
    faults = {"short.txt": "the data has 210", "two.csv": "2 columns of labels", "no*.gz": "No file matches"}
    for labels, message in faults.items():
        (spec,) = expand(DatasetSpec(path="flame.data.gz", labels=labels), battery)
        with pytest.raises(InputError, match=message):
            load_dataset(spec)
    for keys, message in [
        ({"target": "y"}, "not both"),
        ({"missing": "drop"}, "rows"),
        ({"noise": True}, "0"),
    ]:
        with pytest.raises(ValidationError, match=message):
            DatasetSpec(path="a.csv", labels="b.csv", **keys)


def test_zero_is_noise_only_if_that_is_said(tmp_path, noisy):
    X, y = noisy
    pd.DataFrame(X, columns=["a", "b"]).assign(y=y).to_csv(data := tmp_path / "data.csv", index=False)
    pd.DataFrame({"dbscan": y, "other": (y + 1) % 4}).to_csv(found := tmp_path / "found.csv", index=False)
    assert read_dataset(data, target="y").treatment == ()
    assert read_dataset(data, target="y", noise=0).treatment == ("30 rows are marked as noise",)
    assert read_dataset(data, target="y", noise=[]).treatment == ()
    assert read_labelings(found, DataRows(len(y)), noise=0).dbscan.tolist() == (y - 1).tolist()


def test_references_travel_with_a_submitted_job(battery, tmp_path):
    specs = expand(DatasetSpec(path="flame.data.gz"), battery)
    moved, _ = Attachments.of(specs, None, set).unpack(tmp_path / "there", specs, None)
    battery.rename(tmp_path / "gone")
    assert [load_dataset(spec).n_classes for spec in moved] == [3, 2]
