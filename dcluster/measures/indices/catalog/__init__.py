"""The built-in indices. Decorate a function with `index` in any module here, and it is registered.

Notation: n rows, D features, K clusters of sizes n_c. W and B are the sums of squares within and between
clusters. N_w pairs of rows lie within clusters and N_b between them, N_t in all.
"""
