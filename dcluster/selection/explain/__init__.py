"""Describing clusters: the columns that set each apart, its typical rows, a name and a rule."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from unicodedata import normalize

import numpy as np
import pandas as pd

from dcluster.data.tables.sampling import sample_rows
from dcluster.selection.answers.answers import Groups
from dcluster.selection.explain.records import Records
from dcluster.selection.explain.rules import Rule, Target, best_rule, proposer
from dcluster.selection.explain.sql import case
from dcluster.selection.explain.traits import MISSING, Trait, columns_of
from dcluster.selection.explain.words import Words

MOST_ROWS = 20_000  # that a description is computed from, besides some of each small cluster

_OF_EACH, _TYPICAL, _MARKS, _RULE_COLUMNS = 50, 3, 4, 12
_NOTABLE = 0.25  # the least `Trait.effect` that is worth showing


@dataclass(frozen=True, eq=False, kw_only=True)
class Card:
    """The description of one cluster.

    Attributes:
        is_named: Whether the name is the user's.
        traits: Each column's median or category shares, in the table's order.
        marks: The few traits that set the cluster apart most, at most one for each column.
        typical: The rows nearest its centre.
    """

    cluster: int
    name: str
    is_named: bool
    n_rows: int
    share: float
    traits: list[Trait]
    marks: list[Trait]
    key_words: list[str]
    typical: np.ndarray
    rule: Rule | None

    @property
    def marks_text(self) -> str:
        return "; ".join(f"{each.label} {each.text} (all rows {each.overall_text})" for each in self.marks)


def cards_of(
    records: Records, labels: np.ndarray, groups: Groups, sizes: np.ndarray | None = None
) -> list[Card]:
    """A card for each cluster, in order. Outliers have none, and count among the other rows.

    If the records are a sample, `sizes` are the clusters' among all rows, with the outliers last.
    """
    rows, weights = _described_rows(labels, records.weights, sizes)
    columns, X = [*columns_of(records, rows, weights)], records.views.main[rows]
    writing = records.dataset.writing
    texts = [Words(name, records.text(name, rows), writing.headings.get(name)) for name in records.texts[:1]]
    is_about_text = bool(texts) and records.views.geometry.kind.is_embedding
    names, is_blank, cards = _given_names(labels, groups), np.isin(rows, records.views.blank), []
    for cluster in np.unique(labels[labels >= 0]).tolist():
        is_member = labels[rows] == cluster
        target, is_known = Target(is_member, weights), is_member & ~is_blank
        shown = is_known if is_known.any() else is_member
        by_column = [[*each.traits(is_member)] for each in columns]
        leading = [max(each, key=_strength) for each in by_column]
        order = sorted(range(len(columns)), key=lambda j: -abs(_strength(leading[j])))
        proposers = [proposer(columns[j]) for j in order[:_RULE_COLUMNS]]
        rule = best_rule(target, [*proposers, *(each.propose for each in texts if is_about_text)])
        card = Card(
            cluster=cluster,
            name=names.get(cluster, ""),
            is_named=cluster in names,
            n_rows=round(target.size),
            share=target.size / round(records.weights.sum()),
            traits=[trait for each in by_column for trait in each],
            marks=[leading[j] for j in order[:_MARKS] if _strength(leading[j]) >= _NOTABLE],
            key_words=[word for each in texts for word in each.key_words(target)],
            typical=rows[shown][central(X[shown], _TYPICAL)],
            rule=rule._replace(sql=normalize("NFD", rule.sql)) if rule and writing.is_decomposed else rule,
        )
        cards.append(card)
    return _named(cards, is_about_text)


def central(X: np.ndarray, count: int) -> np.ndarray:
    """The positions of the `count` rows nearest the mean. Of rows that are equally far, only one is taken."""
    distances = ((X - X.mean(axis=0)) ** 2).sum(axis=1)
    return np.unique(distances, return_index=True)[1][:count]


def as_sql(cards: list[Card], *, by_name: bool = True) -> str:
    """The rules as one CASE, which gives the clusters' names or their numbers."""
    return case(
        (card.rule.sql, card.name if by_name else card.cluster, card.rule.precision)
        for card in cards
        if card.rule
    )


def as_frame(cards: list[Card], records: Records) -> pd.DataFrame:
    """A DataFrame with a row for each card, without the traits. Typical rows are given by position."""
    rows = [
        {
            "cluster": card.cluster,
            "name": card.name,
            "n_rows": card.n_rows,
            "share": card.share,
            "marks": card.marks_text,
            "rule": card.rule and card.rule.text,
            "recall": card.rule.recall if card.rule else np.nan,
            "precision": card.rule.precision if card.rule else np.nan,
            "typical": card.typical.tolist(),
            "key_words": card.key_words,
            "examples": [*chain(*records.cells(card.typical, records.texts[:1]).values())],
        }
        for card in cards
    ]
    return pd.DataFrame(rows)


def _described_rows(
    labels: np.ndarray, weights: np.ndarray, totals: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The rows to describe the clusters from, some of every cluster, and how many rows each stands for."""
    rows, slots = sample_rows(len(labels), MOST_ROWS), labels + 1
    sizes = np.bincount(slots)
    for slot in np.flatnonzero(np.bincount(slots[rows], minlength=len(sizes)) < sizes.clip(max=_OF_EACH)):
        rows = np.union1d(rows, np.flatnonzero(slots == slot)[sample_rows(sizes[slot], _OF_EACH)])
    totals = np.bincount(slots, weights) if totals is None else np.roll(totals, 1)
    slots, weights = slots[rows], weights[rows]
    return rows, weights * totals[slots] / np.bincount(slots, weights)[slots]


def _strength(trait: Trait) -> float:
    """How much a trait sets a cluster apart: a category by being common, a number by being high or low."""
    return abs(trait.effect) if trait.category is None else trait.effect


def _given_names(labels: np.ndarray, groups: Groups) -> dict[int, str]:
    """The user's names by cluster. A named group gives its name to the cluster that has most of its rows."""
    names = defaultdict(list)
    for name, rows in groups.items():
        names[Counter(labels[rows].tolist()).most_common(1)[0][0]].append(str(name))
    return {cluster: " + ".join(each) for cluster, each in names.items()}


def _named(cards: list[Card], is_about_text: bool) -> list[Card]:
    """Give each unnamed card the shortest name that no other has, from its key words or its marks."""

    def terms(card: Card) -> Iterator[str]:
        yield from card.key_words if is_about_text else ()
        for mark in card.marks:
            if mark.category is None:
                levels = ("early", "late") if mark.unit in ("date", "time") else ("low", "high")
                yield f"{levels[bool(mark.effect > 0)]} {mark.column}"
            else:
                yield f"no {mark.column}" if mark.category == MISSING else mark.label

    def name(card: Card, count: int) -> str:
        return card.name or ", ".join([*terms(card)][:count]) or f"cluster {card.cluster}"

    names = [name(card, 3 if is_about_text else 2) for card in cards]
    for count in (3, 4):
        names = [
            name(card, count) if names.count(own) > 1 else own for card, own in zip(cards, names, strict=True)
        ]
    return [
        replace(card, name=f"{own} ({card.cluster})" if names.count(own) > 1 and not card.is_named else own)
        for card, own in zip(cards, names, strict=True)
    ]
