"""A job's datasets and constraint sets, the cells of its grid, and which of them are done."""
