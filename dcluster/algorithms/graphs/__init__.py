"""Clustering of a neighbour graph."""
