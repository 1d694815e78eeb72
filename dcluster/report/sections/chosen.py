"""What the sections on `select`'s result read. A job, or an older folder, has only the means of features."""

from functools import cached_property

import numpy as np
import pandas as pd

from dcluster.report.scatter import on_view, sampled_labels
from dcluster.report.source import Source

_VIOLATED = """
    select a, b, link, labels[a + 1] as "cluster of a", labels[b + 1] as "cluster of b"
    from constraints, (select labels from labels where fit_id = $1)
    where constraint_set = $2
      and (link = 'must-link') <> (labels[a + 1] = labels[b + 1] and labels[a + 1] >= 0)
    order by link desc, a, b
"""
_VIOLATED_IN_SAMPLE = """
    select a, b, link, one.cluster as "cluster of a", other.cluster as "cluster of b"
    from constraints join sample one on one.row = a join sample other on other.row = b
    where (link = 'must-link') <> (one.cluster = other.cluster and one.cluster >= 0)
    order by link desc, a, b
"""


class StoredChoice:
    """The one choice of some results."""

    def __init__(self, source: Source) -> None:
        self._source, self.choice = source, source.table("choices").iloc[0]
        self._is_described = "descriptions" in source.results.tables
        self._n_rows = int(source.table("datasets").n_rows.iloc[0])

    @cached_property
    def sample(self) -> pd.DataFrame:
        """The rows on which it was made, or none if those were all."""
        return self._source.table("sample") if "sample" in self._source.results.tables else pd.DataFrame()

    @cached_property
    def edits(self) -> pd.DataFrame:
        return self._source.table("edits") if "edits" in self._source.results.tables else pd.DataFrame()

    @cached_property
    def clusters(self) -> pd.DataFrame:
        """The table `descriptions`, or its first four columns."""
        if self._is_described:
            return self._source.table("descriptions")
        sizes = self._source.query("select distinct cluster, n_rows from profiles order by cluster")
        return sizes.assign(name=sizes.cluster.map("cluster {}".format), share=sizes.n_rows / self._n_rows)

    @property
    def n_outliers(self) -> int:
        return self._n_rows - int(self.clusters.n_rows.sum())

    @cached_property
    def traits(self) -> pd.DataFrame:
        """By `cluster` and `label`: the `column`, a value as `text`, and an `effect` from -1 to 1."""
        if self._is_described:
            return self._source.query("select *, concat_ws(': ', \"column\", category) as label from traits")
        means = self._source.table("profiles")
        is_vector = self.choice["view"] in ("principal", "smoothed", "embedded")
        if is_vector or self.choice.metric == "precomputed":
            means = means[:0]  # The entries of a vector explain nothing.
        texts = [f"{mean:z.4g}" for mean in means["mean"]]
        return means.assign(
            label=means.feature, column=means.feature, text=texts, effect=np.tanh(means.effect / 2)
        )

    @cached_property
    def points(self) -> pd.DataFrame:
        """The table `sketch`, or the same columns on principal axes."""
        if self._is_described:
            return self._source.table("sketch")
        points = on_view(self._source.table("points"), self.choice["view"])
        labels = sampled_labels(self._source, [self.choice.fit_id])[self.choice.fit_id]
        return points.assign(cluster=labels, method=np.where(points.projected, "principal", "plain"))

    @cached_property
    def violated(self) -> pd.DataFrame:
        """The constraints that it breaks, with rows by position."""
        if len(self.sample):
            return self._source.query(_VIOLATED_IN_SAMPLE)
        given = None if pd.isna(self.choice.constraint_set) else int(self.choice.constraint_set)
        return self._source.query(_VIOLATED, [self.choice.fit_id, given])

    def ids(self, rows: pd.Series) -> np.ndarray:
        """What the user calls those rows."""
        if len(self.sample):
            return self.sample.set_index("row").id[rows].to_numpy()
        if "assignments" not in self._source.results.tables:
            return rows.to_numpy()
        return self._source.query("select #1 from assignments").iloc[:, 0].to_numpy()[rows]
