"""CBO beside the R-value: the paper's Figures 2, 5 and 6."""

import pandas as pd

from dcluster.analysis import Tables
from dcluster.analysis.choices import VIEWS
from dcluster.analysis.datasets import count_once
from dcluster.analysis.sets import SETS
from dcluster.analysis.statistics import correlation_interval

UNIT = ["dataset", "view"]
CASE = [*UNIT, "constraint_set"]

# The rows of `overlap` whose sets differ only in size and draw.
PLAIN_OVERLAP = (
    f"from overlap semi join (from {SETS} where is_plain and shared) using (dataset, constraint_set)"
)


def cases(tables: Tables) -> pd.DataFrame:
    """Every dataset, view and shared constraint set, with its R-value and CBO.

    Of several k, the paper's 10 + N/20 is taken if the job has it, and else the largest.
    """
    return tables.query(f"""
        with measured as (
            from overlap
            qualify row_number() over (
                partition by dataset, view, constraint_set order by k_rule = 'auto' desc, k desc, k_rule
            ) = 1
        )
        select u.dataset, u.view, s.constraint_set::double as constraint_set,
            r.rvalue, m.cbo,
            s.n_constraints::double as n_constraints, coalesce(is_main, true) as is_main
        from {VIEWS} u
        left join (from {SETS} where shared) s using (dataset)
        left join (select dataset, view, max(rvalue) as rvalue from overlap group by all) r
            using (dataset, view)
        left join measured m on m.dataset = u.dataset and m.view = u.view
            and m.constraint_set is not distinct from s.constraint_set
        order by all
    """)


def by_dataset(cases: pd.DataFrame, tuned: pd.DataFrame) -> pd.DataFrame:
    """Each dataset and view's R-value, mean CBO, and best ARI of EM and of spectral clustering."""
    measures = cases.groupby(UNIT, as_index=False).agg(
        rvalue=("rvalue", "first"),
        cbo=("cbo", "mean"),
        cbo_std=("cbo", "std"),
        n_defined=("cbo", "count"),
        n_constraints=("n_constraints", "max"),
    )
    return measures.merge(tuned[[*UNIT, "em_ari", "sc_ari"]], how="left")


def correlation(datasets: pd.DataFrame, original: pd.Series) -> pd.DataFrame:
    """The correlation over datasets of the mean CBO with the R-value. It needs three datasets."""
    rows = []
    for view, both in datasets.dropna(subset=["cbo", "rvalue"]).groupby("view"):
        pairs = count_once(both.set_index("dataset")[["cbo", "rvalue"]], original)
        if len(pairs) < 3 or pairs.nunique().min() < 2:
            continue
        spearman = pairs.corr("spearman").iloc[0, 1]
        rows.append((view, len(pairs), *correlation_interval(pairs.cbo, pairs.rvalue), spearman))
    return pd.DataFrame(rows, columns=["view", "n_datasets", "pearson", "low", "high", "spearman"])


def stability(tables: Tables) -> pd.DataFrame:
    """The mean and spread of CBO over the plain constraint sets of each size, for each k."""
    measured = tables.query(f"{PLAIN_OVERLAP} order by constraint_set")
    return measured.groupby([*UNIT, "k_rule", "n_constraints"], as_index=False).agg(
        k=("k", "first"),
        n_sets=("cbo", "size"),
        n_defined=("cbo", "count"),
        n_scoring=("n_scoring", "mean"),
        cbo=("cbo", "mean"),
        cbo_std=("cbo", "std"),
        rvalue=("rvalue", "first"),
    )
