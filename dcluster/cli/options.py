"""Options that several commands share."""

import inspect
from collections.abc import Callable
from enum import StrEnum
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


class Style(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


Format = Annotated[Style, Option("--format", help="How to print the result.")]
ResultsFolder = Annotated[
    str, Argument(metavar="DIR", help="A run's --out: a folder, or a URL such as s3://...")
]

JobName = Annotated[
    str, Argument(metavar="JOB", help="A TOML job file, or a name from `dcluster list jobs`.")
]
JobFolder = Annotated[
    str | None,
    Option("--out", metavar="DIR", help="A folder, or a URL such as s3://... [default: results/JOB]"),
]
DataDir = Annotated[
    Path | None,
    Option(metavar="DIR", help="Searched by dataset name before any download. [default: $DCLUSTER_DATA_DIR]"),
]
RetryFailed = Annotated[bool, Option("--retry-failed", help="Also redo what did not succeed.")]

Data = Annotated[
    str,
    Argument(metavar="DATA", help="CSV or other text, ARFF, Parquet, xlsx or .npy; - is standard input."),
]
Target = Annotated[str | None, Option("--target", metavar="COLUMN", help="The column of true classes.")]
Noise = Annotated[
    list[str] | None,
    Option("--noise", metavar="LABEL", help="A label that means noise, as -1 does, such as 0. Repeatable."),
]
Id = Annotated[
    str | None,
    Option("--id", metavar="COLUMN", help="The column that names each row. [default: a plain one]"),
]
MatchBy = Annotated[
    str | None,
    Option("--match-by", metavar="HOW", help="How files of labels or pairs name rows: id, number, or order."),
]
Drop = Annotated[
    list[str] | None, Option("--drop", metavar="COLUMN", help="A column to leave out. Repeatable.")
]
View = Annotated[
    str, Option("--view", metavar="VIEW", help="The scaling: raw, minmax, standard or quantile.")
]
Metric = Annotated[
    str,
    Option(
        "--metric",
        metavar="NAME",
        help="The distance: auto, euclidean, cosine, manhattan, gower, or precomputed if DATA holds them.",
    ),
]

_CLUSTER = {
    "workers": Annotated[int | None, Option(metavar="N", help="Local processes. [default: one a core]")],
    "memory_limit": Annotated[
        str | None,
        Option(metavar="SIZE", help="For each local worker, such as 2GiB. [default: an equal share]"),
    ],
    "scheduler": Annotated[
        str | None,
        Option(metavar="ADDRESS", help="A running Dask scheduler. [default: $DASK_SCHEDULER_ADDRESS]"),
    ],
    "scheduler_file": Annotated[
        Path | None, Option(metavar="FILE", help="The file that a Dask scheduler wrote.")
    ],
    "tls_ca_file": Annotated[Path | None, Option(metavar="FILE", help="The cluster's CA certificate.")],
    "tls_cert": Annotated[Path | None, Option(metavar="FILE", help="This client's certificate.")],
    "tls_key": Annotated[Path | None, Option(metavar="FILE", help="This client's private key.")],
    "wait": Annotated[
        float | None, Option(metavar="SECONDS", help="For the scheduler, and for a worker. [default: 30]")
    ],
}

_READING = {
    "separator": Annotated[str | None, Option(metavar="CHAR", help="Between DATA's values; or tab, space.")],
    "decimal": Annotated[str | None, Option(metavar="CHAR", help="DATA's decimal mark: . or ,")],
    "header": Annotated[
        bool | None, Option("--header/--no-header", help="Whether DATA's first row names the columns.")
    ],
    "units": Annotated[
        bool | None, Option("--units/--no-units", help="Whether units or questions follow DATA's header.")
    ],
    "skip_rows": Annotated[int | None, Option(metavar="N", min=0, help="Lines above DATA's table.")],
    "skip_footer": Annotated[int | None, Option(metavar="N", min=0, help="Rows below DATA's table.")],
    "empty_rows": Annotated[str | None, Option(metavar="HOW", help="DATA's empty rows: keep or skip.")],
    "quotes": Annotated[
        bool | None, Option("--quotes/--no-quotes", help="Whether quotes enclose DATA's cells.")
    ],
    "encoding": Annotated[str | None, Option(metavar="NAME", help="DATA's encoding, such as cp1251.")],
    "sheet": Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")],
    "missing_values": Annotated[
        list[str] | None,
        Option(
            "--missing", metavar="VALUE", help="A value that stands for a gap; or COLUMN=VALUE. Repeatable."
        ),
    ],
    "not_missing": Annotated[
        list[str] | None,
        Option(metavar="VALUE", help="A value that is real, although it looks like a code such as 999."),
    ],
    "nominal": Annotated[
        list[str] | None, Option(metavar="COLUMN", help="A column to read as categories. Repeatable.")
    ],
    "numeric": Annotated[
        list[str] | None, Option(metavar="COLUMN", help="A column to use as numbers. Repeatable.")
    ],
}


Flags = dict[str, Any]
"""Those of a group of flags that were given."""

Command = Callable[..., None]


def with_cluster(command: Command) -> Command:
    """Give a command the flags that say where to run. It gets them as `cluster`, for `ClusterOptions`."""
    return _with_group(command, "cluster", _CLUSTER)


def with_reading(command: Command) -> Command:
    """Give a command the flags for reading its files. It gets them as `reading`, for `read_dataset`."""
    return _with_group(command, "reading", _READING)


def _with_group(command: Command, parameter: str, group: dict[str, Any]) -> Command:
    @wraps(command)
    def flagged(**arguments: Any) -> None:
        flags = {name: arguments.pop(name, None) for name in group}
        given = {name: flag for name, flag in flags.items() if flag not in (None, [])}
        command(**arguments, **{parameter: given})

    own = [each for each in inspect.signature(command).parameters.values() if each.name != parameter]
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in group.items()
    ]
    flagged.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    flagged.__annotations__ = {each.name: each.annotation for each in (*own, *added)}
    return flagged
