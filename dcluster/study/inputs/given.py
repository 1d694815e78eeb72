"""Labelings that were computed elsewhere, and enter a job as candidates."""

import re
from pathlib import PurePath

import numpy as np

from dcluster.data import DatasetSpec, read_labelings, redact
from dcluster.data.files.locations import split_name
from dcluster.errors import InputError
from dcluster.measures.external import canonical
from dcluster.preprocess import Dataset
from dcluster.selection.pool.fits import compact

_NO_NAME = re.compile(r"(?i)(labels?|clusters?|class|pred\w*|column|[xvy]|)[ _]?\d*")


def read_given(spec: DatasetSpec, dataset: Dataset) -> tuple[dict[str, np.ndarray], list[str]]:
    """The labelings in the dataset's `candidates` files by name, renumbered, and notes for the user."""
    given: dict[str, np.ndarray] = {}
    notes, noise = [], spec.noise if spec.candidate_noise is None else spec.candidate_noise
    for file in spec.files("candidates"):
        frame = read_labelings(file, dataset.rows(), noise=noise)
        notes += [f"{redact(file)}: {note}" for note in frame.attrs["notes"]]
        for column, labels in frame.items():
            name = str(column)
            if _NO_NAME.fullmatch(name):
                name = _file_name(file, dataset.name) + f" {name}" * (frame.shape[1] > 1)
            if name in given:
                raise InputError(f"Two candidates are named {name!r}. Rename the one in {redact(file)}.")
            given[name] = compact(canonical(labels))
    return given, notes


def _file_name(file: str, dataset: str) -> str:
    """A labeling's name from its path: "dbscan" for both `iris-dbscan.csv` and `dbscan/iris.csv`."""
    stem = split_name(file)[0]
    rest = re.sub(rf"(?<![^\W_]){re.escape(dataset)}(?![^\W_])", "", stem, count=1).strip("-_. ")
    return rest or PurePath(redact(file)).parent.name or stem
