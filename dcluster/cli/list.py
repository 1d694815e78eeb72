"""`dcluster list`."""

from collections.abc import Iterator
from enum import StrEnum
from typing import Annotated

from typer import Argument

from dcluster.cli import options
from dcluster.cli.output import print_frame

Row = dict[str, str]


class Listing(StrEnum):
    ALGORITHMS = "algorithms"
    INDICES = "indices"
    JOBS = "jobs"


def command(
    kind: Annotated[Listing, Argument(help="What to list.")], style: options.Format = options.Style.TABLE
) -> None:
    """List the algorithms, the validity indices or the shipped jobs."""
    import pandas as pd

    rows, details = {  # the details are too wide for a terminal; CSV and JSON have them
        Listing.ALGORITHMS: (_algorithms, ["parameters"]),
        Listing.INDICES: (_indices, ["cost", "source", "undefined"]),
        Listing.JOBS: (_jobs, ["file"]),
    }[kind]
    frame = pd.DataFrame(rows())
    print_frame(frame.drop(columns=details) if style is options.Style.TABLE else frame, style)


def _algorithms() -> Iterator[Row]:
    from dcluster.algorithms.registry import load_estimator, parameters, registered

    for name, algorithm in registered().items():
        defaults = parameters(load_estimator(algorithm.estimator))
        shown = (f"{key}={value!r}" for key, value in defaults.items() if key not in algorithm.fixed)
        yield {"name": name, "summary": algorithm.summary, "parameters": ", ".join(shown)}


def _indices() -> Iterator[Row]:
    from dcluster.measures.indices import built_in

    for name, index in built_in().items():
        about = {key: getattr(index, key) for key in ("summary", "cost", "source", "undefined")}
        yield {"name": name, "better": index.direction, **about}


def _jobs() -> Iterator[Row]:
    from dcluster.study.job.shipped import shipped_jobs

    for name, path in shipped_jobs().items():
        first_line = path.read_text(encoding="utf-8").partition("\n")[0]
        yield {"name": name, "summary": first_line.lstrip("# "), "file": str(path)}
