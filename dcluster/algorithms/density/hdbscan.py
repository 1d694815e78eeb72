"""scikit-learn's HDBSCAN, for jobs and `select`."""

from typing import Self

from sklearn import cluster
from sklearn.utils import Tags

from dcluster.algorithms.common.validation import check_rows
from dcluster.aliases import MatrixLike


class HDBSCAN(cluster.HDBSCAN):
    """With the checks of our estimators. Without them, distances that overflow use up all memory."""

    def fit(self, X: MatrixLike, y: object = None) -> Self:
        return super().fit(check_rows(self, X))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = False
        return tags
