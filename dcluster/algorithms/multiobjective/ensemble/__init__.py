"""Cluster ensembles (Strehl and Ghosh 2002): one clustering from the labels of many."""

from dcluster.algorithms.multiobjective.ensemble.estimator import Consensus, consensus

__all__ = ["Consensus", "consensus"]
