"""Delta Lake, Iceberg and Hudi tables, and folders of partitions."""

import json
import pickle
import shutil
import struct
import subprocess
import sys
import uuid
import zlib
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import fsspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake
from numpy.testing import assert_array_equal
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat, ManifestContent, ManifestWriterV2
from pyiceberg.typedef import Record
from pyiceberg.types import DoubleType, LongType
from pyroaring import BitMap

from dcluster.data.formats import read_table
from dcluster.data.labels.label_files import read_labelings
from dcluster.data.large import chunks, pieces
from dcluster.data.large.table import LargeTable
from dcluster.errors import InputError
from dcluster.preprocess import read_dataset
from dcluster.preprocess.datasets.chunked import is_large
from tests.support import small

MAPPED = {"delta.columnMapping.mode": "name"}
KEYS = {
    "text": ["a b/%20é=", "007", None],
    "number": [0, -3, None],
    "flag": [True, False, None],
    "day": [date(1969, 1, 2), date(2020, 1, 2), None],
    "time": [datetime(2020, 1, 2, 3, 4, 5, 6, UTC)] * 2 + [None],
    "price": [Decimal("1.50"), Decimal("0.25"), None],
}


@pytest.fixture(autouse=True)
def _small_pieces(monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_VALUES", 400)
    monkeypatch.setattr(pieces, "_BATCH_VALUES", 0)


def rows(location):
    """The table's columns, which must be the same in memory and in chunks."""
    held, large = read_table(str(location)), LargeTable.of_parquet(str(location), lambda _: ())
    sent = [pickle.loads(pickle.dumps(each)) for each in large.pieces]
    read = [pa.Table.from_batches(each.batches(held.names)) for each in sent]
    assert [*map(len, read)] == [*map(len, large.chunks)]
    assert pa.concat_tables(read).equals(held.data)
    for name in held.names:
        assert pa.Table.from_batches(sent[-1].batches([name]))[name].equals(read[-1][name])
    assert large.head.ignored == held.ignored
    return held.data.to_pydict()


def refused(location, message):
    for read in (read_table, is_large):
        with pytest.raises(InputError, match=message):
            read(str(location))


def numbers(start, stop, **more):
    return pa.table({"x": np.arange(start, stop), **more})


def by_x(columns):
    return pa.table(columns).sort_by("x").to_pydict()


def roaring(positions):
    """A deletion vector, as both formats write one."""
    return struct.pack("<iqi", 1681511377, 1, 0) + BitMap(positions).serialize()


def framed(vector):
    return struct.pack(">i", len(vector)) + vector + struct.pack(">I", zlib.crc32(vector))


# Delta Lake


@pytest.fixture
def delta(tmp_path):
    return tmp_path / "table"


def commit(delta, *actions):
    """For what Spark writes, and deltalake only reads."""
    version = DeltaTable(delta).version() + 1
    (delta / f"_delta_log/{version:020}.json").write_text("\n".join(map(json.dumps, actions)))


def first_action(delta, kind):
    lines = (delta / f"_delta_log/{0:020}.json").read_text().splitlines()
    return next(each[kind] for each in map(json.loads, lines) if kind in each)


def change_schema(delta, change, *actions):
    table = first_action(delta, "metaData")
    schema = json.loads(table["schemaString"])
    change(schema["fields"], table)
    commit(delta, {"metaData": table | {"schemaString": json.dumps(schema)}}, *actions)


def needs(feature):
    versions = {"minReaderVersion": 3, "minWriterVersion": 7}
    return {"protocol": versions | {"readerFeatures": [feature], "writerFeatures": [feature]}}


def z85(content):
    digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
    words = np.frombuffer(content + bytes(-len(content) % 4), ">u4").tolist()
    return "".join(digits[word // 85**power % 85] for word in words for power in range(4, -1, -1))


def strike_out(delta, positions, storage):
    added, vector, name = first_action(delta, "add"), roaring(positions), uuid.UUID(int=7)
    file = delta / f"deletion_vector_{name}.bin"
    file.write_bytes(b"\1" + framed(vector))
    place = {"i": z85(vector), "u": z85(name.bytes), "p": file.as_uri()}[storage]
    described = {"storageType": storage, "pathOrInlineDv": place} | ({} if storage == "i" else {"offset": 1})
    described |= {"sizeInBytes": len(vector), "cardinality": len(positions)}
    removed = {"path": added["path"], "dataChange": True}
    commit(
        delta, needs("deletionVectors"), {"remove": removed}, {"add": added | {"deletionVector": described}}
    )


def test_delta_appends_come_oldest_first_also_after_a_checkpoint(delta):
    for start in range(12):
        write_deltalake(delta, numbers(start, start + 1), mode="append")
        if start == 8:
            DeltaTable(delta).create_checkpoint()
    assert rows(delta) == {"x": [*range(12)]}
    for version in range(8):
        (delta / f"_delta_log/{version:020}.json").unlink()
    assert rows(delta) == {"x": [*range(12)]}


def test_delta_has_no_replaced_deleted_or_uncommitted_rows(delta):
    write_deltalake(delta, numbers(100, 105))
    write_deltalake(delta, numbers(0, 5), mode="overwrite")
    DeltaTable(delta).delete("x = 1")
    DeltaTable(delta).update({"x": "30"}, predicate="x = 3")
    pq.write_table(numbers(7, 9), delta / "uncommitted.parquet")
    assert sorted(rows(delta)["x"]) == [0, 2, 4, 30]


@pytest.mark.parametrize("storage", ["i", "u"], ids=["inline", "in a file"])
@pytest.mark.parametrize("struck", [[0, 3, 255, 256, 299, 300, 611], range(250, 1000)], ids=["few", "most"])
def test_delta_deletion_vectors(delta, storage, struck):
    write_deltalake(delta, numbers(0, 1000, key=["a b%"] * 1000), partition_by="key")
    strike_out(delta, struck, storage)
    expected = sorted({*range(1000)} - {*struck})
    assert sorted(pa.table(DeltaTable(delta).scan())["x"].to_pylist()) == expected
    assert rows(delta)["x"] == expected


@pytest.mark.parametrize("mode", ["name", "id"])
def test_delta_columns_that_are_renamed_or_dropped(delta, mode):
    inner = [{"p": 1, "q": 2, "r": 3}]
    data = pa.table({"a": [1], "b": [2], "gone": [3], "key": ["k"], "inner": inner, "list": [inner]})
    write_deltalake(delta, data, partition_by="key", configuration={"delta.columnMapping.mode": mode})

    def change(fields, table):
        a, b, gone, key, inner, listed = fields
        a["name"], b["name"], key["name"], table["partitionColumns"] = "b", "a", "place", ["place"]
        gone["metadata"] = {"delta.columnMapping.id": 99, "delta.columnMapping.physicalName": "col-99"}
        table["configuration"]["delta.columnMapping.maxColumnId"] = "99"
        for each in (inner["type"], listed["type"]["elementType"]):
            p, q, _ = each["fields"]
            each["fields"] = [p | {"name": "q"}, q | {"name": "p"}]

    change_schema(delta, change)
    inner = [{"q": 1, "p": 2}]
    expected = {"b": [1], "a": [2], "gone": [None], "place": ["k"], "inner": inner, "list": [inner]}
    assert rows(delta) == expected
    assert [*read_table(str(delta)).ignored] == ["place"]
    DeltaTable(delta).alter.drop_columns(["gone", "b"])
    assert [*rows(delta)] == ["a", "place", "inner", "list"]


def test_delta_columns_that_are_added(delta):
    write_deltalake(delta, numbers(0, 1))
    write_deltalake(delta, numbers(1, 2, y=["a"], v=[[0.5, 1]]), mode="append", schema_mode="merge")
    assert rows(delta) == {"x": [0, 1], "y": [None, "a"], "v": [None, [0.5, 1]]}


def test_delta_files_as_spark_leaves_them(delta):
    """With a type that was widened since, names in another letter case, and times of 96 bits."""
    data = pa.table({"x": pa.array([1], pa.int32()), "end": [datetime(9999, 12, 31, tzinfo=UTC)]})
    write_deltalake(delta, data)
    file = delta / first_action(delta, "add")["path"]
    pq.write_table(
        data.rename_columns(["X", "end"]), file, use_deprecated_int96_timestamps=True, store_schema=False
    )
    change_schema(delta, lambda fields, _: fields[0].update(type="double"), needs("typeWidening"))
    assert rows(delta) == data.to_pydict()


@pytest.mark.parametrize("configuration", [{}, MAPPED], ids=["plain", "mapped"])
def test_delta_partition_values_come_from_the_log(delta, configuration):
    write_deltalake(delta, numbers(0, 3, **KEYS), partition_by=[*KEYS], configuration=configuration)
    assert by_x(rows(delta)) == {"x": [0, 1, 2], **KEYS}
    assert [*read_table(str(delta)).ignored] == [*KEYS]


@pytest.mark.parametrize("path", ["../other.parquet", "{}/other.parquet", "file://{}/other.parquet"])
def test_delta_files_in_another_folder_are_not_read(delta, path):
    write_deltalake(delta, numbers(0, 3))
    pq.write_table(numbers(3, 6), delta.parent / "other.parquet")
    commit(delta, {"add": first_action(delta, "add") | {"path": path.format(delta.parent)}})
    refused(delta, "names a file outside its folder.*other.parquet")


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (
            lambda delta: commit(delta, needs("madeUp")),
            "Delta Lake table that cannot be read.*madeUp.*Export",
        ),
        (lambda delta: strike_out(delta, [1], "p"), "deleted rows by an absolute path"),
        (lambda delta: (delta / f"_delta_log/{1:020}.json").unlink(), "cannot be read.*not contiguous"),
        (lambda delta: (delta / f"_delta_log/{2:020}.json").write_text("{]"), "cannot be read"),
        (lambda delta: (delta / first_action(delta, "add")["path"]).unlink(), "lacks its file .*parquet"),
    ],
    ids=["unknown feature", "vector elsewhere", "lost commit", "broken commit", "lost file"],
)
def test_delta_tables_that_cannot_be_read(delta, harm, message):
    for _ in range(3):
        write_deltalake(delta, numbers(0, 3), mode="append")
    harm(delta)
    refused(delta, message)


# Iceberg


@pytest.fixture
def catalog(tmp_path):
    with SqlCatalog("test", uri="sqlite:///:memory:", warehouse=tmp_path.as_uri()) as catalog:
        catalog.create_namespace("db")
        yield catalog


def iceberg(catalog, data, keys=(), **properties):
    table = catalog.create_table("db.table", data.schema, properties=properties)
    with table.update_spec() as spec:
        for key in keys:
            spec.add_identity(key)
    table.append(data)
    return table


def folder_of(table):
    return Path(table.location().removeprefix("file://"))


def add_deletes(table, path, content=DataFileContent.POSITION_DELETES, file_format=FileFormat.PARQUET):
    """Commit a file of deletes, which pyiceberg reads but has no call to write."""
    file = DataFile.from_args(
        content=content,
        file_path=path.as_uri(),
        file_format=file_format,
        partition=Record(),
        record_count=1,
        file_size_in_bytes=path.stat().st_size,
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ManifestWriterV2, "content", lambda _: ManifestContent.DELETES)
        with table.transaction() as change, change.update_snapshot().fast_append() as append:
            append.append_data_file(file)


@pytest.mark.parametrize(
    "properties",
    [
        {"format-version": "1"},
        {"commit.manifest-merge.enabled": "true", "commit.manifest.min-count-to-merge": "2"},
        {"write.object-storage.enabled": "true"},
    ],
    ids=["version 1", "merged manifests", "random folders"],
)
def test_iceberg_appends_come_oldest_first(catalog, properties):
    table = iceberg(catalog, numbers(0, 1), **properties)
    for start in range(1, 7):
        table.append(numbers(start, start + 1))
    assert rows(folder_of(table)) == {"x": [*range(7)]}
    refused(next(folder_of(table).rglob("*.parquet")), "is a part of an Iceberg table")


def test_iceberg_has_no_replaced_deleted_or_withdrawn_rows(catalog):
    table = iceberg(catalog, numbers(100, 105))
    table.overwrite(numbers(0, 5))
    table.delete("x = 1")
    good = table.current_snapshot().snapshot_id
    table.append(numbers(7, 9))
    table.manage_snapshots().rollback_to_snapshot(good).commit()
    assert rows(folder_of(table)) == {"x": [0, 2, 3, 4]}


@pytest.mark.parametrize("file_format", [FileFormat.PARQUET, FileFormat.PUFFIN])
def test_iceberg_positional_deletes_also_after_a_move(catalog, tmp_path, file_format):
    table = iceberg(catalog, numbers(0, 1000), **{"write.parquet.row-group-limit": "400"})
    [file], struck = (
        (task.file.file_path for task in table.scan().plan_files()),
        [[0, 299, 300], range(390, 810)],
    )
    table.append(numbers(1000, 1005))
    for i, positions in enumerate(struck):
        path = folder_of(table) / f"data/deletes-{i}"
        if file_format == FileFormat.PARQUET:
            pq.write_table(pa.table({"file_path": [file] * len(positions), "pos": [*positions]}), path, 100)
        else:
            vector = framed(roaring(positions))
            blob = {"type": "deletion-vector-v1", "fields": [], "snapshot-id": -1, "sequence-number": -1}
            blob |= {"offset": 4, "length": len(vector), "properties": {"referenced-data-file": file}}
            footer = json.dumps({"blobs": [blob]}).encode()
            path.write_bytes(b"PFA1".join([b"", vector, footer + struct.pack("<ii", len(footer), 0), b""]))
        add_deletes(table, path, file_format=file_format)
    expected = sorted({*range(1005)}.difference(*struck))
    assert sorted(table.scan().to_arrow()["x"].to_pylist()) == expected
    assert rows(folder_of(table).rename(tmp_path / "moved")) == {"x": expected}


def test_iceberg_columns_that_are_renamed_dropped_added_and_widened(catalog):
    inner = [{"p": 1, "q": 2, "r": 3}]
    columns = {"a": pa.array([1], pa.int32()), "b": [2], "gone": [3], "again": [4], "v": [[0.5, 1]]}
    table = iceberg(catalog, pa.table(columns | {"inner": inner, "list": [inner]}))
    with table.update_schema() as schema:
        schema.update_column("a", LongType()).rename_column("a", "first")
        schema.delete_column("gone").delete_column("again").delete_column("inner.r")
        schema.rename_column("inner.p", "s").rename_column("list.element.q", "t")
    with table.update_schema() as schema:
        schema.rename_column("b", "a").add_column("again", DoubleType())
    table.append(pa.table({"first": [2**40], "again": [0.5]}))
    found = rows(folder_of(table))
    assert found.pop("list") == [[{"p": 1, "t": 2, "r": 3}], None]  # pyiceberg makes the null an empty list
    assert found == table.scan(selected_fields=(*found,)).to_arrow().sort_by("first").to_pydict()
    assert [found[name] for name in ("first", "a", "again")] == [[1, 2**40], [2, None], [None, 0.5]]
    assert found["inner"] == [{"s": 1, "q": 2}, None]


def test_iceberg_files_without_ids_go_by_the_name_mapping(catalog):
    table = catalog.create_table("db.table", numbers(0, 1, Y=[5]).schema)
    pq.write_table(numbers(0, 1, Y=[5]), path := folder_of(table) / "old.parquet")
    table.add_files([str(path)])
    table.update_schema().rename_column("Y", "z").commit()
    assert rows(folder_of(table)) == {"x": [0], "z": [5]}
    table.transaction().remove_properties("schema.name-mapping.default").commit_transaction()
    refused(folder_of(table), "nothing says which columns .*old.parquet holds")


@pytest.mark.parametrize("are_stored", [True, False])
def test_iceberg_partition_values(catalog, are_stored):
    table = iceberg(catalog, numbers(0, 3, **KEYS), KEYS)
    for path in () if are_stored else folder_of(table).rglob("*.parquet"):
        pq.write_table(pq.ParquetFile(path).read(["x"]), path)
    assert by_x(rows(folder_of(table))) == {"x": [0, 1, 2], **KEYS}
    assert [*read_table(str(folder_of(table))).ignored] == [*KEYS]
    table.update_spec().remove_field("text").commit()
    assert [*read_table(str(folder_of(table))).ignored] == [*KEYS][1:]


def test_iceberg_rival_metadata_is_settled_by_naming_a_file(catalog):
    table = iceberg(catalog, numbers(0, 1))
    old = Path(table.metadata_location.removeprefix("file://"))
    table.append(numbers(1, 2))
    rival = shutil.copy(old, old.with_name("00002-failed.metadata.json"))
    refused(folder_of(table), "may be at .*00002-failed.* Name the .metadata.json file")
    assert rows(table.metadata_location) == {"x": [0, 1]}
    table.append(numbers(2, 3))
    assert rows(folder_of(table)) == {"x": [0, 1, 2]}

    rival.unlink()
    catalog.drop_table("db.table")
    table = iceberg(catalog, numbers(7, 8))
    refused(folder_of(table), "may be at")
    assert rows(table.metadata_location) == {"x": [7]}


def test_iceberg_metadata_as_hadoop_names_it(catalog):
    table = iceberg(catalog, numbers(0, 1))
    table.append(numbers(1, 2))
    for version, path in enumerate(sorted(folder_of(table).glob("metadata/*.json")), 8):
        path.rename(path.with_name(f"v{version}.metadata.json"))
    assert rows(folder_of(table)) == {"x": [0, 1]}


def test_iceberg_tables_that_cannot_be_read(catalog, tmp_path):
    table = iceberg(catalog, numbers(0, 3))
    pq.write_table(numbers(3, 6), tmp_path / "other.parquet")
    table.add_files([str(tmp_path / "other.parquet")])
    refused(folder_of(table), "names a file outside its folder.*other.parquet")
    table.delete("x >= 3")
    pq.write_table(numbers(1, 2), path := folder_of(table) / "deletes")
    add_deletes(table, path, file_format=FileFormat.ORC)
    refused(folder_of(table), "files in the format ORC. Export")
    add_deletes(table, path, DataFileContent.EQUALITY_DELETES)
    refused(folder_of(table), "equality deletes.* Export")


# Any kind of table


@pytest.fixture(params=["folders", "delta", "iceberg"])
def partitioned(request, tmp_path):
    """Writes rows as a table that is partitioned by `year`."""

    def write(data):
        if request.param == "iceberg":
            return folder_of(iceberg(request.getfixturevalue("catalog"), data, ["year"]))
        if request.param == "delta":
            write_deltalake(tmp_path / "table", data, partition_by="year", configuration=MAPPED)
        else:
            pq.write_to_dataset(data, tmp_path / "table", ["year"])
        return tmp_path / "table"

    return write


@pytest.fixture(params=["1000000", "0"], ids=["in memory", "in chunks"])
def _both_ways(request, monkeypatch):
    monkeypatch.setenv("DCLUSTER_LARGE_VALUES", request.param)


def blobs(n=180):
    rng, row = np.random.default_rng(0), np.arange(n)
    x, y = (rng.normal(size=(n, 2)) + np.array([[0, 0], [20, 0], [0, 20]])[row % 3]).T
    return pa.table({"id": row, "x": x, "y": y, "year": 2020 + row // 3 % 3})


@pytest.mark.usefixtures("_both_ways")
def test_a_partition_key_is_no_feature_unless_asked_for(partitioned):
    path = partitioned(blobs())
    plain = read_dataset(path)
    assert plain.feature_names == ("x", "y")
    [note] = (each for each in plain.treatment if "year" in each)
    assert all(words in note for words in ("partition key", "--nominal 'year'", "--numeric 'year'"))
    assert read_dataset(path, nominal=["year"]).feature_names[2:] == ("year=2020", "year=2021", "year=2022")
    assert read_dataset(path, target="year").class_names == ("2020", "2021", "2022")
    for asked in ({"numeric": ["year"]}, {"used": ["year"]}):
        dataset = read_dataset(path, id="id", **asked)
        assert_array_equal(np.asarray(dataset.X)[:, 2], 2020 + np.asarray(dataset.ids).astype(int) // 3 % 3)


def test_a_key_that_the_files_hold_too_is_no_feature(write, tmp_path):
    for year in (2020, 2021):
        write(pd.DataFrame({"year": [year], "x": [0.5]}).to_parquet(), f"table/year={year}/0.parquet")
    assert rows(tmp_path / "table") == {"year": [2020, 2021], "x": [0.5, 0.5]}
    assert [*read_table(str(tmp_path / "table")).ignored] == ["year"]
    assert not read_table(str(tmp_path / "table/year=2020")).ignored


@pytest.mark.usefixtures("_both_ways")
def test_blobs_are_found_and_a_model_finds_the_key_that_it_uses(partitioned):
    path = partitioned(blobs())
    frame = pd.DataFrame(rows(path))
    with pytest.warns(UserWarning, match="partition key"):
        labels = small.select(path).labels
    assert len({*zip(labels, frame.id % 3, strict=True)}) == len({*labels}) == 3
    model = small.select(frame[["x", "year"]], n_clusters=4, weights={"year": 9}).model
    assert_array_equal(model.predict(path), model.predict(frame))


@pytest.mark.usefixtures("_both_ways")
def test_a_model_of_an_array_does_not_count_the_key_as_a_column(partitioned):
    path = partitioned(blobs().drop_columns("id"))
    X = pd.DataFrame(rows(path))[["x", "y"]].to_numpy()
    model = small.select(X).model
    assert_array_equal(model.predict(path), model.predict(X))


def test_labels_may_be_partitioned_by_their_cluster(tmp_path):
    pq.write_table(blobs(), tmp_path / "data.parquet")
    pq.write_to_dataset(pa.table({"id": range(180), "cluster": [0, 1, 2] * 60}), tmp_path / "k", ["cluster"])
    found = read_labelings(tmp_path / "k", read_dataset(tmp_path / "data.parquet", id="id").rows())
    assert found["cluster"].tolist() == [0, 1, 2] * 60


def test_a_worker_reads_the_rows(partitioned, one_worker, monkeypatch):
    path = partitioned(blobs(900))
    held = read_dataset(path, target="year")
    monkeypatch.setenv("DCLUSTER_LARGE_VALUES", "0")
    with one_worker.as_current():
        lazy = read_dataset(path, target="year")
    assert lazy.X.npartitions > 2
    assert_array_equal(one_worker.compute(lazy.X).result(), held.X)
    assert_array_equal(one_worker.compute(lazy.y).result(), held.y)


def test_a_copy_is_read_where_it_is(partitioned, tmp_path, monkeypatch):
    path = partitioned(blobs(9))
    expected, memory = rows(path), fsspec.filesystem("memory")
    for file in filter(Path.is_file, path.rglob("*")):
        memory.pipe_file(f"{tmp_path}/{file.relative_to(path)}", file.read_bytes())
    path.rename(tmp_path / "a #1 [100%25]?")
    monkeypatch.chdir(tmp_path)
    for location in ("a #1 [100%25]?", "./a #1 [100%25]?/", f"memory://{tmp_path}/"):
        assert rows(location) == expected
    memory.rm(str(tmp_path), recursive=True)


def test_a_table_without_rows(delta, catalog):
    DeltaTable.create(delta, numbers(0, 1).schema)
    for path in (delta, folder_of(catalog.create_table("db.table", numbers(0, 1).schema))):
        with pytest.raises(InputError, match="has no rows"):
            read_dataset(path)


@pytest.mark.parametrize("part", ["data", "data/year=2020", "data/year=2020/a.parquet", "b.parquet", ".."])
@pytest.mark.parametrize(
    ("log", "kind"),
    [("_delta_log/0.json", "Delta Lake"), ("metadata/v1.metadata.json", "Iceberg"), (".hoodie/a", "Hudi")],
)
def test_a_path_inside_or_above_a_table_is_refused(write, tmp_path, log, kind, part):
    for name in ("data/year=2020/a.parquet", "b.parquet"):
        write(pd.DataFrame({"x": [1, 2]}).to_parquet(), f"table/{name}")
    write("", "table/metadata/notes.txt")
    path = (tmp_path / "table" / part).resolve()
    assert len(read_table(str(path)))
    write("{}", f"table/{log}")
    refused(path, kind)


def test_hudi_is_refused(write, tmp_path):
    for name in ("a.parquet", ".hoodie/hoodie.properties", "_delta_log/0.json"):
        write("", f"table/{name}")
    refused(tmp_path / "table", "Hudi.*Export")


@pytest.mark.parametrize(
    ("log", "module", "library"),
    [("_delta_log/0.json", "delta", "deltalake"), ("metadata/v1.metadata.json", "iceberg", "pyiceberg.io")],
)
def test_without_the_libraries_the_extra_is_named(write, tmp_path, monkeypatch, log, module, library):
    write("{}", log)
    monkeypatch.delitem(sys.modules, f"dcluster.data.formats.{module}", raising=False)
    monkeypatch.setitem(sys.modules, library, None)
    refused(tmp_path, "extra 'lakes'")


def test_plain_parquet_does_not_import_the_libraries(tmp_path):
    pq.write_to_dataset(blobs(9), tmp_path, ["year"])
    code = "import sys, dcluster.data.formats as f; f.read_table(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True).split()
    assert not {"deltalake", "pyiceberg"} & {*modules}
