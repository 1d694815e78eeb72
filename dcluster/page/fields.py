"""The fields of a request, checked."""

from collections.abc import Container
from typing import Any

from dcluster.errors import InputError


def one_of(request: dict[str, Any], field: str, known: Container[int]) -> int:
    if type(value := request.get(field)) is not int or value not in known:
        raise InputError(f"That {field} is no longer on the page.")
    return value


def whole_number(request: dict[str, Any], field: str) -> int | None:
    """A field that may be absent or null."""
    if (value := request.get(field)) is not None and type(value) is not int:
        raise InputError(f"`{field}` is a whole number.")
    return value


def rows_of(request: dict[str, Any], n_rows: int, most: int = 2) -> tuple[int, ...]:
    """The positions in `rows`, in order."""
    rows = request.get("rows")
    is_valid = isinstance(rows, list) and all(type(row) is int and 0 <= row < n_rows for row in rows)
    if not (isinstance(rows, list) and is_valid and 1 <= len(rows) == len(set(rows)) <= most):
        raise InputError(f"`rows` are 1 to {most:,} different numbers from 0 to {n_rows - 1}.")
    return tuple(sorted(rows))
