"""The run itself: its datasets, what failed, where the time went, and how to repeat it."""

import json
import shlex
from collections.abc import Iterator

from dcluster.report import drawing
from dcluster.report.document import Block, Chart, Code, Finding, Paragraph, Table
from dcluster.report.source import Source
from dcluster.report.wording import count, duration, listing, shorten

MOST_BARS = 12

_FAILURES = """
    select what, status, count(*) as count, list(distinct dataset order by dataset) as datasets, reason
    from (
        select 'dataset' as what, status, dataset, message as reason from datasets where status <> 'ok'
        union all
        select label, status, dataset, message from fits where status <> 'ok'
        union all
        select name, failure, dataset, reason[length(failure) + 3:]
        from (
            select name, dataset, reason, failure from scores join fits using (fit_id)
            union all select 'overlap', dataset, reason, failure from overlap
        ) where failure is not null
    )
    group by what, status, reason order by what <> 'dataset', count desc, what, status, reason
"""
_WARNINGS = """
    select label as algorithm, count(*) as fits, list(distinct dataset order by dataset) as datasets,
           warnings as warning
    from fits where warnings <> '' group by all order by fits desc, algorithm, warning
"""
_UNDEFINED = """
    select name as "index", count(*) as fits, reason from scores
    where value is null and reason is not null and failure is null
    group by all order by fits desc, name, reason
"""
_TIMES = """
    select {0}, count(*) as fits, round(sum(seconds), 6) as seconds, median(seconds) as median,
           max(seconds) as slowest
    from (select dataset, label as algorithm, seconds from fits where role <> 'truth')
    where seconds > 0 group by all order by seconds desc, {0}
"""


def describe(source: Source) -> dict[str, str]:
    """The page's title, the line under it, and a notice if the run is unfinished."""
    runs = source.query("from runs order by run desc limit 1")
    sizes = source.query("""
        select (select count(*) from datasets) as dataset,
               count(distinct label) filter (role in ('algorithm', 'pool', 'select')) as algorithm,
               count(*) as fit
        from plan
    """)
    parts = [count(number, str(noun)) for noun, number in sizes.iloc[0].items() if number]
    parts += [f"run on {started:%Y-%m-%d at %H:%M} UTC" for started in runs.started]
    notice = ""
    if not source.finished:
        pending = source.results.status().pending.sum()
        notice = (
            f"This run is unfinished, with {count(pending, 'fit')} still to do. All that follows rests on "
            "what was done so far, and may change."
        )
    title = next(iter(runs.job_name), "Results")
    if source.is_selection:
        title = f"The clusters of {shorten(source.table('choices').dataset[0], 60)}"
    return {"title": title, "subtitle": " · ".join(parts), "notice": notice}


def datasets(source: Source) -> Iterator[Block]:
    table = source.query("""
        select dataset, collection, n_rows as "rows", n_features as features, n_classes as classes,
               nullif(n_noise, 0) as "noise rows", source,
               nullif(array_to_string(treatment, '; '), '') as treatment
        from datasets where status = 'ok' order by collection, dataset
    """)
    if len(table):
        table = table.astype({"classes": "Int64", "noise rows": "Int64"})
        caption = "The treatment names the columns that were left out, encoded or filled in."
        yield Table("datasets", "The datasets", caption if table.treatment.notna().any() else "", table)


def failures(source: Source) -> Iterator[Block]:
    totals = source.results.status().drop(columns="dataset").sum()
    words = {"ok": "succeeded", "timeout": "timed out", "skipped": "skipped", "pending": "still to do"}
    states = [f"{n:,} {words.get(state, state)}" for state, n in totals.drop("planned").items() if n]
    account = f"Of {count(totals.planned, 'planned fit')}, {listing(states, 6)}."
    if totals.ok == totals.planned:
        account = f"All {totals.ok:,} fits succeeded." if totals.ok > 1 else account
    sentences = [account if totals.planned else "No fits were planned."]
    if unloaded := sorted(source.query("select dataset from datasets where status <> 'ok'").dataset):
        sentences.append(f"{count(len(unloaded), 'dataset')} could not be loaded: {listing(unloaded)}.")
    failed = source.query(_FAILURES)
    if measures := failed["count"].sum() - len(unloaded) - (totals.planned - totals.ok - totals.pending):
        sentences.append(f"{count(measures, 'measurement')} did not succeed.")
    yield Finding(sentences[0], " ".join(sentences[1:]))
    yield Paragraph(" ".join(sentences))
    if len(failed):
        table = failed.assign(datasets=failed.datasets.map(listing))
        yield Table("failures", "What did not succeed, and why", "", table)
    if len(warned := source.query(_WARNINGS)):
        table = warned.assign(datasets=warned.datasets.map(listing))
        yield Table("warnings", "Warnings", "Such a fit still counts.", table, folded=True)
    if len(undefined := source.query(_UNDEFINED)):
        caption = "Such a clustering ranks last for that index."
        yield Table("undefined", "Where an index is undefined", caption, undefined, folded=True)


def time(source: Source) -> Iterator[Block]:
    times = {key: source.query(_TIMES.format(key)) for key in ("algorithm", "dataset")}
    by_algorithm = times["algorithm"]
    if by_algorithm.empty:
        return
    total = by_algorithm.seconds.sum()
    text = f"The fits took {duration(total)}, summed over all workers."
    for rows in times.values():
        if len(rows) > 1:
            text += f" {rows.seconds[0] / total:.0%} of that went to {shorten(rows.iloc[0, 0], 60)}."
    yield Paragraph(f"{text} Loading, scoring and analysis are not counted.")
    times = {key: rows.head(MOST_BARS) for key, rows in times.items() if len(rows) > 1}
    if times:
        figure, all_axes = drawing.panels(len(times), height=0.9 + 0.21 * max(map(len, times.values())))
        for axes, (key, rows) in zip(all_axes, times.items(), strict=True):
            axes.barh(range(len(rows)), rows.seconds, 0.65, color=drawing.BLUE)
            drawing.name_rows(axes, list(rows[key]))
            axes.set(xlabel="seconds of fitting", title=f"by {key}")
            axes.grid(axis="x")
        caption = f"At most the {MOST_BARS} costliest. A shared tree or embedding is split among its cuts."
        yield Chart("time", "Time spent on fits", caption, figure)
    yield Table("time", "Seconds by algorithm", "", by_algorithm, folded=True)


def rerun(source: Source) -> Iterator[Block]:
    for run in source.query("from runs order by run desc limit 1").itertuples():
        folder, first_line = shlex.quote(source.results.path), run.job.partition("\n")[0]
        text = "It computes only what the folder lacks, so give it another folder to start afresh."
        is_command = first_line.startswith("#") and run.job.strip() == first_line  # no job is just a comment
        if is_command:
            yield Paragraph(f"This command made the results. {text}")
            yield Code(first_line.removeprefix("# "))
        elif first_line.startswith("{"):
            yield Paragraph(f"The results came from Python, with the job below as a dict. {text}")
            yield Code(f"dcluster.run(job, out={source.results.path!r})")
        else:
            yield Paragraph(
                f"JOB is the file {run.job_name}.toml, whose text is below, or for a job that comes with "
                f"dcluster just its name. {text} Add --retry-failed to repeat what did not succeed."
            )
            yield Code(f"dcluster run JOB --out {folder}")
        yield Paragraph("These rebuild this page, and list the tables behind it.")
        yield Code(f'dcluster report {folder}\ndcluster query {folder} "show tables"')
        if not is_command:
            yield Code(run.job, "The job")
        versions = json.loads(run.versions)
        yield Code("\n".join(f"{name} {version}" for name, version in versions.items()), "Software versions")
