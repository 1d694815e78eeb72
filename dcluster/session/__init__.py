"""`Session`, its results folder, and `select` and `ClusterSelector`, which call it."""
