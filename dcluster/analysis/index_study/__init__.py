"""Which validity index, or Pareto pair of indices, ranks clusterings as the true classes would?"""

from itertools import product

import numpy as np
import pandas as pd
import pyarrow as pa

from dcluster.analysis import Analysis, Tables
from dcluster.analysis.datasets import originals
from dcluster.analysis.index_study.figures import RANGES, figures_by_group
from dcluster.analysis.index_study.findings import summarize
from dcluster.analysis.index_study.rankings import rank_pool
from dcluster.analysis.index_study.testing import challenges, pairing_gains, summarize_rankings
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


# The clusterings that the indices rank.
POOL = """
    select dataset, view, labeling, fit_id, label_free, nmi, ari,
           row_number() over (partition by dataset, view order by labeling) as member,
           is_truth, algorithm <> 'truth' as is_candidate
    from (
        select *, bool_or(algorithm = 'truth') over (partition by dataset, view, labeling) as is_truth
        from fits
        where status = 'ok' and constraint_set is null and nmi is not null
        qualify row_number() over (
            partition by dataset, view, labeling order by algorithm = 'truth', not label_free, fit_id
        ) = 1
    )
    qualify bool_or(is_candidate) over (partition by dataset, view)
    order by dataset, view, member
"""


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


def member_scores(fit_ids: str) -> str:
    """SQL for the `value` of each index that can rank, and its `cost`, for the members that a query names.

    An index that refits has a value for each fit that gave the member's partition. The best one counts, as
    it does for a user who picks the best fit.
    """
    return f"""
        select m.fit_id, name, min(cost) as cost, arg_min(value, cost) as value
        from fits m join fits f using (dataset, view, labeling)
        join (
            select *, if(direction = 'higher', -value, value) as cost
            from scores join indices using (name) where direction <> 'elbow'
        ) s on s.fit_id = f.fit_id
        where m.fit_id in ({fit_ids}) and f.constraint_set is null
              and (f.algorithm <> 'truth' or f.fit_id = m.fit_id)
        group by all
    """


ANALYSIS = Analysis(SCHEMAS, compute, summarize, version=4)
