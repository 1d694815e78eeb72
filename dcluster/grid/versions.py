"""The versions of the software that decides results."""

from collections.abc import Callable

PACKAGES = ("dask", "distributed", "numpy", "scipy", "scikit-learn", "numba", "pandas", "pyarrow")
Versions = dict[str, str | None]


def reporter() -> Callable[[], tuple[str, Versions]]:
    """A nested function travels by value, so it also runs where dcluster is not installed."""
    packages = PACKAGES

    def report() -> tuple[str, dict[str, str | None]]:
        import socket
        import sys
        from importlib import import_module, metadata

        found: dict[str, str | None] = {"Python": "{}.{}".format(*sys.version_info)}
        for package in ("dcluster", *packages):
            try:
                ours = package == "dcluster"
                found[package] = import_module(package).__version__ if ours else metadata.version(package)
            except (ImportError, AttributeError):
                found[package] = None
        return socket.gethostname(), found

    return report


def versions() -> Versions:
    """The versions of Python and of the packages that decide results, in this process."""
    return reporter()()[1]
