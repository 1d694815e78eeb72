"""Delta Lake, Iceberg and Hudi tables, and folders of partitions."""

import json

import pandas as pd
import pytest

from dcluster.data.formats import read_table
from dcluster.errors import InputError


@pytest.mark.parametrize("part", ["", "data", "data/year=2020"])
@pytest.mark.parametrize(
    ("log", "kind"),
    [("_delta_log/0.json", "Delta Lake"), ("metadata/v1.metadata.json", "Iceberg"), (".hoodie/a", "Hudi")],
)
def test_a_table_that_keeps_old_versions_is_refused(write, tmp_path, log, kind, part):
    write(pd.DataFrame({"x": [1, 2]}).to_parquet(), "table/data/year=2020/a.parquet")
    assert len(read_table(str(tmp_path / "table" / part))) == 2
    write("{}", f"table/{log}")
    with pytest.raises(InputError, match=kind):
        read_table(str(tmp_path / "table" / part))


@pytest.fixture
def two_parts(write, tmp_path):
    for x in (1, 2):
        write(pd.DataFrame({"x": [x]}).to_parquet(), f"table/data/part {x}.parquet")
    return str(tmp_path / "table")


def action(kind, part, **more):
    return {kind: {"path": f"data/part%20{part}.parquet", **more}}


@pytest.mark.parametrize(
    ("later", "is_current"),
    [
        ([action("add", 2)], True),
        ([action("add", 3), action("remove", 3), action("add", 2)], True),
        ([action("remove", 1), action("add", 2)], False),
        ([action("add", 2, deletionVector={"cardinality": 1})], False),
        ([action("add", 2), action("add", 3)], False),
        ([], False),
    ],
    ids=["appended", "vacuumed", "replaced", "deleted rows", "a lost file", "an uncommitted file"],
)
@pytest.mark.parametrize("first", ["0.json", "0.checkpoint.parquet"])
def test_a_delta_table_is_read_if_all_its_files_are_current(write, two_parts, first, later, is_current):
    start = action("add", 1)
    write(
        json.dumps(start) if "json" in first else pd.DataFrame([start]).to_parquet(),
        f"table/_delta_log/{first}",
    )
    write("\n".join(map(json.dumps, later)), "table/_delta_log/1.json")
    if is_current:
        assert read_table(two_parts).column("x").to_pylist() == [1, 2]
    else:
        with pytest.raises(InputError, match="Delta Lake"):
            read_table(two_parts)


def test_an_iceberg_table_is_read_if_all_its_files_are_current(write, two_parts):
    def commit(version, files, deletions):
        summary = {"total-data-files": files, "total-delete-files": deletions}
        table = {"current-snapshot-id": 7, "snapshots": [{"snapshot-id": 7, "summary": summary}]}
        write(json.dumps(table), f"table/metadata/v{version}.metadata.json")

    for version, totals in ((8, ("1", "0")), (9, ("2", "1"))):
        commit(version, *totals)
        with pytest.raises(InputError, match="Iceberg"):
            read_table(two_parts)
    commit(10, "2", "0")
    assert read_table(two_parts).column("x").to_pylist() == [1, 2]
