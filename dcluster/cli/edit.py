"""`dcluster edit`."""

from typing import Annotated

from typer import Argument, Option

from dcluster.cli import options
from dcluster.errors import InputError


@options.with_cluster
def command(
    folder: Annotated[str, Argument(metavar="DIR", help="The --out of `dcluster select` or `dcluster ask`.")],
    rename: Annotated[
        list[str] | None, Option(metavar="CLUSTER=NAME", help="Give a cluster a name. Repeatable.")
    ] = None,
    merge: Annotated[list[str] | None, Option(metavar="A,B", help="Unite clusters. Repeatable.")] = None,
    split: Annotated[
        list[str] | None, Option(metavar="CLUSTER", help="Choose a clustering within a cluster. Repeatable.")
    ] = None,
    parts: Annotated[
        int | None, Option(metavar="K", help="The number of parts of a --split. [default: chosen]")
    ] = None,
    move: Annotated[
        list[str] | None,
        Option(metavar="ROW=CLUSTER", help="Move a row, by its id or else its number. Repeatable."),
    ] = None,
    take: Annotated[int | None, Option(metavar="RANK", help="Take the alternative of this rank.")] = None,
    level: Annotated[int | None, Option(metavar="N", help="Go to this level; 0 is the coarsest.")] = None,
    afresh: Annotated[bool, Option("--afresh", help="Follow the answers alone again.")] = False,
    undo: Annotated[bool, Option("--undo", help="Take back the last edit or answer.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Show what would happen, and change nothing.")] = False,
    data: Annotated[str | None, Option(metavar="FILE", help="Where the data is, if it has moved.")] = None,
    *,
    cluster: options.Flags,
) -> None:
    """Rename, merge or split the clusters in DIR, or move rows. No other row moves.

    A CLUSTER is its number or its name. Edits are made in the order: merge, split, move, rename. If one is
    refused, none is made. The labels, the model and the report follow. With no option, it lists the
    clusters, the levels and the edits.
    """
    is_edited = any((rename, merge, split, move))
    if is_edited + afresh + undo + (take is not None) + (level is not None) > 1:
        raise InputError("--undo, --afresh, --take and --level each change all clusters, so give one alone.")
    if parts is not None and not split:
        raise InputError("--parts is the number of parts of a --split, and there is none.")

    from dcluster.cli.clusters import print_clusters, print_edits, print_levels
    from dcluster.cli.editing import Plan
    from dcluster.cli.output import print_text
    from dcluster.cli.remembered import reopened

    with reopened(folder, data, cluster, is_trial=dry_run) as session:
        session.fit()
        plan = Plan(session)
        for text in merge or ():
            plan.merge(text)
        for text in split or ():
            plan.split(text, parts)
        plan.move(move or [])
        for text in rename or ():
            plan.rename(text)
        plan.replace(take=take, level=level, afresh=afresh)
        if undo:
            plan.undo(dry_run=dry_run)
        elif not dry_run:
            plan.carry_out()
        is_written = not dry_run and (undo or bool(plan.proposals))
        result = session.keep() if is_written else plan.result
        print_clusters(result)
    print_levels(result)
    print_edits(session, plan.texts if dry_run else ())
    if is_written:
        print_text(f"The labels, the model and the report in {session.stored.folder.shown} are up to date.")
