"""Chameleon: a neighbour graph is cut into small leaves, which merge into a tree."""

from dcluster.algorithms.graphs.chameleon.estimators import Chameleon, Chameleon2, ChameleonMO

__all__ = ["Chameleon", "Chameleon2", "ChameleonMO"]
