"""Cluster ensembles (Strehl and Ghosh 2002): one clustering from the labels of many."""
