"""Collaborative clustering (Forestier, Gançarski and Wemmert 2010)."""

from dcluster.algorithms.multiobjective.collaborative.estimator import Collaborative

__all__ = ["Collaborative"]
