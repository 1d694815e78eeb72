"""The comparison in a run's summary, and the words that the report shares with it."""

import pandas as pd

from dcluster.analysis import Finding, Tables
from dcluster.analysis.methods.tables import GROUP, MEASURES
from dcluster.analysis.rivals import Standing

_ROWS = 15
_WIDTH = 80
_MEASURES = {"ari": "ARI", "nmi": "NMI", "ami": "AMI", "fowlkes_mallows": "Fowlkes-Mallows"}
_SHORTER = {
    " settings by the true labels": "",
    " constraints from a file": " from file",
    " constraints": "",
    "the number of classes": "k",
    "on average ": "≈",
    "unknown: computed elsewhere": "unknown",
}
_LEADS = """
    select exists (from constraint_sets) or exists (from measures where name <> 'ari')
        or exists (from fits where role in ('strategy', 'given', 'select'))
"""


def leads(tables: Tables) -> bool:
    """Whether the job is about more than algorithms by NMI and ARI, so that the verdict is given here."""
    return bool(tables.query(_LEADS).iloc[0, 0])


def measure_name(measure: str) -> str:
    return _MEASURES.get(measure, measure)


def rows_of(table: pd.DataFrame, like: pd.Series, keys: list[str] = GROUP) -> pd.DataFrame:
    """The rows that agree with one row on `keys`. Null equals null."""
    for key in keys:
        table = table[table[key].isna() if pd.isna(like[key]) else table[key] == like[key]]
    return table


def in_order(means: pd.DataFrame) -> pd.DataFrame:
    """One group of `method_summary`: those that have all its datasets first, and then by mean."""
    keys = means.assign(is_partial=means["mean_rank"].isna(), mean=-means["mean"].round(12))
    return means.loc[keys.sort_values(["is_partial", "mean", "method"]).index]


def conditions(row: pd.Series) -> str:
    """The constraints of a group, as in "200 constraints, 10% wrong". Empty if it has none."""
    if row["size"] == 0:
        return ""
    size = "each dataset's own" if pd.isna(row["size"]) else f"{int(row['size']):,}"
    return f"{size} constraints" + (f", {100 * row['wrong']:g}% wrong" if row["wrong"] > 0 else "")


def in_short(told: pd.Series) -> pd.Series:
    """What each method was told, for a narrow column: "200 random; k"."""
    for long, short in _SHORTER.items():
        told = told.str.replace(long, short, regex=False)
    return told


def key_to_short(told: pd.Series) -> str:
    """The sentence that explains `in_short`, if any is needed."""
    meanings = {
        "constraints": "a number of constraints",
        "named rows": "the classes of named rows, each of which tells more than a pair",
        "classes": "k, the number of classes",
        "best of": "its best of N settings, picked by the true labels",
    }
    used = [meaning for word, meaning in meanings.items() if word in " ".join(told)]
    return f"Told: {'; '.join(used)}." * bool(used)


def summarize(tables: Tables) -> list[Finding]:
    """For each collection: the first measure, the first view, and the main constraint sets."""
    if not leads(tables):
        return []
    first = f"measure = (select measure from ({MEASURES}) order by position limit 1)"
    summary = tables.query(f"from method_summary where is_main and {first} order by collection, view")
    tests = tables.query(f"from method_tests where {first}")
    return [_finding(group, summary, tests) for _, group in summary.drop_duplicates("collection").iterrows()]


def _finding(group: pd.Series, summary: pd.DataFrame, tests: pd.DataFrame) -> Finding:
    means = in_order(rows_of(summary, group))
    about = [group["collection"], f"{group['view']} view", conditions(group), group["scored_on"]]
    notes = [", ".join(part for part in about if isinstance(part, str) and part) + "."]
    if len(pairs := rows_of(tests, group)):
        standing = Standing.of(pairs)
        notes += [f"{standing.headline}.", standing.detail]
    notes.append(key_to_short(means["told"]))
    if means["n_failed"].any():
        notes.append("A failed run counts as 0.")
    if means["mean_rank"].isna().any():
        notes.append("A method without a rank lacks some datasets.")
    more = f"{len(means) - _ROWS} more methods, and " * (len(means) > _ROWS)
    notes.append(f"The table method_summary has {more}every size, view and measure.")
    count = means["n_datasets"].max()
    title = f"Methods compared on {count} dataset{'s' * int(count > 1)}"
    return Finding(title, _table(means.head(_ROWS), group["measure"]), " ".join(filter(None, notes)))


def _table(means: pd.DataFrame, measure: str) -> pd.DataFrame:
    columns = {
        "told": list(in_short(means["told"])),
        _cut(measure_name(measure), 8): [f"{mean:z.3f}" for mean in means["mean"]],
        "95% interval": [f"{r.low:z.2f} to {r.high:z.2f}" * pd.notna(r.low) for r in means.itertuples()],
        "rank": [f"{rank:.1f}" * pd.notna(rank) for rank in means["mean_rank"]],
        "failed": [f"{count:,}" * bool(count) for count in means["n_failed"]],
    }
    shown = {name: texts for name, texts in columns.items() if any(texts)}
    room = _WIDTH - sum(2 + max(map(len, [name, *texts])) for name, texts in shown.items())
    return pd.DataFrame({"method": [_cut(name, max(room, 8)) for name in means["method"]]} | shown)


def _cut(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width // 2]}…{text[-((width - 1) // 2) :]}"
