"""Datasets with equal features are one piece of evidence, whatever their names and labels."""

from collections.abc import Sequence
from typing import TypeVar

import pandas as pd

from dcluster.analysis import Tables

Values = TypeVar("Values", pd.Series, pd.DataFrame)


def has_targets(tables: Tables) -> bool:
    """Whether any dataset has true classes."""
    return len(tables.query("from datasets where n_classes > 0 limit 1")) > 0


def originals(tables: Tables) -> pd.Series:
    """By dataset, the first name among those with its features, which may be its own."""
    names = tables.query("""
        select dataset, if(data_hash is null, dataset, min(dataset) over (partition by data_hash)) as original
        from datasets order by dataset
    """)
    return names.set_index("dataset")["original"]


def count_once(values: Values, original: pd.Series) -> Values:
    """Numbers indexed by dataset, with the mean of those that have the same `original`, under that name."""
    ordered = values.sort_index(kind="stable")
    return ordered.groupby(pd.Index(original_of(ordered.index, original), name="dataset")).mean()


def original_of(datasets: Sequence[str] | pd.Index | pd.Series, original: pd.Series) -> list[str]:
    """The `original` of each of some datasets."""
    known = original.to_dict()
    return [known.get(name, name) for name in datasets]


def by_method(rows: pd.DataFrame, method: str, value: str, original: pd.Series) -> pd.DataFrame:
    """Rows of dataset, `method` and `value` as a table of distinct datasets by methods."""
    return count_once(rows.pivot(index="dataset", columns=method, values=value).astype(float), original)
