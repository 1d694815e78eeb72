"""The clusterings themselves, beside the true classes."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from dcluster.analysis.sets import SETS
from dcluster.report.document import Block, Chart, Paragraph, Table
from dcluster.report.scatter import Picture, match, on_view, sampled_labels, sheet
from dcluster.report.source import Source
from dcluster.report.wording import count, parameters, shorten

MOST_DATASETS = 96
SHEET_DATASETS = 16

# The best fit by the true classes, and the one that a user without them would take: by the first
# main constraint set if there is one, else by silhouette, else by the index whose name sorts first.
_FITS = f"""
    with candidates as not materialized (
        from fits where status = 'ok' and role in ('algorithm', 'pool', 'given') and view is not null
    ),
    label_free as (select fit_id, dataset from candidates where label_free and constraint_set is null),
    picks as (
        select fit_id, dataset, 0 as place, 'best' as rule, 0 as preference, -nmi as cost
        from candidates where nmi is not null
        union all
        select fit_id, dataset, 1, 'constraints', constraint_set, -agreement
        from label_free join constraint_scores using (fit_id)
        semi join (from {SETS} where is_main and shared) using (dataset, constraint_set)
        where agreement is not null
        union all
        select fit_id, dataset, 1, name, preference, if(direction = 'higher', -value, value)
        from label_free join scores using (fit_id) join (
            select *, 1e8 + row_number() over (order by name <> 'silhouette', name) as preference from indices
        ) using (name)
        where direction <> 'elbow' and value is not null
        union all
        select fit_id, dataset, 1, 'first', 1e9, 0 from candidates where nmi is null
    )
    select dataset, rule, fit_id, view, label as algorithm, params, n_clusters, nmi, ari
    from (select distinct on (dataset, place) * from picks order by preference, cost, fit_id)
    join fits using (fit_id, dataset)
    order by dataset, place
"""
_TITLES = {"best": "best fit", "first": "one of the fits"}


def build(source: Source) -> Iterator[Block]:
    fits = source.query(_FITS)
    points = dict(list(source.table("points").groupby("dataset")))
    names = list(fits.dataset.unique())
    shown = fits[fits.dataset.isin(names[:MOST_DATASETS])]
    labels = sampled_labels(source, list(shown.fit_id))
    rows = [
        _pictures(str(name), part, points[name], labels)
        for name, part in shown[shown.fit_id.isin(labels)].groupby("dataset")
    ]
    if not rows:
        return
    text = (
        "The best fit has the highest NMI with the true classes. The other was chosen without them, by its "
        "agreement with one set of constraints or by a validity index."
        if (fits.rule == "best").any()
        else "Each clustering was chosen by its agreement with the constraints, or else by a validity index."
    )
    if len(names) > MOST_DATASETS:
        text += f" The pictures show the first {MOST_DATASETS} of {len(names):,} datasets."
    yield Paragraph(text)
    each = max(map(len, rows))
    columns = each * min(len(rows), 6 // each if len(rows) > 2 else 1)
    caption = (
        "Colour and shape mark the cluster, and grey is noise. The axes are the two features, or for data "
        "marked PCA the first two principal components, on one scale. Large datasets are sampled."
    )
    for number, start in enumerate(range(0, len(rows), SHEET_DATASETS), 1):
        part = rows[start : start + SHEET_DATASETS]
        pictures = [picture for row in part for picture in [*row, *[None] * (each - len(row))]]
        title = "The clusterings" + (f", part {number}" if len(rows) > SHEET_DATASETS else "")
        figure = sheet(pictures, columns, group=each, side=3 if columns < 3 else None)
        yield Chart(f"clusterings-{number}", title, caption, figure)
    table = fits.assign(rule=fits.rule.map(_title), params=fits.params.map(parameters))
    headings = {
        "rule": "picture",
        "params": "parameters",
        "n_clusters": "clusters",
        "nmi": "NMI",
        "ari": "ARI",
    }
    table = table.drop(columns="fit_id").rename(columns=headings)
    yield Table("clusterings", "The fits in the pictures", "", table, folded=len(table) > 4)


def _title(rule: str) -> str:
    return _TITLES.get(rule, f"by {rule}")


def _pictures(
    name: str, fits: pd.DataFrame, points: pd.DataFrame, labels: dict[str, np.ndarray]
) -> list[Picture]:
    """All are drawn on the first fit's view, so that only the colours differ."""
    points = on_view(points, fits.view.iloc[0])
    truth = points.truth.to_numpy(np.int64) if points.truth.notna().all() else None
    projection = ", PCA" if points.projected.any() else ""
    pictures = []
    if truth is not None:
        pictures.append(Picture(points, truth, shorten(name, 22), f"true classes{projection}"))
    for fit in fits.itertuples():
        own = labels[fit.fit_id] if truth is None else match(labels[fit.fit_id], truth)
        title, note = _title(fit.rule), shorten(fit.algorithm, 16)
        note += f", NMI {fit.nmi:.2f}" if pd.notna(fit.nmi) else f", {count(fit.n_clusters, 'cluster')}"
        if not pictures:
            title, note = shorten(name, 22), note + projection
        pictures.append(Picture(points, own, shorten(title, 22), note))
    return pictures
