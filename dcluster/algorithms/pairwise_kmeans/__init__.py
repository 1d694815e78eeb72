"""k-means under pairwise constraints: COP-k-means, PCK-means and MPCK-means."""
