"""Keeping users' text as text, and listing it."""

from collections.abc import Iterable

_FORMULA = ("=", "+", "-", "@", "\t", "\r")


def plain_text(field: str) -> str:
    """The text that `spreadsheet_text` made a field from."""
    return field[1:] if field.startswith("'") and field[1:].startswith(_FORMULA) else field


def spreadsheet_text(text: str) -> str:
    """Text for a CSV field, with an apostrophe in front if a spreadsheet would run it as a formula."""
    return f"'{text}" if text.startswith(_FORMULA) else text


def sql_name(name: str) -> str:
    """A quoted SQL identifier."""
    return '"' + name.replace('"', '""') + '"'


def sql_text(text: str) -> str:
    """An SQL string literal."""
    return "'" + text.replace("'", "''") + "'"


def listing(names: Iterable[str], most: int = 4) -> str:
    """As in "a, b and c", or "a, b and 7 more"."""
    items = [*names]
    if len(items) > most:
        items[most - 1 :] = [f"{len(items) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
