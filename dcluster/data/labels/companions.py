"""Reading a file that may or may not be written as another is: labels, constraints, or a model's new rows."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from dcluster.data.formats import read_table
from dcluster.data.tables.layout import UNKNOWN, Layout, Unsettled
from dcluster.data.tables.table import Table
from dcluster.errors import InputError

_STRUCTURE = ("separator", "quotes", "header", "skip_rows", "sheet", "columns")


def read_like(
    location: str,
    usual: Layout,
    fits: Callable[[Table], bool],
    given: Layout = UNKNOWN,
    n_rows: int | None = None,
) -> Table:
    """The table in a file that may be written in the `usual` layout. The settings `given` always hold.

    The file is read by its own evidence, and `usual` settles what that leaves open. If this gives no table
    that `fits`, it is cut into rows and columns as `usual` says. If that fails too, the first outcome stands.
    """

    def as_usual(*keys: str) -> Table | None:
        unset = [key for key in keys if getattr(given, key) in (None, ())]
        taken = {key: value for key in unset if (value := getattr(usual, key)) not in (None, ())}
        if taken and not Path(location).is_fifo():  # A pipe can be read only once.
            with suppress(InputError):
                if fits(table := read_table(location, given.but(**taken), usual=usual, n_rows=n_rows)):
                    return replace(table, notes=(f"read it with the data's {', '.join(taken)}", *table.notes))
        return None

    try:
        own = read_table(location, given, usual=usual, n_rows=n_rows)
    except InputError:
        if (table := as_usual(*_STRUCTURE)) is None:
            raise
        return table
    if own.layout is None:
        return own
    is_cut_otherwise = usual.separator is not None and own.layout.separator not in (None, usual.separator)
    # Without names or a number of rows, a table that is cut in the wrong places may fit too.
    is_unchecked = usual.header is False and n_rows is None
    if fits(own) and not (is_cut_otherwise and is_unchecked):
        return own
    lacks_only_names = is_cut_otherwise and usual.header and not own.layout.header
    table = as_usual("header") if lacks_only_names else as_usual(*_STRUCTURE)
    return own if table is None else table


def read_companion(
    location: str,
    data: Layout,
    fits: Callable[[Table], bool],
    *,
    header: bool | None = None,
    n_rows: int | None = None,
) -> Table:
    """`read_like` for a file of labels or constraints, which has no settings of its own."""
    usual = data.but(columns=(), skip_footer=None)
    if n_rows is None:  # A constraint is never one value, so spaces between words separate them.
        usual = usual.but(separator=data.separator or " ", header=None)
    try:
        return read_like(location, usual, fits, Layout(header=header), n_rows)
    except Unsettled as error:
        raise InputError(
            f"{error} That holds for the data too. Save the table alone, as CSV in UTF-8 with a header, "
            "if the two differ."
        ) from None
