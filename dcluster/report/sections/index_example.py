"""One dataset of the index study in detail: each index against NMI, and the Pareto fronts of pairs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dcluster.analysis.index_study import member_scores
from dcluster.report import drawing
from dcluster.report.document import Chart
from dcluster.report.drawing import BLUE, INK, RED, WIDTH
from dcluster.report.source import Source
from dcluster.report.wording import count, shorten

MOST_INDICES = 6
MOST_PAIRS = 3
MOST_VECTOR_DOTS = 400


@dataclass(frozen=True)
class _Pool:
    """A dataset's distinct clusterings. `scores` has their rows, and a column for each index."""

    members: pd.DataFrame
    scores: pd.DataFrame
    directions: pd.Series

    @property
    def is_large(self) -> bool:
        return len(self.members) > MOST_VECTOR_DOTS

    def name_axis(self, axes: Axes, side: Literal["x", "y"], index: str) -> None:
        """Label an axis. It is logarithmic if a few values would flatten the rest."""
        axes.set(**{f"{side}label": f"{shorten(index, 26)} ({self.directions[index]} is better)"})
        if 0 < 200 * self.scores[index].min() < self.scores[index].max():
            axes.set(**{f"{side}scale": "log"})
            getattr(axes, f"{side}axis").set(major_formatter="{x:g}", minor_formatter="")
        else:
            axes.locator_params(side, nbins=5)

    def mark_truth(self, axes: Axes, x: pd.Series, y: pd.Series) -> None:
        if (truth := self.members.is_truth).any():
            axes.plot(x[truth], y[truth], "*", color=RED, ms=13, mec="white", mew=0.6, label="true classes")


def example_charts(
    source: Source, view: str, correlations: pd.DataFrame, pairs: pd.DataFrame, number: int
) -> Iterator[Chart]:
    """`correlations` has a row per index and a column per dataset. Its rows, like `pairs`, are best first."""
    ordered = correlations.iloc[0].dropna().sort_values(kind="stable")
    if ordered.empty:
        return
    dataset = ordered.index[(len(ordered) - 1) // 2]
    members = source.table("index_pool", dataset=dataset, view=view).sort_values("member").set_index("fit_id")
    scores = source.query(member_scores("select unnest(?)"), [list(members.index)])
    scores = scores.pivot(index="fit_id", columns="name", values="value")
    scores = scores.reindex(index=members.index, columns=correlations.index)
    pool = _Pool(members, scores, source.table("indices").set_index("name").direction)
    about = f"{shorten(dataset, 60)} ({view} view)"

    caption = f"A dot is one of {count(len(pool.members), 'clustering')}."
    if len(ordered) > 1:
        caption += " This dataset is a typical one: the leading index has its median correlation here."
    shown = correlations[dataset]
    if len(shown) > MOST_INDICES:
        shown = shown.iloc[[*range(MOST_INDICES - 2), (len(shown) + 1) // 2, -1]]
        caption += " These are the indices with the highest means, then a middling one and the lowest."
    yield Chart(f"index-nmi-{number}", f"Index against NMI on {about}", caption, _against_nmi(pool, shown))

    fronts: dict[tuple[str, str], np.ndarray] = {}
    for pair in pairs.itertuples():
        is_new = not {pair.index_a, pair.index_b} & {index for drawn in fronts for index in drawn}
        if len(fronts) < MOST_PAIRS and (is_new or len(pairs) <= MOST_PAIRS):
            stored = source.table("index_fronts", dataset=dataset, view=view, ranking=pair.ranking)
            fronts[pair.index_a, pair.index_b] = stored.fronts[0]
    if fronts:
        caption = (
            f"The pairs with the highest means{', each index once' * (len(pairs) > MOST_PAIRS)}. No "
            "clustering beats one on the first front in both indices, so a good pair has bright dots there."
        )
        yield Chart(f"pareto-{number}", f"Pareto fronts on {about}", caption, _fronts(pool, fronts))


def _against_nmi(pool: _Pool, correlations: pd.Series) -> Figure:
    width = min(WIDTH, 4.5 * len(correlations))
    figure, all_axes = drawing.panels(len(correlations), height=2.7, width=width)
    for axes, (index, rho) in zip(all_axes, correlations.items(), strict=True):
        x, y = pool.scores[index], pool.members.nmi
        axes.plot(x, y, "o", color=BLUE, ms=4.5, alpha=0.55, mew=0, rasterized=pool.is_large)
        pool.mark_truth(axes, x, y)
        pool.name_axis(axes, "x", str(index))
        axes.set(title="undefined" if np.isnan(rho) else f"correlation {rho:z.2f}", ylabel="NMI")
    drawing.legend(figure)
    return figure


def _fronts(pool: _Pool, fronts: dict[tuple[str, str], np.ndarray]) -> Figure:
    figure, all_axes = drawing.panels(len(fronts), height=3.2, width=min(WIDTH, 5.5 * len(fronts)))
    for axes, ((across, up), front) in zip(all_axes, fronts.items(), strict=True):
        x, y = pool.scores[across], pool.scores[up]
        dots = axes.scatter(x, y, 20, pool.members.nmi, linewidths=0, rasterized=pool.is_large)
        dots.set_clim(pool.members.nmi.min(), pool.members.nmi.max())
        first = x[front == front.min()].sort_values().index
        axes.plot(x[first], y[first], "o-", color=INK, lw=0.7, mfc="none", ms=7, mew=0.7, label="first front")
        pool.mark_truth(axes, x, y)
        pool.name_axis(axes, "x", across)
        pool.name_axis(axes, "y", up)
    key = all_axes[-1].inset_axes((1.05, 0, 0.05, 1))
    figure.colorbar(dots, key, label="NMI")
    key.spines[:].set_visible(False)
    drawing.legend(figure)
    return figure
