"""Joining the runs of several folders."""
