"""`dcluster select`."""

import sys
from typing import Annotated

from typer import Exit, Option

from dcluster.cli import options
from dcluster.cli.choosing import SelectFlags, opened, with_choosing
from dcluster.errors import InputError

QUESTIONS = 25


@options.with_reading
@options.with_cluster
@with_choosing
def command(
    data: options.Data,
    suggest: Annotated[
        int | None,
        Option(metavar="N", help="Write the N most telling pairs, as a constraints file to fill in."),
    ] = None,
    ask: Annotated[
        bool,
        Option("--ask", help=f"Ask about {QUESTIONS} pairs, or --suggest N, in the terminal; then choose."),
    ] = False,
    ask_rows: Annotated[
        bool, Option("--ask-rows", help="Likewise, but ask for single rows' groups, which you name.")
    ] = False,
    style: options.Format = options.Style.TABLE,
    *,
    choosing: SelectFlags,
    cluster: options.Flags,
    reading: options.Flags,
) -> None:
    """Choose a clustering of your data, with or without constraints.

    It writes labels.csv, report.html, and a model for `dcluster assign`. Running again with the same --out
    reuses the fits, and keeps the clusters' numbers.
    """
    if (ask or ask_rows) and "-" in (data, choosing.candidates, *(choosing.constraints or ())):
        raise InputError("--ask reads your answers from standard input, so no file can come from there.")

    from dcluster.cli.asking import Interview
    from dcluster.cli.choice import print_selection
    from dcluster.session.folder.suggestions import stale_suggestions, write_suggestions
    from dcluster.session.selection import check_suggestions

    if suggest is not None:
        check_suggestions(suggest)
    with opened(data, choosing, cluster, reading) as session:
        try:
            session.fit()
            if ask or ask_rows:
                Interview(session, by_rows=ask_rows).run(suggest or QUESTIONS)
            session.keep()
        except KeyboardInterrupt:
            print(
                "\nInterrupted. Fits and answers are saved. To resume, run the same command.", file=sys.stderr
            )
            raise Exit(1) from None
    suggestions, answers, say = None, session.answers, session.options.progress.say
    if suggest and not (ask or ask_rows):
        if len(pairs := session.fitted.questions.pairs(answers, suggest)):
            suggestions = write_suggestions(session.stored, session.task, pairs, answers)
        if not len(pairs):
            say("No pair is left to suggest: the answers so far settle all that were tried.")
        elif len(pairs) < suggest:
            say(f"Suggested {len(pairs):,} pairs: the answers so far settle the others that were tried.")
    for path in stale_suggestions(session.stored, answers):
        say(f"{path} was made for an earlier choice. For fresh pairs, add --suggest 25.")
    print_selection(session, suggestions, style)
