"""Classes, clusterings and constraints, and the files that hold them."""
