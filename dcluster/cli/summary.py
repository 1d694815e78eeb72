"""A run in a few lines: its counts, its troubles and its findings."""

import re
import sys

from dcluster.cli.output import print_frame, print_text
from dcluster.store import Results
from dcluster.store.activity import activity
from dcluster.store.folder import Folder
from dcluster.store.results import absent_tables

MOST_TROUBLES = 8

_TROUBLES = """
    select 'Dataset ' || dataset || ' was not loaded. ' || message as text, 0 as kind, 1 as n,
           false as may_pass
    from datasets where status <> 'ok'
    union all
    select format('{} x {} {} (on {}{}): {}', count(*), algorithm, status, min(dataset),
                  if(count(distinct dataset) > 1, ' and others', ''), message), 1, count(*),
           status <> 'skipped' or message like '%of memory%'
    from fits where status <> 'ok' group by algorithm, status, message
    union all
    select format('{} x {} {}', count(*), name, reason), 2, count(*), true from (
        select name, reason, failure from scores union all select 'overlap', reason, failure from overlap
    ) where failure is not null group by name, reason
    order by kind, n desc, text
"""


def print_state(results: Results) -> None:
    """Whether the run goes on, how many fits are in each state, and why any did not succeed."""
    now = activity(Folder(results.path))
    totals = results.status().drop(columns="dataset").sum()
    counts = ", ".join(f"{count:,} {state}" for state, count in totals.drop("planned").items() if count)
    state = f"Running, as {now.holder}" if now.state == "running" else now.state.capitalize()
    print_text(f"{state}. {totals['planned']:,} fits planned{': ' if counts else ''}{counts}.")
    if now.state == "running" and now.detail:
        print_text(f"Now at {now.detail}.")
    elif now.state == "stopped":
        print_text(f"{now.detail} To resume it yourself, run or submit the job again.".strip())
    troubles = results.query(_TROUBLES)
    for text in troubles["text"][:MOST_TROUBLES]:
        print_text(f"- {text[:400]}")
    if len(troubles) > MOST_TROUBLES:
        print_text(f"- and {len(troubles) - MOST_TROUBLES} more: see datasets.message and fits.message.")
    if troubles["may_pass"].any():
        print_text("To attempt those again, run with --retry-failed.")


def note_absent(folders: list[str], sql: str | None = None) -> None:
    """Say which tables the copies among some folders lack; with `sql`, only those that it names."""
    for folder in map(Folder, folders):
        names = [name for name in absent_tables(folder) if not sql or re.search(rf"(?i)\b{name}\b", sql)]
        if names:
            note = f"{folder.shown} is a copy that lacks these tables, so they are empty: {', '.join(names)}."
            print(note, file=sys.stderr)


def print_findings(results: Results) -> None:
    """What each analysis has to say."""
    from dcluster.analysis import analyses

    for analysis in analyses().values():
        for finding in analysis.summarize(results):
            print(f"{finding.title}\n")
            print_frame(finding.table, digits=3)
            if finding.note:
                print()
                print_text(finding.note)
            print("\n")
