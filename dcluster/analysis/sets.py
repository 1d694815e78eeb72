"""The constraint sets, and which of them a summary with one figure for each dataset rests on."""

import pandas as pd

from dcluster.analysis import Tables

HELD_OUT, ALL_ROWS = "held-out rows", "all rows"
UNSCORED = (
    "This folder holds rows out, but is from before dcluster scored every fit on them. Scores on all rows "
    "flatter a method that had constraints. Run the job again to add the others; no fit is repeated."
)

# A dataset's plain sets are those of one source with the fewest wrong links, and its main sets the largest of
# those. Random pairs come before files, and files before pairs that were asked for.
SETS = """(
    with splits as (
        select dataset, constraint_set, bool_or(truth < 0) as has_noise from held_out
        where exists (from held_out_scores) group by all
    ), placed as (
        select *, dense_rank() over (
            partition by dataset order by not shared, source <> 'random', source <> 'file', source, wrong
        ) = 1 as is_plain
        from constraint_sets
    )
    select placed.*, is_plain and size = max(size) over (partition by dataset, is_plain) as is_main,
        has_noise is not null as is_held_out, has_noise
    from placed left join splits using (dataset, constraint_set)
)"""

SCORED_ON = f"if(is_held_out, '{HELD_OUT}', '{ALL_ROWS}')"


def lacks_held_out_scores(tables: Tables) -> bool:
    """Whether rows were held out from the constraints, and no fit has a score on them."""
    sql = """
        select exists (from held_out) and exists (from fits where ari is not null)
            and not exists (from held_out_scores)
    """
    return bool(tables.query(sql).iloc[0, 0])


def scored_alike(rows: pd.DataFrame) -> pd.DataFrame:
    """Of a collection that has scores on held-out rows, only those."""
    is_held_out = rows["scored_on"] == HELD_OUT
    return rows[is_held_out == is_held_out.groupby(rows["collection"], dropna=False).transform("any")]
