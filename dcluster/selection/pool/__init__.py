"""The candidates: which fits to make, making them, and rating them without constraints."""
