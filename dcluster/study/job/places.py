"""Where in a TOML file a key stands. `tomllib` keeps no positions."""

import re
import tomllib
from collections import Counter

Place = tuple[str | int, ...]

_HEADER = re.compile(r"\s*(\[\[?)([^\[\]=,]+)\]\]?\s*(#.*)?$")
_KEY = re.compile(r"""\s*([\w\-."' ]+?)\s*=""")


def describe(place: Place) -> str:
    """A key's path for a message, such as `algorithms[2].n_clusters`. Entries count from 1."""
    return "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in place).lstrip(".")


def line_of(text: str, place: Place) -> int | None:
    """The line of the key at `place`, or else of the nearest thing that encloses it."""
    lines = text.split("\n")
    found = _statements(lines)
    for length in range(len(place), 0, -1):
        if (start := found.get(place[:length])) is None:
            continue
        if length < len(place) and isinstance(place[-1], str):  # inside an inline table: look for the key
            end = min((line for line in found.values() if line > start), default=len(lines) + 1)
            key = re.compile(rf"""(?<![\w-])["']?{re.escape(place[-1])}["']?\s*=""")
            return next((number for number in range(start, end) if key.search(lines[number - 1])), start)
        return start
    return None


def _statements(lines: list[str]) -> dict[Place, int]:
    found: dict[Place, int] = {}
    counts: Counter[Place] = Counter()
    table: Place = ()
    open_value = ""
    for number, line in enumerate(lines, 1):
        if not open_value and (header := _HEADER.match(line)):
            table = ()
            names = _split(header[2])
            for depth, name in enumerate(names, 1):
                table = (*table, name)
                found.setdefault(table, number)
                counts[table] += header[1] == "[[" and depth == len(names)
                if counts[table]:
                    table = (*table, counts[table] - 1)
            found.setdefault(table, number)
        elif open_value or (key := _KEY.match(line)):
            if not open_value and key:
                names = _split(key[1])
                for depth in range(1, len(names) + 1):
                    found.setdefault((*table, *names[:depth]), number)
            open_value = "" if _parses(f"{open_value}{line}\n") else f"{open_value}{line}\n"
    return found


def _split(dotted: str) -> list[str]:
    return [part.strip().strip("\"'") for part in dotted.split(".")]


def _parses(statement: str) -> bool:
    try:
        tomllib.loads(statement)
    except tomllib.TOMLDecodeError:
        return False
    return True
