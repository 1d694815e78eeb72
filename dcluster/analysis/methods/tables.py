"""The methods' scores, means, ranks and tests. `low` and `high` bound a 95% interval over datasets."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import pandas as pd

from dcluster.analysis import Tables
from dcluster.analysis.choices import ANY_VIEW, CANDIDATES, IS_ELIGIBLE, VIEWS, automatic_strategies
from dcluster.analysis.datasets import by_method, has_targets, originals
from dcluster.analysis.rivals import TESTED, all_pairs, mean_ranks, means
from dcluster.analysis.scoring import FITS, setting_scores
from dcluster.analysis.sets import SCORED_ON, SETS, lacks_held_out_scores
from dcluster.store.tables import FLAG, INT, REAL, TEXT, schema

_GROUP = {
    "collection": TEXT,
    "view": TEXT,
    "measure": TEXT,
    "size": INT,  # of the constraint sets: 0 without any, and null for files whose sizes differ
    "wrong": REAL,  # null for files, and without constraints
    "scored_on": TEXT,  # "held-out rows" or "all rows"
}
GROUP = list(_GROUP)

_METHOD = {
    "method": TEXT,  # the label, with a suffix where that alone does not tell two rivals apart
    "label": TEXT,
    "role": TEXT,
    "source": TEXT,  # of its constraints; null if it had none
}
_RUNS = {
    "n_constraints": REAL,  # the mean number that it had
    "n_runs": INT,
    "n_failed": INT,  # runs, which count as 0
    "sd": REAL,  # over a dataset's runs; in the summary, the mean of that over datasets
}

SCHEMAS = {
    "methods": schema(**_GROUP, dataset=TEXT, **_METHOD, n_settings=INT, params=TEXT, value=REAL, **_RUNS),
    "method_summary": schema(
        **_GROUP,
        is_main=FLAG,  # the size and wrong share that the report's table and diagram show
        **_METHOD,
        told=TEXT,
        n_datasets=INT,
        mean=REAL,
        low=REAL,
        high=REAL,
        mean_rank=REAL,  # null if the method lacks one of the group's datasets. It is then not tested either.
        **_RUNS,
    ),
    "method_tests": schema(
        **_GROUP,
        method=TEXT,  # of the two, the one with the higher mean
        other=TEXT,
        n_datasets=INT,
        difference=REAL,
        low=REAL,
        high=REAL,
        wins=INT,
        losses=INT,
        **TESTED,
    ),
    "method_friedman": schema(**_GROUP, n_datasets=INT, n_methods=INT, statistic=REAL, p_value=REAL),
}

_CONDITION = ["size", "wrong", "scored_on"]
_SOURCES = {"random": "{} random constraints", "file": "{} constraints from a file"}

MEASURES = """
    select position, name as measure from measures
    union all select 0, 'ari' where not exists (from measures)
"""

# The datasets of a collection whose files have one size each are compared together.
_POOLED = f"""
    with sized as (
        select s.*, collection,
            s.source = 'file' and count(distinct size) over (partition by dataset, s.source) = 1 as is_pooled
        from {SETS} s join datasets using (dataset)
    )
    select * replace (if(
        is_pooled and count(distinct size) over (partition by collection, is_pooled) > 1, null, size
    ) as size)
    from sized
"""
_HAS_CHOICE = f"select dataset from {CANDIDATES} group by dataset having count(*) > 1 limit 1"
_SERVED = f"from {VIEWS} semi join (from fits where {IS_ELIGIBLE}) using (dataset, view)"
_RIVAL = ["label", "role", "source"]


def compute(tables: Tables, seed: int) -> dict[str, pd.DataFrame]:
    """The tables, if any dataset has a target. Scores on all rows never stand in for held-out ones."""
    if not has_targets(tables) or lacks_held_out_scores(tables):
        return {}
    if (scores := _scores(tables, seed)).empty:
        return {}
    original = originals(tables)
    summaries, pairs, tests = [], [], []
    for key, rows in scores.groupby(GROUP, dropna=False):
        group = dict(zip(GROUP, key, strict=True))
        values = by_method(rows, "method", "value", original)
        mean_rank, test = mean_ranks(values)
        spread = by_method(rows, "method", "sd", original).mean()
        table = _described(rows).join(means(values, group["measure"]))
        summaries.append(table.assign(**group, mean_rank=mean_rank, sd=spread))
        if len(mean_rank) > 1:
            pairs.append(all_pairs(values).assign(**group))
        if test:
            tests.append(group | test)
    summary = pd.concat(summaries).reset_index()
    return {
        "methods": scores,
        "method_summary": summary.assign(told=list(map(_told, summary.itertuples())), is_main=_main(summary)),
        "method_tests": pd.concat(pairs, ignore_index=True) if pairs else pd.DataFrame(),
        "method_friedman": pd.DataFrame(tests),
    }


def _described(rows: pd.DataFrame) -> pd.DataFrame:
    rules = dict.fromkeys(("label", "role", "source"), "first") | dict.fromkeys(("n_runs", "n_failed"), "sum")
    rules |= dict.fromkeys(("n_constraints", "n_named", "n_pairs"), "mean")
    rules |= {"n_settings": "max", "knows_classes": "any", "has_classes": "all"}
    return rows.groupby("method").agg(rules)


def _told(row: Any) -> str:
    """All that a method had of the true labels."""
    parts = []
    if pd.notna(row.source):
        if row.n_named:
            parts.append(f"{_number(row.n_named, row.size)} named rows")
        if row.n_pairs or not row.n_named:
            wording = _SOURCES.get(row.source, "{} asked constraints")
            parts.append(wording.format(_number(row.n_pairs, row.size)))
    if row.n_settings > 1:
        parts.append(f"best of {row.n_settings:,} settings by the true labels")
    elif row.knows_classes or row.has_classes:
        parts.append("the number of classes")
    return "; ".join(parts) or ("unknown: computed elsewhere" if row.role == "given" else "nothing")


def _number(mean: float, size: float) -> str:
    return "on average " * bool(mean != size) + f"{round(mean):,}"


def _main(summary: pd.DataFrame) -> pd.Series:
    """By collection and view, of the conditions with the most datasets: the least wrong, then largest."""
    rows = summary.assign(is_bare=summary["size"] == 0).sort_values(
        ["is_bare", "n_datasets", "wrong", "size", "scored_on"], ascending=[True, False, True, False, False]
    )
    condition = rows.groupby(_CONDITION, dropna=False).ngroup()
    return condition == condition.groupby([rows["collection"], rows["view"]], dropna=False).transform("first")


def _scores(tables: Tables, seed: int) -> pd.DataFrame:
    """The table `methods`: each rival's score on each dataset, at its best setting.

    Also `knows_classes` and `has_classes`: whether a setting came from, or has, the number of classes. And
    `n_named` and `n_pairs`: the mean numbers of rows and of pairs that it got answers about.
    """
    entrants = [f"{FITS} where role not in ('pool', 'truth')", *_automatic(tables, seed)]
    settings = setting_scores(
        " union all by name ".join(entrants), _POOLED, f"select measure from ({MEASURES})"
    )
    scores = tables.query(f"""
        with best as (
            select s.*, count(*) over rival as n_settings
            from ({settings}) s
            window rival as (
                partition by dataset, view, measure, size, wrong, is_held_out, label, role, source
            )
            qualify row_number() over (
                rival order by value desc nulls last, len(changed), params, algorithm, label_free, sd
            ) = 1
        )
        select collection, v.view, measure, size, wrong, {SCORED_ON} as scored_on, dataset, label, role,
            b.source, n_settings, params, coalesce(value, 0) as value, n_constraints, n_runs, n_failed, sd,
            n_named, n_pairs, not label_free as knows_classes,
            coalesce((params ->> 'n_clusters') = n_classes::varchar, false) as has_classes
        from best b join datasets using (dataset) left join {VIEWS} v using (dataset)
        where coalesce(b.view = v.view, true)
        qualify row_number() over (
            partition by dataset, v.view, measure, size, wrong, is_held_out, label, role, b.source
            order by b.view nulls last
        ) = 1
    """)
    if scores.empty:
        return scores
    named = scores.merge(_names(scores[_RIVAL].drop_duplicates()), on=_RIVAL)
    return named.sort_values([*GROUP, "dataset", "method"], ignore_index=True)


def _automatic(tables: Tables, seed: int) -> Iterator[str]:
    """The entrants of cobs and agreement, if they ever have a choice.

    They fail where all their candidates did, and have a gap in a view for which none was planned.
    """
    strategies = automatic_strategies(tables, seed)
    if not strategies or tables.query(_HAS_CHOICE).empty:
        return
    for name, chosen in strategies.items():
        units = "select dataset, null::varchar as view from datasets" if name.endswith(ANY_VIEW) else _SERVED
        yield f"""
            select fit_id, u.dataset, u.view, s.constraint_set, '{name}' as label, 'strategy' as role,
                '{{}}' as params, true as label_free
            from ({units}) u join (from constraint_sets where shared) s using (dataset)
            left join {chosen} c on c.dataset = u.dataset and c.constraint_set = s.constraint_set
                and c.view is not distinct from u.view
        """


def _names(rivals: pd.DataFrame) -> pd.DataFrame:
    """Each rival's `method`: its label, and in brackets what sets it apart from others with that label."""
    rivals = rivals.sort_values(_RIVAL)
    names, taken = [], Counter(rivals["label"])
    for rival in rivals.itertuples():
        namesakes = rivals[rivals["label"] == rival.label]
        sources = namesakes["source"][namesakes["role"] == rival.role]
        marks = [rival.role] * (namesakes["role"].nunique() > 1)
        if pd.isna(rival.source):
            marks += ["unaided"] * (len(sources) > 1)
        else:
            marks += [rival.source] * bool(sources.count() > 1)
        name = f"{rival.label} ({', '.join(marks)})" if marks else rival.label
        while marks and taken[name]:  # a label of the user's that looks the same
            name += "'"
        taken[name] += 1
        names.append(name)
    return rivals.assign(method=names)
