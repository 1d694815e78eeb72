"""SQL for the mean score of each setting of each method. No step holds a row per fit and constraint set."""

from dcluster.analysis.sets import SETS

# The columns of the `entrants` that `setting_scores` takes.
FITS = """
    select fit_id, dataset, view, constraint_set, label, role, algorithm, params, changed, label_free,
        if(role = 'algorithm', hash(inputs), 0) as inputs
    from fits
"""

# Integers add up to the same whatever their order, as doubles do not.
_UNIT = "pow(2, 64)"


def setting_scores(entrants: str, sets: str, measures: str) -> str:
    """A query with a row for each setting, condition and measure, on datasets that have a target.

    A run is one fit, scored once. A fit with constraints runs on its own set. Any other runs on each split
    that the condition's sets hold out, or once if they hold none out. A run without a score counts as 0.

    Args:
        entrants: A query with the columns of `FITS`. A setting's fits differ only in seed and constraint set.
        sets: A query for rows of `SETS`. Those of equal `size`, `wrong` and `is_held_out` are a condition. A
            dataset with none has the condition of size 0.
        measures: A query with the column `measure`.
    """
    return f"""
        with chosen as ({sets}),
        cases as materialized (
            select dataset, constraint_set, if(constraint_set is null, 0, size) as size, wrong, shared,
                n_constraints, n_named, n_pairs, coalesce(is_held_out, false) as is_held_out,
                coalesce(has_noise, n_noise > 0, false) as has_noise,
                if(is_held_out, coalesce(draw, -1 - constraint_set), 0) as split,
                dense_rank() over (order by dataset, size, wrong, is_held_out) as condition
            from datasets left join chosen using (dataset) where n_classes > 0
        ),
        slots as materialized (
            select *, if(not has_noise and measure in ('ari_without_noise', 'nmi_without_noise'),
                         measure[:3], measure) as name
            from (
                select *, constraint_set as slot from cases where constraint_set is not null
                union all
                select *, -1 from cases qualify
                    row_number() over (partition by condition, split order by not shared, constraint_set) = 1
            ), ({measures})
        ),
        entrants as materialized (
            select e.*, source, coalesce(constraint_set, -1) as slot, dense_rank() over (
                order by dataset, view, label, role, algorithm, source, params, inputs, label_free
            ) as setting
            from ({entrants}) e left join {SETS} using (dataset, constraint_set)
        ),
        planned as (
            select setting, condition, measure, count(*) as n_runs,
                avg(n_constraints) filter (slot >= 0) as n_constraints,
                avg(coalesce(n_named, 0)) filter (slot >= 0) as n_named,
                avg(coalesce(n_pairs, n_constraints)) filter (slot >= 0) as n_pairs
            from (select setting, dataset, slot from entrants) join slots using (dataset, slot) group by all
        ),
        runs as (
            select setting, condition, measure, value
            from held_out_scores h  -- outer joins keep their order, so that this table is only streamed
            left join entrants e using (fit_id)
            left join (from slots where is_held_out) s on s.dataset = e.dataset and s.slot = e.slot
                and s.name = h.name and s.constraint_set = h.constraint_set
            union all
            select setting, condition, measure, value
            from (
                select fit_id, name, value from scores where name not in ('ari', 'nmi')
                union all select fit_id, 'ari', ari from fits
                union all select fit_id, 'nmi', nmi from fits
            ) join entrants using (fit_id) join slots using (dataset, slot, name)
            where not is_held_out
        ),
        scored as (
            select setting, condition, measure, count(*) as n_scored, var_pop(value) as variance,
                sum((value * {_UNIT})::hugeint)::double / {_UNIT} as total
            from runs where abs(value) < 1e12 group by all
        )
        select * exclude (n_scored, variance, total, setting, condition),
            n_runs - coalesce(n_scored, 0) as n_failed,
            total / n_runs as value,  -- null if every run failed
            round(sqrt(
                coalesce(n_scored * variance + total * total * (1 / n_scored - 1 / n_runs), 0)
                / nullif(n_runs - 1, 0)
            ), 10) as sd
        from planned left join scored using (setting, condition, measure)
        join (select distinct condition, size, wrong, is_held_out from cases) using (condition)
        join (
            select distinct on (setting) setting, dataset, view, label, role, algorithm, source, params,
                changed, label_free
            from entrants
        ) using (setting)
    """
