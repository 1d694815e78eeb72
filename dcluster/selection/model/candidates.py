"""How the pool's candidates place rows that they never saw."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from dcluster.algorithms.common.rules import DecisionRule
from dcluster.data.tables.sampling import sample_rows
from dcluster.distances.nearest import NearestRows
from dcluster.selection.choice.ensemble import RowBatch
from dcluster.selection.pool.estimator_rules import rule_of
from dcluster.selection.pool.fits import Recipe
from dcluster.selection.pool.placing import ByNearest, ByRule, Placer
from dcluster.selection.pool.pool import COMPARED_ROWS, Pool
from dcluster.selection.views.views import Transformer


@dataclass(frozen=True, eq=False)
class SavedCandidates:
    """Some of a pool's candidates, with what they need of the fitted data.

    Attributes:
        scalers: The transformer of each view that is used.
        rows: The encoded rows of all `samples`.
        samples: The positions in `rows` of the compared rows, under `COMPARED_ROWS`, and of each subset that
            a fit saw, under the key that its placer has.
        placers: How each candidate labels rows, by its position in the pool.
    """

    scalers: Mapping[str, Transformer]
    rows: np.ndarray
    samples: Mapping[int, np.ndarray]
    placers: Mapping[int, Placer]

    @classmethod
    def of(
        cls, pool: Pool, wanted: Iterable[int], views: Iterable[str], rules: Mapping[str, DecisionRule]
    ) -> Self:
        """The `wanted` candidates, and the scalers of their views and of `views`. `rules` are by fit key."""
        placers = {i: _placer(pool, i, rules.get(pool.fits[i].key)) for i in sorted(wanted)}
        keys = sorted({each.sample for each in placers.values() if isinstance(each, ByNearest)})
        samples = {key: pool.views.row_subset(-key) for key in keys}
        samples[COMPARED_ROWS] = sample_rows(pool.n_rows, COMPARED_ROWS)
        held = np.unique(np.concatenate([*samples.values()]))
        names = sorted({*views, *(each.view for each in placers.values())})
        return cls(
            {name: pool.views.scaler(name) for name in names},
            pool.views.X[held],
            {key: held.searchsorted(rows) for key, rows in samples.items()},
            placers,
        )

    def sampled(self, view: str, sample: int) -> np.ndarray:
        """The rows of the subset with that key, in a view."""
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

    def __init__(self, candidates: SavedCandidates, X: np.ndarray) -> None:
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
            self._labels[candidate] = self._candidates.placers[candidate].place(self)
        return self._labels[candidate]

    def nearest(self, view: str, size: int) -> np.ndarray:
        if (view, size) not in self._nearest:
            self._nearest[view, size] = self._candidates.search(view, size).nearest(self.view(view))
        return self._nearest[view, size]


def _placer(pool: Pool, candidate: int, rule: DecisionRule | None) -> Placer:
    """A candidate's placer. A rule is used only if it gives the fitted rows their labels.

    A fit that was stored, or made in another process, is repeated to get its rule.
    """
    fit, recipe = pool.fits[candidate], Recipe.of([pool.fits[candidate]])
    labels = pool.labels[candidate, pool.views.row_subset(recipe.subset)]
    if fit.method.has_rule:
        rows = recipe.rows(pool.views)
        if rule := rule or rule_of(recipe.start(rows).fit(rows)):
            X = pool.views.fitted(fit.view, recipe.subset)
            clusters, first_rows = np.unique(labels, return_index=True)
            rule = rule.keep(rule.predict(X[first_rows]))
            if len(clusters) == pool.n_clusters[candidate] and np.array_equal(rule.predict(X), labels):
                return ByRule(fit.view, rule)
    return ByNearest(fit.view, -len(labels), labels)  # negative, to differ from the compared rows' key
