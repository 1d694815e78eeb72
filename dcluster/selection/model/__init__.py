"""The chosen clustering as a model, which labels new rows and can be saved."""

from dcluster.selection.model.model import FILE_NAME, Model, load_model

__all__ = ["FILE_NAME", "Model", "load_model"]
