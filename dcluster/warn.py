"""Warnings that point at the caller's own line."""

import inspect
import warnings


def warn(message: str) -> None:
    """A `UserWarning`, from the first frame outside dcluster."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "dcluster":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
