"""Methods against each other, from a table with a row for each dataset and a column for each method."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from dcluster.analysis.statistics import (
    DIGITS,
    LEVEL,
    datasets_needed,
    holm,
    mean_intervals,
    range_of,
    verdicts,
    wilcoxons,
)
from dcluster.store.tables import INT, REAL

TESTED = {
    "p_value": REAL,  # of Wilcoxon's signed-rank test over datasets
    "p_holm": REAL,
    "verdict": INT,  # +1 or -1 if p_holm is at most 0.05 and the interval is clear of 0; else 0
}

_MOST_NAMED = 3


def means(values: pd.DataFrame, measure: str, name: str = "mean") -> pd.DataFrame:
    """For each method: `n_datasets`, the mean under `name`, and its 95% interval from `low` to `high`."""
    mean, low, high = mean_intervals(values.T, range_of(measure))
    return pd.DataFrame({"n_datasets": values.count(), name: mean, "low": low, "high": high})


def mean_ranks(values: pd.DataFrame) -> tuple[pd.Series, dict[str, float] | None]:
    """Each method's mean rank, from 1 for the best, and Friedman's test of the ranks.

    A method that lacks a dataset is left out. The test takes two methods and two datasets.
    """
    ranked = values.dropna(axis="columns").round(DIGITS).rank(axis="columns", ascending=False)
    return ranked.mean(), friedman(ranked.to_numpy()) if min(ranked.shape) > 1 else None


def friedman(ranked: np.ndarray) -> dict[str, float]:
    """Friedman's test, corrected for ties. For two methods it is the sign test, and p is exact."""
    n, k = ranked.shape
    centred = ranked - (k + 1) / 2
    spread = (centred**2).sum()
    statistic = (k - 1) * (centred.sum(axis=0) ** 2).sum() / spread if spread else np.nan
    p_value = stats.chi2.sf(statistic, k - 1)
    if k == 2 and spread:
        wins = (centred < 0).sum(axis=0)
        p_value = min(1.0, 2 * stats.binom.cdf(wins.min(), wins.sum(), 0.5))
    return {"n_datasets": n, "n_methods": k, "statistic": statistic, "p_value": p_value}


def all_pairs(values: pd.DataFrame, n_families: int = 1) -> pd.DataFrame:
    """Each `method` against each `other` with a lower mean, of those that have every dataset.

    Holm's correction is over all those pairs, so it allows for picking the leader by its mean. If this table
    was itself picked from `n_families`, p is multiplied by that. For a verdict the interval is corrected too,
    for the leader's number of rivals.
    """
    complete = values.dropna(axis="columns")
    names = complete.mean().round(DIGITS).sort_index().sort_values(ascending=False, kind="stable").index
    matrix = complete[names].to_numpy(np.float64).T
    first, second = np.triu_indices(len(names), 1)
    differences = (matrix[first] - matrix[second]).round(DIGITS)
    difference, low, high = mean_intervals(differences)
    _, least, most = mean_intervals(differences, level=LEVEL / n_families / max(len(names) - 1, 1))
    p_values = wilcoxons(differences)
    p_holm = np.minimum(n_families * holm(p_values), 1.0)
    return pd.DataFrame(
        {
            "method": names[first],
            "other": names[second],
            "n_datasets": len(complete),
            "difference": difference,
            "low": low,
            "high": high,
            "wins": (differences > 0).sum(axis=1),
            "losses": (differences < 0).sum(axis=1),
            "p_value": p_values,
            "p_holm": p_holm,
            "verdict": verdicts(difference, least, most, p_holm),
        }
    )


def corrected(rows: pd.DataFrame, difference: str, low: str, high: str) -> pd.DataFrame:
    """One family of tests, with `p_holm` and `verdict` from their `p_value` and the columns named."""
    p_holm = holm(rows["p_value"])
    return rows.assign(p_holm=p_holm, verdict=verdicts(rows[difference], rows[low], rows[high], p_holm))


def too_few(n_datasets: int, n_tests: int) -> str:
    """If no test of a family could pass on so few datasets, a clause that says so."""
    needed = datasets_needed(n_tests)
    if n_datasets >= needed:
        return ""
    given = "one dataset" if n_datasets == 1 else f"{n_datasets} datasets"
    return f"{given} cannot tell a difference from chance (that takes at least {needed} here)"


@dataclass(frozen=True)
class Standing:
    """What the tests show about the method with the highest mean. Every verdict on a ranking comes from here.

    Attributes:
        beaten: The methods that it is shown to beat.
        usually: Those that it passes the test against, while no interval shows its mean to be higher.
        undecided: The rest.
        doubt: See `too_few`.
    """

    leader: str
    beaten: Sequence[str]
    usually: Sequence[str]
    undecided: Sequence[str]
    doubt: str

    @classmethod
    def of(cls, pairs: pd.DataFrame, n_families: int = 1) -> "Standing":
        """From the rows of `all_pairs`, in any order. There must be one."""
        (leader,) = set(pairs["method"]) - set(pairs["other"])
        own = pairs[pairs["method"] == leader].sort_values(["difference", "other"])
        beats = own["verdict"] > 0
        usually = ~beats & (own["p_holm"] <= LEVEL) & (own["wins"] > own["losses"])
        beaten, ahead, undecided = (list(own["other"][part]) for part in (beats, usually, ~beats & ~usually))
        doubt = too_few(int(own["n_datasets"].iloc[0]), len(pairs) * n_families)
        return cls(leader, beaten, ahead, undecided, doubt)

    @property
    def headline(self) -> str:
        """A sentence, without its full stop."""
        others = len(self.beaten) + len(self.usually) + len(self.undecided)
        if len(self.beaten) == others:
            return f"{self.leader} beats {self.beaten[0] if others == 1 else f'all {others} others'}"
        start = f"{self.leader} has the highest mean"
        if self.beaten:
            return f"{start}, and beats {len(self.beaten)} of the {others} others"
        if self.usually:
            return f"{start}, and usually wins against {_some(self.usually, 'and')}"
        return f"{start}, but {self.doubt or 'its lead may be chance'}"

    @property
    def detail(self) -> str:
        """The sentences that follow, if any."""
        sentences = []
        if self.usually:
            sentences.append(
                f"Against {_some(self.usually, 'and')} it wins more often than chance explains, but its lead "
                "in the mean is not established."
            )
        if self.undecided and (self.beaten or self.usually):
            sentences.append(f"It is not shown to be better than {_some(self.undecided, 'or')}.")
        return " ".join(sentences)


def _some(names: Sequence[str], word: str) -> str:
    shown = list(names)
    if len(shown) > _MOST_NAMED + 1:
        shown[_MOST_NAMED:] = [f"{len(shown) - _MOST_NAMED} more"]
    return f" {word} ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))
