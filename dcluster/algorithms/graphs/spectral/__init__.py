"""Spectral clustering."""

from dcluster.algorithms.graphs.spectral.estimator import Spectral

__all__ = ["Spectral"]
