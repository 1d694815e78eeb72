"""Choosing a clustering of one dataset, and keeping it as a model.

The data passes through the folders in this order: `kinds` and `views` say how its rows are compared, `pool`
fits and rates the candidates, `choice` weighs them by the `answers`, and `model` labels any rows with the
result. `questions` says what to ask next, `explain` describes the clusters, and `large` samples big data.
`task` ties the steps together. Nothing here knows of a Dask cluster, a results folder or a study.
"""
