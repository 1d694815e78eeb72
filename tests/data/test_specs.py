import csv
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from sklearn.datasets import load_wine

from dcluster.data import DatasetSpec, expand, read_constraints
from dcluster.data.sources.builtin import BUILTINS
from dcluster.errors import InputError
from dcluster.preprocess import apply_view, load_dataset

CSV = "x,y,class\n1,5,a\n2,6,b\n3,8,a\n"
OVERLAP42 = tomllib.loads((Path(__file__).parents[2] / "jobs" / "overlap42.toml").read_text())["datasets"]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({}, "exactly one of"),
        ({"path": "a", "openml": 1}, "not path and openml"),
        ({"path": "a", "taget": "c"}, "taget"),
        ({"sources": [{"path": "a", "name": "b"}]}, "name"),
        ({"builtin": "irsi"}, "Did you mean 'iris'"),
        ({"url": "example/a.csv"}, "scheme"),
        ({"openml": 1, "members": ["a"]}, "members goes with"),
        ({"path": "a", "sha256": "0" * 64}, "sha256 goes with"),
        ({"path": "a", "constraints": "c", "max_rows": 5}, "max_rows"),
        ({"path": "a", "constraints": "c", "missing": "drop"}, "id column"),
    ],
)
def test_a_wrong_entry_is_refused(entry, message):
    with pytest.raises(ValidationError, match=message):
        DatasetSpec(**entry)


def test_expanding_names_each_match_and_anchors_paths(write, tmp_path):
    base = tmp_path / "odd [name]"
    paths = [write(CSV, f"{base.name}/data/{name}") for name in ("set2.csv.gz", "set10.csv")]
    specs = expand(DatasetSpec(path="data/*.csv*", constraints="pairs.csv"), base)
    assert [(spec.name, spec.path) for spec in specs] == [("set2", str(paths[0])), ("set10", str(paths[1]))]
    assert specs[0].constraints == (str(base / "pairs.csv"),)
    assert expand(specs[0], "/elsewhere") == specs[:1]
    with pytest.raises(InputError, match="No file matches"):
        expand(DatasetSpec(path="*.arff"), base)
    with pytest.raises(InputError, match="matches 2 files"):
        expand(DatasetSpec(path="data/*", name="one"), base)


def test_sources_are_tried_in_order_with_their_own_settings(write, tmp_path):
    path = write("x,y,junk,kind\n1,5,0,a\n2,6,1,b\n")
    sources = [{"path": "absent.csv"}, {"path": path.name, "target": "kind", "drop": "junk"}]
    (spec,) = expand(DatasetSpec(name="n", target="class", sources=sources), tmp_path)
    dataset = load_dataset(spec)
    assert (dataset.name, dataset.source, dataset.feature_names) == ("n", str(path), ("x", "y"))
    assert "absent.csv does not exist" in dataset.treatment[0]
    path.unlink()
    with pytest.raises(InputError, match=r"absent\.csv does not exist.*data\.csv does not exist"):
        load_dataset(spec)


def test_a_copy_in_the_data_dir_comes_before_a_download(write, tmp_path, server):
    copy = write(CSV, "data/deep/er/Mine.csv")
    source = {"url": f"{server.url}/other.csv", "target": "kind", "drop": ["y"]}
    spec = DatasetSpec(name="mine", target="class", drop=["cleaned away"], sources=[source])
    dataset = load_dataset(spec, data_dir=tmp_path / "data")
    assert (dataset.source, dataset.feature_names, dataset.n_classes) == (str(copy), ("x", "y"), 2)
    write(CSV, "data/deep/est/mine.arff")
    write(CSV, "data/deep/er/mine.tsv")
    with pytest.raises(InputError, match="could be the dataset 'mine'"):
        load_dataset(spec, data_dir=tmp_path / "data")
    with pytest.raises(InputError, match="not a folder"):
        load_dataset(spec, data_dir=tmp_path / "typo")
    assert server.requests == []


def test_a_copy_replaces_neither_a_path_nor_a_builtin(write, tmp_path):
    write(CSV, "data/iris.csv")
    own = write("x\n1\n2\n", "iris.csv")
    assert load_dataset(DatasetSpec(path=own), data_dir=tmp_path / "data").source == str(own)
    assert load_dataset(DatasetSpec(builtin="iris"), data_dir=tmp_path / "data").source == "builtin:iris"


def test_max_rows_picks_the_same_rows_whatever_the_labels(write):
    def sample(classes):
        text = "name,x,class\n" + "".join(f"r{i},{i},{label}\n" for i, label in enumerate(classes))
        return load_dataset(DatasetSpec(path=write(text), target="class", id="name", max_rows=10))

    one, other = sample([i % 2 for i in range(100)]), sample(range(100))
    rows = one.X.ravel().astype(int).tolist()
    assert rows == sorted(set(rows)) != list(range(10))
    assert (len(rows), one.data_hash) == (10, other.data_hash)
    assert one.ids.tolist() == [f"r{row}" for row in rows]
    assert [other.class_names[code] for code in other.y] == list(map(str, rows))
    assert other.n_classes == 10


def test_large_parquet_takes_the_same_way_in(write, tmp_path, monkeypatch):
    frame = pd.DataFrame({"key": list("pqrstu"), "x": [1.0, 2, 4, 8, 9, 5], "class": list("ababab")})
    write(frame.to_parquet(row_group_size=2), "data/big.parquet")
    spec = DatasetSpec(name="big", url="memory://absent", target="class", id="key", drop=["cleaned away"])

    def load(**changes):
        return load_dataset(spec.model_copy(update=changes), data_dir=tmp_path / "data")

    whole, sample = load(), load(max_rows=3)
    monkeypatch.setenv("DCLUSTER_LARGE_VALUES", "1")
    large = load()
    assert np.array_equal(apply_view(large.X, "minmax").compute(), apply_view(whole.X, "minmax"))
    assert (large.name, large.n_classes, large.n_noise) == ("big", 2, 0)
    pairs = read_constraints(write("a,b,link\nu,q,must-link\n"), large.rows())
    assert pairs.must_link.tolist() == [[1, 5]]
    assert load(max_rows=3).data_hash == sample.data_hash
    assert load(missing="drop").data_hash == whole.data_hash


@pytest.mark.parametrize("name", BUILTINS)
def test_a_builtin_has_classes_and_never_changes(name):
    dataset, again = (load_dataset(DatasetSpec(builtin=name)) for _ in range(2))
    assert (dataset.name, dataset.data_hash) == (name, again.data_hash)
    assert np.unique(dataset.y).tolist() == list(range(dataset.n_classes))
    assert dataset.n_classes >= 2


def test_bundled_data_is_scikit_learns():
    dataset, (X, y) = load_dataset(DatasetSpec(builtin="wine")), load_wine(return_X_y=True)
    assert np.array_equal(dataset.X, X)
    assert np.array_equal(dataset.y, y)


@pytest.mark.datasets
def test_overlap42_loads_from_files_as_their_index_describes_them(data_dir):
    with (data_dir / "overlap42" / "index.csv").open() as file:
        index = list(csv.DictReader(file))
    for entry, row in zip(OVERLAP42, index, strict=True):
        spec = DatasetSpec(**entry)
        assert spec.sources[0].openml == (int(row["openml_id"]) if row["id_checked"] == "yes" else None)
        assert (data_dir / "overlap42" / f"{spec.name}.csv.gz").exists()  # so that nothing is downloaded
        dataset = load_dataset(spec, data_dir=data_dir)
        constant = sum("constant" in note for note in dataset.treatment)
        found = (len(dataset.X), dataset.X.shape[1] + constant, dataset.n_classes)
        assert found == (int(row["rows"]), int(row["features"]), int(row["classes"]))


def test_companion_files_are_paths_lists_or_patterns_with_the_datasets_name(tmp_path):
    base = tmp_path / "study[1]"
    (base / "pairs").mkdir(parents=True)
    for name in (
        "a.csv",
        "b[1].csv",
        "pairs/a-10.csv",
        "pairs/a-2.csv",
        "pairs/b[1]-1.csv",
        "pairs/b1-1.csv",
    ):
        (base / name).touch()
    spec = DatasetSpec(path="*.csv", constraints="pairs/{name}-*.csv", candidates=["z.txt", "{name}.txt"])
    a, b = expand(spec, base)
    assert a.files("constraints") == [str(base / "pairs/a-2.csv"), str(base / "pairs/a-10.csv")]
    assert b.files("constraints") == [str(base / "pairs/b[1]-1.csv")]
    for name in ("z.txt", "a.txt"):
        (base / name).touch()
    assert expand(spec, base)[0].files("candidates") == [str(base / "z.txt"), str(base / "a.txt")]


def test_a_companion_pattern_without_a_match_fails_only_when_it_is_read(tmp_path):
    (tmp_path / "p*.csv").touch()
    (tmp_path / "p1.csv").touch()
    (spec,) = expand(DatasetSpec(builtin="iris", constraints="p*.csv", candidates="{name}-*.csv"), tmp_path)
    assert spec.files("constraints") == [str(tmp_path / "p*.csv")]
    with pytest.raises(InputError, match=r"No file matches .*iris-\*\.csv"):
        spec.files("candidates")
