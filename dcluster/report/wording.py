"""Numbers and names, as they stand in a sentence."""

import json
import re
from collections.abc import Iterable

import pandas as pd

from dcluster import text

BOUNDS = {"low": "95% from", "high": "to"}  # the headings of an interval

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Without the characters that XML and HTML do not allow."""
    return _UNPRINTABLE.sub("\N{REPLACEMENT CHARACTER}", text)


def shorten(text: str, width: int) -> str:
    """One line of at most `width` characters. The middle goes, since similar names differ at an end."""
    line = printable(" ".join(text.split()))
    return line if len(line) <= width else f"{line[: width // 2]}…{line[-((width - 1) // 2) :]}"


def count(number: float, noun: str) -> str:
    """As in "1 dataset" and "1,200 fits"."""
    return f"{int(number):,} {noun}{'' if number == 1 else 's'}"


def listing(names: Iterable[str], most: int = 4) -> str:
    """As in "a, b and c", with each name shortened."""
    return text.listing((shorten(name, 60) for name in names), most)


def within(collection: str, view: str) -> str:
    """Which datasets a result is about."""
    return f"{shorten(collection, 40)} datasets, " * bool(collection) + f"{view} view"


def estimate(mean: float, low: float, high: float) -> str:
    """A mean, with its interval if it has one."""
    return f"{mean:z.2f}" + (f" (95% interval {low:z.2f} to {high:z.2f})" if pd.notna(low) else "")


def lead(difference: float, other: str) -> str:
    """A difference of two means. Whether it is more than luck is for a test to say."""
    if round(difference, 3) == 0:
        return f"level with {other}"
    return f"{abs(difference):.3f} {'above' if difference > 0 else 'below'} {other}"


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def duration(seconds: float) -> str:
    for unit, length in (("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.1f} {unit}"
    return f"{seconds:.1f} seconds"


def parameters(params: str) -> str:
    """A fit's JSON parameters, as they would stand in a call."""
    return ", ".join(f"{name}={value}" for name, value in json.loads(params).items())
