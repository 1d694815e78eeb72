"""Labels that mean noise: the usual ones, those that a user names, and those of other tools."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from dcluster.data.tables.columns import NUMBER, parse_number

_OTHER_TOOLS = r"-[23]|-?9{2,}|None|(?i:outliers?|un(assigned|clustered|classified|label+ed))"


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
