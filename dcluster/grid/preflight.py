"""Checking, before they get work, that a cluster's hosts run the same code as the client."""

import asyncio
from collections.abc import Collection
from typing import Any

from distributed import Client

from dcluster.errors import RunError
from dcluster.grid.sandbox import Ticket
from dcluster.grid.units import Failure
from dcluster.grid.versions import Versions, reporter, versions
from dcluster.grid.worker import run_probe


def check_scheduler(client: Client) -> None:
    """Refuse a scheduler with other versions: it unpickles the graph."""
    try:
        report = client.run_on_scheduler(reporter())
    except OSError:
        raise
    except Exception as error:
        report = error
    _compare(f"The scheduler at {client.scheduler.address}", report)


def check_workers(client: Client, addresses: Collection[str], probe: Ticket | None, run: str) -> None:
    """Refuse workers with other versions, or on which the `probe` unit fails. One that left is no fault."""
    reports = _ask(client, addresses, reporter())
    for address, report in reports.items():
        _compare(f"The worker at {address}", report)
    if probe is None or not reports:
        return
    for address, outcomes in _ask(client, reports, _probe, probe, run).items():
        for outcome in [outcomes] if isinstance(outcomes, Exception) else outcomes:
            if isinstance(outcome, Failure | Exception):
                cause = outcome.message if isinstance(outcome, Failure) else outcome
                raise RunError(
                    f"The worker at {address} (host {reports[address][0]}) cannot run this job's own code. "
                    f"{cause}. Install it there, or put it on that worker's PYTHONPATH."
                )


async def _probe(ticket: Ticket, run: str) -> object:
    return await asyncio.to_thread(run_probe, ticket, run)


def _ask(client: Client, addresses: Collection[str], function: Any, *arguments: Any) -> dict[str, Any]:
    answers = client.run(function, *arguments, workers=list(addresses), on_error="return")
    return {address: answer for address, answer in answers.items() if not isinstance(answer, OSError)}


def _compare(who: str, report: tuple[str, Versions] | Exception) -> None:
    if isinstance(report, Exception):
        raise RunError(f"{who} could not report its versions; it may run another Python or Dask. {report}")
    host, theirs = report
    differences = [
        f"{package} is {theirs[package] or 'missing'} there and {version} here"
        for package, version in versions().items()
        if theirs[package] != version
    ]
    if differences:
        raise RunError(
            f"{who} (host {host}) does not match this client: {'; '.join(differences)}. "
            "Install the same versions on client, scheduler and workers."
        )
