"""Stored tables in, result tables out. Nothing here fits a clustering."""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Protocol

import pandas as pd
import pyarrow as pa


class Tables(Protocol):
    """Stored results, as `dcluster.Results` offers them."""

    def query(self, sql: str) -> pd.DataFrame: ...

    def table(self, name: str) -> pd.DataFrame: ...


@dataclass(frozen=True)
class Finding:
    """A small table for the summary that ends a run, with a sentence or two on how to read it."""

    title: str
    table: pd.DataFrame
    note: str = ""


@dataclass(frozen=True)
class Analysis:
    """An analysis. Name it `ANALYSIS` in any module or subpackage of `analysis`, and every run has it.

    Attributes:
        schemas: The tables that it makes.
        compute: Makes them from the grid's tables and the job's seed, whatever the order of the rows.
            A table that the job lacks the input for may be left out. Undeclared columns are ignored.
        summarize: Reads the stored tables for the run's summary.
        version: Raise it when the same input gives other tables.
    """

    schemas: Mapping[str, pa.Schema]
    compute: Callable[[Tables, int], Mapping[str, pd.DataFrame]]
    summarize: Callable[[Tables], list[Finding]]
    version: int = 1

    def run(self, tables: Tables, seed: int) -> dict[str, pa.Table]:
        """Every table of `schemas`, with just its declared columns."""
        frames = self.compute(tables, seed)
        return {
            name: pa.Table.from_pandas(frames[name], schema, preserve_index=False)
            if len(frames.get(name, ()))
            else schema.empty_table()
            for name, schema in self.schemas.items()
        }


def analyses() -> dict[str, Analysis]:
    """Every analysis, by the name of its module."""
    modules = {m.name: import_module(f"{__name__}.{m.name}") for m in pkgutil.iter_modules(__path__)}
    return {name: module.ANALYSIS for name, module in modules.items() if hasattr(module, "ANALYSIS")}
