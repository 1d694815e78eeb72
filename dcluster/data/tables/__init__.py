"""The table that every reader returns, and the arrays and DataFrames that callers pass."""
