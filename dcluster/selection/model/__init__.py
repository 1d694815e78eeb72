"""The chosen clustering as a model, which labels new rows and can be saved."""

from dcluster.selection.model.model import Model, load_model
from dcluster.selection.model.parts import FILE_NAME

__all__ = ["FILE_NAME", "Model", "load_model"]
