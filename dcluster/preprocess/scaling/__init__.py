"""The scalings of a matrix, in memory and in chunks."""
