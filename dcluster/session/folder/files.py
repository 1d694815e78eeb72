"""The CSV files that a session writes."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from dcluster.preprocess import Dataset
from dcluster.text import spreadsheet_text

LABELS, ANSWERS, ASSIGNMENTS = "labels.csv", "answers.csv", "assignments"

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)


def assignment_columns(
    header: str, ids: Any, columns: Mapping[str, Any], first_row: int = 0
) -> dict[str, Any]:
    """The columns of `assignments`: each row's id (or number), and those of `Model.assign`."""
    names = first_row + np.arange(len(columns["cluster"])) if ids is None else np.asarray(ids)
    return {
        "id" if header in columns else header: names,
        **columns,
        "cluster": columns["cluster"].astype(np.int64),
    }


def assignment_table(columns: Mapping[str, np.ndarray]) -> pa.Table:
    """Those columns for Parquet. Names are text, also in a chunk of only outliers."""
    (header, ids), *others = columns.items()
    typed = {name: pa.array(each, pa.string()) if each.dtype == object else each for name, each in others}
    return pa.table({header: ids, **typed})


def labels_csv(dataset: Dataset, labels: np.ndarray, names: Mapping[int, str] | None) -> bytes:
    """The content of labels.csv: each row's id (or number) and cluster, and the cluster's name if given."""
    ids = range(len(labels)) if dataset.ids is None else np.asarray(dataset.ids).tolist()
    columns = {"cluster": labels.tolist()} | (
        {"cluster_name": [*map(names.get, labels.tolist())]} if names else {}
    )
    return to_csv([_free(dataset.name_header), *columns], zip(ids, *columns.values(), strict=True))


def _free(header: str) -> str:
    return "id" if header in ("cluster", "cluster_name", "certainty") else header


def to_csv(header: Sequence[str] | None, rows: Iterable[Sequence[Any]]) -> bytes:
    """A CSV file in which no text is a spreadsheet's formula."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    if header:
        writer.writerow(map(inert, header))
    writer.writerows(map(inert, row) for row in rows)
    return text.getvalue().encode()


def inert(value: Any) -> Any:
    """A value that no spreadsheet runs as a formula. Text that is a negative number is left alone."""
    return spreadsheet_text(value) if isinstance(value, str) and not _NUMBER.fullmatch(value) else value
