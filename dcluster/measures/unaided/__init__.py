"""Judging a pool of clusterings with no labels and no constraints.

No single index does this well. Here a small network estimates, for a sample of pairs of rows, the chance that
they share a class; a clustering's score is its adjusted Rand index against those chances.
`python -m tests.benchmarks.unaided` trains the network and measures it on datasets that it did not see.
"""

from dcluster.measures.unaided.judge import expected_ari

VERSION = 2  # raise it with any change to the evidence or the network: stored scores are then redone

__all__ = ["VERSION", "expected_ari"]
