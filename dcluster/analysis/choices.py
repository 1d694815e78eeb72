"""SQL for the strategies that every job has: the stored fit that agrees best with each constraint set."""

from dcluster.analysis import Tables

ANY_VIEW = "-any-view"
RANKINGS = {"cobs": "satisfied", "agreement": "coalesce(agreement, -2)"}

# The job's views of each dataset. The pool of select has others, and in older folders no role of its own.
VIEWS = """(
    select dataset, view from overlap
    union
    select dataset, view from fits where view is not null and role <> 'pool' and dataset not in (
        select dataset from fits group by dataset having bool_or(role = 'select') > bool_or(role = 'pool')
    )
)"""

# Fits made with constraints are no candidates: their own set would flatter them, and with another set they
# would have had twice the supervision.
IS_ELIGIBLE = "label_free and constraint_set is null and role in ('algorithm', 'pool', 'given')"
CANDIDATES = f"(select fit_id, dataset, view from fits where status = 'ok' and {IS_ELIGIBLE})"


def automatic_strategies(tables: Tables, seed: int) -> dict[str, str]:
    """By name, a query for dataset, view, constraint_set and fit_id. A strategy of the job takes its name.

    The view is null for those that choose among views. Ties are broken by a hash, as if at random.
    """
    if tables.query("from constraint_sets where shared limit 1").empty:
        return {}
    in_view = f"""(
        select fit_id, dataset, v.view from {CANDIDATES} c join {VIEWS} v using (dataset)
        where coalesce(c.view = v.view, true)
    )"""
    scopes = {"": in_view}
    if len(tables.query("select distinct view from fits where view is not null")) > 1:
        scopes[ANY_VIEW] = f"(select * replace (null::varchar as view) from {CANDIDATES})"
    taken = set(tables.query("select distinct label from fits where role = 'strategy'")["label"])
    return {
        name + suffix: _best(candidates, ranking, seed)
        for suffix, candidates in scopes.items()
        for name, ranking in RANKINGS.items()
        if name + suffix not in taken
    }


def _best(candidates: str, ranking: str, seed: int) -> str:
    """Only the fits at the top are hashed. The outer joins keep DuckDB from holding all scores in memory."""
    return f"""(
        with candidates as materialized (
            select *, dense_rank() over (order by dataset, view) as scope from {candidates}
        ),
        rated as not materialized (
            select *, {ranking} as rating from constraint_scores left join candidates using (fit_id)
        ),
        top as materialized (select scope, constraint_set, max(rating) as best from rated group by all),
        chosen as materialized (
            select distinct on (scope, constraint_set) dataset, view, constraint_set, fit_id
            from rated left join top using (scope, constraint_set) where rating >= coalesce(best, 0)
            order by satisfied desc, md5(concat_ws(' ', {seed:d}, constraint_set, fit_id))
        )
        from chosen semi join (from constraint_sets where shared) using (dataset, constraint_set)
    )"""
