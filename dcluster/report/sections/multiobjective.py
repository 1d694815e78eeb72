"""Methods with several objectives or several inputs: MOCK's front, and combined clusterings."""

import json
from collections.abc import Iterator

import pandas as pd

from dcluster.analysis.rivals import too_few
from dcluster.report import drawing
from dcluster.report.document import Block, Chart, Finding, Table
from dcluster.report.drawing import BLUE, GREY, RED
from dcluster.report.source import Source
from dcluster.report.wording import count, estimate, listing, shorten, within

MOST_FRONTS = 6
MOST_GROUPS = 4  # of a collection and a view

_FRONTS = """
    select dataset, n_clusters, details from fits
    where algorithm = 'mock' and status = 'ok' and contains(details, '"front"')
    qualify row_number() over (partition by dataset order by len(changed), repeat, view, fit_id) = 1
    order by dataset
"""
_GAIN = ["gain", "gain_low", "gain_high"]
_HEADINGS = {
    "n_datasets": "datasets",
    "ari": "ARI",
    "mean_input_ari": "mean input",
    "best_input_ari": "best input",
    "chameleon2_ari": "Chameleon 2",
    **dict(zip(_GAIN, ("gain", "95% from", "to"), strict=True)),
    "p_holm": "p, Holm",
    "scored_on": "scored on",
}


def fronts(source: Source) -> Iterator[Block]:
    fits = source.query(_FRONTS)
    if fits.empty:
        return
    shown = fits.iloc[:: -(-len(fits) // MOST_FRONTS)]
    figure, all_axes = drawing.panels(len(shown), height=2.9, width=min(drawing.WIDTH, 5.5 * len(shown)))
    for axes, fit in zip(all_axes, shown.itertuples(), strict=True):
        details = json.loads(fit.details)
        front, controls = pd.DataFrame(details["front"]).sort_values("connectivity"), details["controls"]
        axes.plot(controls["connectivity"], controls["deviation"], color=GREY, lw=1, label="control fronts")
        axes.plot(front.connectivity, front.deviation, "o-", color=BLUE, ms=3, lw=0.8, label="front")
        chosen = front.nlargest(1, "score")
        axes.plot(chosen.connectivity, chosen.deviation, "*", color=RED, ms=14, mec="white", label="choice")
        title = f"{shorten(fit.dataset, 20)}: {count(fit.n_clusters, 'cluster')}"
        axes.set(title=title, xlabel="connectivity (scaled)", ylabel="deviation (scaled)")
    drawing.legend(figure)
    caption = (
        "Each dot is a clustering, and lower is better on both axes. MOCK chooses the one that lies furthest "
        "ahead of the fronts of uniform control data. An axis is the square root of its objective, after "
        "scaling from 0 to 1."
    )
    if len(fits) > len(shown):
        caption += f" These are {len(shown)} of {len(fits)} datasets, evenly spaced by name."
    yield Chart("mock", "MOCK's fronts", caption, figure)


def _gain(means: pd.DataFrame) -> Finding:
    """Each method is tested against its own inputs, and none against another."""
    best = means.sort_values(["verdict", "n_datasets"], ascending=False, kind="stable").iloc[0]
    headline = "No method that combines clusterings is shown to beat its average input."
    if gaining := list(means.label[means.verdict > 0].unique()):
        headline = f"Combining clusterings by {listing(gaining)} beats the average input."
    elif doubt := too_few(means.n_datasets.max(), len(means)):
        headline = f"Whether combining clusterings helps is open: {doubt}."
    where = within(best.collection, best["view"])
    return Finding(
        headline,
        f"On {count(best.n_datasets, 'dataset')} ({where}, {best.scored_on}), "
        f"the ARI of {best.label} minus that of its average input is {estimate(*best[_GAIN])}. It reaches "
        f"{best.ari:z.2f}; the best input, which only the true labels can pick, {best.best_input_ari:z.2f}.",
    )


def combinations(source: Source) -> Iterator[Block]:
    means = source.table("combination_summary")
    if means.empty:
        return
    given = means.constrained.map({True: " with constraints", False: ""})
    means["method"] = means.label + given + means.label_free.map({True: "", False: " *"})
    means = means.sort_values(["gain", "method", "combines"], ascending=[False, True, True])
    yield _gain(means)
    groups = list(means.groupby(["collection", "view"]))[:MOST_GROUPS]
    height = 0.9 + 0.24 * max(len(rows) for _, rows in groups)
    figure, all_axes = drawing.panels(len(groups), height=height, columns=1)
    for axes, (group, rows) in zip(all_axes, groups, strict=True):
        axes.axvline(0, color=GREY, linewidth=0.8)
        drawing.draw_intervals(axes, range(len(rows)), rows[_GAIN], color=BLUE)
        names = rows.method.mask(rows.method.duplicated(keep=False), rows.method + " of " + rows.combines)
        drawing.name_rows(axes, list(names), width=60)
        axes.set(title=within(*group), xlabel="ARI gained on the average input", ylabel="method")
    star = "" if means.label_free.all() else " A * marks a method whose settings or inputs took the labels."
    bars = ", with 95% intervals" * bool(means.gain_low.notna().any())
    yield Chart("combinations", "What combining gains", f"Mean gains{bars}.{star}", figure)
    table = means.sort_values(["collection", "view"], kind="stable")
    table = table[["collection", "view", "method", "combines", *_HEADINGS]].rename(columns=_HEADINGS)
    title = "Combined clusterings against their inputs"
    yield Table("combinations", title, f"Mean ARI.{star}", table, folded=True)
