"""The fit that each strategy chooses, for each dataset, view and constraint set."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from dcluster.analysis import Tables
from dcluster.analysis.choices import ANY_VIEW, RANKINGS, automatic_strategies
from dcluster.analysis.datasets import original_of, originals
from dcluster.analysis.selection.classifiers import CLASSIFIERS, MIN_DATASETS, predict_spectral
from dcluster.analysis.selection.overlap import CASE
from dcluster.analysis.sets import lacks_held_out_scores
from dcluster.measures import external

CBO_THRESHOLD = 0.1

ORDER = (
    *("em", "sc", "cbo", "cbo-as-printed"),
    *(f"{features}-{classifier}" for features in ("unsup", "full") for classifier in CLASSIFIERS),
    "oracle",
    *(name + suffix for suffix in ("", ANY_VIEW) for name in RANKINGS),
    *("unaided", "select"),
)

# Of the settings under one label, the true labels pick the best on each dataset. Its first repeat is listed.
_OF_THE_JOB = """
    with own as (
        select *,
            avg(coalesce(ari, 0) order by fit_id) over (partition by dataset, view, label, params) as merit,
            count(distinct params) over (partition by dataset, view, label) as n_settings
        from fits where role = 'strategy'
    )
    select distinct on (dataset, view, label, constraint_set)
        dataset, view, constraint_set::double as constraint_set, label as strategy, fit_id, algorithm, ari,
        message as note, bool_or(n_settings > 1 or not label_free) over (partition by label) as uses_labels
    from own order by merit desc, params, repeat, fit_id
"""


def in_order(strategies: Iterable[str]) -> list[str]:
    """The built-in strategies among them, and then the job's."""
    names = set(strategies)
    return [name for name in ORDER if name in names] + sorted(names - set(ORDER))


def tuned_fits(tables: Tables) -> pd.DataFrame:
    """For each dataset and view with an ARI, the best fit of EM and of spectral clustering."""
    best = (
        f"""first({column} order by ari desc, fit_id)
            filter (algorithm = '{algorithm}' and role in ('algorithm', 'pool')) as {name}_{column}"""
        for name, algorithm in (("em", "em"), ("sc", "spectral"))
        for column in ("fit_id", "ari")
    )
    return tables.query(f"""
        select dataset, view, {", ".join(best)} from fits
        where status = 'ok' and ari is not null group by all order by all
    """)


def select(tables: Tables, cases: pd.DataFrame, tuned: pd.DataFrame, seed: int) -> pd.DataFrame:
    """The table `selection`. A strategy that ignores the constraints repeats its choice for every set."""
    choices = [*_with_labels(tables, cases.merge(tuned), seed), *_label_free(tables, cases, seed)]
    choices += [*_of_select(tables, cases), *_of_the_job(tables, cases)]
    if not choices:
        return pd.DataFrame()
    sets = cases[["dataset", "constraint_set", "n_constraints", "is_main"]].drop_duplicates()
    selection = pd.concat(choices).merge(sets).sort_values([*CASE, "strategy"], ignore_index=True)
    return _rescored(tables, selection) if len(selection) else selection


def _with_labels(tables: Tables, cases: pd.DataFrame, seed: int) -> Iterator[pd.DataFrame]:
    has_em, has_sc = cases.em_ari.notna(), cases.sc_ari.notna()
    if has_em.any():
        yield _take(cases, "em", False)
    if has_sc.any():
        yield _take(cases, "sc", True)
    if not (has_em.any() and has_sc.any()):
        return
    for strategy, prefers_sc in _preferences(tables, cases, seed):
        chosen = _take(cases, strategy, prefers_sc.where(has_em == has_sc, has_sc))
        if strategy.startswith(("cbo", "full")):
            chosen.loc[cases.cbo.isna(), "note"] = "CBO is undefined."
            chosen = chosen[cases.constraint_set.notna()]
        chosen.loc[~(has_em & has_sc), "note"] = "EM or spectral clustering has no successful fit."
        yield chosen


def _preferences(tables: Tables, cases: pd.DataFrame, seed: int) -> Iterator[tuple[str, pd.Series]]:
    """Each strategy that chooses between the two, and where it prefers spectral clustering."""
    yield "oracle", cases.sc_ari > cases.em_ari
    yield "cbo", cases.cbo < CBO_THRESHOLD
    yield "cbo-as-printed", ~(cases.cbo < CBO_THRESHOLD)

    meta = tables.table("meta_features").pivot(index="dataset", columns="name", values="value")
    original, complete = originals(tables), cases.dropna(subset=["em_ari", "sc_ari"])
    if meta.empty or len(set(original_of(complete.dataset, original))) < MIN_DATASETS:
        return
    views = cases.join(meta, on="dataset").groupby("view")
    feature_sets = {"unsup": list(meta)}
    if cases.constraint_set.notna().any():
        feature_sets["full"] = [*meta, "cbo"]
    for name, features in feature_sets.items():
        by_view = [predict_spectral(view, features, original, seed) for _, view in views]
        predicted = pd.concat(by_view).sort_index()
        for classifier in CLASSIFIERS:
            yield f"{name}-{classifier}", predicted[classifier]


def _take(cases: pd.DataFrame, strategy: str, takes_sc: pd.Series | bool) -> pd.DataFrame:
    ari = np.where(takes_sc, cases.sc_ari, cases.em_ari)
    return cases[CASE].assign(
        strategy=strategy,
        uses_labels=True,
        fit_id=np.where(takes_sc, cases.sc_fit_id, cases.em_fit_id),
        algorithm=np.where(np.isnan(ari), np.array(None), np.where(takes_sc, "spectral", "em")),
        ari=ari,
        note=np.where(np.isnan(ari), "No fit succeeded.", np.array(None)),
    )


def _of_select(tables: Tables, cases: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """What `dcluster select` chose with each constraint set, and `unaided`, with none."""
    made = tables.query("""
        select dataset, f.constraint_set::double as constraint_set, fit_id, c.algorithm, ari, message as note
        from fits f left join choices c using (dataset, fit_id) where role = 'select'
    """)
    sets = cases[["dataset", "constraint_set"]].drop_duplicates()
    unaided = made[made.constraint_set.isna()].drop(columns="constraint_set").merge(sets, how="left")
    for strategy, chosen in {"select": made.dropna(subset="constraint_set"), "unaided": unaided}.items():
        if len(chosen):
            yield chosen.assign(view=None, strategy=strategy, uses_labels=False)


def _of_the_job(tables: Tables, cases: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """The job's strategies. One may replace cobs or agreement; other built-in names are not taken over."""
    made = tables.query(_OF_THE_JOB)
    is_taken = made.strategy.isin([name for name in ORDER if name.removesuffix(ANY_VIEW) not in RANKINGS])
    made.loc[is_taken, "strategy"] += " (job)"
    sets = cases[["dataset", "constraint_set"]].drop_duplicates()
    unaided = made[made.constraint_set.isna()].drop(columns="constraint_set").merge(sets)
    chosen = pd.concat([made.dropna(subset="constraint_set"), unaided]).drop_duplicates([*CASE, "strategy"])
    if len(chosen):
        yield chosen


def _label_free(tables: Tables, cases: pd.DataFrame, seed: int) -> Iterator[pd.DataFrame]:
    """The fit that agrees best with each constraint set."""
    cases = cases.dropna(subset="constraint_set")
    for name, sql in automatic_strategies(tables, seed).items():
        keys = ["dataset", "constraint_set"] if name.endswith(ANY_VIEW) else CASE
        best = tables.query(f"select c.*, algorithm, ari from {sql} c join fits using (fit_id)")
        if len(best):
            chosen = cases[keys].drop_duplicates().merge(best, on=keys, how="left")
            note = np.where(chosen.fit_id.isna(), "No label-free fit succeeded.", np.array(None))
            yield chosen.assign(strategy=name, uses_labels=False, note=note)


def _rescored(tables: Tables, selection: pd.DataFrame) -> pd.DataFrame:
    """With the ARI on held-out rows and without noise. Each is null unless some dataset has such rows."""
    clean = tables.query("select fit_id, value from scores where name = 'ari_without_noise'")
    without_noise = selection.fit_id.map(dict(zip(clean.fit_id, clean.value, strict=True))).astype(float)
    held_out = _held_out_from_labels if lacks_held_out_scores(tables) else _stored_held_out
    return selection.assign(
        ari_held_out=held_out(tables, selection),
        ari_without_noise=without_noise.fillna(selection.ari) if len(clean) else np.nan,
    )


def _stored_held_out(tables: Tables, selection: pd.DataFrame) -> pd.Series:
    keys = selection[["fit_id", "constraint_set"]]
    pairs = keys.dropna().drop_duplicates()
    ids, numbers = " ".join(pairs.fit_id), " ".join(map(str, pairs.constraint_set))  # no text of the user's
    scores = tables.query(f"""
        select fit_id, constraint_set::double as constraint_set, value from held_out_scores
        semi join (
            select unnest(string_split('{ids}', ' ')) as fit_id,
                try_cast(unnest(string_split('{numbers}', ' ')) as bigint) as constraint_set
        ) using (fit_id, constraint_set)
        where name = 'ari'
    """)
    return keys.merge(scores, how="left")["value"].set_axis(selection.index)


def _held_out_from_labels(tables: Tables, selection: pd.DataFrame) -> pd.Series:
    """For folders from before `held_out_scores`."""
    scores = pd.Series(np.nan, index=selection.index)
    for dataset, held in tables.query("from held_out").groupby("dataset"):
        chosen = selection[selection.dataset == dataset].dropna(subset="fit_id")
        wanted = ", ".join(f"'{fit_id}'" for fit_id in chosen.fit_id.unique())  # hashes, not users' text
        stored = tables.query(f"from labels where list_contains([{wanted}], fit_id)")
        labels = stored.set_index("fit_id").labels
        for number, rows in held.groupby("constraint_set"):
            for position, fit_id in chosen.fit_id[chosen.constraint_set == number].items():
                scores[position] = external.ari(rows.truth.to_numpy(), labels[fit_id][rows.row.to_numpy()])
    return scores
