"""MOCK: multi-objective clustering with automatic determination of the number of clusters."""
