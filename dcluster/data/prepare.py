"""From a table to a dataset: give each column its role, and record what was done to it."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa

from dcluster.data.columns import (
    as_numbers,
    as_text,
    find_column,
    is_id_name,
    is_number,
    is_present,
    is_text,
    matches,
    near_twins,
    present_text,
)
from dcluster.data.dataset import Dataset
from dcluster.data.features import Features, Kind, encode
from dcluster.data.footers import without_footers
from dcluster.data.labels import encode_target
from dcluster.data.layout import Unsettled
from dcluster.data.limits import MAX_CATEGORIES, check_shape
from dcluster.data.numerals import respell
from dcluster.data.spec import Source
from dcluster.data.table import Table, by_row
from dcluster.errors import InputError
from dcluster.hashing import array_digest

_LABEL_NAMES = ("class", "label", "target", "cluster")
_LIKE_A_LABEL = r"(?i)(.*[_ ])?(class|label|target|cluster|species|outcome|category|group)(e?s|[_ ]?id)?"
_LIKE_A_DATE = r"(?i)(.*[_ ])?(date|datetime|timestamp)([_ ].*)?"
_DATE_RANGES = ((36_526, 49_310), (19_000_101, 20_991_231))  # 2000 to 2034 in a spreadsheet, and YYYYMMDD
_FEWEST_COUNTED = 10  # Fewer rows may rise in steps of one by chance.


def prepare(table: Table, settings: Source, name: str) -> Dataset:
    """The dataset in `table`, under the column settings of a source."""

    def find(role: str, *wanted: str) -> list[str]:
        return [find_column(column, table.names, f"{table.source}: {role}") for column in wanted]

    dropped = find("drop", *settings.drop)
    own_target = None if table.target in dropped else table.target
    target = find("target", settings.target)[0] if settings.target else own_target
    id_column = find("id", settings.id)[0] if settings.id else None
    ignored = [column for column in table.ignored if column not in {target, id_column, *dropped}]
    no_features = {target, id_column, *dropped, *ignored}
    columns = [column for column in table.names if column not in no_features]
    kinds: dict[str, Kind] = {}
    kinds |= dict.fromkeys(
        columns if settings.numeric == "all" else find("numeric", *settings.numeric), "numeric"
    )
    kinds |= dict.fromkeys(find("nominal", *settings.nominal), "nominal")

    table = respell(table, [name for name in columns if kinds.get(name) != "nominal"], settings.decimal)
    table = without_footers(table, columns)
    if settings.missing == "drop":
        table = _complete_rows(table, [*columns, *([target] if target else [])])
    if len(table) == 0:
        raise InputError(f"{table.source} has no {'complete ' if settings.missing == 'drop' else ''}rows.")

    notes = [*table.notes, *(f"dropped {column!r} as asked" for column in dropped)]
    notes += [f"left out {column!r}, which {table.ignored[column]}" for column in ignored]
    y, class_names, class_notes = _classes(table, target) if target else (None, (), [])
    X, feature_names, feature_notes = _matrix(table, columns, kinds, has_target=target is not None)
    return Dataset(
        name=name,
        X=X,
        y=y,
        feature_names=feature_names,
        class_names=class_names,
        ids=_ids(table, id_column) if id_column else None,
        source=table.source,
        treatment=(*notes, *feature_notes, *class_notes),
        data_hash=array_digest(X),
        target_hash=None if y is None else array_digest(y),
    )


def prepare_frame(frame: pd.DataFrame) -> Dataset:
    """A caller's table, with its columns treated as those of a file. Every row is kept."""
    columns = [_arrow_column(name, values) for name, values in frame.items()]
    table = Table("X", pa.table(columns, names=list(map(str, frame.columns))), by_row("X"))
    if not len(table):
        raise InputError(f"X must have rows and columns, but its shape is {frame.shape}.")
    try:
        X, names, notes = _matrix(table, table.names, {}, has_target=False)
    except Unsettled as error:
        raise InputError(f"{error.args[0]} Correct it, drop the column, or make it categorical.") from None
    return Dataset("data", X, None, names, (), None, "a DataFrame", tuple(notes), array_digest(X), None)


def _arrow_column(name: object, values: pd.Series) -> pa.Array:
    if isinstance(values.dtype, pd.CategoricalDtype):
        codes, kinds = values.cat.codes.to_numpy(), list(map(str, values.cat.categories))
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), pa.array(kinds, pa.string()))
    if values.dtype.kind in "biuf":
        return pa.array(values.to_numpy(dtype=np.float64, na_value=np.nan), from_pandas=True)
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        raise InputError(f"Column {name!r} of X holds neither numbers alone nor text alone.") from None


def _has_cells(column: pa.ChunkedArray) -> bool:
    return is_text(column.type) or is_number(column.type) or pa.types.is_dictionary(column.type)


def _complete_rows(table: Table, names: list[str]) -> Table:
    complete = np.ones(len(table), dtype=bool)
    for column in filter(_has_cells, map(table.column, names)):
        complete &= is_present(present_text(column))
    if complete.all():
        return table
    return table.keep(complete, f"dropped {(~complete).sum():,} rows with missing values")


def _matrix(
    table: Table, columns: list[str], kinds: dict[str, Kind], *, has_target: bool
) -> tuple[np.ndarray, tuple[str, ...], list[str]]:
    parts = []
    for name in columns:
        doubt = None if name in kinds else doubtful(table, name, has_target=has_target)
        part = Features(note=doubt) if doubt else encode(table, name, kinds.get(name))
        parts.append(part)
        if name in part.values and name not in kinds:
            parts.append(Features(note=_suspicion(table, name, part.values[name])))
    notes = [part.note for part in parts if part.note]
    features = [feature for part in parts for feature in part.values.items()]
    if not features:
        raise no_features_error(table.source, notes)
    check_shape(f"{table.source}, once encoded,", len(table), len(features))

    varies = [bool((values != values[0]).any()) for _, values in features]
    if any(varies):
        pairs = list(zip(features, varies, strict=True))
        notes += [f"left out {name!r}, which is constant" for (name, _), kept in pairs if not kept]
        features = [feature for feature, kept in pairs if kept]
    X = np.stack([values for _, values in features], axis=1, dtype=np.float64)
    return X, tuple(name for name, _ in features), notes


def doubtful(table: Table, name: str, *, has_target: bool) -> str | None:
    """Why a column is left out although it could make a feature, if it is."""
    if not has_target and name.lower() in _LABEL_NAMES:
        return f"left out {name!r}, which looks like a target but is not set as one"
    return f"left out {name!r}, which looks like an id" if _numbers_the_rows(table, name) else None


def _suspicion(table: Table, name: str, numbers: np.ndarray) -> str | None:
    """A warning about a numeric feature that may be none, where the signs are too weak to leave it out."""
    column, whole = table.column(name), bool((numbers == np.round(numbers)).all())
    if numbers.min() == numbers.max():
        return None
    if len(numbers) >= _FEWEST_COUNTED and whole and (np.diff(numbers) == 1).all():
        sign = "counts the rows"
    elif whole and (is_id_name(name) or (is_text(column.type) and matches(column, r"^\s*0\d+\s*$").any())):
        sign = "looks like an id or a code"
    elif whole and re.fullmatch(_LIKE_A_LABEL, name):
        sign = "is named like a column of classes"
    elif re.fullmatch(_LIKE_A_DATE, name):
        sign = "is named like a date"
    elif whole and any(first <= numbers.min() and numbers.max() <= last for first, last in _DATE_RANGES):
        sign = "may hold dates"
    else:
        return None
    return f"used {name!r} as a feature, although it {sign}; drop it if it is none"


def _numbers_the_rows(table: Table, name: str) -> bool:
    """Whether a column is named like an id and holds whole numbers, of which few repeat."""
    if not is_id_name(name):
        return False
    numbers = as_numbers(table.column(name))
    if numbers is None:
        return False
    return bool((numbers == np.round(numbers)).all()) and len(np.unique(numbers)) > len(numbers) / 2


def _cells(table: Table, name: str, role: str) -> pa.ChunkedArray:
    column = table.column(name)
    if not _has_cells(column):
        raise InputError(f"{table.source}: column {name!r} is of type {column.type}, which makes no {role}.")
    return column


def _classes(table: Table, name: str) -> tuple[np.ndarray, tuple[str, ...], list[str]]:
    y, class_names, notes = encode_target(_cells(table, name, "target"))
    if not class_names:
        raise InputError(f"{table.source}: the target {name!r} gives no row a class.")
    if len(class_names) > max(MAX_CATEGORIES, len(y) / 2):
        raise InputError(
            f"{table.source}: the target {name!r} has {len(class_names):,} different values in "
            f"{len(y):,} rows. A target holds classes, not measurements or ids."
        )
    return y, class_names, [*notes, *near_twins(name, class_names)]


def _ids(table: Table, name: str) -> np.ndarray:
    ids = as_text(_cells(table, name, "id")).fill_null("").to_numpy(zero_copy_only=False)
    if (blank := ids == "").any():
        raise InputError(f"{table.locate(int(np.argmax(blank)))}: the id in column {name!r} is missing.")
    if (repeated := pd.Index(ids).duplicated()).any():
        row = int(np.argmax(repeated))
        raise InputError(f"{table.locate(row)}: the id {ids[row]!r} in column {name!r} was used before.")
    return ids


def no_features_error(source: str, notes: list[str]) -> InputError:
    """The refusal of a table without a feature, with why its first columns were left out."""
    return InputError("; ".join([f"{source} has no column to use as a feature", *notes[:5]]) + ".")
