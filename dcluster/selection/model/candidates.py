"""How the pool's candidates place rows that they never saw."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from dcluster.algorithms.common.rules import Rule
from dcluster.data.tables.sampling import sample_rows
from dcluster.distances.nearest import NearestRows
from dcluster.selection.choice.ensemble import RowBatch
from dcluster.selection.pool.fits import Recipe
from dcluster.selection.pool.pool import COMPARED_ROWS, Pool
from dcluster.selection.views.views import Transformer


@dataclass(frozen=True, eq=False)
class ByRule:
    """A candidate with a rule of its own, such as the centres of k-means."""

    view: str
    rule: Rule


@dataclass(frozen=True, eq=False)
class ByNearest:
    """A candidate without one. A row gets the label of the nearest row in the fit's `sample`."""

    view: str
    sample: int
    labels: np.ndarray


@dataclass(frozen=True, eq=False)
class Candidates:
    """Some of a pool's candidates, with what they need of the fitted data.

    Attributes:
        scalers: Of each view that is used.
        rows: Fitted rows, encoded: those of the largest sample.
        samples: By the most rows that a sample may have, the positions of its rows in `rows`.
        placers: By the candidate's position in the pool.
    """

    scalers: Mapping[str, Transformer]
    rows: np.ndarray
    samples: Mapping[int, np.ndarray]
    placers: Mapping[int, ByRule | ByNearest]

    @classmethod
    def of(cls, pool: Pool, wanted: Iterable[int], views: Iterable[str], rules: Mapping[str, Rule]) -> Self:
        """The `wanted` candidates, and the scalers of their views and of `views`. `rules` are by fit key."""
        placers = {i: _placer(pool, i, rules.get(pool.fits[i].key)) for i in sorted(wanted)}
        sizes = {COMPARED_ROWS, *(each.sample for each in placers.values() if isinstance(each, ByNearest))}
        held = sample_rows(pool.n_rows, max(sizes))
        names = sorted({*views, *(each.view for each in placers.values())})
        return cls(
            {name: pool.views.scaler(name) for name in names},
            pool.views.X[held],
            {size: held.searchsorted(sample_rows(pool.n_rows, size)) for size in sorted(sizes)},
            placers,
        )

    def sampled(self, view: str, sample: int) -> np.ndarray:
        """The rows of a sample, in a view."""
        return self.scalers[view].transform(self.rows[self.samples[sample]])

    def search(self, view: str, sample: int) -> NearestRows:
        if (view, sample) not in self._searches:
            self._searches[view, sample] = NearestRows(self.sampled(view, sample))
        return self._searches[view, sample]

    @cached_property
    def _searches(self) -> dict[tuple[str, int], NearestRows]:
        return {}


class NewRows(RowBatch):
    """Any encoded rows. Each view, search and labeling of them is computed once."""

    def __init__(self, candidates: Candidates, X: np.ndarray) -> None:
        super().__init__()
        self._candidates, self._X = candidates, X
        self._views: dict[str, np.ndarray] = {}
        self._nearest: dict[tuple[str, int], np.ndarray] = {}
        self._labels: dict[int, np.ndarray] = {}

    def encoded(self) -> np.ndarray:
        return self._X

    def view(self, name: str) -> np.ndarray:
        if name not in self._views:
            self._views[name] = self._candidates.scalers[name].transform(self._X)
        return self._views[name]

    def labels(self, candidate: int) -> np.ndarray:
        if candidate not in self._labels:
            self._labels[candidate] = self._place(self._candidates.placers[candidate])
        return self._labels[candidate]

    def _place(self, placer: ByRule | ByNearest) -> np.ndarray:
        if isinstance(placer, ByRule):
            return placer.rule.predict(self.view(placer.view))
        if (among := (placer.view, placer.sample)) not in self._nearest:
            self._nearest[among] = self._candidates.search(*among).nearest(self.view(placer.view))
        return placer.labels[self._nearest[among]]


def _placer(pool: Pool, candidate: int, rule: Rule | None) -> ByRule | ByNearest:
    """A fit that was made elsewhere is repeated for its rule, which is used if it gives the same labels."""
    fit, recipe = pool.fits[candidate], Recipe.of([pool.fits[candidate]])
    X, labels = recipe.rows(pool.views), pool.labels[candidate, pool.views.row_subset(recipe.sample)]
    if fit.method.has_rule:
        rule = rule or recipe.start(X).fit(X).rule_
        clusters, first_rows = np.unique(labels, return_index=True)
        rule = rule.keep(rule.predict(X[first_rows]))
        if len(clusters) == pool.n_clusters[candidate] and np.array_equal(rule.predict(X), labels):
            return ByRule(fit.view, rule)
    return ByNearest(fit.view, recipe.sample or max(pool.n_rows, COMPARED_ROWS), labels)
