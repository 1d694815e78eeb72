"""The CSV files of `select`: the labels, and the pairs to answer."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np

from dcluster.data import ConstraintSet
from dcluster.preprocess import Dataset
from dcluster.text import spreadsheet_text

if TYPE_CHECKING:
    from dcluster.store.folder import Folder

LABELS, ANSWERS = "labels.csv", "answers.csv"

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)


def row_names(dataset: Dataset, rows: np.ndarray) -> list[Any]:
    """The rows as a constraints file names them."""
    return (rows if dataset.ids is None else np.asarray(dataset.ids[rows])).tolist()


def assignment_columns(
    id_column: str | None, ids: Any, labels: np.ndarray, certainty: np.ndarray
) -> dict[str, np.ndarray]:
    """Rows in order, each with its id, or else its number, its cluster and its certainty."""
    name = id_column if id_column and id_column not in ("cluster", "certainty") else "id"
    names = np.arange(len(labels)) if ids is None else np.asarray(ids)
    return {name: names, "cluster": labels.astype(np.int64), "certainty": certainty}


def write_labels(folder: "Folder", dataset: Dataset, labels: np.ndarray) -> None:
    """The input's rows in order, each with its id, or else its number, and its cluster."""
    names = range(len(labels)) if dataset.ids is None else np.asarray(dataset.ids).tolist()
    header = [dataset.id_column if dataset.id_column and dataset.id_column != "cluster" else "id", "cluster"]
    folder.write(LABELS, to_csv(header, zip(names, labels.tolist(), strict=True)))


def write_suggestions(
    folder: "Folder", dataset: Dataset, pairs: np.ndarray, cells: Mapping[str, Sequence[Any]]
) -> str:
    """A constraints file with the links left blank, and its name. One that has answers is not replaced.

    `cells` has, by column, the values of the pairs' rows in the order of `pairs.ravel()`.
    """
    names = (f"suggestions{f'-{number}' if number > 1 else ''}.csv" for number in count(1))
    name = next(name for name in names if _is_untouched(folder.read(name)))
    ends = row_names(dataset, pairs.ravel())
    header = ["a", "b", "link", *(f"{column} ({end})" for column in cells for end in "ab")]
    rows = (
        [*ends[i : i + 2], "", *(value for values in cells.values() for value in values[i : i + 2])]
        for i in range(0, len(ends), 2)
    )
    folder.write(name, to_csv(header, rows))
    return name


def write_answers(folder: "Folder", dataset: Dataset, answers: ConstraintSet) -> None:
    kinds = {"must-link": answers.must_link, "cannot-link": answers.cannot_link}
    rows = ([*row_names(dataset, pair), link] for link, pairs in kinds.items() for pair in pairs)
    folder.write(ANSWERS, to_csv(["a", "b", "link"], rows))


def _is_untouched(content: bytes | None) -> bool:
    """Whether there is no such file, or one that is laid out as it was written and has no answer."""
    rows = list(csv.reader(io.StringIO((content or b"").decode(errors="replace"), newline="")))
    return not rows or (rows[0][:3] == ["a", "b", "link"] and not any(any(row[2:3]) for row in rows[1:]))


def to_csv(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> bytes:
    """A CSV file in which no text is a spreadsheet's formula."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(inert, header))
    writer.writerows(map(inert, row) for row in rows)
    return text.getvalue().encode()


def inert(value: Any) -> Any:
    """A negative number stays a number, though the file had it as text."""
    return spreadsheet_text(value) if isinstance(value, str) and not _NUMBER.fullmatch(value) else value
