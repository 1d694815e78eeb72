"""`dcluster cancel`."""

from dcluster.cli import options


def command(folder: options.ResultsFolder) -> None:
    """Stop the run that writes to DIR, wherever it is, and keep what is done.

    To resume, run or submit the job again.
    """
    from dcluster.cli.summary import print_state
    from dcluster.store import open_results
    from dcluster.store.activity import cancel
    from dcluster.store.folder import Folder

    results = open_results(folder)
    if not cancel(Folder(folder)):
        print("Nothing was running.")
    print_state(results)
