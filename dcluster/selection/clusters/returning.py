"""Carrying decisions about rows through the edits that were made while the data lacked those rows."""

from dataclasses import replace

import numpy as np

from dcluster.data.tables.columns import folded
from dcluster.selection.clusters.clusters import Clusters, Edit


def carried(previous: Edit, edit: Edit) -> Edit:
    """The edit, with the clusters and moved rows of the `previous` one that were absent at the time."""
    earlier, before, after = previous.after, edit.before, edit.after
    present = before.held.union(before.given, np.unique(earlier.homes[before.homes >= 0]).tolist())
    absent = earlier.held.union(earlier.given).intersection(earlier.numbers) - present
    moves = {row: cluster for row, cluster in earlier.moved.items() if row not in before.moved}

    def restored(state: Clusters) -> Clusters:
        for cluster in sorted(absent):
            state = _with_cluster(state, earlier, cluster)
        heirs = {cluster: _heir(state, earlier, cluster) for cluster in {*moves.values()}}
        returned = {row: heirs[cluster] for row, cluster in moves.items() if heirs[cluster] in state.numbers}
        return replace(state, moved={**returned, **state.moved})

    is_replacing = after.n_replaced > before.n_replaced
    return edit._replace(before=restored(before), after=after if is_replacing else restored(after))


def _with_cluster(state: Clusters, earlier: Clusters, cluster: int) -> Clusters:
    """It has its number and its name again, unless another cluster has got them since."""
    rows, taken = earlier.homes == cluster, state.held.union(state.numbers, state.names)
    number, name = max(taken) + 1 if cluster in taken else cluster, earlier.given.get(cluster)
    in_use = {folded(each.text) for other, each in state.given.items() if other in state.numbers}
    if name and folded(name.text) in in_use:
        name = None
    return replace(
        state,
        homes=np.where(rows, np.int32(number), state.homes),
        chosen=np.where(rows, state.chosen.max() + 1 + earlier.chosen, state.chosen),
        names={**state.names, number: name} if name else state.names,
        held=state.held | {number} if cluster in earlier.held else state.held,
    )


def _heir(state: Clusters, earlier: Clusters, cluster: int) -> int:
    """The cluster that has most of an earlier one's rows. Without a row to go by, that of its number."""
    homes = state.homes[(earlier.homes == cluster) & (state.homes >= 0)]
    return int(np.bincount(homes).argmax()) if len(homes) else cluster
