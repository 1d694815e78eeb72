"""The options of `select` and `ask`, and the session that they describe."""

import inspect
import os
import re
import shlex
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from dcluster.cli import options
from dcluster.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from dcluster.preprocess import Dataset
    from dcluster.selection.answers.answers import Groups
    from dcluster.session.session import Session


@dataclass(frozen=True)
class SelectFlags:
    """Each field is an option."""

    constraints: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="Pairs of rows, with the columns a, b and link. Repeatable."),
    ] = None
    labels: Annotated[
        str | None,
        Option(metavar="COLUMN", help="A column with the class of some rows, used as constraints."),
    ] = None
    n_clusters: Annotated[
        str | None, Option(metavar="K", help="The number of clusters, or a range such as 4-8.")
    ] = None
    min_cluster_size: Annotated[
        int | None, Option(metavar="N", help="The fewest rows of a cluster. [default: up to 1% of the rows]")
    ] = None
    outliers: Annotated[
        bool, Option("--outliers", help="Give the label -1 to rows that lie far from their cluster.")
    ] = False
    metric: options.Metric = "auto"
    text: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="A column of text, to cluster by meaning. Repeatable."),
    ] = None
    text_model: Annotated[
        str | None,
        Option(
            metavar="NAME", help="A sentence model's name or folder, or tfidf. [default: all-MiniLM-L6-v2]"
        ),
    ] = None
    weight: Annotated[
        list[str] | None, Option(metavar="COLUMN=W", help="Count a column as W columns. Repeatable.")
    ] = None
    candidates: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="Clusterings to rank with the rest, one to a column; or a .toml file of algorithms.",
        ),
    ] = None
    default_pool: Annotated[
        bool, Option(help="Whether to fit dcluster's own algorithms besides --candidates.")
    ] = True
    pick: Annotated[
        int | None, Option(metavar="RANK", help="Take the candidate of this rank, such as an alternative.")
    ] = None
    out: Annotated[
        str | None, Option(metavar="DIR", help="A folder, or a URL such as s3://... [default: results/DATA]")
    ] = None
    show: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN", help="A column to show in questions. Repeatable. [default: those that matter]"
        ),
    ] = None
    time_budget: Annotated[
        float | None, Option(metavar="SECONDS", help="Leave out the fits that would not end in time.")
    ] = None
    seed: Annotated[int, Option(metavar="N", help="The seed.")] = 0
    target: options.Target = None
    noise: options.Noise = None
    id_column: options.Id = None
    match_by: options.MatchBy = None
    drop: options.Drop = None


def with_choosing(command: options.Command) -> options.Command:
    """Give a command those options, right after DATA. It gets them as `choosing`."""
    added = inspect.signature(SelectFlags).parameters

    @wraps(command)
    def flagged(**arguments: Any) -> None:
        choosing = SelectFlags(**{name: arguments.pop(name) for name in added})
        command(**arguments, choosing=choosing)

    data, *own = (each for each in inspect.signature(command).parameters.values() if each.name != "choosing")
    flagged.__signature__ = inspect.Signature([data, *added.values(), *own])  # type: ignore[attr-defined]
    return flagged


@contextmanager
def opened(
    data: str,
    given: SelectFlags,
    cluster: options.Flags,
    reading: options.Flags,
    data_hash: str | None = None,
    is_trial: bool = False,
) -> Iterator["Session"]:
    """Read and check the data, the constraints and the answers in --out, and give a session on them.

    Nothing is fitted yet. Large data keeps its cluster until the block ends. With a `data_hash`, the
    data must be that of the folder's last choice, and no fit is added. A trial is not remembered.
    """
    started = time.monotonic()

    from dcluster.data import redact
    from dcluster.grid.chunks import ChunkCluster
    from dcluster.grid.options import ClusterOptions
    from dcluster.grid.progress import Progress
    from dcluster.preprocess.datasets.metrics import check_metric
    from dcluster.selection.answers.answers import Answers
    from dcluster.selection.row_names import RowNames
    from dcluster.session.options import Options
    from dcluster.session.reading import is_toml, own_candidates
    from dcluster.session.session import Session

    counts, weights = _counts(given.n_clusters), _weights(given.weight or [])
    metric = check_metric(given.metric)
    progress, noise = Progress(), given.noise or None
    with ChunkCluster(ClusterOptions(**cluster)) as chunks, progress.chunks():
        settings = reading | {"text": given.text or (), "text_model": given.text_model, "used": [*weights]}
        dataset, labelled = _read(data, given, settings | {"noise": noise, "before_chunks": chunks.start})
        if data_hash not in (None, dataset.data_hash):
            raise InputError(
                f"{redact(data)} has changed since the clusters were chosen. Run `dcluster select` on it "
                "again, which keeps the edits so far."
            )
        for note in () if data_hash else dataset.summary():
            progress.say(f"{dataset.name}: {note}")
        candidates: Any = given.candidates
        if candidates and not is_toml(candidates):
            candidates = _clusterings(candidates, dataset, noise, progress.say)
        asked = Options(
            metric=metric,
            weights=weights,
            n_clusters=counts,
            min_cluster_size=given.min_cluster_size,
            outliers=given.outliers,
            candidates=own_candidates(candidates or None, given.default_pool, RowNames(len(dataset.X))),
            pick=given.pick,
            seed=given.seed,
            show=given.show or (),
            out=(out := given.out or f"results/{dataset.name}"),
            where=chunks.where,
            progress=progress,
            time_budget=given.time_budget,
            started=started,
            command=" ".join(redact(shlex.join(["dcluster", *sys.argv[1:]])).splitlines()),
            recipe=None if is_trial else _recipe(data, given, reading, out),
            adds_fits=data_hash is None,
        )
        known = Answers(len(dataset.X), labelled=labelled)
        yield Session.open(dataset, known, asked, given.constraints or [])


def _recipe(data: str, given: SelectFlags, reading: options.Flags, out: str) -> dict[str, Any]:
    """What `dcluster edit` needs to open the same session. It holds no password of a URL."""
    from dcluster.data import redact

    flags = asdict(given) | {
        "constraints": [*map(redact, given.constraints or ())],
        "candidates": given.candidates and redact(given.candidates),
    }
    recipe = {"data": redact(data), "flags": flags, "reading": reading, "cwd": os.getcwd()}
    with suppress(ValueError):  # on Windows, they may be on two drives
        recipe["cwd_from_folder"] = os.path.relpath(os.getcwd(), os.path.realpath(os.path.expanduser(out)))
    return recipe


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


def _clusterings(
    path: str, dataset: "Dataset", noise: list[str] | None, say: Callable[[str], None]
) -> "dict[str, np.ndarray]":
    from dcluster.data import read_labelings

    labelings = read_labelings(path, dataset.rows(), noise=noise)
    for note in labelings.attrs["notes"]:
        say(f"candidates: {note}")
    return {str(name): labels.to_numpy() for name, labels in labelings.items()}


def _read(data: str, given: SelectFlags, reading: options.Flags) -> tuple["Dataset", "Groups"]:
    """The dataset, and the groups that its column of labels gives."""
    from dcluster.preprocess import read_dataset
    from dcluster.selection.large.sample import labelled_groups

    if given.labels and given.target:
        raise InputError(
            "Give --labels, whose classes guide the choice, or --target, whose classes only score it."
        )
    target = given.labels or given.target
    dataset = read_dataset(
        data, target=target, id=given.id_column, match_by=given.match_by, drop=given.drop or [], **reading
    )
    if not given.labels:
        return dataset, {}
    return dataset.without_target(), labelled_groups(dataset)
