"""The CSV files that a session writes."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from dcluster.preprocess import Dataset
from dcluster.text import spreadsheet_text

LABELS, ANSWERS, ASSIGNMENTS = "labels.csv", "answers.csv", "assignments"

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)


def assignment_columns(
    header: str, ids: Any, labels: Any, certainty: Any, first_row: int = 0
) -> dict[str, np.ndarray]:
    """The columns of `assignments`: each row's id (or number), cluster and certainty."""
    names = first_row + np.arange(len(labels)) if ids is None else np.asarray(ids)
    return {_free(header): names, "cluster": labels.astype(np.int64), "certainty": certainty}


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
