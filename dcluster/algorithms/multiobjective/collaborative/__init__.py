"""Collaborative clustering (Forestier, Gançarski and Wemmert 2010)."""
