"""Whether a chosen clustering shows more than data with no clusters would."""

import numpy as np

from dcluster.preprocess.blocks import Block
from dcluster.selection.structure.evidence import Evidence, find_evidence
from dcluster.selection.views import Views

__all__ = ["Evidence", "evidence_in", "find_evidence"]


def evidence_in(views: Views, view: str, labels: np.ndarray, seed: int) -> Evidence | None:
    """`find_evidence` for a clustering that was found in `view`.

    Smoothing, layouts and clipping make clumps of their own, and ranks close gaps, so they are not used.
    """
    geometry = views.geometry
    if geometry.kind in ("numbers", "mixed"):
        X = views.view(view if view in ("raw", "minmax") else "standard")
        blocks = [each for block in geometry.blocks for each in _as_columns(block)]
    else:
        X = views.main
        is_unit = geometry.metric == "cosine"
        blocks = [Block("", "vector", X.shape[1])] if is_unit else [Block("", "numeric")] * X.shape[1]
    return find_evidence(X, labels, tuple(blocks), seed)


def _as_columns(block: Block) -> list[Block]:
    return [Block(block.name, "numeric")] * block.width if block.kind == "vector" else [block]
