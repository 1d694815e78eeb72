"""Files of labels: which columns hold clusterings, and their codes."""

import glob
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dcluster.data.files.locations import filesystem, is_http
from dcluster.data.labels.companions import read_companion
from dcluster.data.labels.ids import DataRows, as_ids
from dcluster.data.labels.label_rows import BESIDE_CLUSTER, match_rows
from dcluster.data.labels.labels import encode_labels, noise_names
from dcluster.data.tables.columns import as_numbers, has_cells, matches, present_text
from dcluster.data.tables.limits import MAX_CATEGORIES
from dcluster.data.tables.table import Table
from dcluster.errors import InputError

_FRACTION = r"^[-+]?\d*[.,]\d*[1-9]\d*$"
_SPREADSHEET_ERROR = r"^\s*#(REF!|VALUE!|DIV/0!|NUM!|NULL!|NAME\?)\s*$"


def read_labelings(path: str | PathLike, data: DataRows, *, noise: Any = None) -> pd.DataFrame:
    """The clusterings in a file, one to a column, as int32 codes in the order of the data's rows.

    `noise` is a label, or several, that means noise as -1 does. `attrs["notes"]` says what was matched or
    left out.
    """
    columns, notes = label_columns(path, data)
    labelings = {}
    for name, column in columns.items():
        labelings[name], _, said = encode_labels(column, name, None if noise is None else noise_names(noise))
        notes += said
    frame = pd.DataFrame(labelings)
    frame.attrs["notes"] = notes
    return frame


def label_columns(path: str | PathLike, data: DataRows) -> tuple[dict[str, pa.ChunkedArray], list[str]]:
    """The columns of `read_labelings` as the file has them, in the order of the data's rows; and notes."""
    table = read_companion(str(path), data.layout, lambda each: len(each) == data.n_rows, n_rows=data.n_rows)
    # A partition key is no feature, but it names no rows and may be the clustering.
    table = replace(table, ignored={n: why for n, why in table.ignored.items() if n not in table.keys})
    if table.names[:2] == ["id", "cluster"] and _has_numbered_result(str(path)):
        table = replace(table, data=table.data.rename_columns(["row_number_", *table.names[1:]]))
    keys, rows, how = match_rows(table, data)
    names, notes = clustering_columns(table, keys)
    for name in names:
        if (is_error := matches(text := as_ids(table.column(name)), _SPREADSHEET_ERROR)).any():
            cell = table.cell(name, text, is_error)
            raise InputError(f"{cell} is a spreadsheet's error. Correct it, or write -1 for noise.")
    ordered = table.data.select(names) if rows is None else table.data.select(names).take(np.argsort(rows))
    return {name: ordered[name] for name in names}, [*table.notes, *filter(None, [how]), *notes]


def clustering_columns(table: Table, ids: Collection[str]) -> tuple[list[str], list[str]]:
    """The columns that hold clusterings, and notes on the others but the `ids`."""
    reasons, shares = {}, []
    for name in (names := [name for name in table.names if name not in ids]):
        if not has_cells(table.column(name).type):
            reasons[name] = "holds no labels"
        elif name in BESIDE_CLUSTER and "cluster" in names:
            reasons[name] = "goes with 'cluster'"
        elif not len(values := pa.chunked_array([present_text(table.column(name)).drop_null().unique()])):
            reasons[name] = "is empty"
        elif matches(values, _FRACTION).any():
            if len(values) > min(MAX_CATEGORIES, len(table) / 2):
                reasons[name] = "holds fractions"
            elif (numbers := as_numbers(pc.replace_substring(values, ",", "."))) is not None:
                shares += [name] * bool((abs(numbers) <= 1).all())
    if len(reasons) + len(shares) < len(names):
        reasons |= dict.fromkeys(shares, "holds fractions")
    notes = [f"left out {name!r}, which {reason}" for name, reason in reasons.items()]
    if len(reasons) == len(names):
        raise InputError("; ".join([f"{table.source} has no column of labels", *notes[:5]]) + ".")
    return [name for name in names if name not in reasons], notes


def _has_numbered_result(location: str) -> bool:
    """Whether it is a results folder's labels.csv, whose `id` holds row numbers. Ids are stored as text."""
    if not location.endswith("labels.csv") or is_http(location):
        return False
    fs, path = filesystem(location)
    parts = fs.glob(f"{glob.escape(path.removesuffix('labels.csv'))}assignments/part-*.parquet")
    with suppress(OSError, ValueError):
        return bool(parts) and pq.read_schema(parts[0], filesystem=fs).field(0) == pa.field("id", pa.int64())
    return False
