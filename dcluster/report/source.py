"""The tables that a report reads."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

from dcluster.analysis import analyses
from dcluster.store import Results
from dcluster.text import sql_name


class Source:
    """A run's tables. The analyses' tables that a copy, or an unfinished or older run, lacks are computed."""

    def __init__(self, results: Results) -> None:
        self.results = results
        self.finished = results.finished
        self.is_selection = len(self.query("from profiles limit 1")) > 0  # of `select`, on a user's data
        self._provisional: dict[str, pd.DataFrame] = {}
        for analysis in analyses().values():
            stored = analysis.schemas.keys() & results.tables if self.finished else set()
            if not all(self._has_columns(name, analysis.schemas[name]) for name in stored):
                stored = set()
            if lacking := analysis.schemas.keys() - stored:
                made = analysis.run(results, 0)
                for name in lacking:
                    self._provisional[name] = made[name].replace_schema_metadata().to_pandas()

    def _has_columns(self, name: str, schema: pa.Schema) -> bool:
        return set(schema.names) <= set(self.query(f"from {sql_name(name)} limit 0"))

    def query(self, sql: str, params: Sequence[Any] | None = None) -> pd.DataFrame:
        """SQL over the grid's tables. Those of an analysis are read with `table`."""
        return self.results.query(sql, params)

    def table(self, name: str, **equal: str | bool | None) -> pd.DataFrame:
        """The rows of any table whose columns have the given values. A null `collection` becomes empty."""
        if name in self._provisional:
            rows = self._provisional[name]
            for column, value in equal.items():
                rows = rows[rows[column].isna() if value is None else rows[column] == value]
        else:
            conditions = "".join(f" and {sql_name(column)} is not distinct from ?" for column in equal)
            rows = self.query(f"from {sql_name(name)} where true{conditions}", list(equal.values()))
        return rows.reset_index(drop=True).fillna({"collection": ""})
