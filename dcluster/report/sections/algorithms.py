"""The algorithms compared with the true classes, by what each was told about them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from dcluster.analysis.comparison import REGIMES, values_of
from dcluster.analysis.datasets import originals
from dcluster.analysis.rivals import Standing, all_pairs
from dcluster.analysis.sets import HELD_OUT, UNSCORED, lacks_held_out_scores, scored_alike
from dcluster.report import drawing
from dcluster.report.document import Block, Chart, Finding, Paragraph, Table
from dcluster.report.sections.methods import has_the_verdict
from dcluster.report.source import Source
from dcluster.report.wording import BOUNDS, count, estimate, lead, listing, within

MOST_COLLECTIONS = 4

_LABELS = {
    "defaults": "with its defaults",
    "true_k": "told the number of classes",
    "tuned": "tuned on the true labels",
    "constraints": "given constraints, and tuned",
}
_GROUP = ["collection", "view", "regime"]


def build(source: Source) -> Iterator[Block]:
    summary = source.table("comparison_summary")
    summary["algorithm"] = summary.label  # the report calls an algorithm by the label of its entry
    if not (summary.n_failed < summary.n_datasets).any():
        return
    means = summary[summary.measure == "nmi"].sort_values(["mean", "algorithm"], ascending=[False, True])
    scores = scored_alike(source.table("comparison", measure="nmi"))
    regimes = [f"{name} ({meaning})" for name, meaning in REGIMES.items() if name in set(means.regime)]
    yield Paragraph(
        "Normalised mutual information (NMI) with the true classes runs from 0 to 1, for a perfect match. "
        f"It depends on what an algorithm is told, so these regimes are kept apart: {'; '.join(regimes)}. "
        "Tuning favours an algorithm with many settings. Repeats are averaged, and a failure counts as 0."
        + _scoring(source, means)
    )
    has_verdict = not has_the_verdict(source) and not lacks_held_out_scores(source)
    for number, (collection, rows) in enumerate(list(means.groupby("collection"))[:MOST_COLLECTIONS], 1):
        regime = "tuned" if (rows.regime == "tuned").any() else rows.regime.iloc[0]
        by_view = rows[rows.regime == regime].groupby("view")["mean"].mean()
        view = by_view.idxmax()
        rows, where = rows[rows.view == view], within(str(collection), view)
        ranked = rows[rows.regime == regime].set_index("algorithm")
        values = scores[(scores[_GROUP] == [collection, view, regime]).all(axis="columns")]
        if has_verdict:
            pairs = all_pairs(values_of(values, originals(source)), len(by_view))
            yield _finding(ranked, pairs, len(by_view), where)
        values = values.pivot(index="label", columns="dataset", values="value").loc[ranked.index]
        values = values.rename_axis(index="algorithm")
        if rows.regime.nunique() > 1:
            yield _regimes(rows, f"algorithms-{number}", where)
        figure = drawing.heat_map(values, ranked[["mean", "low", "high"]], "NMI", (0, 1))
        caption = f"Each algorithm is {_LABELS[regime]}. On the right is its mean{_interval(ranked)}."
        if values.isna().any(axis=None):
            caption += " Grey: no fit succeeded, or none was planned."
        yield Chart(f"algorithms-by-dataset-{number}", f"NMI on each dataset ({where})", caption, figure)
    yield from _tables(source, summary, means, scores)


def _scoring(source: Source, means: pd.DataFrame) -> str:
    text = ""
    if means.n_constraints.notna().any():
        text += f" The constraints are each dataset's main sets, of up to {int(means.n_constraints.max()):,}."
    if (means.scored_on == HELD_OUT).any():
        text += " Where a collection holds rows out, scores are on those. A dataset with none is left out."
    return text + f" {UNSCORED}" * lacks_held_out_scores(source)


def _interval(means: pd.DataFrame) -> str:
    return ", with a 95% interval" * bool(means.low.notna().any())


def _finding(ranked: pd.DataFrame, pairs: pd.DataFrame, n_views: int, where: str) -> Finding:
    """An algorithm cannot win by sitting out the hard datasets: only those with all of them compete."""
    standing = Standing.of(pairs, n_views) if len(pairs) else None
    first = ranked.loc[standing.leader if standing else ranked.n_datasets.idxmax()]
    verdict, rest = f"{first.name} reaches an NMI of {first['mean']:.2f}", ""
    text = f"The mean NMI of {first.name} on {count(first.n_datasets, 'dataset')} is "
    text += estimate(*first[["mean", *BOUNDS]])
    if standing:
        verdict, rest = standing.headline, standing.detail
        text += f", {lead(pairs.difference[0], pairs.other[0])}"
    if partial := list(ranked.index[ranked.n_datasets < first.n_datasets]):
        rest += f" This leaves out {listing(partial)}, planned on fewer datasets."
    return Finding(f"When {_LABELS[first.regime]} ({where}), {verdict}.", f"{text}. {rest.strip()}".strip())


def _regimes(means: pd.DataFrame, name: str, where: str) -> Chart:
    order = pd.Index(means.algorithm.unique())
    regimes = [regime for regime in REGIMES if regime in set(means.regime)]
    figure, (axes,) = drawing.panels(height=1.2 + len(order) * (0.1 + 0.085 * len(regimes)))
    for at, regime in enumerate(regimes):
        rows, kind = means[means.regime == regime], list(REGIMES).index(regime)
        places = order.get_indexer(rows.algorithm) + (at - (len(regimes) - 1) / 2) * 0.75 / len(regimes)
        look = {"color": drawing.COLOURS[kind], "marker": drawing.MARKERS[kind], "label": _LABELS[regime]}
        drawing.draw_intervals(axes, places, rows[["mean", *BOUNDS]], **look)
    for row in np.arange(1, len(order), 2):
        axes.axhspan(row - 0.5, row + 0.5, color=drawing.FAINT, alpha=0.35, linewidth=0, zorder=0)
    drawing.name_rows(axes, list(order))
    axes.set(xlabel="mean NMI", ylabel="algorithm")
    drawing.legend(figure)
    caption = f"Means over up to {count(means.n_datasets.max(), 'dataset')}{_interval(means)}."
    return Chart(name, f"The algorithms compared ({where})", caption, figure)


def _tables(
    source: Source, summary: pd.DataFrame, means: pd.DataFrame, scores: pd.DataFrame
) -> Iterator[Table]:
    keys = [*_GROUP, "algorithm"]
    others = summary.pivot(index=keys, columns="measure", values="mean")
    if others.nmi.equals(others.nmi_without_noise):
        others = others[["nmi", "ari"]]
    names = {
        "scored_on": "scored on",
        "n_datasets": "datasets",
        "n_failed": "failed",
        "mean": "NMI",
        **BOUNDS,
        "mean_rank": "mean rank",
    }
    table = means.sort_values(_GROUP, kind="stable")[[*keys, *names]]
    table = table.join(others.drop(columns="nmi"), on=keys)
    names |= {"ari": "ARI", "nmi_without_noise": "NMI, no noise", "ari_without_noise": "ARI, no noise"}
    yield Table("algorithms", "The algorithms' means", "", table.rename(columns=names), folded=True)
    if len(tests := source.table("comparison_friedman", measure="nmi")):
        names = {"n_datasets": "datasets", "n_algorithms": "algorithms", "p_value": "p"}
        tests = tests.sort_values(_GROUP, key=lambda column: column.mask(column == ""))  # no collection: last
        table = tests[[*_GROUP, *names]].rename(columns=names)
        caption = "Each row asks whether any algorithms differ, and is not corrected for the other rows."
        yield Table("friedman", "Friedman's test of the ranks", caption, table, folded=True)
    table = scores.pivot(index=[*_GROUP, "dataset"], columns="label", values="value")
    table = table.reset_index(allow_duplicates=True)
    yield Table("algorithms-by-dataset", "NMI by dataset and algorithm", "", table, folded=True)
