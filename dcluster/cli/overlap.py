"""`dcluster overlap`."""

from typing import Annotated

from typer import Option

from dcluster.cli import options
from dcluster.cli.output import print_frame
from dcluster.errors import InputError

SAMPLED_CONSTRAINTS = 200


@options.with_reading
@options.with_cluster
def command(
    data: options.Data,
    constraints: Annotated[
        str | None,
        Option(
            metavar="FILE", help="A table with the columns a, b and link. [default: sampled from --target]"
        ),
    ] = None,
    target: options.Target = None,
    noise: options.Noise = None,
    id: options.Id = None,
    match_by: options.MatchBy = None,
    drop: options.Drop = None,
    view: options.View = "raw",
    metric: options.Metric = "euclidean",
    k: Annotated[
        int | None,
        Option("--k", metavar="K", min=1, help="The neighbour that sets CBO's radii. [default: 10 + N/20]"),
    ] = None,
    rvalue_k: Annotated[int, Option(metavar="K", min=1, help="The R-value's number of neighbours.")] = 6,
    theta: Annotated[
        int, Option(metavar="N", min=0, help="The R-value counts rows with more neighbours in other classes.")
    ] = 1,
    with_rvalue: Annotated[
        bool,
        Option("--rvalue/--no-rvalue", help="Whether --target also gives the R-value, which takes longer."),
    ] = True,
    seed: Annotated[int, Option(metavar="N", min=0, help="For sampling constraints.")] = 0,
    style: options.Format = options.Style.TABLE,
    *,
    cluster: options.Flags,
    reading: options.Flags,
) -> None:
    """Measure how much classes overlap: CBO from constraints, and the R-value from true classes.

    Both run from 0 (apart) to 1. The work is done on threads, unless a cluster option is given.
    """
    if constraints is None and not target:
        raise InputError("Give --constraints FILE for CBO, or --target COLUMN for CBO and the R-value.")

    import pandas as pd

    from dcluster.data import read_constraints, sample_constraints
    from dcluster.distances.metric import Metric
    from dcluster.distances.rows import as_rows, check_k
    from dcluster.grid.chunks import on_cluster
    from dcluster.grid.options import ClusterOptions
    from dcluster.grid.progress import Progress
    from dcluster.measures.overlap import overlaps, rvalue_of
    from dcluster.preprocess import apply_view, read_dataset
    from dcluster.preprocess.datasets.metrics import check_metric_views

    check_metric_views(metric, [view])
    progress = Progress()
    with on_cluster(ClusterOptions(**cluster)), progress.chunks():
        dataset = read_dataset(
            data, target=target, noise=noise or None, id=id, match_by=match_by, drop=drop or (), **reading
        )
        for note in dataset.summary():
            progress.say(note)
        n_rows, with_rvalue = dataset.X.shape[0], with_rvalue and dataset.y is not None
        if with_rvalue:
            check_k(rvalue_k, n_rows, name="--rvalue-k")
        resolved = Metric.of(metric, dataset, progress.say)
        if constraints is None:
            links = sample_constraints(dataset.y, SAMPLED_CONSTRAINTS, seed)
            progress.say(f"sampled {len(links)} constraints from the target, with seed {seed}")
        else:
            links = read_constraints(constraints, dataset.rows())
        rows = resolved.space(apply_view(dataset.X, view))
        rows = as_rows(rows) if resolved.is_euclidean else rows
        (found,) = overlaps(rows, [links], k)
        share = rvalue_of(rows, dataset.y, rvalue_k, theta) if with_rvalue else None
    if found.reason:
        progress.say(f"CBO is undefined: {found.reason}")
    result = {
        "dataset": dataset.name,
        "view": view,
        **({} if metric == "euclidean" else {"metric": resolved.name}),
        "n_rows": n_rows,
        "n_constraints": found.n_constraints,
        "n_scoring": found.n_scoring,
        "k": found.k,
        "cbo": found.cbo,
        "rvalue": share,
    }
    print_frame(pd.DataFrame([result]), style)
