"""Checking, before they get work, that a cluster's hosts run the same code as the client."""

from collections.abc import Collection

from distributed import Client

from dcluster.errors import RunError
from dcluster.grid.versions import Versions, reporter, versions


def check_scheduler(client: Client) -> None:
    """Refuse a scheduler with other versions: it unpickles the graph."""
    try:
        report = client.run_on_scheduler(reporter())
    except OSError:
        raise
    except Exception as error:
        report = error
    compare_versions(f"The scheduler at {client.scheduler.address}", report, versions())


def check_workers(client: Client, addresses: Collection[str]) -> None:
    """Refuse workers with other versions. One that left is no fault."""
    ours = versions()
    for address, report in client.run(reporter(), workers=list(addresses), on_error="return").items():
        if not isinstance(report, OSError):
            compare_versions(f"The worker at {address}", report, ours)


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
