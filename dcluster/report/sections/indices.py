"""Which validity indices, and which Pareto pairs of them, rank clusterings as the true classes do."""

from collections.abc import Iterator
from itertools import islice

import pandas as pd

from dcluster.analysis.index_study.findings import missing_indices
from dcluster.analysis.statistics import LEVEL, datasets_needed, verdicts
from dcluster.report import drawing
from dcluster.report.document import Block, Chart, Finding, Paragraph, Table
from dcluster.report.sections.index_example import example_charts
from dcluster.report.source import Source
from dcluster.report.wording import count, estimate, listing, parameters, shorten, within

MOST_GROUPS = 4  # of a collection and a view, each with its own figures
MOST_PAIRS = 20
MOST_REASONS = 3

_GAIN = {"gain": "gain", "gain_low": "95% from", "gain_high": "to", "p_holm": "p (Holm)"}
_MEANS = {
    "n_datasets": "datasets",
    "spearman": "Spearman",
    "spearman_low": "95% from",
    "spearman_high": "to",
    "p_chance": "p (Holm)",
    "nmi": "NMI of choice",
    "regret": "regret",
    "spearman_ari": "Spearman by ARI",
    "ari": "ARI of choice",
    "regret_ari": "regret by ARI",
}
_PAIRING = {"base": "index", "usual_pair": "usual pair", "alone": "alone", "paired": "paired", **_GAIN}
_CHOICES = """
    select dataset, view, name as "index", algorithm, params as parameters, n_clusters as clusters, value
    from scores join indices using (name) join fits using (fit_id)
    where direction <> 'elbow' and value is not null and label_free and algorithm <> 'truth'
    qualify row_number() over (
        partition by dataset, view, name order by if(direction = 'higher', -value, value), fit_id
    ) = 1
    order by all
"""

_METRICS = {
    "spearman": "correlation with NMI",
    "regret": "regret by NMI",
    "spearman_ari": "correlation with ARI",
    "regret_ari": "regret by ARI",
}
_CHALLENGES = {
    "challenger": "index",
    "metric": "by",
    "mean": "mean",
    "rival": "rival",
    "usual_rival": "usually",
    "rival_mean": "its mean",
    "rival_in_hindsight": "in hindsight",
    **_GAIN,
    "verdict": "verdict",
}


def build(source: Source) -> Iterator[Block]:
    yield from _missing(source)
    means = source.table("index_summary").dropna(subset="spearman")
    if means.empty:
        yield from _choices(source)
        return
    means = means.sort_values(
        ["collection", "view", "spearman", "ranking"], ascending=[True, True, False, True]
    )
    pairings = {
        "NMI": source.table("index_pairing", metric="spearman"),
        "ARI": source.table("index_pairing_ari", metric="spearman_ari"),
    }
    pairing = pd.concat(pairings, names=["by"]).reset_index("by").dropna(subset="gain")
    challenges = source.table("index_challenges")
    correlations = source.table("index_correlation", index_b=None)
    collections = correlations.dataset.map(source.table("datasets").set_index("dataset").collection)
    yield Paragraph(
        "A validity index judges a clustering without the true classes. Here each index ranks the fits "
        "of a dataset, and that order is compared with their order by NMI, or by ARI, with the true classes. "
        "A Spearman correlation of 1 is the same order, and 0 is chance. A pair of indices ranks by Pareto "
        "fronts."
    )
    groups = sorted(means.groupby(["view", "collection"]), key=lambda group: -group[1].n_datasets.max())
    described = set()
    for number, ((view, collection), rows) in enumerate(groups[:MOST_GROUPS], 1):
        singles = rows[rows.index_b.isna()].set_index("ranking")
        here = correlations[(correlations.view == view) & (collections == collection)]
        values = here.pivot(index="ranking", columns="dataset", values="spearman").loc[singles.index]
        values, where = values.rename_axis("index"), within(str(collection), str(view))
        intervals = singles[["spearman", "spearman_low", "spearman_high"]]
        figure = drawing.heat_map(values, intervals, "correlation with NMI", (-1, 1))
        caption = (
            "Blue agrees with the true classes, red opposes them, and grey is undefined: the index or the "
            "NMI is missing there, or the same for all clusterings. On the right is each index's mean "
            "with a 95% interval, where undefined counts as 0."
        )
        yield Chart(f"indices-{number}", f"The indices on each dataset ({where})", caption, figure)
        if collection not in described:
            described.add(collection)
            yield index_finding(singles, where)
            if len(own := challenges[(challenges.collection == collection) & (challenges.view == view)]):
                yield challenge_finding(own, where)
            yield from example_charts(source, str(view), values, rows.dropna(subset="index_b"), number)
    if len(challenges):
        yield _challenge_table(challenges)
    yield from _tables(means, pairing)


def _missing(source: Source) -> Iterator[Block]:
    missing = missing_indices(source.results)
    if missing.empty:
        return
    detail = " ".join(
        f"{listing(rows['index'])} {trouble if len(rows) == 1 else 'each ' + str(trouble)} "
        f"({shorten(str(reason), 200)})."
        for (trouble, reason), rows in islice(missing.groupby(["trouble", "reason"]), MOST_REASONS)
    )
    yield Finding(f"Values are missing for {listing(missing['index'])}.", detail)
    title = "Indices that failed, or have no value"
    yield Table("index-missing", title, "The most frequent reason.", missing)


def index_finding(singles: pd.DataFrame, where: str) -> Finding:
    """The headline claims only what holds after correction for the number of indices."""
    good = singles[
        verdicts(singles.spearman, singles.spearman_low, singles.spearman_high, singles.p_chance) > 0
    ]
    first, n_datasets = singles.iloc[0], singles.n_datasets.iloc[0]
    if n_datasets < datasets_needed(len(singles)):
        verdict = f"With {count(n_datasets, 'dataset')}, no validity index can be shown to beat chance"
    elif good.empty:
        verdict = "No validity index of this job is shown to rank clusterings better than chance"
    elif len(singles) == 1:
        verdict = f"The validity index {first.name} ranks clusterings better than chance"
    elif first.name in good.index and (singles.p_leader[1:] <= LEVEL).all():
        verdict = f"Of {len(singles)} validity indices, {first.name} agrees best with the true classes"
    else:
        verdict = (
            f"Of {len(singles)} validity indices, {len(good)} rank{'s' * (len(good) == 1)} clusterings "
            "better than chance by NMI, and none is shown to be the best"
        )
    text = f"The mean rank correlation of {first.name} with NMI on {count(n_datasets, 'dataset')} is "
    text += estimate(first.spearman, first.spearman_low, first.spearman_high)
    text += ", the highest." if len(singles) > 1 else "."
    by_ari = singles.loc[singles.spearman_ari.idxmax()]
    text += " With ARI it is " if by_ari.name == first.name else f" With ARI, {by_ari.name} has the highest: "
    text += f"{estimate(by_ari.spearman_ari, by_ari.spearman_ari_low, by_ari.spearman_ari_high)}."
    if singles.nmi.max() - first.nmi >= 0.01:
        text += (
            f" The first choices of {singles.nmi.idxmax()} have the highest mean NMI: "
            f"{singles.nmi.max():.2f} against {first.nmi:.2f}."
        )
    return Finding(f"{verdict} ({where}).", text)


def _tables(means: pd.DataFrame, pairing: pd.DataFrame) -> Iterator[Table]:
    keys = ["collection", "view"] if means.collection.any() else ["view"]
    caption = (
        "Means over datasets. Regret is the NMI, or the ARI, that the first choice loses to the best "
        "clustering. p is that of Wilcoxon's test against chance, corrected for the number of indices."
    )
    singles = means[means.index_b.isna()][[*keys, "ranking", *_MEANS]]
    table = singles.rename(columns=_MEANS | {"ranking": "index"})
    yield Table("indices", "The indices compared", caption, table, folded=len(table) > 12)
    if len(pairs := means.dropna(subset="index_b").groupby(keys).head(MOST_PAIRS)):
        table = pairs[[*keys, "ranking", *_MEANS]].rename(columns=_MEANS | {"ranking": "pair"})
        caption = (
            f"At most {MOST_PAIRS}. They are picked on the datasets that score them, which flatters them."
        )
        yield Table("index-pairs", "The best pairs of indices", caption, table, folded=True)
    if len(pairing):
        table = pairing.sort_values([*keys, "base", "by"])[[*keys, "by", *_PAIRING]].rename(columns=_PAIRING)
        caption = (
            "Mean correlation with NMI or ARI. A dataset's partner is the one that is best on the other "
            "datasets. p is that of Wilcoxon's test, corrected for the number of indices."
        )
        yield Table("index-pairing", "What a second index adds", caption, table, folded=True)


def _choices(source: Source) -> Iterator[Block]:
    """Without true classes, the indices cannot be judged. What each of them prefers can still be shown."""
    choices = source.query(_CHOICES)
    if choices.empty:
        return
    if choices.dataset.nunique() == 1:
        votes = choices.clusters.value_counts().sort_index()
        yield Finding(
            f"The validity indices most often prefer {count(votes.idxmax(), 'cluster')}.",
            f"They do in {votes.max()} of {count(len(choices), 'choice')}, one for each index and view.",
        )
    table = choices.assign(parameters=choices.parameters.map(parameters))
    caption = "An index favours its own idea of a cluster, so look at the clusterings too."
    yield Table("index-choices", "The clustering that each index prefers", caption, table)


def challenge_finding(rows: pd.DataFrame, where: str) -> Finding:
    """Whether any index beats the best classical one, from one group of the table `index_challenges`."""
    rivals = "the job's best classical index" + " and pair" * (rows.rival.nunique() > 1)
    lowest = rows.groupby(["challenger", "metric"]).verdict.min()
    if winners := sorted({name for name, _ in lowest.index[lowest > 0]}):
        headline = f"On at least one measure, {listing(winners)} beat{'s' * (len(winners) == 1)} {rivals}"
    else:
        names = sorted(set(rows.challenger))
        headline = f"{listing(names)} {'is' if len(names) == 1 else 'are'} not shown to beat {rivals}"
    sentences = []
    for (name, verdict, rival), own in rows[rows.verdict != 0].groupby(["challenger", "verdict", "rival"]):
        side = "better" if verdict == 1 else "worse"
        metrics = listing(own.metric.map(_METRICS))
        sentences.append(f"{shorten(str(name), 60)} is {side} than the {rival} in {metrics}.")
    if rows.n_datasets.iloc[0] < (needed := datasets_needed(len(rows))):
        sentences.append(f"A verdict on {count(len(rows), 'comparison')} takes at least {needed} datasets.")
    return Finding(f"{headline} ({where}).", " ".join(sentences))


def _challenge_table(rows: pd.DataFrame) -> Table:
    keys = ["collection", "view"] if rows.collection.any() else ["view"]
    table = rows.sort_values([*keys, "challenger", "metric", "rival"]).assign(
        metric=lambda table: table.metric.map(_METRICS),
        verdict=lambda table: table.verdict.map({1: "better", 0: "not shown", -1: "worse"}),
    )
    caption = (
        "A positive gain favours the index over its rival, which for each dataset is the classical index, or "
        "pair of them, that is best on the other datasets. p is that of Wilcoxon's test, corrected for all "
        "rows of the collection and view. To be better, an index must also beat the rival that is best in "
        "hindsight."
    )
    table = table[[*keys, *_CHALLENGES]].rename(columns=_CHALLENGES)
    return Table("index-challenges", "Against the best classical index", caption, table, len(table) > 12)
