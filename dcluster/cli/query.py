"""`dcluster query`."""

from typing import Annotated

from typer import Argument

from dcluster.cli import options
from dcluster.cli.output import print_frame


def command(
    folders: Annotated[
        list[str],
        Argument(metavar="DIR...", help="A run's --out. With several, each table has the column folder."),
    ],
    sql: Annotated[str, Argument(metavar="SQL", help='DuckDB SQL. Try "show tables" and "describe fits".')],
    style: options.Format = options.Style.TABLE,
) -> None:
    """Run SQL over the tables of a run or of several, finished or not."""
    from dcluster.cli.summary import note_absent
    from dcluster.store import open_results

    print_frame(open_results(folders if len(folders) > 1 else folders[0]).query(sql), style)
    note_absent(folders, sql)
