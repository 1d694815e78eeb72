"""All of a job's methods in one comparison: the table, the diagram and the curves of a paper."""

from collections.abc import Iterator

import pandas as pd

from dcluster.analysis.methods.summary import (
    conditions,
    in_order,
    in_short,
    key_to_short,
    leads,
    measure_name,
    rows_of,
)
from dcluster.analysis.methods.tables import GROUP, MEASURES
from dcluster.analysis.rivals import Standing, too_few
from dcluster.analysis.sets import ALL_ROWS, UNSCORED, lacks_held_out_scores
from dcluster.analysis.statistics import LEVEL
from dcluster.report import critical_difference, curves
from dcluster.report.document import Block, Chart, Finding, Paragraph, Table
from dcluster.report.source import Source
from dcluster.report.wording import BOUNDS, count, estimate, lead, p_value, shorten

MOST_GROUPS = 4  # of a collection and a view

_CURVES = {
    "size": ("learning-curve", "Learning curves"),
    "wrong": ("wrong-curve", "The cost of wrong constraints"),
}
_HEADINGS = {
    "scored_on": "scored on",
    "wrong": "wrong share",
    "n_datasets": "datasets",
    "n_failed": "failed runs",
    "sd": "SD",
    "mean_rank": "mean rank",
    "p_value": "p",
    "p_holm": "p, Holm",
    **BOUNDS,
}


def has_the_verdict(source: Source) -> bool:
    """Whether this section says which method does best. No other then does."""
    return leads(source) and len(source.table("method_summary", is_main=True)) > 0


def build(source: Source) -> Iterator[Block]:
    if lacks_held_out_scores(source):
        yield Finding("Only the strategies are scored on held-out rows here.", UNSCORED)
    summary, is_leading = source.table("method_summary"), leads(source)
    if not (summary.n_failed < summary.n_runs).any() or (summary.method.nunique() < 2 and not is_leading):
        return
    measures = list(source.query(f"{MEASURES} order by position").measure)
    tests = source.table("method_tests", measure=measures[0])
    friedman = source.table("method_friedman", measure=measures[0])
    groups = summary[summary.is_main & (summary.measure == measures[0])].sort_values(["collection", "view"])
    groups = groups.drop_duplicates(["collection", "view"])
    groups = groups.assign(is_further=groups.duplicated("collection"))
    groups = groups.sort_values("is_further", kind="stable")
    yield Paragraph(
        "Each method is listed with all that it was told about the true classes, and all are scored on the "
        "same rows. Datasets with equal features count once. One method beats another if Wilcoxon's "
        "signed-rank test over the datasets passes at 5%, after Holm's correction for all pairs in the "
        "table, and the interval of their mean difference is clear of 0, also when corrected."
    )
    shown = []
    for number, (_, group) in enumerate(groups.head(MOST_GROUPS).iterrows(), 1):
        means, pairs = in_order(rows_of(summary, group)), rows_of(tests, group)
        shown.append(pairs)
        if is_leading and not group.is_further:
            yield _finding(group, means, pairs)
        others = rows_of(summary, group, [key for key in GROUP if key != "measure"])
        yield _table(number, group, means, pairs, others, measures)
        for along in _CURVES:
            yield from _curves(number, group, along, summary, means, measures)
        for test in rows_of(friedman, group).itertuples():
            yield _diagram(number, group, means, pairs, test.p_value)
    yield from _full_tables(summary, pd.concat(shown))


def _setting(group: pd.Series, means: pd.DataFrame, constraints: str | None = None) -> str:
    """As in "8 real datasets (raw view, 200 constraints), scored on held-out rows"."""
    datasets = count(means.n_datasets.max(), f"{shorten(group.collection, 40)} dataset".strip())
    view = f"{group['view'] if pd.notna(group['view']) else 'any'} view"
    about = ", ".join(filter(None, [view, conditions(group) if constraints is None else constraints]))
    return f"{datasets} ({about}), scored on {group.scored_on}"


def _finding(group: pd.Series, means: pd.DataFrame, pairs: pd.DataFrame) -> Finding:
    first, measure = means.iloc[0], measure_name(group.measure)
    headline, rest = f"{first.method} reaches a mean {measure} of {first['mean']:z.2f}", ""
    text = f"It was told: {first.told}. On {_setting(group, means)}, its mean {measure} is "
    text += estimate(*first[["mean", *BOUNDS]])
    if len(pairs):
        standing = Standing.of(pairs)
        gap = pairs[pairs.method == first.method].sort_values(["difference", "other"]).iloc[0]
        headline, rest = standing.headline, standing.detail
        text += f", {lead(gap.difference, gap.other)}"
    where = f"On the {shorten(group.collection, 40)} datasets, " * bool(group.collection)
    return Finding(f"{where}{headline}.", f"{text}. {rest} {_flattery(group, means)}".strip())


def _flattery(group: pd.Series, means: pd.DataFrame) -> str:
    if group.scored_on == ALL_ROWS and means.source.notna().any():
        return "The rows scored include those in the constraints, which favours a method that had them."
    return ""


def _table(
    number: int,
    group: pd.Series,
    means: pd.DataFrame,
    pairs: pd.DataFrame,
    others: pd.DataFrame,
    measures: list[str],
) -> Table:
    """`others` has the same methods under every measure."""
    means, measure = means.set_index("method"), measure_name(group.measure)
    against = pairs[pairs.method == means.index[0]].set_index("other")
    columns = {
        "told": in_short(means.told),
        measure: means["mean"],
        **{heading: means[column] for column, heading in BOUNDS.items()},
        "SD": means.sd,
        "rank": means.mean_rank if len(pairs) else None,
        "p": against.p_holm,
        "datasets": means.n_datasets if means.n_datasets.nunique() > 1 else None,
        "failed": means.n_failed if means.n_failed.any() else None,
    }
    by_measure = others.pivot(index="method", columns="measure", values="mean")
    columns |= {measure_name(name): by_measure[name] for name in measures[1:]}
    table = pd.DataFrame(columns, index=means.index).reset_index()
    meanings = {
        BOUNDS["low"]: "The 95% interval is over datasets.",
        "SD": "SD: the standard deviation over seeds and constraint sets, averaged over datasets.",
        "rank": "Rank: the mean over datasets, where 1 is best.",
        "p": "p: Wilcoxon's signed-rank test against the first row, with Holm's correction for "
        f"{count(len(pairs), 'pair')}.",
        "datasets": "A method that lacks datasets is not ranked or tested.",
        "failed": "Failed: the runs without a score, which count as 0.",
    }
    scope = f"Mean {measure} over {_setting(group, means)}."
    notes = [scope, _flattery(group, means), key_to_short(means.told)]
    notes += [meaning for column, meaning in meanings.items() if table[column].notna().any()]
    caption = " ".join(filter(None, notes))
    return Table(f"methods-{number}", "The methods compared", caption, table, stands_alone=True)


def _curves(
    number: int, group: pd.Series, along: str, summary: pd.DataFrame, means: pd.DataFrame, measures: list[str]
) -> Iterator[Block]:
    """Only points that rest on as many datasets as the main table are joined."""
    points = rows_of(summary, group, [key for key in GROUP if key not in (along, "measure")])
    n_datasets = means.n_datasets.max()
    points = points[(points.n_datasets == n_datasets) & (points["size"] != 0)].dropna(subset=along)
    shown = curves.looks(means[means.n_datasets == n_datasets])
    if points[along].nunique() < 2 or not shown:
        return
    name, title = _CURVES[along]
    fixed = conditions(group).partition(", ")[2 if along == "size" else 0]
    about = f"over {_setting(group, means, fixed)}."
    if naming := ", ".join(means.method[means.told.str.contains("named rows")]):
        about += f" For {naming}, a named row counts as one constraint, though it tells more than a pair."
    caption = f"Means {about}"
    if points.sd.notna().any():
        caption += " A bar is one standard deviation over seeds and constraint sets, averaged over datasets."
    if means.source.isna().any():
        caption += " A line without markers had no constraints."
    if len(shown) < len(means):
        caption += (
            f" These are {len(shown)} of the {len(means)} methods: the best with constraints and without."
        )
    figure = curves.curves(points, along, measures, shown)
    yield Chart(f"{name}-{number}", title, caption, figure, as_pdf=True)
    table = points[points.measure == group.measure].pivot(index="method", columns=along, values="mean")
    table = table.reindex(means.method).dropna(how="all")
    table.columns = [f"{at:,.0f}" if along == "size" else f"{100 * at:g}%" for at in table.columns]
    by = "number of constraints" if along == "size" else "share of wrong constraints"
    caption = f"Mean {measure_name(group.measure)} by the {by}, {about}"
    yield Table(f"{name}-{number}", title, caption, table.reset_index(), folded=True, stands_alone=True)


def _diagram(
    number: int, group: pd.Series, means: pd.DataFrame, pairs: pd.DataFrame, friedman: float
) -> Chart:
    ranks = means.set_index("method").mean_rank.dropna()
    figure = critical_difference.diagram(ranks, pairs[pairs.p_holm > LEVEL])
    caption = (
        f"Mean ranks by {measure_name(group.measure)} on {_setting(group, means)}. Methods with a dot "
        "on the same bar do not differ at 5% by Wilcoxon's signed-rank test with Holm's correction"
    )
    if doubt := too_few(means.n_datasets.max(), len(pairs)):
        caption += f": {doubt}"
    elif pd.notna(friedman):
        caption += f". Friedman's test of all ranks has {p_value(friedman)}"
    return Chart(f"ranks-{number}", "Critical-difference diagram", f"{caption}.", figure, as_pdf=True)


def _full_tables(summary: pd.DataFrame, pairs: pd.DataFrame) -> Iterator[Table]:
    if len(pairs):
        table = pairs.drop(columns="verdict").astype({"size": "Int64"})
        table = table.assign(beats=pairs.verdict > 0).rename(columns=_HEADINGS)
        caption = "Of the tables above. The stored table method_tests has every size, view and measure."
        yield Table("method-tests", "All pairs of methods", caption, table, folded=True)
    columns = [*GROUP, "method", "told", "n_datasets", "mean", *BOUNDS, "sd", "mean_rank", "n_failed"]
    table = summary.sort_values([*GROUP, "mean", "method"], ascending=[True] * len(GROUP) + [False, True])
    table = table[columns].astype({"size": "Int64"}).rename(columns=_HEADINGS)
    yield Table("method-means", "The means at every size, view and measure", "", table, folded=True)
