"""Reading results, finished or not."""

import os
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from itertools import chain
from typing import Any, Literal

import duckdb
import pandas as pd
import pyarrow as pa

from dcluster.aliases import Location
from dcluster.errors import DamageError, InputError, RunError, suggest
from dcluster.store import sql as database
from dcluster.store.activity import activity
from dcluster.store.copies import copied_tables
from dcluster.store.damage import check_tables
from dcluster.store.folder import Folder
from dcluster.store.manifest import EMPTY, MANIFEST, Manifest, load_manifest, require_manifest
from dcluster.store.tables import TABLES
from dcluster.text import sql_name

STATUSES = ("ok", "failed", "crashed", "timeout", "skipped")

_STATUS_SQL = f"""
    select {{keys}}, count(fit_id) as planned,
           {", ".join(f"count(*) filter (f.status = '{status}') as {status}" for status in STATUSES)},
           count(fit_id) - count(f.status) as pending
    from datasets left join plan using ({{keys}})
    left join (select {{keys}}, fit_id, status from fits) f using ({{keys}}, fit_id)
    group by {{keys}} order by {{keys}}
"""

_MISTAKES = duckdb.ParserException, duckdb.BinderException, duckdb.CatalogException  # in a query's text


class Results:
    """The tables of a results folder, or of several. Get one from `run`, `merge` or `open_results`.

    Each call sees all that is committed by then, so a run can be read while it goes on.

    Parameters
    ----------
    path : path or list of path
        As for `open_results`.

    Examples
    --------
    >>> import dcluster
    >>> job = {"datasets": [{"builtin": "iris"}], "algorithms": [{"name": "ward"}], "indices": []}
    >>> results = dcluster.run(job, out="study", workers=1, progress=False)
    >>> results.path, results.state, results.finished, "fits" in results.tables
    ('study', 'finished', True, True)
    >>> results.status()
      dataset  planned  ok  failed  crashed  timeout  skipped  pending
    0    iris        1   1       0        0        0        0        0
    >>> results.table("datasets")["n_rows"].tolist()
    [150]
    >>> results.query("select algorithm, n_clusters from fits where dataset = ?", ["iris"])
      algorithm  n_clusters
    0      ward           2
    """

    def __init__(self, path: Location | Iterable[Location]) -> None:
        self._are_several = not isinstance(path, str | os.PathLike)
        self._folders = [Folder(path)] if isinstance(path, str | os.PathLike) else distinct_folders(path)
        self._database: tuple[dict[Folder, Manifest], duckdb.DuckDBPyConnection] | None = None
        self._manifests()

    @property
    def path(self) -> str:
        """Where the results are."""
        return ", ".join(folder.shown for folder in self._folders)

    @property
    def tables(self) -> list[str]:
        """The names of the tables."""
        return [*dict.fromkeys(chain(*map(database.table_names, self._manifests().values())))]

    @property
    def finished(self) -> bool:
        """Whether the latest job is computed, analysed and published."""
        return all(manifest.finished for manifest in self._manifests().values())

    @property
    def state(self) -> Literal["running", "stopped", "finished"]:
        """Whether the latest run is "running", has "finished", or "stopped" before its end."""
        states = (activity(folder).state for folder in self._folders)
        return min(states, key=["running", "stopped", "finished"].index)

    def query(self, sql: str, params: Sequence[Any] | Mapping[str, Any] | None = None) -> pd.DataFrame:
        """Run SQL over the tables.

        Parameters
        ----------
        sql : str
            A query in DuckDB's dialect, which may name any of `tables`.
        params : sequence or mapping, default=None
            The values of its `?` or `$name` placeholders.

        Returns
        -------
        rows : DataFrame
            What the query gives.

        Raises
        ------
        InputError
            The query is wrong.
        RunError
            A file cannot be read.
        """
        return self._fetch(sql, params).to_pandas()

    def table(self, name: str) -> pd.DataFrame:
        """Read a whole table.

        Parameters
        ----------
        name : str
            One of `tables`.

        Returns
        -------
        rows : DataFrame
            All of its rows.
        """
        if name not in self.tables:
            raise InputError(f"There is no table {name!r}. {suggest(name, self.tables)}")
        return self.query(f"from {sql_name(name)}")

    def status(self) -> pd.DataFrame:
        """Count the fits of each dataset by their outcome.

        Returns
        -------
        counts : DataFrame
            A row for each `dataset`. `planned` is the sum of `ok`, `failed`, `crashed`, `timeout`, `skipped`
            and `pending`.
        """
        return self.query(_STATUS_SQL.format(keys="folder, dataset" if self._are_several else "dataset"))

    def __repr__(self) -> str:
        return f"Results({[folder.shown for folder in self._folders] if self._are_several else self.path!r})"

    def _repr_html_(self) -> str:
        """In a notebook: the fits by dataset, and the names of the tables."""
        heading = f"{self.path}: {self.state}"
        table = self.status().to_html(index=False, max_rows=100)
        return f"<p><b>{escape(heading)}</b></p>{table}<p>Tables: {escape(', '.join(self.tables))}</p>"

    def _manifests(self) -> dict[Folder, Manifest]:
        return {folder: _readable(folder) for folder in self._folders}

    def _connect(self, manifests: dict[Folder, Manifest]) -> duckdb.DuckDBPyConnection:
        for folder, manifest in manifests.items():
            check_tables(folder, manifest, quick=True)
        if self._are_several:
            return database.connect_all(manifests)
        return database.connect(self._folders[0], manifests[self._folders[0]])

    def _fetch(self, sql: str, params: object) -> pa.Table:
        if not sql.strip(" \t\r\n;"):
            raise InputError("The query is empty.")
        while True:
            manifests = self._manifests()
            opened = False
            try:
                if self._database is None or self._database[0] != manifests:
                    self._database = manifests, self._connect(manifests)
                opened = True
                return database.fetch(self._database[1].cursor(), sql, params)
            except (duckdb.Error, OSError, UnicodeError, DamageError) as error:
                if self._manifests() != manifests:
                    continue  # a run merged or replaced the files while they were being read
                if not (opened and isinstance(error, _MISTAKES)):
                    for folder, manifest in manifests.items():
                        check_tables(folder, manifest, quick=False)
                if opened:
                    raise InputError(f"The query failed. {error}") from None
                cause = str(error).partition("\n")[0]
                raise RunError(f"Cannot read the files of {self.path}. {cause}") from None


def open_results(path: Location | Iterable[Location]) -> Results:
    """Open the results of a run, finished or not.

    Parameters
    ----------
    path : path or list of path
        A folder on disk, or an fsspec URL such as "s3://bucket/study". A copy of just the table folders opens
        too. Given a list of folders, each table has the rows of all, and a first column `folder` that tells
        them apart.

    Returns
    -------
    results : `Results`
        Their tables.

    Raises
    ------
    InputError
        A folder holds no results.

    Examples
    --------
    >>> import dcluster
    >>> job = {"datasets": [{"builtin": "iris"}], "algorithms": [{"name": "ward"}], "indices": []}
    >>> _ = dcluster.run(job, out="study", workers=1, progress=False)
    >>> dcluster.open_results("study").table("fits")["algorithm"].tolist()
    ['ward']
    """
    return Results(path)


def distinct_folders(paths: Iterable[Location]) -> list[Folder]:
    """At least one folder, and each once, under the first of its names."""
    folders: dict[str, Folder] = {}
    for folder in map(Folder, paths):
        folders.setdefault(folder.location.rstrip("/"), folder)
    if not folders:
        raise InputError("The list of results folders is empty.")
    return [*folders.values()]


def absent_tables(folder: Folder) -> list[str]:
    """The grid's tables that read as empty because the folder is a copy without them."""
    manifest = load_manifest(folder)
    if not (copy := copied_tables(folder, manifest)):
        return []
    listed = manifest.published if manifest else {}
    empty = [name for name, files in listed.items() if files[0].startswith(EMPTY)]
    return [name for name in TABLES if name not in {*copy.published, *database.derived_tables(copy), *empty}]


def _readable(folder: Folder) -> Manifest:
    manifest = load_manifest(folder)
    if (manifest := copied_tables(folder, manifest) or manifest) is None:
        require_manifest(folder)
        raise InputError(
            f"There are no dcluster results in {folder.shown}: it has no {MANIFEST}, and no table's folder."
        )
    return manifest
