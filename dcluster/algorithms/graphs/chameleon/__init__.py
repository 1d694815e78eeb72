"""Chameleon: a neighbour graph is cut into small leaves, which merge into a tree."""
