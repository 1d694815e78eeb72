"""What `select` chose: the clustering, the constraints that it breaks, its rivals, and its clusters."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection

from dcluster.report import drawing
from dcluster.report.document import Block, Chart, Finding, Paragraph, Table
from dcluster.report.drawing import INK
from dcluster.report.scatter import Picture, look, match, on_view, sampled_labels, sheet
from dcluster.report.source import Source
from dcluster.report.wording import count, listing, parameters, shorten

MOST_NAMED = 30  # clusters, in a figure
MOST_FEATURES = 24
MOST_LINES = 200
MOST_RANKED = 10
RIVALS = 4
NOTABLE_EFFECT = 0.5

_VIOLATED = """
    select a, b, link, labels[a + 1] as "cluster of a", labels[b + 1] as "cluster of b"
    from constraints, (select labels from labels where fit_id = $1)
    where constraint_set = $2
      and (link = 'must-link') <> (labels[a + 1] = labels[b + 1] and labels[a + 1] >= 0)
    order by link desc, a, b
"""


def is_selection(source: Source) -> bool:
    """Whether the results are those of `select` on a user's data."""
    return len(source.query("from profiles limit 1")) > 0


def build(source: Source) -> Iterator[Block]:
    choice = source.table("choices").iloc[0]
    ranking = source.table("ranking").sort_values("rank")
    profiles = source.table("profiles").sort_values(["cluster", "feature"])
    given = None if pd.isna(choice.constraint_set) else int(choice.constraint_set)
    violated = source.query(_VIOLATED, [choice.fit_id, given])
    n_outliers = int(
        source.table("datasets").n_rows.iloc[0] - profiles.groupby("cluster").n_rows.first().sum()
    )
    yield from _findings(choice, profiles, n_outliers)
    yield from _caveats(choice)

    points = on_view(source.table("points"), choice["view"])
    rivals = ranking.dropna(subset="fit_id")
    rivals = rivals[rivals.similarity < 1].drop_duplicates("similarity").head(RIVALS)
    labels = sampled_labels(source, [choice.fit_id, *rivals.fit_id])
    yield _picture(points, labels[choice.fit_id], violated)
    yield from _profiles(profiles)
    if len(violated):
        caption = "Rows are numbered from 0. Look at these pairs again: some may be mistakes."
        yield Table("violated", "The violated constraints", caption, violated, folded=len(violated) > 8)
    if len(rivals):
        pictures = [
            Picture(
                points,
                match(labels[rival.fit_id], labels[choice.fit_id]),
                f"{rival.rank}. {shorten(rival.algorithm, 24)}",
                f"{count(rival.n_clusters, 'cluster')}, ARI {rival.similarity:z.2f} with the choice",
            )
            for rival in rivals.itertuples()
        ]
        caption = (
            "The best candidates that differ from the choice, with their ranks, on the axes of the first "
            "figure. Those learned from the constraints are not stored, and appear only in the table below."
        )
        figure = sheet(pictures, len(pictures), side=drawing.WIDTH / RIVALS)
        yield Chart("runners-up", "The runners-up", caption, figure)
    if len(others := ranking.dropna(subset="alternative").sort_values("alternative")):
        table = others.assign(clusters=others.n_offered.astype(int))[["rank", "clusters", "difference"]]
        caption = "They differ from the choice and from each other. To take one, run again with --pick RANK."
        yield Table("alternatives", "Other clusterings", caption, table)
    yield _ranking(ranking)


def _findings(choice: pd.Series, profiles: pd.DataFrame, n_outliers: int) -> Iterator[Finding]:
    fit = f"{choice.algorithm} ({parameters(choice.params) or 'defaults'}) on the {choice['view']} view"
    origin = f"is {fit}" if choice.method == "single" else f"combines the best candidates, led by {fit}"
    sizes = profiles.groupby("cluster").n_rows.first().sort_values(ascending=False)
    rows = listing(map("{:,}".format, sizes), 6) if len(sizes) <= 6 else f"{sizes.min():,} to {sizes.max():,}"
    outside = f", and {count(n_outliers, 'outlier')}" if n_outliers else ""
    yield Finding(
        f"The chosen clustering has {count(choice.n_clusters, 'cluster')}, of {rows} rows{outside}.",
        f"It {origin}, and was picked from {count(choice.n_candidates, 'candidate')}.",
    )
    moved = ""
    if pd.isna(choice.constraint_set):
        text = "No constraints were given, so the choice rests on the shape of the data alone."
    else:
        total = choice.satisfied + choice.violated
        text = f"It satisfies {choice.satisfied:,.0f} of the {count(total, 'constraint')}."
        if choice.n_moved:
            moved = f"To satisfy more of them, {count(choice.n_moved, 'row')} changed cluster. "
        if choice.violated and pd.notna(choice.get("mistakes")):
            moved += f"An estimated {choice.mistakes:.0%} of the constraints are wrong. "
    confidence = (
        f"The confidence is {choice.confidence:z.2f}. That is its mean ARI with the plausible candidates, "
        "and 1 would mean that they all are this clustering."
    )
    yield Finding(text, moved + confidence * pd.notna(choice.confidence))
    has_columns = (
        choice["view"] not in ("principal", "smoothed", "embedded") and choice.metric != "precomputed"
    )
    if has_columns and len(sizes) > 1 and len(strength := _strength(profiles)) > 1:
        yield Finding(f"The clusters differ most in {listing(strength.index[: min(3, len(strength) - 1)])}.")


def _caveats(choice: pd.Series) -> Iterator[Finding]:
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


def _strength(profiles: pd.DataFrame) -> pd.Series:
    """The features, in falling order of the share of their variance that lies between the clusters."""
    between = (profiles.n_rows * profiles.effect**2).groupby(profiles.feature).sum()
    return between.sort_values(ascending=False, kind="stable")


def _picture(points: pd.DataFrame, labels: np.ndarray, violated: pd.DataFrame) -> Chart:
    figure, (axes,) = drawing.panels(height=5.2)
    xy = points[["x", "y"]].to_numpy()
    clusters = np.unique(labels)
    for cluster in clusters:
        name = "noise" if cluster < 0 else f"cluster {cluster}"
        style: dict[str, Any] = look(cluster) | {"label": name if len(clusters) <= 14 else ""}
        axes.plot(*xy[labels == cluster].T, ls="", ms=5 if len(xy) < 500 else 3.5, mew=0, alpha=0.8, **style)
    place = pd.Index(points.row)
    ends = np.column_stack([place.get_indexer(violated.a), place.get_indexer(violated.b)])
    drawn = np.flatnonzero((ends >= 0).all(axis=1))
    drawn = drawn[:: max(1, -(-len(drawn) // MOST_LINES))]
    for link, dashes in (("must-link", "-"), ("cannot-link", ":")):
        if len(pairs := ends[drawn][violated.link.to_numpy()[drawn] == link]):
            lines = LineCollection(list(xy[pairs]), color=INK, lw=1, ls=dashes, label=f"violated {link}")
            axes.add_collection(lines).set_zorder(3)
            axes.plot(*xy[pairs.ravel()].T, "o", color=INK, mfc="none", ms=7, mew=0.6)
    side = "principal component" if points.projected.any() else "feature"
    axes.set(xlabel=f"first {side}", ylabel=f"second {side}")
    axes.set_aspect("equal", adjustable="datalim")
    drawing.legend(figure)
    caption = f"{count(len(xy), 'row')}, on the {points.view.iloc[0]} view."
    if points.projected.any():
        caption += " Clusters that overlap in this projection may lie apart in the other directions."
    if len(violated):
        share = "the" if len(drawn) == len(violated) else f"{len(drawn)} of the"
        caption += f" Lines join the ends of {share} {count(len(violated), 'violated constraint')}."
    return Chart("choice", "The chosen clustering", caption, figure)


def _profiles(profiles: pd.DataFrame) -> Iterator[Block]:
    yield Paragraph(
        "What sets a cluster apart is how far its mean of each feature lies from the mean of all rows, "
        "counted in standard deviations of all rows."
    )
    sizes = profiles.groupby("cluster").n_rows.first()
    largest = sizes.nlargest(MOST_NAMED).index.sort_values()
    effects = profiles.pivot(index="feature", columns="cluster", values="effect")
    shown = effects.loc[_strength(profiles).index[:MOST_FEATURES], largest]
    shown.columns = [str(cluster) for cluster in largest]
    height = 0.5 + drawing.room_for_columns(list(shown.columns)) + 0.24 * max(6, len(shown))
    width = min(drawing.WIDTH, 4 + 0.7 * len(largest))
    figure, (axes, key) = drawing.panels(2, height=height, width=width, width_ratios=[1, 0.03])
    drawing.draw_cells(axes, key, shown.rename_axis(columns="cluster"), "standard deviations", (-2, 2))
    caption = "Blue is above the overall mean, and red below. The features that differ most come first."
    if shown.shape != effects.shape:
        caption += f" These are the first {len(shown)} features, for the {len(largest)} largest clusters."
    yield Chart("profiles", "What sets each cluster apart", caption, figure)

    def notable(rows: pd.DataFrame, sign: int) -> str:
        rows = rows[sign * rows.effect >= NOTABLE_EFFECT].sort_values("effect", ascending=sign < 0).head(3)
        return "; ".join(
            f"{shorten(row.feature, 40)} ({_number(row.mean)} against {_number(row.overall_mean)})"
            for row in rows.itertuples()
        )

    table = pd.DataFrame(
        [
            (name, sizes[name], notable(rows, 1), notable(rows, -1))
            for name, rows in profiles.groupby("cluster")
        ],
        columns=["cluster", "rows", "high in", "low in"],
    )
    caption = (
        f"Up to three features that lie {NOTABLE_EFFECT} standard deviations or more from the overall mean, "
        "with the cluster's mean against the overall one."
    )
    yield Table("clusters", "The clusters", caption, table)


def _number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:z.4g}"


def _ranking(ranking: pd.DataFrame) -> Table:
    names = {"params": "parameters", "n_clusters": "clusters", "similarity": "ARI with the choice"}
    figures = ["n_clusters", "weight", "violated", "agreement", "similarity"]
    table = ranking.head(MOST_RANKED)[["rank", "algorithm", "params", "view", *figures]]
    table = table.astype({"violated": "Int64"})
    table = table.assign(params=table.params.map(parameters)).rename(columns=names)
    caption = "The weight is a candidate's share of the vote."
    if table.agreement.notna().any():
        caption += " Agreement is with constraints that it was not fitted with: 1 is perfect, and 0 is luck."
    return Table("ranking", "The best candidates", caption, table)
