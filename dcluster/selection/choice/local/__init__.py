"""Correcting candidates where the answers contradict them, by sampling partitions of the rows.

Rows are ordered from central to marginal. Each follows one earlier row into its cluster, or starts a cluster:
a sequential distance-dependent Chinese restaurant process (Blei and Frazier, 2011). A row that changes its
parent takes its followers along. So an answer about an early row settles a whole piece of the data, and an
answer about a late row moves a border or just that row.
"""
