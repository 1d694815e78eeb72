"""A matrix in its views: the scalings and embeddings that candidates are fitted on."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from dcluster.algorithms.spaces import Space
from dcluster.data.tables.sampling import sample_rows
from dcluster.distances.nearest import nearest_rows
from dcluster.parallel import map_threads, one_native_thread, spans
from dcluster.preprocess import fit_view
from dcluster.preprocess.columns.blocks import numeric_blocks
from dcluster.preprocess.ordering import canonical_order
from dcluster.preprocess.scaling.scalers import Affine, Scaler
from dcluster.preprocess.scaling.views import QUANTILE_ROWS
from dcluster.selection.views.catalog import VIEW_RECIPES
from dcluster.selection.views.geometry import Geometry
from dcluster.selection.views.tails import has_long_tails

BLOCK_ROWS = 4096

_SKEW_ROWS, _SPREAD_ROWS = 5000, 500
_KEPT_BITS = 30  # of a view's values, counted from their spread

Transformer = Scaler | Space


class Views:
    """Computes each scaler, view and nearest-row search of `X` when it is first needed, and keeps it.

    Everything is fitted on rows in their canonical `order`, so nothing depends on the order they came in.
    `blank` lists the rows in which every value was missing. In `X`, each is a copy of a random other row.
    """

    def __init__(self, X: np.ndarray, geometry: Geometry | None = None, blank: ArrayLike = ()) -> None:
        self.blank = np.asarray(blank, np.intp)
        self.X, self.geometry = X, geometry or Geometry(blocks=numeric_blocks([""] * X.shape[1]))
        self._steps: dict[str, Transformer] = {}
        self._views: dict[str, np.ndarray] = {}
        self._nearest: dict[tuple[str, int], np.ndarray] = {}

    @property
    def main(self) -> np.ndarray:
        """The rows in the view in which distances are measured."""
        return self.view(self.geometry.view)

    @cached_property
    def order(self) -> np.ndarray:
        """The rows in an order that depends on their values alone, and not on the columns' units."""
        return canonical_order(np.sort(self.X) if self.geometry.metric == "precomputed" else self.X)

    def in_order(self) -> "Views":
        """The same views, with row `order[i]` as row i."""
        return _InOrder(self)

    def for_select(self, view: str | None = None) -> "Views":
        """The views that `select` fits its pool on. Name the `view` if no other is needed."""
        return self

    @cached_property
    def unscaled(self) -> np.ndarray:
        """What all views start from: `X`, with the rows of any islands clipped."""
        return self.geometry.islands.transform(self.X) if self.geometry.islands else self.X

    @cached_property
    def shape(self) -> tuple[int, int]:
        """The shape of the widest view that candidates are fitted on."""
        n_rows, n_features = (self.X if self.geometry.kind.is_table else self.main).shape
        return n_rows, n_features

    @cached_property
    def is_skewed(self) -> bool:
        """Whether many of the features have a long tail."""
        return has_long_tails(self.unscaled[self.row_subset(_SKEW_ROWS)])

    def scaler(self, name: str) -> Transformer:
        """The fitted transformer from encoded rows to a view."""
        if name in VIEW_RECIPES and (base := VIEW_RECIPES[name].base) != "raw":
            return Space((self.scaler(base), self.step(name)))
        return Space((islands, self.step(name))) if (islands := self.geometry.islands) else self.step(name)

    def view(self, name: str) -> np.ndarray:
        if name not in self._views:
            self._views[name] = self._mapped(name)
        return self._views[name]

    def forget_scalings(self, *, but: str) -> None:
        """Free the memory of the plain scalings, which are quick to compute again."""
        self._views = {
            name: rows for name, rows in self._views.items() if name == but or name in VIEW_RECIPES
        }

    def row_subset(self, size: int | None) -> np.ndarray:
        """At most `size` random rows in their `order`, the same on every call. None stands for all rows."""
        return self.order if size is None else self.order[sample_rows(len(self.X), size)]

    def fitted(self, view: str, size: int | None) -> np.ndarray:
        """The rows of `row_subset(size)` in a view."""
        return self.view(view)[self.row_subset(size)]

    def nearest(self, view: str, size: int) -> np.ndarray:
        """For each row, the position of its nearest neighbour within `row_subset(size)`."""
        if (view, size) not in self._nearest:
            self._nearest[view, size] = nearest_rows(self.view(view), self.fitted(view, size))
        return self._nearest[view, size]

    def step(self, name: str) -> Transformer:
        """The fitted transformer from the view's base to the view."""
        if name in self._steps:
            return self._steps[name]
        if recipe := VIEW_RECIPES.get(name):
            rows = self._base(name)[self.row_subset(recipe.most_rows)]
            with one_native_thread():
                step: Transformer = recipe.fit(rows, self.geometry)
                step = _rounded(step, rows) if recipe.base == "raw" else step
        else:
            rows = self.unscaled[self.row_subset(QUANTILE_ROWS if name == "quantile" else None)]
            step = fit_view(rows, name)
            step = step if name in ("raw", "quantile") else _rounded(step, rows)
        return self._steps.setdefault(name, step)

    def _base(self, name: str) -> np.ndarray:
        return self.unscaled if (base := VIEW_RECIPES[name].base) == "raw" else self.view(base)

    def _mapped(self, name: str) -> np.ndarray:
        """All rows in a view. They are mapped in their `order`, since rounding may depend on the place."""
        step = self.step(name)
        if name not in VIEW_RECIPES:
            return step.transform(self.unscaled)
        base, blocks = self._base(name), [self.order[slice(*span)] for span in spans(len(self.X), BLOCK_ROWS)]
        with one_native_thread():
            return np.vstack(map_threads(lambda rows: step.transform(base[rows]), blocks))[
                self.order.argsort()
            ]


class _InOrder(Views):
    """Other views' rows in their canonical order. Nothing is fitted again."""

    def __init__(self, views: Views) -> None:
        super().__init__(
            views.X[views.order], views.geometry, np.flatnonzero(np.isin(views.order, views.blank))
        )
        self.order, self._source = np.arange(len(views.X)), views

    def step(self, name: str) -> Transformer:
        return self._source.step(name)

    def _mapped(self, name: str) -> np.ndarray:
        return self._source.view(name)[self._source.order]


def _rounded(step: Transformer, rows: np.ndarray) -> Space:
    """The step, with the last bits of its values rounded off by adding and subtracting a large number.

    Those bits depend on the columns' units, and would break the ties between equally distant rows.
    """
    values = step.transform(rows[:_SPREAD_ROWS])
    spread = np.ptp(np.quantile(values, [0.25, 0.75], axis=0), axis=0).max() or 1.0
    large = np.full(values.shape[1], 1.5 * 2.0 ** (round(np.log2(spread)) + 52 - _KEPT_BITS))
    return Space((step, Affine(np.array([-large, large]), np.ones((2, len(large))))))
