"""Whether a chosen clustering shows more than data with no clusters would."""

import numpy as np

from dcluster.data.tables.sampling import sample_rows
from dcluster.preprocess import apply_view
from dcluster.preprocess.columns.blocks import Block
from dcluster.selection.explain.structure.evidence import Evidence, find_evidence
from dcluster.selection.views.tables import AsinhScaler
from dcluster.selection.views.views import Views

__all__ = ["Evidence", "evidence_in", "find_evidence"]

_ASINH_ROWS = 5000


def evidence_in(views: Views, view: str, labels: np.ndarray, seed: int) -> Evidence | None:
    """The evidence that a clustering found in `view` has real clusters, or None. See `find_evidence`.

    The tests use a linear scaling: smoothing, layouts and clipping make clumps, and ranks close valleys.
    """
    geometry = views.geometry
    if geometry.kind.is_table or (geometry.has_categories and not geometry.kind.is_embedding):
        X = views.view(view if view in ("raw", "minmax") else "standard")
        blocks = [each for block in geometry.blocks for each in _as_columns(block)]
    else:
        X = views.main
        is_unit = geometry.metric == "cosine"
        blocks = [Block("", "vector", X.shape[1])] if is_unit else [Block("", "numeric")] * X.shape[1]
    found = find_evidence(X, labels, tuple(blocks), seed)
    if found is None and geometry.kind.is_table and views.is_skewed:
        rows = sample_rows(len(X), _ASINH_ROWS)
        X = views.view("minmax")[rows]
        return find_evidence(
            apply_view(AsinhScaler.of(X).transform(X), "standard"), labels[rows], tuple(blocks), seed
        )
    return found


def _as_columns(block: Block) -> list[Block]:
    return [Block(block.name, "numeric")] * block.width if block.kind == "vector" else [block]
