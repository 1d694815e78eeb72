"""What the summary of a run says about the indices."""

import pandas as pd

from dcluster.analysis import Finding, Tables

_RANKINGS = """
    select collection, view, ranking, spearman, spearman_low as low, spearman_high as high,
           p_chance as p_holm, regret, spearman_ari, regret_ari
    from index_summary where spearman is not null
    qualify row_number() over (partition by collection, view, index_b is null order by spearman desc, ranking)
            <= case when index_b is null then 5 else 2 end
    order by collection, view, index_b is not null, spearman desc, ranking
"""
_CHALLENGES = """
    select collection, view, challenger, metric, min(mean) as mean,
           min(rival_mean) filter (rival = 'best index') as best_index,
           min(word) filter (rival = 'best index') as vs_index,
           min(rival_mean) filter (rival = 'best pair') as best_pair,
           min(word) filter (rival = 'best pair') as vs_pair
    from (select *, ['worse', 'not shown', 'better'][verdict + 2] as word from index_challenges)
    group by collection, view, challenger, metric
    order by collection, view, challenger, metric like '%ari', metric desc
"""
_PAIRING = """
    select collection, view, base as "index", alone, paired, gain, gain_low as low, gain_high as high, p_holm
    from index_pairing
    where metric = 'spearman' and base in ('aic_pooled', 'bic_pooled', 'aic_gaussian', 'bic_gaussian')
          and gain is not null
    order by collection, view, base
"""

# The reason for an error starts with its type, and that for a crash or a timeout with that word.
_MISSING = r"""
    with reasons as (
        select name, reason, count(*) as n, count(value) as n_values,
               coalesce(regexp_matches(reason, '^\w+:( |$)'), false) as is_error
        from scores semi join indices using (name) group by all
    )
    select name, sum(n) as n_fits, sum(n_values) as n_values, sum(if(is_error, n, 0)) as n_errors,
           first(reason order by is_error desc, n desc, reason) filter (reason is not null) as reason
    from reasons group by name having sum(n_values) = 0 or bool_or(is_error) order by name
"""


def summarize(tables: Tables) -> list[Finding]:
    missing = missing_indices(tables)
    findings = [
        Finding(
            "Which validity indices gave no value?",
            missing.drop(columns="reason"),
            " ".join(
                f"{', '.join(names)}: {str(reason)[:400].rstrip('.')}."
                for reason, names in missing.groupby("reason", sort=False)["index"]
            ),
        ),
        Finding(
            "Which validity indices rank clusterings as the true classes do?",
            _compact(tables.query(_RANKINGS)),
            "Mean Spearman correlation with NMI and its 95% interval: +1 is the same order, 0 is chance. "
            "p_holm tests an index against chance, corrected for their number. Regret is the NMI that the "
            "first choice loses to the best. The last two columns have ARI in place of NMI. At most five "
            "indices and two Pareto pairs (a+b) are shown; index_summary has all.",
        ),
        Finding(
            "Does another index rank better than the best classical index, or their best pair?",
            _compact(tables.query(_CHALLENGES)),
            "A dataset's best index and pair are those that are best on the other datasets. To be better, "
            "a challenger must also beat the best in hindsight. The verdicts rest on Wilcoxon tests with "
            "Holm's correction; index_challenges has them, with intervals.",
        ),
        Finding(
            "Does a second index improve AIC or BIC?",
            _compact(tables.query(_PAIRING)),
            "Mean Spearman correlation with NMI. A dataset's partner is the best on the other datasets. "
            "p_holm is that of Wilcoxon's test, corrected for the number of indices.",
        ),
    ]
    return [finding for finding in findings if len(finding.table)]


def _compact(table: pd.DataFrame) -> pd.DataFrame:
    """Without the intervals that few datasets lack, and the groupings that have one group."""
    single = [column for column in ("collection", "view") if table[column].nunique(dropna=False) == 1]
    return table.drop(columns=single).dropna(axis="columns", how="all")


def missing_indices(tables: Tables) -> pd.DataFrame:
    """Each `index` that raised or has no value at all, its `trouble`, and the most frequent `reason`."""
    rows = tables.query(_MISSING)
    troubles = map(_trouble, rows["n_fits"], rows["n_values"], rows["n_errors"])
    return pd.DataFrame({"index": rows["name"], "trouble": list(troubles), "reason": rows["reason"]})


def _trouble(n_fits: int, n_values: int, n_errors: int) -> str:
    if not n_errors:
        return "is undefined for every fit, so it has no figure"
    share = "every fit" if n_errors == n_fits else f"{int(n_errors):,} of {int(n_fits):,} fits"
    return f"failed on {share}" + (", which rank last" if n_values else ", so it has no figure")
