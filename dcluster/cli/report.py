"""`dcluster report`."""

from dcluster.cli import options


def command(folder: options.ResultsFolder) -> None:
    """Rebuild a run's report.html, also if the run is unfinished."""
    from dcluster.cli.summary import note_absent
    from dcluster.store import open_results
    from dcluster.store.folder import Folder

    results = open_results(folder)
    note_absent([folder])

    from dcluster.report import write_report

    print(write_report(results, Folder(folder)))
