"""`dcluster merge`."""

from typing import Annotated

from typer import Argument, Option


def command(
    folders: Annotated[list[str], Argument(metavar="DIR...", help="The --out of each run.")],
    out: Annotated[str, Option("--out", metavar="DIR", help="A new folder, or a URL such as s3://...")],
) -> None:
    """Merge several runs into a new folder, and analyse them as one. Nothing is fitted."""
    from dcluster.cli.summary import print_findings, print_state
    from dcluster.study.merge import merge

    results = merge(folders, out=out)
    print_findings(results)
    print_state(results)
    print(f"Report: {results.path.rstrip('/')}/report.html")
