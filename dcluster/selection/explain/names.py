"""A name for each cluster: the user's, or one made from what marks it."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from dcluster.data.tables.columns import folded
from dcluster.errors import InputError
from dcluster.selection.answers.answers import Groups

LONGEST_NAME = 200

_QUOTED = 50  # characters of a name in a sentence


class Name(NamedTuple):
    """A cluster's name, and if it is generated the terms that it is made of."""

    text: str
    terms: tuple[str, ...] | None = None

    @property
    def is_given(self) -> bool:
        return self.terms is None


def checked_name(name: object) -> str:
    """The name with its spacing tidied."""
    text = " ".join(name.split()) if isinstance(name, str) else ""
    if not 0 < len(text) <= LONGEST_NAME or any(c < " " or "\ud800" <= c <= "\udfff" for c in text):
        raise InputError(f"A name is text of 1 to {LONGEST_NAME} printable characters.")
    return text


def group_clusters(labels: np.ndarray, groups: Groups) -> dict[str, int]:
    """The cluster that has most of each named group's rows."""
    return {str(name): Counter(labels[rows].tolist()).most_common(1)[0][0] for name, rows in groups.items()}


def with_group_names(names: Mapping[int, Name], labels: np.ndarray, groups: Groups) -> dict[int, Name]:
    """The names, with those of the groups for the clusters that hold them and were not renamed."""
    given = {cluster: name for cluster, name in names.items() if name.is_given}
    held = defaultdict(list)
    for group, cluster in group_clusters(labels, groups).items():
        if Name(group) not in given.values():
            held[cluster].append(group)
    return {**names, **{cluster: Name(" + ".join(each)) for cluster, each in held.items()}, **given}


def names_from(terms: Mapping[int, Sequence[str]], known: Mapping[int, Name], count: int) -> dict[int, Name]:
    """A name for each cluster that no other has, from `count` of its `terms` or else from more.

    A `known` name stays if it is the user's, or if all its terms still hold.
    """
    names = {cluster: name for cluster, name in known.items() if name.is_given and cluster in terms}
    taken = {folded(name.text) for name in names.values()}
    for cluster, (text, own) in known.items():
        if own and {*own} <= {*terms.get(cluster, ())} and folded(text) not in taken:
            names[cluster] = known[cluster]
            taken.add(folded(text))
    used = {cluster: tuple(own[:count]) for cluster, own in terms.items() if cluster not in names}
    for longer in (3, 4, None):
        texts = {cluster: ", ".join(own) or f"cluster {cluster}" for cluster, own in used.items()}
        counts = Counter([*taken, *map(folded, texts.values())])
        for cluster, text in texts.items():
            is_shared = counts[folded(text)] > 1
            names[cluster] = Name(f"{text} ({cluster})" if is_shared else text, used[cluster])
            used[cluster] = tuple(terms[cluster][:longer]) if is_shared else used[cluster]
    return dict(sorted(names.items()))


def quoted(name: str) -> str:
    """A name within a sentence."""
    return f"“{name if len(name) <= _QUOTED else f'{name[: _QUOTED - 1]}…'}”"
