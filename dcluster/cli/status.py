"""`dcluster status`."""

from dcluster.cli import options
from dcluster.cli.output import print_frame


def command(folder: options.ResultsFolder, style: options.Format = options.Style.TABLE) -> None:
    """Show whether a run is running, stopped or finished, how far it is, and what went wrong in it."""
    from dcluster.cli.summary import note_absent, print_state
    from dcluster.store import open_results

    results = open_results(folder)
    print_frame(results.status(), style)
    if style is options.Style.TABLE:
        print()
        print_state(results)
    note_absent([folder])
