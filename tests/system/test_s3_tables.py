"""Delta Lake and Iceberg tables on a real S3 server."""

import pytest

from tests.system.test_s3 import python, s3  # noqa: F401

pytestmark = pytest.mark.system

WRITE = {
    "delta": """
        from deltalake import DeltaTable, write_deltalake
        url, options = "s3://study/delta", {"allow_http": "true", "region": "us-east-1"}
        mapped = {"delta.columnMapping.mode": "name"}
        write_deltalake(url, data, partition_by="year", configuration=mapped, storage_options=options)
        DeltaTable(url, storage_options=options).create_checkpoint()
        DeltaTable(url, storage_options=options).delete("id < 30")
        DeltaTable(url, storage_options=options).alter.drop_columns("gone")
        """,
    "iceberg": """
        from pyiceberg.catalog.sql import SqlCatalog
        options = {"py-io-impl": "pyiceberg.io.fsspec.FsspecFileIO", "s3.region": "us-east-1"}
        catalog = SqlCatalog("test", uri="sqlite:///:memory:", **options)
        catalog.create_namespace("db")
        table = catalog.create_table("db.table", data.schema, "s3a://study/iceberg")
        table.update_spec().add_identity("year").commit()
        table.append(data)
        table.delete("id < 30")
        table.update_schema().delete_column("gone").commit()
        """,
}
DATA = """
        import numpy, pyarrow
        row = numpy.arange(330)
        x, y, gone = numpy.random.default_rng(0).normal(size=(3, 330)) + 30 * numpy.eye(3)[:, row % 3]
        data = pyarrow.table({"id": row, "x": x, "y": y, "gone": gone, "year": 2020 + row // 3 % 2})
        """


@pytest.mark.parametrize("kind", WRITE)
def test_a_table_is_read_whole_or_by_workers(s3, kind):  # noqa: F811
    python(s3, DATA + WRITE[kind])
    url = f"s3://study/{kind}"
    said = s3.run("dcluster", "select", url, "--id", "id", "--out", kind).output
    assert "'gone'" not in said
    assign = ["dcluster", "assign", kind, url]
    whole = s3.run(*assign).stdout
    assert whole == s3.run(*assign, "--workers", 1, DCLUSTER_LARGE_VALUES="0").stdout
    rows = [line.split(",") for line in whole.splitlines()[1:]]
    assert sorted(int(row[0]) for row in rows) == [*range(30, 330)]
    assert len({(int(row[0]) % 3, row[1]) for row in rows}) == len({row[1] for row in rows}) == 3
