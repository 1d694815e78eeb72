"""DuckDB over the files that a manifest lists."""

import glob
import tempfile
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

import duckdb
import pyarrow as pa

from dcluster.errors import RunError
from dcluster.store import layout
from dcluster.store.folder import Folder
from dcluster.store.manifest import Manifest
from dcluster.store.tables import FLAG, INT, REAL, TABLES, TEXT
from dcluster.text import sql_name, sql_text

_SQL_TYPES = {
    TEXT: "varchar",
    INT: "bigint",
    REAL: "double",
    FLAG: "boolean",
    pa.int32(): "integer",
    pa.timestamp("us", "UTC"): "timestamptz",
}


def table_names(manifest: Manifest) -> list[str]:
    """The public tables: the grid's, then the analyses'."""
    internal = {*layout.WORK, *layout.JOB}
    return [*TABLES, *sorted({*manifest.parts, *manifest.published} - internal - set(TABLES))]


def derived_tables(manifest: Manifest) -> list[str]:
    """The tables that a copy lacks, and that follow from those that it has."""
    derived: list[str] = []
    for name, (basis, _) in () if manifest.parts else layout.DERIVED.items():
        if name not in manifest.published and basis in (*manifest.published, *derived):
            derived.append(name)
    return derived


def connect(folder: Folder, manifest: Manifest) -> duckdb.DuckDBPyConnection:
    """A database with a view for each public table: of its folder if that is current, else of the journal."""
    connection = _empty_database(folder)
    _add_tables(connection, folder, manifest)
    return connection


def connect_all(folders: Mapping[Folder, Manifest]) -> duckdb.DuckDBPyConnection:
    """A database in which each public table has the rows of all folders, after a column `folder`."""
    connection, selects = _empty_database(*folders), defaultdict(list)
    for number, (folder, manifest) in enumerate(folders.items()):
        connection.execute(f"attach ':memory:' as folder{number}; use folder{number}")
        _add_tables(connection, folder, manifest)
        for name in map(sql_name, table_names(manifest)):
            selects[name].append(f"select {sql_text(folder.shown)} as folder, * from folder{number}.{name}")
    connection.execute("use memory")
    for name, each in selects.items():
        connection.execute(f"create view {name} as {' union all by name '.join(each)}")
    return connection


def connect_journal(folder: Folder, manifest: Manifest) -> duckdb.DuckDBPyConnection:
    """A database with the schema `journal` alone."""
    connection = _empty_database(folder)
    _add_journal(connection, folder, manifest)
    return connection


def connect_journals(folders: Mapping[Folder, Manifest]) -> duckdb.DuckDBPyConnection:
    """A database whose schema `sources` has the rows of all journals. `folder` numbers those from 0."""
    connection = _empty_database(*folders)
    for number, (folder, manifest) in enumerate(folders.items()):
        connection.execute(f"attach ':memory:' as folder{number}; use folder{number}")
        _add_journal(connection, folder, manifest)
    connection.execute("use memory; create schema sources")
    for name in map(sql_name, layout.WORK | layout.JOB):
        each = (f"select {n} as folder, * from folder{n}.journal.{name}" for n in range(len(folders)))
        connection.execute(f"create view sources.{name} as {' union all by name '.join(each)}")
    return connection


@contextmanager
def explained(*folders: Folder) -> Iterator[None]:
    """Turn a lost file, an unreachable store or a full disk into one message."""
    try:
        yield
    except (duckdb.IOException, duckdb.InvalidInputException, OSError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        shown = " or ".join(folder.shown for folder in folders)
        raise RunError(
            f"Cannot read the files of {shown}: {cause}. If one is damaged, a run into its folder repairs it."
        ) from error


def view_sql(name: str) -> str:
    """The query that derives one of the grid's tables from the journal."""
    return f"select {', '.join(map(sql_name, TABLES[name].names))} {layout.VIEWS[name]}"


def _empty_database(*folders: Folder) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": f"{tempfile.gettempdir()}/dcluster-sql-{uuid.uuid4().hex}",
        }
    )
    connection.execute("set enable_progress_bar = false; set global TimeZone = 'UTC'")
    for filesystem in {type(folder.fs): folder.fs for folder in folders if not folder.is_local}.values():
        connection.register_filesystem(filesystem)
    return connection


def _add_tables(connection: duckdb.DuckDBPyConnection, folder: Folder, manifest: Manifest) -> None:
    if not manifest.published.keys() >= TABLES.keys():
        _add_journal(connection, folder, manifest)
    for name in table_names(manifest):
        if name in manifest.published:
            source = _migrated(connection, name, _scan(folder, manifest.published[name]))
        elif name in TABLES:
            source = view_sql(name)
        else:
            source = _scan(folder, manifest.parts[name])
        connection.execute(f"create view {sql_name(name)} as {source}")
    for name in derived_tables(manifest):
        columns = ", ".join(map(sql_name, TABLES[name].names))
        source = f"{_no_rows(TABLES[name])} union all by name ({layout.DERIVED[name][1]})"
        connection.execute(f"create or replace view {sql_name(name)} as select {columns} from ({source})")


def _add_journal(connection: duckdb.DuckDBPyConnection, folder: Folder, manifest: Manifest) -> None:
    """Parts are read by column name. A column that a part lacks is null."""
    connection.execute("create schema journal")
    for name, schema in (layout.WORK | layout.JOB).items():
        source = _no_rows(schema)
        if manifest.parts.get(name):
            source = f"from ({source} union all by name {_scan(folder, manifest.parts[name])})"
            if key := layout.KEYS.get(name):
                source += f" qualify row_number() over (partition by {key} order by attempt desc) = 1"
        connection.execute(f"create view journal.{sql_name(name)} as {source}")
    connection.execute(f"create view journal.cells as {layout.CELLS}")
    connection.execute(f"create view journal.labelled as {layout.LABELLED}")


def _no_rows(schema: pa.Schema) -> str:
    nulls = (f"null::{_sql_type(column.type)} as {sql_name(column.name)}" for column in schema)
    return f"select {', '.join(nulls)} where false"


def _sql_type(kind: pa.DataType) -> str:
    return f"{_sql_type(kind.value_type)}[]" if pa.types.is_list(kind) else _SQL_TYPES[kind]


def _migrated(connection: duckdb.DuckDBPyConnection, name: str, source: str) -> str:
    """A published table, with the columns that were added since it was written."""
    for column, expression in layout.ADDED.get(name, {}).items():
        if column not in connection.sql(source).columns:
            source = f"select *, {expression} as {sql_name(column)} from ({source}) old"
    return source


def _scan(folder: Folder, files: Iterable[str]) -> str:
    paths = (folder.path(file) for file in files)
    patterns = map(glob.escape if folder.is_local else folder.fs.unstrip_protocol, paths)
    literals = ", ".join(map(sql_text, patterns))
    return f"select * from read_parquet([{literals}], hive_partitioning = false, union_by_name = true)"


def fetch(connection: duckdb.DuckDBPyConnection, sql: str, params: object = None) -> pa.Table:
    """A query's rows. DuckDB's 128-bit sums become ordinary numbers."""
    relation = connection.sql(sql, params=params)
    table = pa.table({}) if relation is None else relation.to_arrow_table()
    for position, column in enumerate(table.schema):
        if pa.types.is_decimal(column.type):
            plain = pa.int64() if column.type.scale == 0 else pa.float64()
            table = table.set_column(position, column.name, table.column(position).cast(plain))
    return table
