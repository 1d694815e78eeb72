"""`Model` and `load_model`."""

import os
import uuid
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dcluster.data import redact
from dcluster.data.locations import filesystem, is_url, reading
from dcluster.data.notes import abridged
from dcluster.errors import InputError, RunError
from dcluster.preprocess import Encoder
from dcluster.selection.model import archive
from dcluster.selection.model.labeller import Labeller
from dcluster.warn import warn

FILE_NAME = "model.dcluster"


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A chosen clustering that labels any rows. Get one from `Selection.model` or `load_model`.

    Its methods take what `select` took. A DataFrame's columns are matched by name, and further ones are
    ignored. A warning counts the gaps and the unseen categories, and tells if many rows lie far from all
    clusters. Fitted rows get their labels back, but for those that their own constraints moved.

    The model holds up to 10,000 rows of the data, so share it as you would share the data.

    Examples:
        >>> import dcluster
        >>> from sklearn.datasets import make_blobs
        >>> X, _ = make_blobs(90, centers=[[0, 0], [9, 0], [0, 9]], shuffle=False, random_state=0)
        >>> model = dcluster.select(X).model
        >>> model.predict([[8.5, 0.5], [0.5, -0.5]]).tolist()
        [1, 0]
    """

    _encoder: Encoder
    _labeller: Labeller
    _id_column: str | None = None

    @property
    def n_clusters(self) -> int:
        """The number of clusters."""
        return len(self._labeller.clusters)

    @property
    def columns(self) -> list[str]:
        """The names of the columns that it needs. Those of an array are "0", "1" and so on."""
        return [column.name for column in self._encoder.columns]

    def predict(self, X: Any) -> np.ndarray:
        """The cluster of each row of X.

        Raises:
            InputError: A column is missing, or holds what the model cannot use.
        """
        return self._labeller.labels(checked_matrix(self, X))

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each cluster, with column j for cluster j. The highest is `predict`'s.

        It says how firmly the plausible candidates and the nearest fitted rows put a row there. It does not
        fall with the distance from the data.
        """
        found, clusters = self._labeller.memberships(checked_matrix(self, X)), self._labeller.clusters
        probabilities = np.zeros((len(found), clusters[-1] + 1))
        probabilities[:, clusters] = found
        return probabilities

    def assign(self, X: Any) -> pd.DataFrame:
        """Each row's `cluster`, and its probability as `certainty`. A DataFrame's index is kept."""
        labels, certainty = self._labeller.labels_and_certainty(checked_matrix(self, X))
        index = X.index if isinstance(X, pd.DataFrame | pd.Series) else None
        return pd.DataFrame({"cluster": labels, "certainty": certainty}, index=index)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file or an fsspec URL, or as model.dcluster into a folder."""
        location = os.path.expanduser(path)
        fs, target = filesystem(location)
        try:
            if location.endswith("/") or fs.isdir(target):
                target = f"{target}/{FILE_NAME}"
            if is_url(location):
                fs.pipe_file(target, to_bytes(self))
                return
            os.makedirs(os.path.dirname(target), exist_ok=True)
            fs.pipe_file(draft := f"{target}.{uuid.uuid4().hex[:8]}.tmp", to_bytes(self))
            os.replace(draft, target)
        except OSError as error:
            raise RunError(
                f"Cannot write {redact(location)}: {error.strerror or redact(str(error))}."
            ) from error

    def __repr__(self) -> str:
        return f"Model({self.n_clusters} clusters, {len(self.columns):,} columns)"


def checked_matrix(model: Model, X: Any) -> np.ndarray:
    """The rows as the model's matrix, with warnings on what was filled in and on rows that are far out."""
    matrix, treatment, doubt = encode(model, X)
    if treatment:
        warn(f"X: {'; '.join(treatment)}.")
    if doubt:
        warn(doubt)
    return matrix


def encode(model: Model, X: Any) -> tuple[np.ndarray, list[str], str | None]:
    """The rows as the model's matrix, what was filled in, and a warning if many lie far from all clusters."""
    matrix, notes = model._encoder.transform(X)
    if not len(matrix):
        raise InputError("X has no rows.")
    share = model._labeller.far_share(matrix)
    doubt = (
        f"{share or 0:.0%} of the rows lie far from all clusters, so their labels mean little. "
        "Check the columns' units. If the data has changed, choose again."
    )
    return matrix, [*abridged(notes)], doubt if share else None


def to_bytes(model: Model) -> bytes:
    """The content of the model's file."""
    return archive.write({"encoder": model._encoder, "labeller": model._labeller, "id": model._id_column})


def load_model(path: str | os.PathLike[str]) -> Model:
    """The model in a file that `Model.save` wrote, or in the `out` folder of `select`.

    The file holds arrays and JSON, and loading it runs no code. `path` may be an fsspec URL.

    Raises:
        InputError: There is no model there, or it is damaged, or it is of a later dcluster.
    """
    location = os.path.expanduser(path)
    shown = redact(location)
    with reading(location):
        fs, source = filesystem(location)
        if fs.isdir(source) and not fs.exists(source := f"{source}/{FILE_NAME}"):
            raise InputError(f"{shown} has no {FILE_NAME}. `dcluster select` with this --out writes it.")
        content = fs.cat_file(source)
    try:
        parts = archive.read(content, shown)
        model = Model(parts["encoder"], parts["labeller"], parts["id"])
        model._labeller.memberships(model._labeller.candidates.rows[:1])  # the parts must fit together
    except InputError:
        raise
    except Exception as error:  # zip, JSON, NumPy and each part fail in their own way
        raise InputError(f"{shown} is damaged, or is not a dcluster model ({error}).") from error
    return model
