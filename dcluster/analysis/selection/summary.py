"""What the end of a run says about overlap, and about choosing between EM and spectral clustering by it."""

from collections.abc import Iterator

import pandas as pd

from dcluster.analysis import Finding, Tables
from dcluster.analysis.selection.strategies import CBO_THRESHOLD

MAX_LISTED = 12

# Where rows are held out, the other subsets count rows that the constraints touch.
_RULE = """
    select view, subset, any_value(ari) filter (strategy = 'cbo') as cbo,
           any_value(ari) filter (strategy = 'em') as em, any_value(ari) filter (strategy = 'sc') as sc,
           any_value(ari) filter (strategy = 'oracle') as oracle
    from selection_summary
    where strategy in ('cbo', 'em', 'sc', 'oracle')
        and subset = (select if(bool_or(subset = 'held-out'), 'held-out', 'all') from selection_summary)
    group by view, subset having count(*) = 4 and count(distinct n_datasets) = 1 order by view
"""


def summarize(tables: Tables) -> list[Finding]:
    """Each dataset's overlap, or if there are many its correlation with CBO, in 80 columns."""
    datasets = tables.query("""
        select dataset, view, rvalue as "R-value", cbo as "CBO", em_ari as "EM ARI", sc_ari as "spectral ARI"
        from overlap_by_dataset where coalesce(rvalue, cbo) is not null order by view, rvalue, dataset
    """)
    correlations = tables.query("from overlap_correlation order by view")
    if 0 < len(datasets) <= MAX_LISTED:
        title, table = "Overlap", datasets.dropna(axis="columns", how="all")
        notes = ["The R-value measures overlap from the labels, and CBO estimates it from constraints."]
        for row in correlations.itertuples():
            notes.append(f"They correlate at {row.pearson:.2f} on the {row.view} view.")
    elif len(correlations):
        title, table = "Correlation of CBO with the R-value", correlations[["view", "n_datasets", "pearson"]]
        intervals = [f"{r.low:z.2f} to {r.high:z.2f}" * pd.notna(r.low) for r in correlations.itertuples()]
        if any(intervals):
            table = table.assign(**{"95% interval": intervals})
        notes = ["Each dataset's values are in the table overlap_by_dataset."]
    else:
        return []
    return [Finding(title, table, " ".join([*notes, *_choosing_by_overlap(tables)]))]


def _choosing_by_overlap(tables: Tables) -> Iterator[str]:
    rules = tables.query(_RULE)
    for row in rules.itertuples():
        where = f"the {row.view} view" + "'s held-out rows" * (row.subset == "held-out")
        yield (
            f"On {where}, taking spectral clustering if CBO < {CBO_THRESHOLD} and else EM has a mean ARI of "
            f"{row.cbo:z.3f}; always EM {row.em:z.3f}, always spectral {row.sc:z.3f}, and the better of the "
            f"two {row.oracle:z.3f}."
        )
    if len(rules):
        yield "Both are tuned on the true labels. The table selection_summary has every strategy."
