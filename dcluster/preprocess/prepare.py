"""From a table, a DataFrame or an array to a dataset."""

from typing import Any

from dcluster.data import as_matrix
from dcluster.data.frames import as_frame, frame_table
from dcluster.data.layout import Unsettled
from dcluster.data.roles import Roles, read_classes, read_ids
from dcluster.errors import InputError
from dcluster.hashing import array_digest
from dcluster.preprocess.dataset import Dataset
from dcluster.preprocess.encoder import Encoder, fit_encoder


def prepare(roles: Roles, name: str, source: str | None = None) -> Dataset:
    """The dataset in a table whose columns have their roles."""
    table = roles.table
    y, class_names, class_notes = read_classes(table, roles.target) if roles.target else (None, (), [])
    encoder, X, feature_notes, filled = fit_encoder(roles)
    return Dataset(
        name=name,
        X=X,
        feature_names=encoder.feature_names,
        source=source or table.source,
        data_hash=array_digest(X),
        encoder=encoder,
        filled=filled,
        y=y,
        class_names=class_names,
        target_hash=None if y is None else array_digest(y),
        ids=read_ids(table, roles.id) if roles.id else None,
        id_column=roles.id,
        notes=(*roles.notes, *feature_notes, *class_notes),
    )


def as_dataset(X: Any) -> Dataset:
    """A copy of a caller's rows, all of them. A DataFrame's columns are treated as those of a file."""
    frame = as_frame(X)
    if frame is None:
        matrix = as_matrix(X).copy()
        names = tuple(map(str, range(matrix.shape[1])))
        return Dataset(
            name="data",
            X=matrix,
            feature_names=names,
            source="an array",
            data_hash=array_digest(matrix),
            encoder=Encoder.of_matrix(matrix, names, is_named=False),
        )
    table = frame_table(frame)
    if not len(table):
        raise InputError(f"X must have rows and columns, but its shape is {frame.shape}.")
    try:
        return prepare(Roles(table, table.names), "data", "a DataFrame")
    except Unsettled as error:
        raise InputError(f"{error.args[0]} Correct it, drop the column, or make it categorical.") from None
