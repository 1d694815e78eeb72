"""The versions of the software that decides results. All hosts of a cluster must have the client's."""

from collections.abc import Callable

from dcluster.errors import RunError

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


def compare_versions(who: str, report: tuple[str, Versions] | Exception, ours: Versions) -> None:
    """Raise unless a host's report has the client's versions."""
    if isinstance(report, Exception):
        raise RunError(f"{who} could not report its versions; it may run another Python or Dask. {report}")
    host, theirs = report
    differences = [
        f"{package} is {theirs[package] or 'missing'} there and {version} here"
        for package, version in ours.items()
        if theirs[package] != version
    ]
    if differences:
        raise RunError(
            f"{who} (host {host}) does not match this client: {'; '.join(differences)}. "
            "Install the same versions on client, scheduler and workers."
        )
