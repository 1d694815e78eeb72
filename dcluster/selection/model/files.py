"""Labelling the rows of a file with a model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dcluster.data.columns import find_column, match_column
from dcluster.data.footers import without_footers
from dcluster.data.formats import read_table
from dcluster.data.layout import Layout
from dcluster.data.numerals import respell
from dcluster.data.roles import read_ids
from dcluster.data.table import Table
from dcluster.errors import InputError
from dcluster.preprocess.columns import Numeric
from dcluster.selection.model.model import Model, encode


class Assigned(NamedTuple):
    """A file's rows in order. `notes` say how it was read, and `warning` that many rows are far out."""

    id_column: str | None
    ids: np.ndarray | None
    labels: np.ndarray
    certainty: np.ndarray
    notes: Sequence[str]
    warning: str | None


def assign_file(model: Model, location: str, layout: Layout, id_column: str | None) -> Assigned:
    """Label a file. Its ids are in `id_column`, or else in the column that held them for `select`."""
    table, notes = read_table(location, layout), []
    if id_column:
        id_column = find_column(id_column, table.names, f"{table.source}: id")
    elif model._id_column and not (id_column := match_column(model._id_column, table.names)):
        notes.append(f"has no column {model._id_column!r}, so its rows are numbered from 0")
    others = [name for name in table.names if name != id_column or name in model.columns]
    if model._encoder.is_spread(others):
        names = numbers = others
    else:
        names = model._encoder.find(others, table.source)
        kinds = zip(names, model._encoder.columns, strict=True)
        numbers = [name for name, column in kinds if isinstance(column, Numeric)]
    table = respell(table, numbers, layout.decimal)
    table = without_footers(table, names)
    if not len(table):
        raise InputError(f"{table.source} has no rows.")
    ids = read_ids(table, id_column) if id_column else None
    matrix, treatment, warning = encode(model, Table(table.source, table.data.select(others), table.locate))
    labels, certainty = model._labeller.labels_and_certainty(matrix)
    return Assigned(id_column, ids, labels, certainty, [*table.notes, *notes, *treatment], warning)
