"""How `select` came to its result: the constraints that it breaks, the alternatives, and the ranking."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from dcluster.report import drawing
from dcluster.report.document import Block, Chart, Finding, Paragraph, Table
from dcluster.report.scatter import Picture, match, sheet
from dcluster.report.sections.chosen import StoredChoice
from dcluster.report.source import Source
from dcluster.report.wording import count, parameters
from dcluster.selection.choice.choose import confidence_word

MOST_RANKED = 10


def answers(source: Source) -> Iterator[Block]:
    chosen = StoredChoice(source)
    choice, violated, moved = chosen.choice, chosen.violated, ""
    total = 0 if pd.isna(choice.constraint_set) else int(choice.satisfied + choice.violated)
    if not total:
        text = "No constraints were given, so the choice rests on the shape of the data alone."
    else:
        text = f"It satisfies {choice.satisfied:,.0f} of the {count(total, 'constraint')}."
        if choice.n_moved:
            moved = f"To satisfy more of them, {count(choice.n_moved, 'row')} changed cluster. "
        if choice.violated and pd.notna(choice.get("mistakes")):
            moved += f"An estimated {choice.mistakes:.0%} of the constraints are wrong. "
    if pd.notna(choice.confidence):
        agreement = np.nan if pd.isna(choice.agreement) else choice.agreement
        word = confidence_word(choice.confidence, agreement, total)
        moved += (
            f"The confidence is {word}. The {'unedited ' * bool(len(chosen.edits))}result's mean ARI "
            f"with the plausible clusterings is "
            f"{choice.confidence:z.2f}, and 1 would mean that they all are this clustering."
        )
    yield Finding(text, moved)
    if len(violated):
        table = violated.assign(a=chosen.ids(violated.a), b=chosen.ids(violated.b))
        caption = "Rows go by their ids, or else by their numbers from 0. Some of these may be mistakes."
        yield Table("violated", "The violated constraints", caption, table, folded=len(violated) > 8)


def alternatives(source: Source) -> Iterator[Block]:
    others = source.table("ranking").dropna(subset="alternative").sort_values("alternative")
    if not len(others):
        return
    table = others.assign(clusters=others.n_offered.astype(int))[["rank", "clusters", "difference"]]
    caption = (
        "They differ from the choice and from each other. To take one, run dcluster edit with --take RANK."
    )
    yield Table("alternatives", "Other clusterings", caption, table)
    if "alternatives" in (points := StoredChoice(source).points):
        pictures = []
        for other, labels in zip(others.itertuples(), np.stack(points.alternatives).T, strict=True):
            note = f"{count(other.n_offered, 'cluster')}, ARI {other.similarity:z.2f}"
            matched = match(labels, points.cluster.to_numpy())
            pictures.append(Picture(points, matched, f"Rank {other.rank}", note))
        caption = "They are drawn on the first figure's axes, and the ARI is that with the choice."
        figure = sheet(pictures, len(pictures), side=drawing.WIDTH / max(4, len(pictures)))
        yield Chart("runners-up", "The alternatives", caption, figure)


def method(source: Source) -> Iterator[Block]:
    choice = source.table("choices").iloc[0]
    fit = f"{choice.algorithm} ({parameters(choice.params) or 'defaults'}) on the {choice['view']} view"
    origin = f"is {fit}" if choice.method == "single" else f"combines the best candidates, led by {fit}"
    subject = "Before your edits, the result" if len(StoredChoice(source).edits) else "The result"
    yield Paragraph(f"{subject} {origin}, and was picked from {count(choice.n_candidates, 'candidate')}.")
    if len(sample := StoredChoice(source).sample):
        yield Paragraph(
            f"The choice was made on a sample of {count(len(sample), 'row')}, which also gives the medians, "
            "the rules and the pictures. The clusters' sizes and the CBO are those of all rows."
        )
    ranking = source.table("ranking").sort_values("rank")
    names = {"params": "parameters", "n_clusters": "clusters", "similarity": "ARI with the choice"}
    figures = ["n_clusters", "weight", "violated", "agreement", "similarity"]
    table = ranking.head(MOST_RANKED)[["rank", "algorithm", "params", "view", *figures]]
    table = table.astype({"violated": "Int64"})
    table = table.assign(params=table.params.map(parameters)).rename(columns=names)
    caption = "The weight is a candidate's share of the vote."
    if table.agreement.notna().any():
        caption += " Agreement is with constraints that it was not fitted with: 1 is perfect, and 0 is luck."
    yield Table("ranking", "The best candidates", caption, table)
