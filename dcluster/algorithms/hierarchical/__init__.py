"""Agglomerative clustering, and the trees that it builds."""
