"""The encoder: a fitted transformer for each column of a table, and the filling of gaps."""
