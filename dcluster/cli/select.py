"""`dcluster select`."""

import re
import shlex
import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from dcluster.cli import options
from dcluster.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from dcluster.data import ConstraintSet
    from dcluster.preprocess import Dataset

QUESTIONS = 25


@options.with_reading
@options.with_cluster
def command(
    data: options.Data,
    constraints: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="Pairs of rows, with the columns a, b and link. Repeatable."),
    ] = None,
    labels: Annotated[
        str | None,
        Option(metavar="COLUMN", help="A column with the class of some rows, used as constraints."),
    ] = None,
    n_clusters: Annotated[
        str | None, Option(metavar="K", help="The number of clusters, or a range such as 4-8.")
    ] = None,
    min_cluster_size: Annotated[
        int | None, Option(metavar="N", help="The fewest rows of a cluster. [default: up to 1% of the rows]")
    ] = None,
    outliers: Annotated[
        bool, Option("--outliers", help="Give the label -1 to rows that lie far from their cluster.")
    ] = False,
    metric: options.Metric = "auto",
    text: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="A column of text, to cluster by meaning. Repeatable."),
    ] = None,
    text_model: Annotated[
        str | None,
        Option(
            metavar="NAME", help="A sentence model's name or folder, or tfidf. [default: all-MiniLM-L6-v2]"
        ),
    ] = None,
    weight: Annotated[
        list[str] | None, Option(metavar="COLUMN=W", help="Count a column as W columns. Repeatable.")
    ] = None,
    candidates: Annotated[
        str | None,
        Option(metavar="FILE", help="Your own clusterings, one to a column, to rank with the rest."),
    ] = None,
    pick: Annotated[
        int | None, Option(metavar="RANK", help="Take the candidate of this rank, such as an alternative.")
    ] = None,
    out: Annotated[
        str | None, Option(metavar="DIR", help="A folder, or a URL such as s3://... [default: results/DATA]")
    ] = None,
    suggest: Annotated[
        int | None,
        Option(metavar="N", help="Write the N most telling pairs, as a constraints file to fill in."),
    ] = None,
    ask: Annotated[
        bool,
        Option("--ask", help=f"Ask about {QUESTIONS} pairs, or --suggest N, in the terminal; then choose."),
    ] = False,
    time_budget: Annotated[
        float | None, Option(metavar="SECONDS", help="Leave out the fits that would not end in time.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="The seed.")] = 0,
    target: options.Target = None,
    id_column: options.Id = None,
    drop: options.Drop = None,
    style: options.Format = options.Style.TABLE,
    *,
    cluster: options.Flags,
    reading: options.Flags,
) -> None:
    """Choose a clustering of your data, with or without constraints.

    It writes labels.csv, report.html, and a model for `dcluster assign`. Running again with the same --out
    reuses the fits, and keeps the clusters' numbers.
    """
    started = time.monotonic()
    if ask and "-" in (data, candidates, *(constraints or ())):
        raise InputError("--ask reads your answers from standard input, so no file can come from there.")

    from dcluster.cli import asking
    from dcluster.cli.choice import print_selection
    from dcluster.data import read_constraints, redact
    from dcluster.data.layout import Layout
    from dcluster.grid.options import ClusterOptions
    from dcluster.grid.progress import Progress
    from dcluster.preprocess.metrics import check_metric, warn_if_distances
    from dcluster.selection.answers import Answers
    from dcluster.selection.constraints import contradiction_warning, merged
    from dcluster.selection.names import RowNames
    from dcluster.selection.result import check_suggestions
    from dcluster.selection.session import BaseSession
    from dcluster.selection.task import Task
    from dcluster.store.folder import Folder
    from dcluster.study.select import files
    from dcluster.study.select.request import Request

    where = ClusterOptions(**cluster)
    if suggest is not None:
        check_suggestions(suggest)
    progress = Progress()
    counts, weights, metric = _counts(n_clusters), _weights(weight or []), check_metric(metric)
    settings = reading | {"text": text or (), "text_model": text_model, "used": [*weights]}
    dataset, known = _read(data, target, labels, id_column, drop or [], settings)
    for note in dataset.summary():
        progress.say(f"{dataset.name}: {note}")
    if metric != "precomputed":
        warn_if_distances(dataset.X, lambda warning: print(f"Warning: {warning}", file=sys.stderr))
    out = out or f"results/{dataset.name}"
    task = Task.of(
        dataset,
        metric=metric,
        weights=weights,
        n_clusters=counts,
        min_cluster_size=min_cluster_size,
        outliers=outliers,
        given=_clusterings(candidates, dataset, progress.say) if candidates else None,
        pick=pick,
        seed=seed,
    )
    request = Request(
        task=task,
        where=where,
        out=out,
        time_budget=time_budget,
        started=started,
        command=" ".join(redact(shlex.join(["dcluster", *sys.argv[1:]])).splitlines()),
        progress=progress,
    )
    cells = asking.Cells(data, Layout.of(reading), dataset, hidden=[target, id_column])
    dataset, folder, n_rows = request.task.dataset, Folder(out), len(dataset.X)
    known = merged([known, *(read_constraints(f, n_rows=n_rows, ids=dataset.ids) for f in constraints or ())])
    answers = _saved_answers(out, dataset, progress.say) if folder.read(files.ANSWERS) else merged([])

    try:
        fitted, keep = request.fit(merged([known, answers]))
        if ask:
            answers = asking.ask(fitted.questions, known, answers, suggest or QUESTIONS, cells, folder)
        known = merged([known, answers])
        if warning := contradiction_warning(known, n_rows, dataset.ids):
            print(f"Warning: {warning}", file=sys.stderr)
        selection = BaseSession(fitted, Answers(n_rows, known), RowNames(n_rows), keep).result()
    except KeyboardInterrupt:
        print("\nInterrupted. Fits and answers are saved. To resume, run the same command.", file=sys.stderr)
        raise Exit(1) from None
    suggestions = None
    if suggest and not ask:
        pairs = selection.suggest(suggest)
        suggestions = files.write_suggestions(folder, dataset, pairs, cells.of(pairs.ravel()))
    print_selection(selection, dataset, folder, suggestions, style)


def _counts(text: str | None) -> int | tuple[int, int] | None:
    if text is None:
        return None
    if not (found := re.fullmatch(r"\s*([-+]?\d+)\s*(?:-\s*(\d+)\s*)?", text)):
        raise InputError(f"--n-clusters is a whole number, or a range such as 4-8, not {text!r}.")
    return (int(found[1]), int(found[2])) if found[2] else int(found[1])


def _weights(given: list[str]) -> dict[str, float]:
    weights = {}
    for each in given:
        name, _, number = each.rpartition("=")
        try:
            weights[name] = float(number if name else "")
        except ValueError:
            raise InputError(f"--weight takes a column and a number, as in price=3, not {each!r}.") from None
    return weights


def _clusterings(path: str, dataset: "Dataset", say: Callable[[str], None]) -> "dict[str, np.ndarray]":
    from dcluster.data import read_labelings

    labelings = read_labelings(path, n_rows=len(dataset.X), ids=dataset.ids)
    for note in labelings.attrs["notes"]:
        say(f"candidates: {note}")
    return {str(name): labels.to_numpy() for name, labels in labelings.items()}


def _saved_answers(out: str, dataset: "Dataset", say: Callable[[str], None]) -> "ConstraintSet":
    """What --ask has taken down in this folder."""
    from dcluster.data import read_constraints, redact
    from dcluster.store import open_results
    from dcluster.study.select.files import ANSWERS

    path = f"{out.rstrip('/')}/{ANSWERS}"
    if dataset.ids is None and dataset.data_hash not in set(open_results(out).table("datasets").data_hash):
        raise InputError(
            f"{redact(path)} names rows by number, and the data has changed since it was written. "
            "Delete it, or if the rows kept their order, move it and pass it as --constraints."
        )
    answers = read_constraints(path, n_rows=len(dataset.X), ids=dataset.ids)
    say(f"using the {len(answers):,} answers in {path}")
    return answers


def _read(
    data: str,
    target: str | None,
    labels: str | None,
    id_column: str | None,
    drop: list[str],
    reading: options.Flags,
) -> tuple["Dataset", "ConstraintSet"]:
    """The dataset, and the constraints that its column of labels gives."""

    import numpy as np

    from dcluster.preprocess import read_dataset
    from dcluster.selection.constraints import from_labels, merged

    if labels and target:
        raise InputError(
            "Give --labels, whose classes guide the choice, or --target, whose classes only score it."
        )
    dataset = read_dataset(data, target=labels or target, id=id_column, drop=drop, **reading)
    if not labels:
        return dataset, merged([])
    return dataset.without_target(), from_labels(np.asarray(dataset.y))
