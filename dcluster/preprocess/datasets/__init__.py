"""Datasets: a table encoded as a matrix, with its classes and a record of what was done to it."""
