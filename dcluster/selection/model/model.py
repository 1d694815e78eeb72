"""`Model` and `load_model`."""

import os
import uuid
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dcluster.aliases import Location, TableLike
from dcluster.data import redact
from dcluster.data.files.locations import filesystem, is_url
from dcluster.data.tables.arrays import is_lazy
from dcluster.errors import InputError, RunError
from dcluster.selection.model import archive
from dcluster.selection.model.gaps import GapLabeller
from dcluster.selection.model.parts import FILE_NAME, ModelParts, read_model


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A chosen clustering that labels any rows. Get one from `Selection.model` or `load_model`.

    Its methods take what `select` took. A DataFrame's columns are matched by name, and further ones are
    ignored. A warning counts the gaps and the unseen categories, and tells if many rows lie far from all
    clusters. Fitted rows get their labels back, but for those that their own constraints moved.

    A Dask collection or large Parquet is labelled in chunks, on the active client if there is one. The
    result is in memory all the same.

    The model holds up to 10,000 rows of the data, so share it as you would share the data.

    Examples
    --------
    >>> import dcluster
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(90, centers=[[0, 0], [9, 0], [0, 9]], shuffle=False, random_state=0)
    >>> model = dcluster.select(X).model
    >>> model.n_clusters, model.columns
    (3, ['0', '1'])
    >>> new = [[8.5, 0.5], [0.5, -0.5]]
    >>> model.predict(new).tolist()
    [1, 0]
    >>> model.predict_proba(new).round(1).tolist()
    [[0.0, 1.0, 0.0], [1.0, 0.0, 0.0]]
    >>> model.assign(new).round(1)
       cluster  certainty   cluster_name
    0        1        1.0  high 0, low 1
    1        0        1.0   low 1, low 0
    >>> model.names[1], model.levels.columns.tolist()
    ('high 0, low 1', ['level', 'cluster', 'name', 'parent'])
    >>> model.save("blobs.dcluster")
    """

    _parts: ModelParts

    @property
    def n_clusters(self) -> int:
        """The number of clusters."""
        return len(self._parts.labeller.clusters)

    @property
    def columns(self) -> list[str]:
        """The names of the columns that it needs. Those of an array are "0", "1" and so on."""
        return [column.name for column in self._parts.encoder.columns]

    @property
    def names(self) -> dict[int, str]:
        """Each cluster's name, given or generated."""
        return dict(self._parts.names)

    @property
    def levels(self) -> pd.DataFrame:
        """The clusters of all levels, with each one's `level`, `cluster`, `name`, and `parent` a level up."""
        return self._parts.checked_levels().table()

    def predict(self, X: TableLike | Location) -> np.ndarray:
        """The cluster of each row of X.

        Parameters
        ----------
        X : array-like, DataFrame, sparse matrix, Dask collection or path
            Rows with the columns that were fitted, or texts if those were.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            Each row's cluster, or -1 for an outlier if those were allowed.

        Raises
        ------
        InputError
            A column is missing, or holds what the model cannot use.
        """
        return np.concatenate(self._parts.apply(GapLabeller.labels, X))

    def predict_proba(self, X: TableLike | Location) -> np.ndarray:
        """The probability of each cluster, for each row of X.

        It says how firmly the plausible clusterings and the nearest fitted rows put a row there. It does not
        fall with the distance from the data.

        Parameters
        ----------
        X : array-like, DataFrame, sparse matrix, Dask collection or path
            As for `predict`.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_clusters)
            Column j is cluster j, and a row's highest is that of `predict`. If the clusters' numbers skip
            one, there is a further column of zeros for it.
        """
        return self._parts.by_number(np.vstack(self._parts.apply(GapLabeller.memberships, X)))

    def assign(self, X: TableLike | Location, *, levels: bool = False) -> pd.DataFrame:
        """The cluster of each row of X, how certain it is, and its name.

        Parameters
        ----------
        X : array-like, DataFrame, sparse matrix, Dask collection or path
            As for `predict`.
        levels : bool, default=False
            Whether to add the row's cluster at each level, as `level_0`, `level_0_name` and so on.

        Returns
        -------
        assignments : DataFrame
            Each row's `cluster`, its probability as `certainty`, and `cluster_name`, which an outlier lacks.
            A DataFrame's index is kept.
        """
        batches = self._parts.apply(self._parts.assigning(with_levels=levels), X)
        columns = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
        return pd.DataFrame(columns, index=_index(X))

    def save(self, path: Location) -> None:
        """Write the model to a file, for `load_model` and `dcluster assign`.

        Parameters
        ----------
        path : path
            A file or an fsspec URL; or a folder, which gets the file `model.dcluster`. An earlier model is
            replaced.

        Raises
        ------
        InputError
            A file of that name exists, and is no model.
        RunError
            The file cannot be written.
        """
        location = os.path.expanduser(path)
        fs, target = filesystem(location)
        try:
            if location.endswith("/") or fs.isdir(target):
                target = f"{target}/{FILE_NAME}"
            if fs.isfile(target) and fs.size(target):
                with fs.open(target) as file:
                    if not archive.is_model(file):
                        raise InputError(f"{redact(target)} exists, and is no model. Choose another name.")
            if is_url(location):
                fs.pipe_file(target, self._parts.to_bytes())
                return
            os.makedirs(os.path.dirname(target), exist_ok=True)
            fs.pipe_file(draft := f"{target}.{uuid.uuid4().hex[:8]}.tmp", self._parts.to_bytes())
            os.replace(draft, target)
        except OSError as error:
            raise RunError(
                f"Cannot write {redact(location)}: {error.strerror or redact(str(error))}."
            ) from error

    def __repr__(self) -> str:
        return f"Model({self.n_clusters} clusters, {len(self.columns):,} columns)"


def _index(X: Any) -> pd.Index | None:
    if is_lazy(X) and hasattr(X, "columns"):
        return X.index.compute()
    return X.index if isinstance(X, pd.DataFrame | pd.Series) else None


def load_model(path: Location) -> Model:
    """Load a saved model. The file holds arrays and JSON, and loading it runs no code.

    Parameters
    ----------
    path : path
        A file that `Model.save` wrote, or the `out` folder of `select`. It may be an fsspec URL.

    Returns
    -------
    model : `Model`
        It labels rows as the one that was saved.

    Raises
    ------
    InputError
        There is no model there, or it is damaged, or it is of a later dcluster.

    Examples
    --------
    >>> import dcluster
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(90, centers=[[0, 0], [9, 0], [0, 9]], shuffle=False, random_state=0)
    >>> dcluster.select(X).model.save("blobs.dcluster")
    >>> dcluster.load_model("blobs.dcluster")
    Model(3 clusters, 2 columns)
    """
    return Model(read_model(path))
