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
from dcluster.preprocess.scaling.scalers import Scaler
from dcluster.preprocess.scaling.views import QUANTILE_ROWS
from dcluster.selection.views.catalog import VIEW_RECIPES
from dcluster.selection.views.geometry import Geometry
from dcluster.selection.views.tables import has_long_tails

BLOCK_ROWS = 4096

_SKEW_ROWS = 5000

Transformer = Scaler | Space


class Views:
    """Computes each scaler, view and nearest-row search of `X` when it is first needed, and keeps it.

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
            return Space((self.scaler(base), self._step(name)))
        return Space((islands, self._step(name))) if (islands := self.geometry.islands) else self._step(name)

    def view(self, name: str) -> np.ndarray:
        if name not in self._views:
            self._views[name] = self._mapped(name)
        return self._views[name]

    def row_subset(self, size: int | None) -> np.ndarray | slice:
        """An index of at most `size` random rows, the same on every call. None stands for all rows."""
        return slice(None) if size is None or size >= len(self.X) else sample_rows(len(self.X), size)

    def fitted(self, view: str, size: int | None) -> np.ndarray:
        """The rows of `row_subset(size)` in a view."""
        return self.view(view)[self.row_subset(size)]

    def nearest(self, view: str, size: int) -> np.ndarray:
        """For each row, the position of its nearest neighbour within `row_subset(size)`."""
        if (view, size) not in self._nearest:
            self._nearest[view, size] = nearest_rows(self.view(view), self.fitted(view, size))
        return self._nearest[view, size]

    def _step(self, name: str) -> Transformer:
        """The fitted transformer from the view's base to the view."""
        if name in self._steps:
            return self._steps[name]
        if recipe := VIEW_RECIPES.get(name):
            rows = self._base(name)[self.row_subset(recipe.most_rows)]
            with one_native_thread():
                self._steps[name] = recipe.fit(rows, self.geometry)
        else:
            rows = self.unscaled[self.row_subset(QUANTILE_ROWS if name == "quantile" else None)]
            self._steps[name] = fit_view(rows, name)
        return self._steps[name]

    def _base(self, name: str) -> np.ndarray:
        return self.unscaled if (base := VIEW_RECIPES[name].base) == "raw" else self.view(base)

    def _mapped(self, name: str) -> np.ndarray:
        """All rows in a view. They are mapped in the blocks that a model uses, so that both round alike."""
        step = self._step(name)
        if name not in VIEW_RECIPES:
            return step.transform(self.unscaled)
        base = self._base(name)
        with one_native_thread():
            return np.vstack(
                map_threads(lambda span: step.transform(base[slice(*span)]), spans(len(base), BLOCK_ROWS))
            )
