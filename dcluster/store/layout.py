"""The journal's tables, and the SQL that turns them into the tables that users see.

*Work* tables remember everything ever computed, keyed by content alone. *Job* tables describe the current
job, and each run replaces them. A public table joins the two, so that renaming, reordering or removing
parts of a job costs no work, and what was removed stays out of sight.
"""

import pyarrow as pa

from dcluster.store.tables import FLAG, INT, PROFILED, RANKED, REAL, TABLES, TEXT, schema

_ATTEMPT = {"status": TEXT, "attempt": INT}

WORK = {
    "outcomes": schema(
        cell=TEXT,
        message=TEXT,
        warnings=TEXT,
        n_clusters=INT,
        noise_share=REAL,
        seconds=REAL,
        labeling=TEXT,
        details=TEXT,
        **_ATTEMPT,
    ),
    "labelings": schema(labeling=TEXT, labels=pa.list_(pa.int32())),
    "index_values": schema(
        space=TEXT, labeling=TEXT, measure=TEXT, value=REAL, reason=TEXT, approximate=FLAG, **_ATTEMPT
    ),
    "external_values": schema(target=TEXT, labeling=TEXT, name=TEXT, value=REAL, reason=TEXT, **_ATTEMPT),
    # `split` identifies some rows and their classes: those that a set holds out, or all, as `target` does.
    "measured": schema(split=TEXT, labeling=TEXT, measure=TEXT, value=REAL, reason=TEXT, **_ATTEMPT),
    "agreements": schema(pairs=TEXT, labeling=TEXT, satisfied=INT, agreement=REAL, **_ATTEMPT),
    "cbo_values": schema(cell=TEXT, k=INT, n_scoring=INT, cbo=REAL, reason=TEXT, **_ATTEMPT),
    "cell_values": schema(cell=TEXT, name=TEXT, value=REAL, reason=TEXT, **_ATTEMPT),
    "asked": schema(
        cell=TEXT, ends=pa.list_(pa.int64()), n_must=INT, n_named=INT, n_pairs=INT, reason=TEXT, **_ATTEMPT
    ),
    "choice_values": schema(
        cell=TEXT,
        method=TEXT,
        n_candidates=INT,
        n_moved=INT,
        confidence=REAL,
        mistakes=REAL,
        rank=INT,
        metric=TEXT,
        has_structure=FLAG,
        restates=TEXT,
        attempt=INT,
    ),
    "rank_values": schema(cell=TEXT, member=TEXT, **RANKED, attempt=INT),
    "profile_values": schema(cell=TEXT, position=INT, **PROFILED, attempt=INT),
}

# The latest attempt at a key wins. A labeling is named by its hash, and stored once.
KEYS = {
    "outcomes": "cell",
    "index_values": "space, labeling, measure",
    "external_values": "target, labeling, name",
    "measured": "split, labeling, measure",
    "agreements": "pairs, labeling",
    "cbo_values": "cell",
    "cell_values": "cell, name",
    "asked": "cell",
    "choice_values": "cell",
    "rank_values": "cell, rank",
    "profile_values": "cell, cluster, position",
}

JOB = {
    "datasets": pa.schema([*TABLES["datasets"], ("meta_cell", TEXT)]),
    "plan": pa.schema([*TABLES["plan"], *schema(cell=TEXT, space=TEXT, target=TEXT, refit_cell=TEXT)]),
    # For fits of the plan whose key depends on others' labels.
    "derived_cells": schema(fit_id=TEXT, cell=TEXT),
    # `select`'s last labels, with two hashes of each row.
    "assigned": schema(id=INT, content=INT, cluster=INT),
    "constraints": TABLES["constraints"],
    "held_out": TABLES["held_out"],
    "points": TABLES["points"],
    "profiled_features": schema(dataset=TEXT, position=INT, feature=TEXT),
    "constraint_sets": pa.schema(
        # `origin` identifies how a set was made. Fits' ids derive from that, or if `numbered`, its number.
        [*TABLES["constraint_sets"], *schema(split=TEXT, origin=TEXT, numbered=FLAG)]
    ),
    # `position` is null for those that every job has. `extra` ones are not among the `external_values`.
    "measures": pa.schema([*TABLES["measures"], *schema(measure=TEXT, extra=FLAG)]),
    # The `measure` of an index that has a stage of its own is null: `index_cells` leads to its values.
    "indices": pa.schema([*TABLES["indices"], ("measure", TEXT), ("refits", FLAG)]),
    "index_cells": schema(fit_id=TEXT, name=TEXT, cell=TEXT, reason=TEXT),  # the reason why it has no cell
    "overlap_plan": schema(
        dataset=TEXT,
        view=TEXT,
        constraint_set=INT,
        n_constraints=INT,
        k_rule=TEXT,
        cell=TEXT,
        rvalue_k=INT,
        rvalue_cell=TEXT,
    ),
    "runs": TABLES["runs"],
}

# Folders from before the column `metric` were all Euclidean.
_DATASET_METRIC, _FIT_METRIC = "if(status = 'ok', 'euclidean', null)", "if(view is null, null, 'euclidean')"

_ROLE = "if(algorithm in ('truth', 'select'), algorithm, 'algorithm')"

# Two views that are part of the journal's schema. The first is the plan with all keys that are known.
CELLS = f"""
    select p.* replace (
        coalesce(d.cell, p.cell) as cell, coalesce(metric, {_FIT_METRIC}) as metric,
        coalesce(label, algorithm) as label, coalesce(role, {_ROLE}) as role, s.n_constraints as n_constraints
    )
    from journal.plan p left join journal.derived_cells d using (fit_id)
    left join journal.constraint_sets s using (dataset, constraint_set)"""

# Each planned fit that has labels. Unless it is materialised, DuckDB may join scores to the plan before the
# labelings: all of a view's with all its fits.
LABELLED = """
    with labelled as materialized (
        select fit_id, dataset, view, constraint_set, space, target, refit_cell, labeling
        from journal.cells join journal.outcomes using (cell) where status = 'ok'
    ) from labelled"""

VIEWS = {
    "datasets": f"""
        from (select * replace (coalesce(metric, {_DATASET_METRIC}) as metric) from journal.datasets)""",
    "meta_features": "from journal.datasets d join journal.cell_values v on v.cell = d.meta_cell",
    "constraints": "from journal.constraints",
    "constraint_sets": """
        from (
            select * replace (
                coalesce(source, 'random') as source, coalesce(size, n_constraints) as size,
                coalesce(shared, true) as shared
            ) from journal.constraint_sets
        )""",
    "held_out": "from journal.held_out",
    "points": "from journal.points",
    "plan": "from journal.cells",
    "fits": """
        from journal.cells p join journal.outcomes o using (cell)
        left join (
            select target, labeling,
                   max(value) filter (name = 'ari') as ari, max(value) filter (name = 'nmi') as nmi
            from journal.external_values group by all
        ) using (target, labeling)
        left join (
            select dataset as of_dataset, of_set, labeling as of_labeling,
                   avg(value order by split) as ari_held_out
            from (
                select distinct dataset, unnest([constraint_set, -1]) as of_set, split
                from journal.constraint_sets
            )
            join journal.measured using (split) where measure = 'ari' group by all
        ) on of_dataset = dataset and of_set = coalesce(constraint_set, -1) and of_labeling = labeling""",
    "labels": "from journal.labelled join journal.labelings using (labeling)",
    "scores": """
        from (
            select fit_id, name, value, reason, approximate, nullif(status, 'ok') as failure
            from journal.labelled join journal.index_values using (space, labeling)
            join journal.indices using (measure) where not refits or refit_cell is null
            union all
            select fit_id, name, value, reason, false, nullif(status, 'ok')
            from journal.labelled join journal.external_values using (target, labeling)
            union all
            select fit_id, name, value, reason, false, nullif(status, 'ok')
            from journal.labelled f join journal.cell_values v on v.cell = f.refit_cell
            union all
            select fit_id, c.name, value, coalesce(c.reason, v.reason), false, nullif(status, 'ok')
            from journal.index_cells c left join journal.cell_values v using (cell)
            where c.cell is null or status is not null
            union all
            select fit_id, name, value, reason, false, nullif(status, 'ok')
            from journal.labelled f join journal.measured v on v.split = f.target and v.labeling = f.labeling
            join journal.measures using (measure) where extra
        )""",
    "held_out_scores": """
        from (
            select fit_id, s.constraint_set, name, value, reason, nullif(status, 'ok') as failure
            from journal.labelled f join journal.constraint_sets s using (dataset)
            join journal.measured using (split, labeling) join journal.measures using (measure)
            where coalesce(f.constraint_set = s.constraint_set, true)
        )""",
    "measures": "from journal.measures where position is not null",
    "indices": "from journal.indices",
    "constraint_scores": """
        from (
            select fit_id, s.constraint_set, satisfied, n_constraints - satisfied as violated, agreement
            from journal.labelled f join journal.constraint_sets s using (dataset)
            join journal.agreements using (pairs, labeling)
        )""",
    "overlap": """
        from (
            select p.*, o.k, o.n_scoring, o.cbo, r.value as rvalue, coalesce(o.reason, r.reason) as reason,
                   nullif(if(o.reason is null, r.status, o.status), 'ok') as failure
            from journal.overlap_plan p
            left join journal.cbo_values o on o.cell = p.cell
            left join journal.cell_values r on r.cell = p.rvalue_cell
            where o.cell is not null or (p.cell is null and r.cell is not null)
        )""",
    "choices": """
        from (
            select p.dataset, p.constraint_set, p.fit_id, r.algorithm, r.params, r.view, r.agreement,
                   o.n_clusters, a.satisfied, s.n_constraints - a.satisfied as violated,
                   c.* replace (
                       coalesce(c.mistakes, v.value) as mistakes,  -- older journals have it in v
                       r.rank as rank, coalesce(c.metric, 'euclidean') as metric
                   )
            from journal.cells p join journal.choice_values c using (cell)
            join journal.outcomes o using (cell)
            join journal.rank_values r on r.cell = p.cell and r.rank = coalesce(c.rank, 1)
            left join journal.cell_values v on v.cell = p.cell and v.name = 'mistakes'
            left join journal.constraint_sets s on s.dataset = p.dataset
                and s.constraint_set = p.constraint_set
            left join journal.agreements a on a.pairs = s.pairs and a.labeling = o.labeling
        )""",
    "ranking": """
        from (
            select p.dataset, p.constraint_set, m.fit_id, r.member is null as learned, r.*
            from journal.cells p join journal.rank_values r using (cell)
            left join journal.plan m on m.dataset = p.dataset and m.cell = r.member and m.label is null
        )""",
    "profiles": """
        from journal.cells join journal.profile_values using (cell)
        join journal.profiled_features using (dataset, position)""",
    "runs": "from journal.runs",
}

# Columns that older folders lack in their published tables, and how each follows from those that they have.
_FAILURE = {"failure": "nullif(regexp_extract(reason, '^(failed|crashed|timeout|skipped): ', 1), '')"}
_PLANNED = {
    "metric": _FIT_METRIC,
    "label": "algorithm",
    "role": _ROLE,
    "n_constraints": """(
        select nullif(count(*), 0) from constraints c
        where c.dataset = old.dataset and c.constraint_set = old.constraint_set
    )""",
}
ADDED = {
    "scores": _FAILURE,
    "overlap": _FAILURE,
    "datasets": {"metric": _DATASET_METRIC},
    "plan": _PLANNED,
    "fits": _PLANNED | {"ari_held_out": "null::double"},
    "choices": {
        "rank": "1::bigint",
        "metric": "'euclidean'",
        "has_structure": "null::boolean",
        "restates": "null::varchar",
    },
    "ranking": {"alternative": "null::bigint", "n_offered": "null::bigint", "difference": "null::varchar"},
}

# For a copy of some table folders: how a table that it lacks follows from another. Other columns are null.
DERIVED = {
    "plan": ("fits", "from fits"),
    "datasets": ("plan", "select distinct dataset, 'ok' as status from plan"),
    "constraint_sets": (
        "constraints",
        """
        select dataset, constraint_set, 'random' as source, count(*) as size, count(*) as n_constraints,
               true as shared, md5(string_agg(concat_ws(' ', a, b, link), ',' order by a, b, link)) as pairs
        from constraints group by dataset, constraint_set""",
    ),
}

# The order of the published rows.
ORDER = {
    "ranking": "dataset, constraint_set, rank",
    "profiles": "dataset, cluster, abs(effect) desc, feature",
    "plan": "dataset, view, algorithm, params, constraint_set, repeat, fit_id",
    "fits": "dataset, view, algorithm, params, constraint_set, repeat, fit_id",
}
