"""Exact neighbours, k-th radii and pair scores under any metric, in memory and on chunked Dask arrays."""

from dcluster.distances.exact import distance_block
from dcluster.distances.neighbours import knn

__all__ = ["distance_block", "knn"]
