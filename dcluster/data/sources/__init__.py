"""Datasets by name: their specification, where they come from, and the roles of their columns."""
