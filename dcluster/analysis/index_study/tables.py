"""The study's tables, from the grid's."""

from itertools import product

import numpy as np
import pandas as pd
import pyarrow as pa

from dcluster.analysis.base import Tables
from dcluster.analysis.datasets import originals
from dcluster.analysis.index_study.challenges import challenges
from dcluster.analysis.index_study.figures import RANGES, figures_by_group
from dcluster.analysis.index_study.means import summarize_rankings
from dcluster.analysis.index_study.pairing import pairing_gains
from dcluster.analysis.index_study.pool import POOL, member_scores
from dcluster.analysis.index_study.rankings import rank_pool
from dcluster.store.tables import FLAG, INT, REAL, TEXT, schema


def _with_intervals(*names: str) -> dict[str, pa.DataType]:
    return {name + end: REAL for name in names for end in ("", "_low", "_high")}


_RANKING = {"ranking": TEXT, "index_a": TEXT, "index_b": TEXT}  # a pair is "a+b"; a single index has no b
_PAIRING = schema(
    collection=TEXT,
    view=TEXT,
    base=TEXT,
    metric=TEXT,
    n_datasets=INT,
    usual_pair=TEXT,
    alone=REAL,
    paired=REAL,
    partner_alone=REAL,
    **_with_intervals("gain", "gain_over_partner"),
    wins=INT,
    losses=INT,
    p_value=REAL,  # of the sign test
    p_wilcoxon=REAL,
    p_holm=REAL,  # Wilcoxon's, corrected for the number of bases
)

SCHEMAS = {
    "index_pool": schema(
        dataset=TEXT,
        view=TEXT,
        member=INT,  # from 1, as SQL indexes lists
        fit_id=TEXT,  # one of the fits that gave this partition
        is_truth=FLAG,
        is_candidate=FLAG,  # false for the true partition, unless an algorithm found it too
        label_free=FLAG,
        nmi=REAL,
        ari=REAL,
    ),
    "index_correlation": schema(
        dataset=TEXT,
        view=TEXT,
        **_RANKING,
        n_clusterings=INT,
        n_undefined=INT,
        spearman=REAL,
        kendall=REAL,
        fit_id=TEXT,  # the first choice, which the next four describe
        n_tied=INT,
        nmi=REAL,
        ari=REAL,
        regret=REAL,
        truth_rank=REAL,
        spearman_ari=REAL,  # with ARI in place of NMI
        kendall_ari=REAL,
        regret_ari=REAL,
    ),
    "index_fronts": schema(dataset=TEXT, view=TEXT, ranking=TEXT, fronts=pa.list_(pa.int32())),  # by member
    "index_summary": schema(
        collection=TEXT,
        view=TEXT,
        **_RANKING,
        n_datasets=INT,
        n_silent=INT,
        **_with_intervals(*RANGES),
        p_chance=REAL,  # these four are of Spearman's rho, corrected, and null for a pair
        p_leader=REAL,
        p_chance_ari=REAL,
        p_leader_ari=REAL,
    ),
    "index_pairing": _PAIRING,
    "index_pairing_ari": _PAIRING,
    "index_challenges": schema(
        collection=TEXT,
        view=TEXT,
        challenger=TEXT,
        metric=TEXT,
        rival=TEXT,  # "best index" or "best pair"
        usual_rival=TEXT,
        n_datasets=INT,
        mean=REAL,
        rival_mean=REAL,
        rival_in_hindsight=REAL,  # the mean of the rival that is best on these very datasets
        **_with_intervals("gain"),
        wins=INT,
        losses=INT,
        p_wilcoxon=REAL,
        p_holm=REAL,
        p_hindsight=REAL,  # likewise, against the rival in hindsight
        verdict=INT,  # 1 if the challenger is shown to be better, -1 if worse, else 0
    ),
}


def compute(tables: Tables, seed: int) -> dict[str, pd.DataFrame]:
    pool = tables.query(POOL)
    names = sorted(tables.query("select distinct name from indices where direction <> 'elbow'")["name"])
    if pool.empty or not names:
        return {}
    scores = tables.query(member_scores(f"select fit_id from ({POOL})"))
    costs = scores.pivot(index="name", columns="fit_id", values="cost")
    costs = costs.reindex(index=names, columns=pool["fit_id"]).to_numpy(dtype=np.float64)
    parts: dict[str, list[pd.DataFrame]] = {name: [] for name in SCHEMAS}
    parts["index_pool"].append(pool)
    for (dataset, view), members in pool.groupby(["dataset", "view"]):
        ranked = rank_pool(members, costs[:, members.index], names)
        for name, table in zip(("index_correlation", "index_fronts"), ranked, strict=True):
            parts[name].append(table.assign(dataset=dataset, view=view))

    correlation = pd.concat(parts["index_correlation"], ignore_index=True)
    collections = tables.query("select dataset, collection from datasets").set_index("dataset")["collection"]
    for keys, figures in figures_by_group(correlation, pool, collections, originals(tables)):
        parts["index_summary"].append(summarize_rankings(figures).assign(**keys))
        parts["index_challenges"].append(challenges(figures).assign(**keys))
        for end, metric in product(("", "_ari"), ("spearman", "regret")):
            parts[f"index_pairing{end}"].append(pairing_gains(figures, metric + end).assign(**keys))

    filled = {name: [table for table in found if len(table)] for name, found in parts.items()}
    return {name: pd.concat(found, ignore_index=True) for name, found in filled.items() if found}
