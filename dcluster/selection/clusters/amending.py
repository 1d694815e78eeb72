"""The labeller of a choice, made to follow the user's clusters."""

from dataclasses import replace

import numpy as np

from dcluster.data.tables.sampling import sample_rows
from dcluster.selection.choice.choose import Choice
from dcluster.selection.clusters.clusters import Clusters
from dcluster.selection.model.certainty import favouring
from dcluster.selection.model.following import Amendment, Division
from dcluster.selection.model.labeller import Labeller
from dcluster.selection.task import Task

# A sample's guides are all its rows, so that the rest of the data stays put from one edit to the next.
_GUIDES, _GUIDES_OF_A_SAMPLE = 10_000, 50_000


def amended(labeller: Labeller, choice: Choice, clusters: Clusters, task: Task) -> Labeller:
    """The labeller, with the clusters' numbers, merges and splits. Moved rows are not pinned yet."""
    homes, parents, blank = clusters.homes, choice.nearest, task.views.blank
    if np.array_equal(homes, Clusters.of(choice).homes) and not clusters.moved:
        return labeller
    is_known = ~np.isin(np.arange(len(homes)), blank)  # the others are copies of rows from anywhere
    is_known |= ~(np.isin(homes, homes[is_known]) & np.isin(parents, parents[is_known]))
    guides = sample_rows(int(is_known.sum()), _GUIDES_OF_A_SAMPLE if task.sample else _GUIDES)
    division = Division.of(task.views.main[is_known], parents[is_known], homes[is_known], guides)
    shares = np.bincount(homes, task.records.weights)[clusters.numbers] / task.records.weights.sum()
    unknown = blank if len(blank) else parents == labeller.clusters[labeller.shares.argmax()]
    guess = np.searchsorted(clusters.numbers, [np.bincount(homes[unknown]).argmax()])
    amendment = Amendment(division, favouring(shares[:, None], guess)[:, 0], division.guides[:0], homes[:0])
    return replace(labeller, amendment=amendment)
