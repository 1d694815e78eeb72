"""From typed columns to a matrix: fitted filling, encoding and views, and the datasets that they make."""

from dcluster.preprocess.columns.encoder import Encoder
from dcluster.preprocess.datasets.dataset import Dataset
from dcluster.preprocess.datasets.load import load_dataset, read_dataset
from dcluster.preprocess.datasets.prepare import as_dataset
from dcluster.preprocess.scaling.views import VIEWS, apply_view, fit_view

__all__ = [
    "VIEWS",
    "Dataset",
    "Encoder",
    "apply_view",
    "as_dataset",
    "fit_view",
    "load_dataset",
    "read_dataset",
]
