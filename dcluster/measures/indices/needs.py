"""The shared passes over the data that indices read."""

from enum import Flag, auto


class Needs(Flag):
    """What an index reads, beyond centroids. The work is done once for all the indices that name it."""

    CENTROIDS = 0
    SCATTER = auto()  # covariance matrices
    NEIGHBORS = auto()  # each row's nearest rows
    SUMS = auto()  # the summed distances from each row to each cluster
    EXTREMES = auto()  # the least distance between clusters and the greatest within one
    LINKAGE = auto()  # the mean and the greatest distance between each two clusters
    RANKS = auto()  # the order of all distances
    DENSITY = auto()  # a spanning tree of each cluster
