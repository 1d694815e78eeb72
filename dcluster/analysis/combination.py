"""Whether combining clusterings helps: each result against its own inputs and Chameleon 2. MOCK's fronts."""

import pandas as pd

from dcluster.analysis import Analysis, Finding, Tables
from dcluster.analysis.datasets import count_once, originals
from dcluster.analysis.rivals import TESTED, corrected
from dcluster.analysis.sets import HELD_OUT, SCORED_ON, SETS, UNSCORED, lacks_held_out_scores, scored_alike
from dcluster.analysis.statistics import mean_interval, wilcoxon
from dcluster.store.tables import FLAG, INT, REAL, TEXT, schema

_METHOD = {
    "collection": TEXT,
    "view": TEXT,
    "algorithm": TEXT,
    "combines": TEXT,  # the labels of the inputs
    "label_free": FLAG,
    "constrained": FLAG,
}
_FIGURES = dict.fromkeys(
    [
        *(f"{whose}{index}" for index in ("ari", "nmi") for whose in ("", "mean_input_", "best_input_")),
        "chameleon2_ari",  # with the same n_clusters, or with its automatic cut where that is not set
        "chameleon2_nmi",
        "member_ari_before",  # collaborative clustering only: how well its members agree with each other
        "member_ari_after",
    ],
    REAL,
)

_ENTRY = {"label": TEXT, "scored_on": TEXT}  # on "held-out rows" or "all rows", like all its figures

SCHEMAS = {
    "combination": schema(
        fit_id=TEXT,
        dataset=TEXT,
        **_METHOD,
        constraint_set=INT,
        n_inputs=INT,
        **_FIGURES,
        **_ENTRY,
        n_constraints=INT,
    ),
    "combination_summary": schema(
        **_METHOD,
        n_datasets=INT,
        **_FIGURES,
        gain=REAL,
        gain_low=REAL,
        gain_high=REAL,
        **_ENTRY,
        n_constraints=INT,
        **TESTED,
    ),
    "mock_front": schema(
        fit_id=TEXT,
        dataset=TEXT,
        view=TEXT,
        repeat=INT,
        automatic=FLAG,  # the member that MOCK chooses by itself
        n_clusters=INT,
        deviation=REAL,
        connectivity=REAL,
        score=REAL,
        ari=REAL,
        nmi=REAL,
    ),
}

# Means are taken in the order of the ids, so that their last digit does not depend on that of the rows.
# A fit's slot is its constraint set, or -1 for the main sets. All that it is compared with is scored there.
_COMBINATION = f"""
    with ok as (
        select fit_id, dataset, view, algorithm, label, role, label_free, constraint_set, n_constraints,
               inputs, ari, nmi, details, params ->> 'n_clusters' as asked,
               coalesce(constraint_set, -1) as slot
        from fits where status = 'ok'
    ),
    combined as (from ok where role = 'algorithm' and inputs is not null),
    slots as (
        from (
            select *, unnest([constraint_set, if(is_main, -1, null)]) as slot from {SETS}
        ) semi join combined using (dataset, slot)
    ),
    held as (
        select fit_id, slot,
               avg(value order by constraint_set) filter (name = 'ari') as ari,
               avg(value order by constraint_set) filter (name = 'nmi') as nmi
        from held_out_scores
        join (
            select fit_id, dataset from ok
            where algorithm = 'chameleon2'
                or fit_id in (select unnest(list_append(inputs, fit_id)) from combined)
        ) using (fit_id)
        join slots using (dataset, constraint_set) where name in ('ari', 'nmi') group by all
    ),
    places as (
        select dataset, slot, coalesce(bool_or(is_held_out), false) as is_held_out,
               slot = -1 or bool_or(is_main) as is_main
        from (select distinct dataset, slot from combined) left join slots using (dataset, slot)
        group by dataset, slot
    ),
    scored as (
        select fit_id, dataset, view, algorithm, label, role, asked, p.slot,
               if(is_held_out, held.ari, ok.ari) as ari, if(is_held_out, held.nmi, ok.nmi) as nmi
        from (select * exclude (slot), slot as own from ok) ok join places p using (dataset)
        left join held using (fit_id, slot) where own in (-1, p.slot) or p.slot = -1
    ),
    pools as (
        select links.fit_id, count(*) as n_inputs,
               string_agg(distinct label, ', ' order by label) as combines,
               avg(ari order by s.fit_id) as mean_input_ari, max(ari) as best_input_ari,
               avg(nmi order by s.fit_id) as mean_input_nmi, max(nmi) as best_input_nmi
        from (select fit_id, slot, unnest(inputs) as input from combined) links
        join scored s on s.fit_id = links.input and s.slot = links.slot
        group by links.fit_id
    ),
    rival as (
        select dataset, view, asked, slot,
               avg(ari order by fit_id) as chameleon2_ari, avg(nmi order by fit_id) as chameleon2_nmi
        from scored where algorithm = 'chameleon2' and role = 'algorithm' group by all
    )
    select pools.*, c.dataset, collection, c.view, algorithm, label, label_free, constraint_set,
           n_constraints, constraint_set is not null as constrained, s.ari, s.nmi,
           chameleon2_ari, chameleon2_nmi,
           try_cast(details ->> 'member_ari_before' as double) as member_ari_before,
           try_cast(details ->> 'member_ari_after' as double) as member_ari_after,
           {SCORED_ON} as scored_on, is_main
    from combined c join pools using (fit_id) join datasets using (dataset) join places using (dataset, slot)
    join (select fit_id, slot, ari, nmi from scored) s using (fit_id, slot)
    left join rival on rival.dataset = c.dataset and rival.view = c.view and rival.slot = c.slot
        and rival.asked is not distinct from c.asked
    order by c.dataset, c.fit_id
"""

_MOCK_FRONT = """
    select fit_id, dataset, view, repeat, n_clusters, ari, nmi,
           not list_has_any(changed, ['n_clusters', 'rank']) as automatic,
           (details ->> 'deviation')::double as deviation,
           (details ->> 'connectivity')::double as connectivity,
           (details ->> 'score')::double as score
    from fits where algorithm = 'mock' and status = 'ok'
    order by dataset, view, repeat, connectivity, fit_id
"""

_METHODS = f"""
    select label || if(constrained, ' + constraints', '') || if(label_free, '', ' *')
               || if(count(*) over (partition by label, constrained, label_free) > 1,
                     ' (' || combines || ')', '') as method,
           ari, mean_input, best_input, chameleon2, is_held_out
    from (
        select label, combines, constrained, label_free, scored_on = '{HELD_OUT}' as is_held_out,
               weighted_avg(ari, n_datasets) as ari, weighted_avg(mean_input_ari, n_datasets) as mean_input,
               weighted_avg(best_input_ari, n_datasets) as best_input,
               weighted_avg(chameleon2_ari, n_datasets) as chameleon2
        from combination_summary group by all
    ) where is_held_out = (select bool_or(scored_on = '{HELD_OUT}') from combination_summary)
    order by round(ari, 9) desc, method
"""

_MOCK_CHOICE = """
    select view, count(*) as datasets, avg(chosen) as automatic, avg(best) as best_stored from (
        select coalesce(data_hash, dataset), view, avg(chosen) as chosen, avg(best) as best from (
            select dataset, view, avg(nmi) filter (automatic) as chosen, max(nmi) as best
            from mock_front anti join (from fits where role = 'pool') using (fit_id)
            where nmi is not null group by all having count(*) > count(*) filter (automatic)
        ) join datasets using (dataset) group by all
    ) group by view order by view
"""


def compute(tables: Tables, seed: int) -> dict[str, pd.DataFrame]:
    if tables.query("from fits where inputs is not null or algorithm = 'mock' limit 1").empty:
        return {}
    combined = tables.query(_COMBINATION)
    return {
        "combination": combined,
        "combination_summary": _summary(combined.dropna(subset="ari"), originals(tables)),
        "mock_front": tables.query(_MOCK_FRONT),
    }


def _summary(combined: pd.DataFrame, original: pd.Series) -> pd.DataFrame:
    """Means over datasets and their main sets. The gain is in ARI, over the mean input.

    All rows are one family of tests, since the report picks the one with the highest gain.
    """
    rows, keys = [], [*_METHOD, *_ENTRY]
    for method, fits in scored_alike(combined[combined["is_main"].astype(bool)]).groupby(keys, dropna=False):
        by_dataset = count_once(fits.groupby("dataset")[list(_FIGURES)].mean(), original)
        gains = by_dataset["ari"] - by_dataset["mean_input_ari"]
        figures = dict(zip(("gain", "gain_low", "gain_high"), mean_interval(gains), strict=True))
        figures |= {"n_datasets": len(gains), "n_constraints": fits["n_constraints"].max()}
        figures |= by_dataset.mean().to_dict() | {"p_value": wilcoxon(gains)}
        rows.append(dict(zip(keys, method, strict=True)) | figures)
    return corrected(pd.DataFrame(rows), "gain", "gain_low", "gain_high") if rows else pd.DataFrame()


def summarize(tables: Tables) -> list[Finding]:
    methods = tables.query(_METHODS)
    rows = f", {HELD_OUT}" * bool(methods["is_held_out"].any())
    warning = f" {UNSCORED}" * lacks_held_out_scores(tables)
    findings = [
        Finding(
            f"Combined clusterings against their inputs (mean ARI{rows})",
            methods.drop(columns="is_held_out").dropna(axis="columns", how="all"),
            "Only the true labels can pick best_input, and * marks a method that needed them too. The table "
            f"combination_summary tests each method's gain on mean_input.{warning}",
        ),
        Finding(
            "MOCK's choice from its front (mean NMI)",
            tables.query(_MOCK_CHOICE),
            "best_stored is picked by the true labels from the members that the job asked for.",
        ),
    ]
    return [finding for finding in findings if len(finding.table)]


ANALYSIS = Analysis(SCHEMAS, compute, summarize, version=2)
