"""The clusters that `select` chose: what they are, their picture, what sets them apart, and their rules."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection

from dcluster.report import drawing
from dcluster.report.document import Block, Chart, Code, Finding, Table
from dcluster.report.drawing import INK
from dcluster.report.scatter import look
from dcluster.report.sections.chosen import StoredChoice
from dcluster.report.source import Source
from dcluster.report.wording import count, listing, shorten
from dcluster.selection.explain.sketch import METHODS
from dcluster.selection.explain.sql import case

MOST_NAMED = 30  # clusters, in a figure
MOST_IN_A_KEY = 12
MOST_TRAITS = 24
MOST_LINES = 200


def build(source: Source) -> Iterator[Block]:
    chosen = StoredChoice(source)
    yield from _findings(chosen)
    yield _overview(chosen.clusters)
    if len(chosen.edits):
        caption = "An edit changes just what it names. It counts as no constraint, and adds no confidence."
        yield Table("edits", "Your edits", caption, chosen.edits)
    yield _picture(chosen)
    if len(chosen.traits):
        yield _heat_map(chosen)
    if "examples" in chosen.clusters and chosen.clusters.examples.map(len).any():
        examples = chosen.clusters[["cluster", "name", "typical", "examples"]]
        table = examples.rename(columns={"typical": "id", "examples": "text"}).explode(["id", "text"])
        yield Table("examples", "Typical texts", "Those nearest the centre of their cluster.", table)
    if "rule" in chosen.clusters and len(ruled := chosen.clusters.dropna(subset="rule")):
        yield from _rules(ruled)


def _findings(chosen: StoredChoice) -> Iterator[Finding]:
    clusters, choice = chosen.clusters.sort_values("n_rows", ascending=False, kind="stable"), chosen.choice
    sizes = clusters.n_rows
    rows = listing(map("{:,}".format, sizes), 6) if len(sizes) <= 6 else f"{sizes.min():,} to {sizes.max():,}"
    outside = f", and {count(chosen.n_outliers, 'outlier')}" if chosen.n_outliers else ""
    names = "; ".join(shorten(name, 60) for name in clusters.name[:6] if not name.startswith("cluster "))
    yield Finding(
        f"The chosen clustering has {count(choice.n_clusters, 'cluster')}, of {rows} rows{outside}.",
        f"{'The largest' if len(sizes) > 6 else 'They'} are: {names}." * bool(names),
    )
    columns = chosen.traits.set_index("label").column[_strength(chosen)].unique() if len(sizes) > 1 else []
    if len(columns) > 1:
        yield Finding(f"The clusters differ most in {listing(columns[: min(3, len(columns) - 1)])}.")
    if pd.notna(choice.has_structure) and not choice.has_structure:
        yield Finding(
            "No structure was found: data with no clusters would look the same.",
            "These groups may still be useful, as slices of a continuum.",
        )
    if pd.notna(choice.restates):
        yield Finding(
            f"The clusters merely restate the column {shorten(choice.restates, 60)}.",
            "If any candidate does not, the best of those leads the other clusterings below.",
        )


def _overview(clusters: pd.DataFrame) -> Table:
    table = clusters[["cluster", "name", "n_rows"]].rename(columns={"n_rows": "rows"})
    table["share"] = clusters.share.map("{:.1%}".format).mask(clusters.share < 0.001, "<0.1%")
    if "marks" in clusters:
        table["marked by"], table["key words"] = clusters.marks, clusters.key_words.map(", ".join)
        table["typical rows"] = clusters.typical.map(", ".join)
    caption = "Numbers are medians, and percentages are shares of the cluster's rows."
    has_marks = "marks" in clusters and clusters.marks.any()
    return Table("clusters", "The clusters", caption if has_marks else "", table)


def _strength(chosen: StoredChoice) -> pd.Index:
    """The traits' labels, from the one in which the clusters differ most."""
    sizes = chosen.traits.cluster.map(chosen.clusters.set_index("cluster").n_rows)
    between = (sizes * chosen.traits.effect**2).groupby(chosen.traits.label, sort=False).sum()
    return between.sort_values(ascending=False, kind="stable").index


def _picture(chosen: StoredChoice) -> Chart:
    points, violated = chosen.points, chosen.violated
    figure, (axes,) = drawing.panels(height=5.6)
    xy, labels = points[["x", "y"]].to_numpy(), points.cluster.to_numpy()
    names = {-1: "outliers"} | {each.cluster: _titled(each, 34) for each in chosen.clusters.itertuples()}
    for cluster in np.unique(labels):
        own = xy[labels == cluster]
        style: dict[str, Any] = look(cluster) | {"label": names[cluster] * (len(names) <= MOST_IN_A_KEY + 1)}
        axes.plot(*own.T, ls="", ms=5 if len(xy) < 500 else 3.5, mew=0, alpha=0.8, **style)
        if cluster >= 0 and len(names) <= 2 * MOST_NAMED:
            box = {"boxstyle": "round,pad=0.2", "fc": "white", "ec": style["color"], "alpha": 0.85}
            middle = own[np.abs(own - np.median(own, axis=0)).sum(axis=1).argmin()]
            number = axes.annotate(str(cluster), middle, (0, 9), textcoords="offset points", bbox=box)
            number.set(horizontalalignment="center", size=8, weight="bold")
    place = pd.Index(points.row)
    ends = np.column_stack([place.get_indexer(violated.a), place.get_indexer(violated.b)])
    drawn = np.flatnonzero((ends >= 0).all(axis=1))
    drawn = drawn[:: max(1, -(-len(drawn) // MOST_LINES))]
    for link, dashes in (("must-link", "-"), ("cannot-link", ":")):
        if len(pairs := ends[drawn][violated.link.to_numpy()[drawn] == link]):
            lines = LineCollection(list(xy[pairs]), color=INK, lw=1, ls=dashes, label=f"violated {link}")
            axes.add_collection(lines).set_zorder(2.5)
            axes.plot(*xy[pairs.ravel()].T, "o", color=INK, mfc="none", ms=7, mew=0.6)
    axes.set_aspect("equal", adjustable="datalim")
    axes.set_axis_off()
    drawing.legend(figure, columns=3)
    principal = "The axes are its first principal components, which may hide a gap."
    how = METHODS.get(points.method.iloc[0], principal)
    caption = f"{count(len(xy), 'row')}, on the {points.view.iloc[0]} view. {how}"
    if len(violated):
        share = "the" if len(drawn) == len(violated) else f"{len(drawn)} of the"
        caption += f" Lines join the ends of {share} {count(len(violated), 'violated constraint')}."
    return Chart("choice", "The chosen clustering", caption, figure)


def _heat_map(chosen: StoredChoice) -> Chart:
    largest = chosen.clusters.nlargest(MOST_NAMED, "n_rows").sort_values("cluster")
    labels, traits = _strength(chosen), chosen.traits.drop_duplicates(["label", "cluster"])
    effects, texts = (
        traits.pivot(index="label", columns="cluster", values=name).loc[labels[:MOST_TRAITS], largest.cluster]
        for name in ("effect", "text")
    )
    effects.columns = [_titled(each, 20) for each in largest.itertuples()]
    height = 0.5 + drawing.room_for_columns(list(effects.columns)) + 0.26 * max(6, len(effects))
    width = min(drawing.WIDTH, 4.5 + 0.8 * len(largest))
    figure, (axes, key) = drawing.panels(2, height=height, width=width, width_ratios=[1, 0.03])
    cells = effects.rename_axis(index=None)
    drawing.draw_cells(axes, key, cells, "against the other rows", (-1, 1), texts.fillna("").to_numpy())
    caption = (
        f"Cells hold {'medians' if 'marks' in chosen.clusters else 'means'}, or a category's share. "
        "Blue is higher than in the other rows, and red lower. What differs most comes first."
    )
    if effects.shape != (len(labels), len(chosen.clusters)):
        caption += f" These are the first {len(effects)} lines, for the {len(largest)} largest clusters."
    if effects.isna().any(axis=None):
        caption += " Grey: only a cluster's 20 most telling features were stored."
    return Chart("profiles", "What sets each cluster apart", caption, figure)


def _rules(ruled: pd.DataFrame) -> Iterator[Block]:
    shares = {"catches": ruled.recall.map("{:.0%}".format), "is right": ruled.precision.map("{:.0%}".format)}
    caption = (
        "A rule catches that share of its cluster, and that share of the rows that it catches are in the "
        "cluster. For the exact clusters of new rows, use dcluster assign."
    )
    table = ruled[["cluster", "name", "rule"]].assign(**shares)
    yield Table("rules", "A rule for each cluster", caption, table)
    sql = case(zip(ruled.sql, ruled.name, ruled.precision, strict=True))
    yield Code(sql, "The rules as SQL", "rules.sql")


def _titled(cluster: Any, width: int) -> str:
    name = " ".join(cluster.name.split())
    title = name if name == f"cluster {cluster.cluster}" else f"{cluster.cluster}: {name}"
    return shorten(title if len(title) <= width else f"{title[: width - 1]}…", width)
