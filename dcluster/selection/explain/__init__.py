"""Describing clusters: the columns that set each apart, its typical rows, a name and a rule."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
import pandas as pd

from dcluster.data.tables.sampling import sample_rows
from dcluster.selection.explain.names import Name, names_from
from dcluster.selection.explain.records import Records
from dcluster.selection.explain.rules import Rule, Target, best_rule, proposer
from dcluster.selection.explain.sql import case
from dcluster.selection.explain.traits import MISSING, Trait, columns_of
from dcluster.selection.explain.words import Words

MOST_ROWS = 20_000  # that a description is computed from, besides some of each small cluster

_OF_EACH, _TYPICAL, _MARKS, _RULE_COLUMNS = 50, 3, 4, 12
_NAMING_ROWS = 4000  # in place of `MOST_ROWS`, where only names are wanted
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


class _Profile(NamedTuple):
    """What marks a cluster. `order` has the columns' positions, from the one that sets it apart most."""

    target: Target
    traits: list[Trait]
    marks: list[Trait]
    order: list[int]
    key_words: list[str]


class Profiles:
    """What marks each cluster, on about `most` rows. Outliers count among the other rows.

    If the records are a sample, `sizes` are the clusters' among all rows, with the outliers last.
    """

    def __init__(
        self, records: Records, labels: np.ndarray, sizes: np.ndarray | None = None, most: int = MOST_ROWS
    ) -> None:
        self._records, self._labels = records, labels
        self._rows, weights = _described_rows(labels, records.weights, sizes, most)
        self._columns, headings = (
            [*columns_of(records, self._rows, weights)],
            records.dataset.writing.headings,
        )
        texts = [
            Words(name, records.text(name, self._rows), headings.get(name)) for name in records.texts[:1]
        ]
        self._topics = texts if records.views.geometry.kind.is_embedding else []
        self._each: dict[int, _Profile] = {}
        for cluster in np.unique(labels[labels >= 0]).tolist():
            target = Target(is_member := labels[self._rows] == cluster, weights)
            by_column = [[*each.traits(is_member)] for each in self._columns]
            leading = [max(each, key=_strength) for each in by_column]
            order = sorted(range(len(leading)), key=lambda j: -abs(_strength(leading[j])))
            marks = [leading[j] for j in order[:_MARKS] if _strength(leading[j]) >= _NOTABLE]
            words = [word for each in texts for word in each.key_words(target)]
            self._each[cluster] = _Profile(target, [*chain(*by_column)], marks, order, words)

    def names(self, known: Mapping[int, Name]) -> dict[int, Name]:
        """Each cluster's name. `known` are the names so far."""
        terms = {
            cluster: [*(own.key_words if self._topics else ()), *map(_term, own.marks)]
            for cluster, own in self._each.items()
        }
        return names_from(terms, known, 3 if self._topics else 2)

    def cards(self, names: Mapping[int, Name]) -> list[Card]:
        """A card for each cluster, in order."""
        records, labels, rows, cards = self._records, self._labels, self._rows, []
        X, is_blank = records.views.main[rows], np.isin(rows, records.views.blank)
        for cluster, (target, traits, marks, order, key_words) in self._each.items():
            is_member = labels[rows] == cluster
            shown = is_member & ~is_blank if (is_member & ~is_blank).any() else is_member
            proposers = [proposer(self._columns[j]) for j in order[:_RULE_COLUMNS]]
            rule = best_rule(target, [*proposers, *(each.propose for each in self._topics)])
            if rule and records.dataset.writing.is_decomposed:
                rule = rule._replace(sql=normalize("NFD", rule.sql))
            card = Card(
                cluster=cluster,
                name=names[cluster].text,
                is_named=names[cluster].is_given,
                n_rows=round(target.size),
                share=target.size / round(records.weights.sum()),
                traits=traits,
                marks=marks,
                key_words=key_words,
                typical=rows[shown][central(X[shown], _TYPICAL)],
                rule=rule,
            )
            cards.append(card)
        return cards


def names_of(
    records: Records, labels: np.ndarray, known: Mapping[int, Name] | None = None
) -> dict[int, Name]:
    """The clusters' names, found quickly on fewer rows."""
    return Profiles(records, labels, most=_NAMING_ROWS).names(known or {})


def cards_of(records: Records, labels: np.ndarray) -> list[Card]:
    """A card for each cluster, with a generated name."""
    profiles = Profiles(records, labels)
    return profiles.cards(profiles.names({}))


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
    labels: np.ndarray, weights: np.ndarray, totals: np.ndarray | None, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """The rows to describe the clusters from, some of every cluster, and how many rows each stands for."""
    rows, slots = sample_rows(len(labels), most), labels + 1
    sizes = np.bincount(slots)
    for slot in np.flatnonzero(np.bincount(slots[rows], minlength=len(sizes)) < sizes.clip(max=_OF_EACH)):
        rows = np.union1d(rows, np.flatnonzero(slots == slot)[sample_rows(sizes[slot], _OF_EACH)])
    totals = np.bincount(slots, weights) if totals is None else np.roll(totals, 1)
    slots, weights = slots[rows], weights[rows]
    return rows, weights * totals[slots] / np.bincount(slots, weights)[slots]


def _strength(trait: Trait) -> float:
    """How much a trait sets a cluster apart: a category by being common, a number by being high or low."""
    return abs(trait.effect) if trait.category is None else trait.effect


def _term(mark: Trait) -> str:
    """A mark as part of a name."""
    if mark.category is None:
        words = ("early", "late") if mark.unit in ("date", "time") else ("low", "high")
        return f"{words[bool(mark.effect > 0)]} {mark.column}"
    return f"no {mark.column}" if mark.category == MISSING else mark.label
