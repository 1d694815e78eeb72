"""One score for each dataset and algorithm, in each regime."""

import pandas as pd

from dcluster.analysis.base import Tables

REGIMES = {
    "defaults": "no parameter set",
    "true_k": "only the true number of clusters given",
    "tuned": "the job's best setting on each dataset, chosen by the true labels",
    "constraints": "as tuned, for fits that used constraints",
}

# `changed` leaves out a value that equals the default, so whether n_clusters was given is read from `params`.
_SCORES = """
with clean as (
    select fit_id,
        max(value) filter (name = 'nmi_without_noise') as nmi,
        max(value) filter (name = 'ari_without_noise') as ari
    from scores where name in ('nmi_without_noise', 'ari_without_noise') group by fit_id
), settings as (
    select collection, view, dataset, algorithm, params, inputs, n_classes, changed, label_free,
        constraint_set is not null as constrained,
        json_extract_string(params, '$.n_clusters') as given,
        list([
            fits.nmi,
            fits.ari,
            if(n_noise > 0, clean.nmi, fits.nmi),
            if(n_noise > 0, clean.ari, fits.ari)
        ]) as repeats
    from fits join datasets using (dataset) left join clean using (fit_id)
    where algorithm not in ('truth', 'select') and n_classes > 0
    group by all
), measured as (
    select * exclude (repeats),
        unnest(['nmi', 'ari', 'nmi_without_noise', 'ari_without_noise']) as measure,
        unnest([list_avg(list_sort([scores[i] for scores in repeats])) for i in [1, 2, 3, 4]]) as value
    from settings
), placed as (
    select *, unnest([
        if(constrained, 'constraints', 'tuned'),
        case
            when constrained or len([name for name in changed if name <> 'n_clusters']) > 0 then null
            when given = cast(n_classes as varchar) then 'true_k'
            when given is null and len(changed) = 0 and label_free then 'defaults'
        end
    ]) as regime
    from measured
)
select collection, view, regime, measure, dataset, algorithm,
    max(value) as value,
    first(params order by value desc nulls last, len(changed), params) as params,
    count(*) as n_settings
from placed
where regime is not null
group by all
order by all
"""


def scores_by_regime(tables: Tables) -> pd.DataFrame:
    """The `comparison` table. A setting is scored by its mean over repeats, so a lucky seed is not tuning."""
    return tables.query(_SCORES)
