"""`dcluster score`: validity indices of clusterings that were made elsewhere."""

import os
import sys
from typing import TYPE_CHECKING, Annotated

from typer import Option

from dcluster.cli import options
from dcluster.cli.options import Style
from dcluster.cli.output import print_frame
from dcluster.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

Labels = Annotated[
    str,
    Option("--labels", metavar="FILE", help="A clustering in each column, in DATA's row order. -1 is noise."),
]
Indices = Annotated[
    list[str] | None,
    Option(
        "--indices", metavar="NAMES", help="Separated by commas; see `dcluster list indices`. [default: all]"
    ),
]


@options.with_reading
def command(
    data: options.Data,
    labels: Labels,
    indices: Indices = None,
    view: options.View = "raw",
    metric: options.Metric = "euclidean",
    target: options.Target = None,
    id: options.Id = None,
    drop: options.Drop = None,
    style: options.Format = Style.TABLE,
    *,
    reading: options.Flags,
) -> None:
    """Score clusterings that were made elsewhere. With --target, also against the true classes."""
    if data == labels == "-":
        raise InputError("DATA and --labels cannot both be standard input.")

    import numpy as np
    import pandas as pd

    from dcluster.data import read_labelings
    from dcluster.distances.metric import Metric
    from dcluster.grid.progress import Progress
    from dcluster.measures.external import external_scores
    from dcluster.measures.indices import expand_names
    from dcluster.measures.indices.frame import score_frame
    from dcluster.preprocess import apply_view, read_dataset
    from dcluster.preprocess.metrics import check_metric_views

    check_metric_views(metric, [view])
    sys.path.append(os.getcwd())  # for the user's own indices
    names = expand_names(name.strip() for given in indices or ["all"] for name in given.split(","))
    dataset = read_dataset(data, target=target, id=id, drop=drop or (), **reading)
    labelings = read_labelings(labels, n_rows=dataset.X.shape[0], ids=dataset.ids)
    progress = Progress()
    for note in (*dataset.summary(), *(f"labels: {note}" for note in labelings.attrs["notes"])):
        progress.say(note)
    resolved = Metric.of(metric, dataset, progress.say)
    if metric == "auto":
        progress.say(f"the metric is {resolved.name}")
    with progress.chunks():
        scores = score_frame(apply_view(dataset.X, view), resolved, labelings, names)
    for note in _caveats(scores):
        progress.say(note)

    described = {"n_clusters": labelings.max() + 1, "noise_share": scores.attrs["noise_share"]}
    table = pd.DataFrame(described, index=scores.index).join(scores)
    if dataset.y is not None:
        truth = np.asarray(dataset.y)
        table = table.join(
            pd.DataFrame([external_scores(truth, labelings[key]) for key in table.index], table.index)
        )
    print_frame(_by_index(table, names) if style is Style.TABLE else table.reset_index(), style)


def _caveats(scores: "pd.DataFrame") -> list[str]:
    notes = []
    for labeling, reasons in scores.attrs["reasons"].items():
        for reason in dict.fromkeys(reasons.values()):
            names = [name for name in reasons if reasons[name] == reason]
            which = "every index" if len(names) == scores.shape[1] > 1 else ", ".join(names)
            notes.append(f"{labeling!r} has no value for {which}: {reason}")
    if any(scores.attrs["noise_share"].values()):
        notes.append(
            "noise is scored both as a cluster and with its nearest cluster, and the worse value counts"
        )
    if approximate := scores.attrs["approximate"]:
        notes.append(f"approximate, from a sample of the pairs of rows: {', '.join(approximate)}")
    return notes


def _by_index(table: "pd.DataFrame", names: list[str]) -> "pd.DataFrame":
    """For people: fifty indices read better down the page, each with its direction."""
    from dcluster.measures.external import DIRECTIONS
    from dcluster.measures.indices import resolve

    directions = DIRECTIONS | {name: resolve(name).direction for name in names}
    turned = table.astype(object).T
    turned.insert(0, "better", [directions.get(name, "") for name in turned.index], allow_duplicates=True)
    return turned.reset_index(names="index", allow_duplicates=True)
