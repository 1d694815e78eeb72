"""Reading results, finished or not."""

import os
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import duckdb
import pandas as pd
import pyarrow as pa

from dcluster.errors import InputError, RunError, suggest
from dcluster.store import sql as database
from dcluster.store.activity import activity
from dcluster.store.folder import Folder
from dcluster.store.manifest import MANIFEST, Manifest, load_manifest

STATUSES = ("ok", "failed", "crashed", "timeout", "skipped")

_STATUS_SQL = f"""
    select dataset, count(fit_id) as planned,
           {", ".join(f"count(*) filter (f.status = '{status}') as {status}" for status in STATUSES)},
           count(fit_id) - count(f.status) as pending
    from datasets left join plan using (dataset) left join (select fit_id, status from fits) f using (fit_id)
    group by dataset order by dataset
"""


class Results:
    """The tables of a results folder. Each call sees all that is committed by then."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._folder = Folder(path)
        self._database: tuple[Manifest, duckdb.DuckDBPyConnection] | None = None
        self._manifest()

    @property
    def path(self) -> str:
        """Where the results are."""
        return self._folder.shown

    @property
    def tables(self) -> list[str]:
        """The names of the tables."""
        return database.table_names(self._manifest())

    @property
    def finished(self) -> bool:
        """Whether the latest job is computed, analysed and published."""
        return self._manifest().finished

    @property
    def state(self) -> str:
        """Whether the latest run is "running", has "finished", or "stopped" before its end."""
        return activity(self._folder).state

    def query(self, sql: str, params: Sequence[Any] | Mapping[str, Any] | None = None) -> pd.DataFrame:
        """Run DuckDB SQL over the tables. `params` fills its `?` or `$name` placeholders."""
        return self._fetch(sql, params).to_pandas()

    def table(self, name: str) -> pd.DataFrame:
        """A whole table."""
        if name not in self.tables:
            raise InputError(f"There is no table {name!r}. {suggest(name, self.tables)}")
        return self.query(f"from {database.quote(name)}")

    def status(self) -> pd.DataFrame:
        """Fits by dataset: planned = ok + failed + crashed + timeout + skipped + pending."""
        return self.query(_STATUS_SQL)

    def __repr__(self) -> str:
        return f"Results({self.path!r})"

    def _repr_html_(self) -> str:
        """In a notebook: the fits by dataset, and the names of the tables."""
        heading = f"{self.path}: {self.state}"
        table = self.status().to_html(index=False, max_rows=100)
        return f"<p><b>{escape(heading)}</b></p>{table}<p>Tables: {escape(', '.join(self.tables))}</p>"

    def _manifest(self) -> Manifest:
        manifest = load_manifest(self._folder)
        if manifest is None:
            raise InputError(f"There are no dcluster results in {self.path}: it has no {MANIFEST}.")
        return manifest

    def _fetch(self, sql: str, params: object) -> pa.Table:
        if not sql.strip(" \t\r\n;"):
            raise InputError("The query is empty.")
        while True:
            manifest = self._manifest()
            opened = False
            try:
                if self._database is None or self._database[0] != manifest:
                    self._database = manifest, database.connect(self._folder, manifest)
                opened = True
                return database.fetch(self._database[1].cursor(), sql, params)
            except (duckdb.Error, OSError) as error:
                if self._manifest() != manifest:
                    continue  # a run merged or replaced the files while they were being read
                if opened:
                    raise InputError(f"The query failed. {error}") from None
                cause = str(error).partition("\n")[0]
                raise RunError(f"A file of {self.path} is missing or damaged. {cause}") from None


def open_results(path: str | os.PathLike[str]) -> Results:
    """Open the results of a run, on disk or at an fsspec URL such as s3://bucket/study."""
    return Results(path)
