"""Clusterers that learn from must-link and cannot-link constraints.

Each fits a batch of models at once, one for each row of `weights`, which says how much every constraint
counts in that fit. Cross-validation is then one call, and costs little more than one fit.
"""
