"""A matrix in its views, and the samples of it that costly algorithms are fitted on."""

import numpy as np

from dcluster.distances.nearest import nearest_rows, sample_rows
from dcluster.preprocess import fit_view
from dcluster.preprocess.scalers import Scaler

_QUANTILE_ROWS = 200_000  # the scaler keeps every value that it was fitted on


class Views:
    """Computes each scaler, view and nearest-row search of `X` when it is first needed, and keeps it."""

    def __init__(self, X: np.ndarray) -> None:
        self.X = X
        self._scalers: dict[str, Scaler] = {}
        self._views: dict[str, np.ndarray] = {}
        self._nearest: dict[tuple[str, int], np.ndarray] = {}

    def scaler(self, name: str) -> Scaler:
        if name not in self._scalers:
            rows = self.sample(_QUANTILE_ROWS if name == "quantile" else None)
            self._scalers[name] = fit_view(self.X[rows], name)
        return self._scalers[name]

    def view(self, name: str) -> np.ndarray:
        if name not in self._views:
            self._views[name] = self.scaler(name).transform(self.X)
        return self._views[name]

    def sample(self, size: int | None) -> np.ndarray | slice:
        """The rows that a fit sees, if it sees at most `size`."""
        return slice(None) if size is None or size >= len(self.X) else sample_rows(len(self.X), size)

    def fitted(self, view: str, size: int | None) -> np.ndarray:
        """Those rows in a view."""
        return self.view(view)[self.sample(size)]

    def nearest(self, view: str, size: int) -> np.ndarray:
        """For each row, the position of the nearest one in the sample."""
        if (view, size) not in self._nearest:
            self._nearest[view, size] = nearest_rows(self.view(view), self.fitted(view, size))
        return self._nearest[view, size]
