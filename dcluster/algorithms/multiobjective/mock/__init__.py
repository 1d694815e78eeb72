"""MOCK: multi-objective clustering with automatic determination of the number of clusters."""

from dcluster.algorithms.multiobjective.mock.estimator import MOCK

__all__ = ["MOCK"]
