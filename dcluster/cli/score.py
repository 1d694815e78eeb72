"""`dcluster score`: validity indices of clusterings that were made elsewhere."""

import os
import sys
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from dcluster.cli import options
from dcluster.cli.options import Style
from dcluster.cli.output import print_frame
from dcluster.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from dcluster.preprocess import Dataset


@options.with_reading
@options.with_cluster
def command(
    data: options.Data,
    labels: Annotated[
        str, Option("--labels", metavar="FILE", help="A clustering in each column, by id or in DATA's order.")
    ],
    indices: Annotated[
        list[str] | None,
        Option(metavar="NAMES", help="Separated by commas; see `dcluster list indices`. [default: all]"),
    ] = None,
    view: options.View = "raw",
    metric: options.Metric = "euclidean",
    target: options.Target = None,
    noise: options.Noise = None,
    id: options.Id = None,
    match_by: options.MatchBy = None,
    drop: options.Drop = None,
    style: options.Format = Style.TABLE,
    exact: Annotated[
        bool, Option("--exact", help="Compare all pairs of rows, and not samples, even of over 200,000 rows.")
    ] = False,
    *,
    cluster: options.Flags,
    reading: options.Flags,
) -> None:
    """Score clusterings that were made elsewhere. With --target, also against the true classes."""
    if data == labels == "-":
        raise InputError("DATA and --labels cannot both be standard input.")

    import pandas as pd

    from dcluster.distances.metric import Metric
    from dcluster.grid.chunks import on_cluster
    from dcluster.grid.options import ClusterOptions
    from dcluster.grid.progress import Progress
    from dcluster.measures.external import REASONS, chunked_scores
    from dcluster.measures.indices import expand_names
    from dcluster.measures.indices.frame import score_frame
    from dcluster.measures.indices.sampled import SAMPLED_ABOVE
    from dcluster.preprocess import apply_view, read_dataset
    from dcluster.preprocess.datasets.metrics import check_metric_views

    check_metric_views(metric, [view])
    sys.path.append(os.getcwd())  # for the user's own indices
    names = expand_names(name.strip() for given in indices or ["all"] for name in given.split(","))
    progress = Progress()
    with on_cluster(ClusterOptions(**cluster)), progress.chunks():
        dataset = read_dataset(
            data, target=target, noise=noise or None, id=id, match_by=match_by, drop=drop or (), **reading
        )
        labelings, notes = _labelings(labels, dataset, noise or None)
        for note in (*dataset.summary(), *(f"labels: {note}" for note in notes)):
            progress.say(note)
        resolved = Metric.of(metric, dataset, progress.say)
        if metric == "auto":
            progress.say(f"the metric is {resolved.name}")
        scores = score_frame(apply_view(dataset.X, view), resolved, labelings, names, exact=exact)
        counts = {name: int(each.max()) + 1 for name, each in labelings.items()}
        truth = dataset.y
        external = [] if truth is None else [chunked_scores(truth, each) for each in labelings.values()]
    for note in _caveats(scores, is_sampled=len(dataset.X) > SAMPLED_ABOVE and not exact):
        progress.say(note)
    for labeling, values in zip(labelings, external, strict=False):
        for name in (name for name in REASONS if pd.isna(values[name])):
            progress.say(f"{labeling!r} has no value for {name}: {REASONS[name]}")

    table = pd.DataFrame({"n_clusters": counts, "noise_share": scores.attrs["noise_share"]}, scores.index)
    table = table.join(_with_intervals(scores, as_text=style is Style.TABLE))
    table = table.join(pd.DataFrame(external, table.index)) if external else table
    print_frame(_by_index(table, names) if style is Style.TABLE else table.reset_index(), style)


def _labelings(path: str, dataset: "Dataset", noise: list[str] | None) -> tuple[dict[str, Any], list[str]]:
    from dcluster.data import read_labelings
    from dcluster.preprocess.datasets.chunked import is_large
    from dcluster.preprocess.datasets.chunked_labelings import read_large_labelings

    rows = dataset.rows()
    if is_large(path) and (found := read_large_labelings(path, rows, noise)):
        return found
    frame = read_labelings(path, rows, noise=noise)
    return {str(name): labels.to_numpy() for name, labels in frame.items()}, frame.attrs["notes"]


def _with_intervals(scores: "pd.DataFrame", *, as_text: bool) -> "pd.DataFrame":
    """For people, as "0.55 ± 0.01". For programs, as the further columns NAME_low and NAME_high."""
    table = scores.astype(object) if as_text else scores.copy()
    for labeling, intervals in scores.attrs["intervals"].items():
        for name, (low, high) in intervals.items():
            if as_text:
                table.loc[labeling, name] = f"{scores.loc[labeling, name]:.4g} ± {(high - low) / 2:.2g}"
            else:
                table.loc[labeling, [f"{name}_low", f"{name}_high"]] = low, high
    return table


def _caveats(scores: "pd.DataFrame", *, is_sampled: bool) -> list[str]:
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
        origin = "samples of rows" if is_sampled else "a sample of the pairs of rows"
        notes.append(f"approximate, from {origin}: {', '.join(approximate)}")
        if is_sampled:
            notes.append(
                "intervals are at 95%. An approximate value without one serves only to compare these "
                "clusterings; --exact uses all rows"
            )
    return notes


def _by_index(table: "pd.DataFrame", names: list[str]) -> "pd.DataFrame":
    """For people: fifty indices read better down the page, each with its direction."""
    from dcluster.measures.external import DIRECTIONS
    from dcluster.measures.indices import resolve

    directions = DIRECTIONS | {name: resolve(name).direction for name in names}
    turned = table.astype(object).T
    turned.insert(0, "better", [directions.get(name, "") for name in turned.index], allow_duplicates=True)
    return turned.reset_index(names="index", allow_duplicates=True)
