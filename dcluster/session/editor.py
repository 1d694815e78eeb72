"""Edits of a result, as proposals: each can be looked at before a session accepts it."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral

import numpy as np

from dcluster.algorithms.common.validation import check_count
from dcluster.data.tables.columns import folded
from dcluster.errors import InputError
from dcluster.selection.choice.choose import Choice
from dcluster.selection.clusters import edits
from dcluster.selection.clusters.clusters import Clusters
from dcluster.selection.explain import Card
from dcluster.selection.explain.names import checked_name, quoted
from dcluster.session.options import Options
from dcluster.session.result import Result
from dcluster.session.splitting import parts_of
from dcluster.text import listing


@dataclass(frozen=True, eq=False)
class Proposal:
    """An edit of the result `before`, and in `text` what it does.

    Attributes:
        parts: For a split, a card for each part against the rest of the cluster.
    """

    text: str
    before: Result
    after: Result
    parts: list[Card] = field(default_factory=list)

    @cached_property
    def is_idle(self) -> bool:
        """Whether it would change nothing."""
        old, new = self.before.clusters, self.after.clusters
        is_same = (old.moved, old.held, self.before.names) == (new.moved, new.held, self.after.names)
        return is_same and np.array_equal(old.homes, new.homes)


def find_cluster(result: Result, cluster: Hashable) -> int:
    """The number of a cluster that is given by its number or its name."""
    if isinstance(cluster, Integral) and not isinstance(cluster, bool) and int(cluster) in result.names:
        return int(cluster)
    if isinstance(cluster, str) and (found := namesake(result, cluster)) is not None:
        return found
    known = [f"{number} {quoted(name.text)}" for number, name in result.names.items()]
    shown = quoted(cluster) if isinstance(cluster, str) else cluster
    raise InputError(f"There is no cluster {shown}. The clusters are {listing(known, 8)}.")


def namesake(result: Result, name: str) -> int | None:
    """The cluster that has this name, in any letter case."""
    return next((cluster for cluster, own in result.names.items() if folded(own.text) == folded(name)), None)


def rename(result: Result, cluster: int, name: str) -> Proposal:
    if (other := namesake(result, name := checked_name(name))) not in (None, cluster):
        raise InputError(
            f"Cluster {other} is called {quoted(name)} already. Merge the two, or choose another name."
        )
    text = f"Renamed {_quoted(result, cluster)} to {quoted(name)}"
    return _proposal(text, result, edits.renamed(result.named_clusters, cluster, name))


def merge(result: Result, clusters: Iterable[int]) -> Proposal:
    """The union has the first one's number, and the first name among them that the user gave."""
    if len(clusters := [*dict.fromkeys(clusters)]) < 2:
        raise InputError("A merge needs two different clusters, or more.")
    name = next((own.text for cluster in clusters if (own := result.names[cluster]).is_given), None)
    text = f"Merged {listing([_quoted(result, cluster) for cluster in clusters])}"
    return _proposal(text, result, edits.merged(result.named_clusters, clusters, name))


def split(result: Result, cluster: int, n_clusters: int | None, options: Options) -> Proposal:
    labels, cards = parts_of(result, cluster, n_clusters, options)
    after = result.edited(edits.split(result.named_clusters, cluster, labels, result.task.records.numbers))
    new = [card for card in after.sample_cards if card.cluster == cluster or card.cluster not in result.names]
    parts = [
        replace(own, marks=card.marks, key_words=card.key_words) for own, card in zip(new, cards, strict=True)
    ]
    text = f"Split {_quoted(result, cluster)} into {listing([quoted(card.name) for card in parts])}"
    return Proposal(text, result, after, parts)


def move(result: Result, rows: Iterable[int], cluster: int) -> Proposal:
    """`rows` are numbered as in the whole data. A cluster that loses all its rows is gone."""
    if not (rows := [*dict.fromkeys(rows)]):
        raise InputError("There is no row to move.")
    clusters = edits.moved(result.named_clusters, rows, cluster)
    labels = clusters.with_moves(result.fitted_labels, result.task.records.numbers)
    if emptied := sorted(result.names.keys() - {*labels.tolist(), *clusters.moved.values()}):
        if result.task.sample:
            raise InputError(
                f"These are all the sampled rows of {_quoted(result, emptied[0])}. Merge it instead."
            )
        name = result.names[cluster]
        clusters = edits.merged(clusters, [cluster, *emptied], name.text if name.is_given else None)
    text = f"Moved {len(rows):,} row{'s' * (len(rows) > 1)} to {_quoted(result, cluster)}"
    return _proposal(text, result, clusters)


def take(result: Result, rank: int) -> Proposal:
    """The candidate of that rank, in place of the clusters and of all edits so far."""
    check_count("The rank to take", rank)
    after = result.alternative(int(rank))
    return Proposal(
        f"Took the clustering of rank {rank:,}, with {len(after.clusters.numbers):,} clusters", result, after
    )


def choose_afresh(result: Result, choice: Choice) -> Proposal:
    """The `choice` that the answers alone lead to, in place of the edited clusters."""
    clusters = edits.replaced(result.named_clusters, Clusters.of(choice).homes, None)
    return Proposal("Chose afresh, by the answers alone", result, result.edited(clusters, choice))


def adopt(result: Result, other: Result) -> Proposal:
    """The clusters and names of another result on the same rows, as one edit."""
    clusters = replace(result.clusters, homes=other.clusters.homes, names=other.names)
    return _proposal(
        "Kept the clusters and names of earlier edits",
        result,
        replace(clusters, held=frozenset(clusters.given)),
    )


def use_level(result: Result, level: int) -> Proposal:
    levels, own, _ = result.ladder
    if not isinstance(level, Integral) or isinstance(level, bool) or not 0 <= level < len(levels):
        raise InputError(f"The levels are 0, the coarsest, to {len(levels) - 1}, and not {level!r}.")
    if (count := len(levels[level].names)) < 2:
        raise InputError("At least two clusters have to remain.")
    text = f"Went to a {'coarser' if level < own else 'finer'} level, of {count:,} clusters"
    if level == own:
        return Proposal(text, result, result)
    moves = dict(zip(result.clusters.moved, result.moved_levels()[:, level].tolist(), strict=True))
    return _proposal(text, result, edits.at_level(result.named_clusters, levels, level, moves))


def _proposal(text: str, result: Result, clusters: Clusters) -> Proposal:
    return Proposal(text, result, result.edited(clusters))


def _quoted(result: Result, cluster: int) -> str:
    return quoted(result.names[cluster].text)
