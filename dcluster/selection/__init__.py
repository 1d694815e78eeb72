"""Choosing a clustering of one dataset, and keeping it as a model.

`candidates` lists the fits to make, and `rating` scores them without constraints. `choose` weighs them by the
constraints, and `questions` says what to ask next. `session` holds these together, and `model` labels any
rows. Nothing here knows of a cluster, a results folder or a study.
"""
