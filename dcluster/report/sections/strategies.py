"""How well each strategy chooses a clustering: the paper's Tables 1, 2, 4 and 5, and its Figure 7."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from dcluster.analysis.choices import ANY_VIEW
from dcluster.analysis.rivals import too_few
from dcluster.analysis.selection.comparison import CLUSTERABLE_ARI, HIGH_RVALUE
from dcluster.analysis.selection.strategies import CBO_THRESHOLD, ORDER
from dcluster.report import drawing
from dcluster.report.document import Block, Chart, Finding, Paragraph, Table
from dcluster.report.drawing import BLUE, GREEN, INK, ORANGE
from dcluster.report.sections.methods import has_the_verdict
from dcluster.report.source import Source
from dcluster.report.wording import BOUNDS, count, estimate, lead, p_value, shorten

_SUBSETS = f"On a clusterable dataset, EM or spectral clustering reaches an ARI of {CLUSTERABLE_ARI}."
_MEANS = {"n_datasets": "datasets", "uses_labels": "uses labels", "ari": "ARI", **BOUNDS}
_TESTS = {"n_constraints": "constraints", "p_value": "p", "p_holm": "p, Holm"}
_LOOKS = {  # by whether a strategy uses labels
    True: {"color": ORANGE, "marker": "s", "label": "uses the true labels"},
    False: {"color": BLUE, "label": "sees only the constraints, if any"},
}
_MEANINGS = {
    "em": "always EM",
    "sc": "always spectral clustering",
    "cbo": f"spectral if CBO < {CBO_THRESHOLD}, else EM",
    "cbo-as-printed": f"EM if CBO < {CBO_THRESHOLD}, else spectral",
    "unsup": "by meta-features",
    "full": "by meta-features and CBO",
    "oracle": "the better of EM and spectral",
    "cobs": "most constraints met",
    "agreement": "most met beyond chance",
    "select": "dcluster select",
    "unaided": "dcluster select, with no constraints",
}


def build(source: Source) -> Iterator[Block]:
    means = source.table("selection_summary").dropna(subset="ari")
    if means.strategy.nunique() < 2:
        return
    means = means.sort_values(["subset", "view", "ari", "strategy"], ascending=[True, True, False, True])
    differences = source.table("selection_differences")
    subset = "held-out" if (means.subset == "held-out").any() else "all"
    shown, scored = means[means.subset == subset], ", on held-out rows" * (subset == "held-out")
    if shown.n_constraints.notna().any():
        scored = f", with up to {count(shown.n_constraints.max(), 'constraint')}{scored}"
    yield from _findings(shown, differences[differences.subset == subset], scored, has_the_verdict(source))
    yield Paragraph(
        "A strategy picks one clustering for each dataset and constraint set. Its score is the adjusted Rand "
        "index (ARI) with the true classes: 1 is a perfect match, and 0 is chance. A strategy that uses "
        "labels is given each algorithm's best parameters for the true classes, which no user would have; "
        "it then chooses between EM and spectral clustering. The others choose among all fits. "
        "Where a strategy has no fit to choose, the dataset is left out of its mean."
    )
    yield _chart(shown, scored)
    table = means.assign(meaning=means.strategy.map(_meaning))
    table = table[["subset", "view", "strategy", "meaning", *_MEANS]].rename(columns=_MEANS)
    yield Table("strategies", "Mean ARI of each strategy", _SUBSETS, table, folded=True)
    if len(differences):
        table = differences.sort_values(["subset", "view", "baseline", "strategy"])
        table = table.drop(columns="verdict").astype({"n_constraints": "Int64"})
        table = table.rename(columns=_MEANS | _TESTS)
        caption = (
            "Taken dataset by dataset. p is Wilcoxon's, and Holm's correction is over the rows of a subset."
        )
        title = "Differences in ARI between strategies"
        yield Table("strategy-differences", title, caption, table, folded=True)
    if len(sweep := source.table("selection_threshold")):
        yield _threshold(sweep, means)
    if len(split := source.table("selection_by_overlap")):
        table = split.sort_values(["subset", "view"], kind="stable").drop(columns="n_constraints")
        table = table.rename(columns=_MEANS | {"em_ari": "EM", "sc_ari": "spectral"})
        caption = f"Mean ARI on all rows. Overlap is high from an R-value of {HIGH_RVALUE} on. {_SUBSETS}"
        yield Table("em-spectral", "EM against spectral clustering, by overlap", caption, table)


def _findings(
    means: pd.DataFrame, differences: pd.DataFrame, scored: str, rule_only: bool
) -> Iterator[Finding]:
    """The best label-free strategy and the paper's rule, each on its best view and against its baseline."""
    means = means.sort_values(["n_datasets", "ari"], ascending=False, kind="stable")

    def against(row: pd.Series, baselines: dict[str, str]) -> tuple[str, str]:
        """How it stands to the strongest baseline: in words, and in figures."""
        figures = f"Its mean ARI on {count(row.n_datasets, 'dataset')}, {row['view']} view{scored}, is "
        figures += estimate(row.ari, row.low, row.high)
        paired = differences[(differences.view == row["view"]) & (differences.strategy == row.strategy)]
        paired = paired[paired.baseline.isin(baselines)].dropna(subset="difference")
        if paired.empty:
            return f"reaches a mean ARI of {row.ari:z.2f}", f"{figures}."
        gap = paired.loc[paired.difference.idxmin()]
        rival = baselines[gap.baseline]
        verdict = {1: "beats", -1: "falls short of", 0: "is not shown to differ from"}[gap.verdict]
        figures += f", {lead(gap.difference, 'the latter')}"
        if doubt := too_few(gap.n_datasets, len(differences)):
            scores = f"scores {row.ari:z.2f}, against {row.ari - gap.difference:z.2f} for {rival}"
            return scores, f"{figures}, but {doubt}."
        return f"{verdict} {rival}", f"{figures} (corrected {p_value(gap.p_holm)})."

    for _, row in means[~means.uses_labels].head(0 if rule_only else 1).iterrows():
        verdict, figures = against(row, {"oracle": "the better of EM and spectral, tuned on all true labels"})
        how = "with no constraints" if row.strategy == "unaided" else "by constraints"
        best = f"Of the strategies that need no labels, {row.strategy} has the highest mean."
        yield Finding(f"Choosing {how} {verdict}.", f"{best} {figures}")
    for _, row in means[means.strategy == "cbo"].head(1).iterrows():
        verdict, figures = against(row, {"em": "always using EM", "sc": "always using spectral clustering"})
        rule = f"The rule takes {_meaning('cbo')}, both tuned on the labels."
        yield Finding(f"Choosing the algorithm by overlap {verdict}.", f"{rule} {figures}")


def _chart(means: pd.DataFrame, scored: str) -> Chart:
    order = means.groupby("strategy").ari.mean().sort_values(ascending=False, kind="stable").index
    views = means.groupby("view")
    figure, all_axes = drawing.panels(len(views), height=1.1 + 0.24 * len(order), columns=4, sharex=True)
    for axes, (view, rows) in zip(all_axes, views, strict=True):
        for uses_labels, part in rows.groupby("uses_labels"):
            places = order.get_indexer(part.strategy)
            drawing.draw_intervals(axes, places, part[["ari", "low", "high"]], **_LOOKS[bool(uses_labels)])
        axes.set(title=f"{view} view", xlabel="mean ARI", ylim=(len(order) - 0.5, -0.5), yticks=[])
        if len(views) == 1:
            for place, ari in zip(order.get_indexer(rows.strategy), rows.ari, strict=True):
                axes.text(1.01, place, f"{ari:z.3f}", transform=axes.get_yaxis_transform(), va="center")
    drawing.name_rows(all_axes[0], [f"{_meaning(name)} ({shorten(name, 30)})" for name in order], width=80)
    all_axes[0].set_ylabel("strategy")
    drawing.legend(figure)
    caption = f"Means over {count(means.n_datasets.max(), 'dataset')}{scored}."
    if means.low.notna().any():
        caption += " Bars are 95% intervals over datasets."
    if means.n_datasets.nunique() > 1:
        caption += " Some strategies cover fewer datasets, as the table below shows."
    return Chart("strategies", "The strategies compared", caption, figure)


def _threshold(sweep: pd.DataFrame, means: pd.DataFrame) -> Chart:
    """A subset that leaves out no dataset would only repeat the panel before it."""
    sweep = sweep.sort_values(["view", "subset", "threshold"])
    sweep = sweep.drop_duplicates(["view", "n_datasets", "threshold"])
    groups = sweep.groupby(["view", "subset"])
    width = drawing.WIDTH if len(groups) > 1 else 6.5
    figure, all_axes = drawing.panels(len(groups), height=3.1, columns=2, width=width)
    references = {
        "oracle": ("oracle", INK, ":"),
        "em": ("always EM", ORANGE, "--"),
        "sc": ("always spectral", GREEN, "-."),
    }
    for axes, ((view, subset), rows) in zip(all_axes, groups, strict=True):
        axes.fill_between(rows.threshold, rows.low, rows.high, color=BLUE, alpha=0.1, linewidth=0)
        axes.plot(rows.threshold, rows.ari, color=BLUE, linewidth=2, label="by CBO", zorder=3)
        here = means[(means.view == view) & (means.subset == subset)].set_index("strategy").ari
        for strategy, (label, colour, dashes) in references.items():
            axes.axhline(here.get(strategy, np.nan), color=colour, ls=dashes, linewidth=1.1, label=label)
        axes.axvline(CBO_THRESHOLD, color=drawing.GREY, linewidth=0.6)
        title = f"{view} view, {subset} datasets ({rows.n_datasets.max()})"
        axes.set(title=title, xlabel="threshold on CBO", ylabel="mean ARI", xlim=(0, 1))
    drawing.legend(figure)
    caption = (
        "Spectral clustering is used where CBO is below the threshold, and EM elsewhere. The vertical line "
        f"marks the rule's {CBO_THRESHOLD}. Scores are on all rows."
    ) + " The band is a 95% interval." * bool(sweep.low.notna().any())
    return Chart("threshold", "The choice by CBO, as its threshold varies", caption, figure)


def _meaning(strategy: str) -> str:
    """What a strategy chooses. One with a suffix, such as "unsup-svm", is a variant of its stem."""
    if strategy not in ORDER:
        return "the job's own"
    meaning = _MEANINGS.get(strategy) or _MEANINGS.get(strategy.split("-")[0], strategy)
    return meaning + ", any view" * strategy.endswith(ANY_VIEW)
