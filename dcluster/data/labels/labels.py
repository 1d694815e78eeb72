"""Classes and clusterings as int32 codes, in which -1 is noise; and the labels that mean noise."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dcluster.data.cells.categories import category_text, retyped
from dcluster.data.tables.columns import BLANK, NUMBER, as_text, parse_number
from dcluster.data.tables.notes import Action, Note
from dcluster.errors import InputError
from dcluster.warn import warn

NOISE = -1

_NUMBER_FORMAT = r"[-+]?((0|[1-9]\d*)(\.0*)?|\d(\.\d+)?e[-+]\d\d)"  # 1.0 and NumPy's 1.00e+00, but not 01
_OTHER_TOOLS = r"-[23]|-?9{2,}|None|(?i:outliers?|un(assigned|clustered|classified|label+ed))"


def as_labels(labels: Any) -> np.ndarray:
    """Labels of any type as int32 codes from 0, in sorted order. -1, 'noise' and missing become -1."""
    array = labels if isinstance(labels, np.ndarray) else np.asarray(labels, dtype=object)
    if array.ndim != 1:
        raise InputError(f"Labels must be one flat sequence, but their shape is {array.shape}.")
    try:
        codes, distinct = pd.factorize(array)
    except TypeError:
        raise InputError("Labels must be one flat sequence of numbers or text.") from None
    ranks, _, notes = _encode([str(label) for label in distinct], "the labels", None, as_written=True)
    for note in notes:
        warn(f"dcluster {note}.")
    return ranks[codes]


def is_reordered(labels: object, rows: object) -> bool:
    """Whether both are pandas' objects, and have the same index in different orders."""
    if not (
        isinstance(labels, pd.Series | pd.DataFrame) and isinstance(rows, pd.Series | pd.DataFrame | pd.Index)
    ):
        return False
    index = rows if isinstance(rows, pd.Index) else rows.index
    return not labels.index.equals(index) and set(labels.index) == set(index)


def check_order(labelings: Any, rows: object, whose: str = "X's") -> None:
    """Refuse a Series or DataFrame of labels, or one in a collection, that `is_reordered`."""
    is_many = isinstance(labelings, Mapping | list | tuple)
    named = named_labelings(labelings, "labelings") if is_many else [(0, labelings)]
    if any(is_reordered(labels, rows) for _, labels in named):
        raise InputError(
            f"The labels have {whose} index in another order. To match them by index, reindex them. To take "
            "them in the order given, pass them as an array."
        )


def named_labelings(given: Any, role: str) -> list[tuple[Any, Any]]:
    """One labeling, or those of a sequence, a mapping or a DataFrame, each after its name or number."""
    if isinstance(given, pd.DataFrame | Mapping):
        return [*given.items()]
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise InputError(
            f"{role} must be labels, or a sequence, mapping or DataFrame of them, not {given!r}."
        )
    items = given if isinstance(given, pd.Series) else list(given)
    return [*enumerate(items if pd.api.types.is_list_like(next(iter(items), [])) else [items])]


def encode_labels(
    column: pa.ChunkedArray, name: str, noise: Collection[str] | None = None, *, two_signs: bool = False
) -> tuple[np.ndarray, tuple[str, ...], list[str]]:
    """A file's column as codes, the names of its classes, and notes on labels that were merged or are noise.

    `noise` holds the `noise_names` of further labels that mean noise; None if the user said nothing of it.
    With `two_signs`, a column of just -1 and 1 has two classes, as is usual, and not one class and noise.
    """
    text, is_declared = category_text(column), pa.types.is_dictionary(column.type)
    distinct = text.unique().drop_null()
    cells = distinct.to_pylist()
    ranks, names, notes = _encode(cells, repr(name), noise, two_signs=two_signs, as_written=is_declared)
    return ranks[pc.index_in(text, distinct).fill_null(-1).to_numpy()], names, notes


def encode_target(
    column: pa.ChunkedArray, name: str, noise: Collection[str] | None = None
) -> tuple[np.ndarray, tuple[str, ...], list[Note]]:
    """`encode_labels` for true classes, with notes that count the rows which have none."""
    y, class_names, said = encode_labels(column, name, noise, two_signs=True)
    notes, cells = [*map(Note, said)], as_text(column.filter(y == NOISE)).fill_null("")
    if unlabelled := int(pc.is_in(pc.utf8_lower(cells), pa.array(BLANK)).to_numpy().sum()):
        notes.append(Note(f"treated {unlabelled:,} rows without a class as noise", Action.UNLABELLED))
    if marked := len(cells) - unlabelled:
        notes.append(Note(f"{marked:,} rows are marked as noise"))
    return y, class_names, notes


def _encode(
    cells: list[str], where: str, noise: Collection[str] | None, *, two_signs: bool = False, as_written: bool
) -> tuple[np.ndarray, tuple[str, ...], list[str]]:
    """The code of each distinct cell and then that of noise, the names of the classes, and notes."""
    spelt = [str(parse_number(cell)) if re.fullmatch(_NUMBER_FORMAT, cell) else cell for cell in cells]
    same = {} if as_written else retyped(sorted(set(spelt)))
    spelt = [same.get(cell, cell) for cell in spelt]
    names = sorted(set(spelt))
    if all(re.match(NUMBER, name) for name in names):
        names.sort(key=parse_number)
    marks, notes = noise_among(names, where, noise, has_minus_one=not (two_signs and names == ["-1", "1"]))
    position = {name: code for code, name in enumerate(name for name in names if name not in marks)}
    ranks = np.array([*(position.get(name, NOISE) for name in spelt), NOISE], dtype=np.int32)
    return ranks, (*position,), notes + [f"took {a!r} in {where} for {b!r}" for a, b in [*same.items()][:1]]


def noise_names(given: Any) -> tuple[str, ...]:
    """A label or several, spelt as the names of classes are, in lower case."""
    labels = given if isinstance(given, list | tuple) else () if given is None else (given,)
    if any(isinstance(label, bool) or not isinstance(label, str | int | float) for label in labels):
        raise ValueError('give the label that marks noise, such as 0 or "outlier", or a list of them')
    texts = [str(label).strip().lower() for label in labels]
    return (*dict.fromkeys([*texts, *(str(parse_number(t)) for t in texts if re.match(NUMBER, t))]),)


def noise_among(
    names: Sequence[str], where: str, given: Collection[str] | None, *, has_minus_one: bool = True
) -> tuple[set[str], list[str]]:
    """The labels that mean noise, and a note if some are other tools' codes beside numbered clusters.

    scikit-learn's HDBSCAN writes -2 and -3, for example. Those are names if `given` is empty, or just -1.
    """
    usual = {"noise", *["-1"] * has_minus_one, *(given or ())}
    marks = {name for name in names if usual.intersection(noise_names(name))}
    if given is not None and {*given} <= {"-1"}:
        return marks, []
    kept = [name for name in names if name not in marks]
    codes = [name for name in kept if re.fullmatch(_OTHER_TOOLS, name)]
    codes = [code for code in codes if not (code.isdecimal() and str(int(code) - 1) in kept)]
    rest = {name for name in kept if name not in codes}
    first = int("0" not in rest and not {"-2", "-3"} & {*codes})
    if not (codes and rest and rest == {*map(str, range(first, first + len(rest)))}):
        return marks, []
    listed = " and ".join(map(repr, codes))
    return marks | {*codes}, [
        f"took {listed} in {where} for noise; for a class, give --noise -1 (in a job, noise = [])"
    ]
