"""From typed columns to a matrix: fitted filling, encoding and views, and the datasets that they make."""

from dcluster.preprocess.dataset import Dataset
from dcluster.preprocess.encoder import Encoder
from dcluster.preprocess.load import load_dataset, read_dataset
from dcluster.preprocess.prepare import as_dataset
from dcluster.preprocess.views import VIEWS, apply_view, fit_view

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
