"""The parts of a model that make it follow the user's clusters and their levels."""

from dataclasses import replace

import numpy as np

from dcluster.data.tables.sampling import sample_rows
from dcluster.selection.choice.choose import Choice
from dcluster.selection.clusters.clusters import Clusters
from dcluster.selection.clusters.levels import Ladder
from dcluster.selection.clusters.numbers import shared_rows
from dcluster.selection.model.certainty import favouring
from dcluster.selection.model.following import Amendment, Division, Levels
from dcluster.selection.model.labeller import Labeller
from dcluster.selection.task import Task

# A sample's guides are all its rows, so that the rest of the data stays put from one edit to the next.
_GUIDES, _GUIDES_OF_A_SAMPLE = 10_000, 50_000


def amended(labeller: Labeller, choice: Choice, clusters: Clusters, task: Task) -> Labeller:
    """The labeller, with the clusters' numbers, merges and splits. Moved rows are not pinned yet."""
    homes, parents, blank = clusters.homes, choice.nearest, task.views.blank
    if np.array_equal(homes, Clusters.of(choice).homes) and not clusters.moved:
        return labeller
    division = _division(task, parents, homes)
    shares = np.bincount(homes, task.records.weights)[clusters.numbers] / task.records.weights.sum()
    unknown = blank if len(blank) else parents == labeller.clusters[labeller.shares.argmax()]
    guess = np.searchsorted(clusters.numbers, [np.bincount(homes[unknown]).argmax()])
    amendment = Amendment(division, favouring(shares[:, None], guess)[:, 0], division.guides[:0], homes[:0])
    return replace(labeller, amendment=amendment)


def levels_of(ladder: Ladder, task: Task) -> Levels:
    labelings = np.array([level.labels for level in ladder.levels])
    homes, finest = labelings[ladder.own], labelings[-1]
    ancestors = np.full((len(labelings), finest.max() + 1), -1, np.int32)
    ancestors[:, finest] = labelings
    names = tuple({cluster: name.text for cluster, name in level.names.items()} for level in ladder.levels)
    division = ladder.centres if ladder.centres and not task.sample else _division(task, homes, finest)
    return Levels(division, ancestors, names, ladder.own, shared_rows(homes, finest).argmax(axis=1))


def _division(task: Task, parents: np.ndarray, labels: np.ndarray) -> Division:
    is_known = ~np.isin(
        np.arange(len(labels)), task.views.blank
    )  # the others are copies of rows from anywhere
    is_known |= ~(np.isin(labels, labels[is_known]) & np.isin(parents, parents[is_known]))
    guides = sample_rows(int(is_known.sum()), _GUIDES_OF_A_SAMPLE if task.sample else _GUIDES)
    return Division.of(task.views.main[is_known], parents[is_known], labels[is_known], guides)
