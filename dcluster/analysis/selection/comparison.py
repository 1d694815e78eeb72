"""Mean ARI over datasets, with intervals: the paper's Tables 1, 2, 4 and 5, and its Figure 7."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from dcluster.analysis.choices import ANY_VIEW
from dcluster.analysis.datasets import count_once
from dcluster.analysis.rivals import corrected, means
from dcluster.analysis.selection.classifiers import CLASSIFIERS
from dcluster.analysis.selection.overlap import UNIT
from dcluster.analysis.selection.strategies import ORDER, in_order
from dcluster.analysis.statistics import wilcoxons

CLUSTERABLE_ARI = 0.2
HIGH_RVALUE = 0.2
THRESHOLDS = np.arange(51) / 50

_SUBSETS = {"held-out": "ari_held_out", "without-noise": "ari_without_noise"}
_BASELINES = ("em", "sc", "oracle")
_PAIRS = (
    ("cbo", "cbo-as-printed"),
    *((f"full-{classifier}", f"unsup-{classifier}") for classifier in CLASSIFIERS),
    ("agreement", "cobs"),
    *(("select", base) for base in ("cobs" + ANY_VIEW, "agreement" + ANY_VIEW, "unaided")),
    *((name + ANY_VIEW, name) for name in ("cobs", "agreement")),
)


def compare_strategies(
    selection: pd.DataFrame, datasets: pd.DataFrame, original: pd.Series
) -> dict[str, pd.DataFrame]:
    """Each strategy's mean, and paired differences. A dataset counts once, by the mean of its main sets.

    A strategy that chooses among views is listed under each of them. The differences of a subset are one
    family of tests, since the report picks among its strategies and views.
    """
    if selection.empty:
        return {}
    uses_labels = selection.groupby("strategy").uses_labels.first()
    selection = selection[selection.is_main]
    summary, differences = [], []
    subsets = [(group, members, "ari") for group, members in _subsets(datasets)]
    subsets += [
        ({"view": view, "subset": subset}, members, column)
        for view, members in datasets.groupby("view")
        for subset, column in _SUBSETS.items()
    ]
    for group, members, column in subsets:
        in_view = selection[selection.view.isna() | (selection.view == group["view"])]
        ari = in_view.groupby(["dataset", "strategy"])[column].mean().unstack().reindex(members.dataset)
        ari = count_once(ari.astype(float), original).dropna(axis="columns", how="all")
        names = in_order(ari.columns)
        table = means(ari[names], "ari", "ari").join(uses_labels).assign(**group)
        summary += table.reset_index().to_dict("records")
        pairs = [(name, base) for base in _BASELINES for name in names if name != base] + list(_PAIRS)
        pairs += [(name, base) for base in ("cobs", "select") for name in names if name not in ORDER]
        pairs = [(name, base) for name, base in pairs if name in ari and base in ari]
        gaps = pd.DataFrame({at: ari[name] - ari[base] for at, (name, base) in enumerate(pairs)})
        table = means(gaps, "difference", "difference").assign(**group, p_value=wilcoxons(gaps.T))
        differences += pd.DataFrame(pairs, columns=["strategy", "baseline"]).join(table).to_dict("records")
    tests = pd.DataFrame(differences)
    if len(tests):
        families = (corrected(rows, "difference", "low", "high") for _, rows in tests.groupby("subset"))
        tests = pd.concat(families).sort_index()
    return {"selection_summary": pd.DataFrame(summary), "selection_differences": tests}


def split_by_overlap(datasets: pd.DataFrame, original: pd.Series) -> pd.DataFrame:
    """EM against spectral clustering, where the R-value is below 0.2 and where it is not."""
    rows = []
    for group, members in _subsets(datasets.dropna(subset=["em_ari", "sc_ari"])):
        members = count_once(members.set_index("dataset")[["rvalue", "em_ari", "sc_ari"]], original)
        low, high = members[members.rvalue < HIGH_RVALUE], members[members.rvalue >= HIGH_RVALUE]
        for overlap, part in {"any": members, "low": low, "high": high}.items():
            if len(part):
                gap = means((part.em_ari - part.sc_ari).to_frame(), "difference", "difference")
                each = part[["em_ari", "sc_ari"]].mean()
                rows += gap.assign(**group, overlap=overlap, **each).to_dict("records")
    return pd.DataFrame(rows)


def sweep_threshold(cases: pd.DataFrame, datasets: pd.DataFrame, original: pd.Series) -> pd.DataFrame:
    """The mean ARI of "spectral clustering when CBO < threshold, else EM", for thresholds from 0 to 1."""
    cbo = cases.dropna(subset="constraint_set").set_index(UNIT).cbo
    sc_share = pd.DataFrame(cbo.to_numpy()[:, None] < THRESHOLDS, index=cbo.index).groupby(UNIT).mean()
    rows = []
    for group, members in _subsets(datasets.dropna(subset=["em_ari", "sc_ari"])):
        shares = sc_share.reindex(pd.MultiIndex.from_frame(members[UNIT])).to_numpy(np.float64)
        if np.isnan(shares).all():
            continue
        ari = shares * members[["sc_ari"]].to_numpy() + (1 - shares) * members[["em_ari"]].to_numpy()
        by_dataset = count_once(pd.DataFrame(ari, index=members.dataset, columns=THRESHOLDS), original)
        rows += means(by_dataset, "ari", "ari").assign(**group, threshold=THRESHOLDS).to_dict("records")
    return pd.DataFrame(rows)


def _subsets(datasets: pd.DataFrame) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    """In each view: all datasets, and those on which EM or spectral clustering reaches an ARI of 0.2."""
    for view, members in datasets.groupby("view"):
        yield {"view": view, "subset": "all"}, members
        clusterable = members[members[["em_ari", "sc_ari"]].max(axis=1) >= CLUSTERABLE_ARI]
        if len(clusterable):
            yield {"view": view, "subset": "clusterable"}, clusterable
