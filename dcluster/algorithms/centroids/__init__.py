"""k-means, k-prototypes and mixture models."""
