"""Tests over datasets: an index against chance, against itself with a partner, and against the best."""

import math
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import bdtr

from dcluster.analysis.index_study.figures import RANGES, Figures, sign, with_interval
from dcluster.analysis.statistics import holm, mean_intervals, verdicts, wilcoxons
from dcluster.measures.indices import expand_names

BEST = "(best)"

METRICS = ("spearman", "regret", "spearman_ari", "regret_ari")


def summarize_rankings(figures: Figures) -> pd.DataFrame:
    """The rows of `index_summary`. Only single indices are tested."""
    columns: dict[str, object] = {"n_datasets": figures.n_datasets, "n_silent": figures.n_silent}
    for metric, bounds in RANGES.items():
        columns |= with_interval(metric, figures.values[metric], bounds)
    tested = figures.has_figures & ~figures.is_pair
    for end in ("", "_ari"):
        chance, leader = np.full((2, len(tested)), np.nan)
        if tested.any():
            values = figures.values[f"spearman{end}"][tested]
            chance[tested], leader[tested] = holm(wilcoxons(values)), _against_the_leader(values)
        columns |= {f"p_chance{end}": chance, f"p_leader{end}": leader}
    return figures.rankings.assign(**columns)


def _against_the_leader(values: np.ndarray) -> np.ndarray:
    """The corrected p of each row's difference from the row with the highest mean, which itself gets NaN.

    The data picks the leader, so the family is that of all pairs of rows. Those without it count as p = 1.
    """
    leader = values.mean(axis=1).argmax()
    p_values = wilcoxons(values[leader] - values)
    p_values[leader] = np.nan
    return holm(np.append(p_values, np.ones(math.comb(len(values) - 1, 2))))[: len(values)]


def pairing_gains(figures: Figures, metric: str) -> pd.DataFrame:
    """A row for each index, the partner for a dataset being the best on all the others.

    The row `BEST` sets the best of all pairs against the best single index, both chosen in that way.
    """
    names, is_pair = figures.names, figures.is_pair
    if figures.n_datasets < 2 or not is_pair.any():
        return pd.DataFrame()
    a, b = (figures.rankings[column].to_numpy() for column in ("index_a", "index_b"))
    position = {name: at for at, name in enumerate(names)}

    bases = [*names[~is_pair], BEST]
    alone, paired, partner = np.full((3, len(bases), figures.n_datasets), np.nan)
    favourites = []
    for at, base in enumerate(bases):
        pairs = figures.best_elsewhere(metric, is_pair if base == BEST else is_pair & figures.involves(base))
        paired[at] = figures.taken(metric, pairs)
        favourites.append(figures.usual(pairs))
        if base == BEST:
            alone[at] = figures.taken(metric, figures.best_elsewhere(metric, ~is_pair))
            continue
        alone[at] = figures.values[metric][position[base]]
        if pairs is not None:
            others = [position[b[pair] if a[pair] == base else a[pair]] for pair in pairs]
            partner[at] = figures.taken(metric, np.array(others))

    gains = sign(metric) * (paired - alone)
    wins, losses = (gains > 0).sum(axis=1), (gains < 0).sum(axis=1)
    p_sign = np.minimum(2 * bdtr(np.minimum(wins, losses), wins + losses, 0.5), 1.0)
    tests = pd.DataFrame({"wins": wins, "losses": losses, "p_value": p_sign, "p_wilcoxon": wilcoxons(gains)})
    tests = tests[~np.isnan(gains).any(axis=1)]
    return pd.DataFrame(
        {
            "base": bases,
            "metric": metric,
            "n_datasets": figures.n_datasets,
            "usual_pair": favourites,
            "alone": alone.mean(axis=1),
            "paired": paired.mean(axis=1),
            "partner_alone": partner.mean(axis=1),
            **with_interval("gain", gains),
            **with_interval("gain_over_partner", sign(metric) * (paired - partner)),
        }
    ).join(tests.assign(p_holm=holm(tests["p_wilcoxon"])))


def challenges(figures: Figures) -> pd.DataFrame:
    """The rows of `index_challenges`. A dataset's rival is the best on all the other datasets.

    The challengers are `expected_ari`, `stability`, `gap` and the user's own. All their tests are one family.

    Where rivals nearly tie, leaving a dataset out favours one that does badly on it. So to count as better,
    a challenger must also beat the rival that is best in hindsight.
    """
    is_challenger = ~figures.is_pair & ~np.isin(figures.names, expand_names("all"))
    is_rival = figures.has_figures & ~figures.involves(*figures.names[is_challenger])
    rivals = {"best index": is_rival & ~figures.is_pair, "best pair": is_rival & figures.is_pair}
    rows, gains, gains_in_hindsight = [], [], []
    for at, metric, rival in product(np.flatnonzero(is_challenger & figures.has_figures), METRICS, rivals):
        if (chosen := figures.best_elsewhere(metric, rivals[rival])) is None:
            continue
        values, theirs, better = figures.values[metric], figures.taken(metric, chosen), sign(metric)
        best = values[rivals[rival]][(better * values[rivals[rival]]).mean(axis=1).argmax()]
        gains.append(better * (values[at] - theirs))
        gains_in_hindsight.append(better * (values[at] - best))
        rows.append(
            {
                "challenger": figures.names[at],
                "metric": metric,
                "rival": rival,
                "usual_rival": figures.usual(chosen),
                "n_datasets": figures.n_datasets,
                "mean": values[at].mean(),
                "rival_mean": theirs.mean(),
                "rival_in_hindsight": best.mean(),
            }
        )
    if figures.n_datasets < 2 or not rows:
        return pd.DataFrame()
    matrix, in_hindsight = np.array(gains), np.array(gains_in_hindsight)
    p_values = wilcoxons(matrix)
    table = pd.DataFrame(rows).assign(
        **with_interval("gain", matrix),
        wins=(matrix > 0).sum(axis=1),
        losses=(matrix < 0).sum(axis=1),
        p_wilcoxon=p_values,
        p_holm=holm(p_values),
        p_hindsight=holm(wilcoxons(in_hindsight)),
    )
    verdict = verdicts(table.gain, table.gain_low, table.gain_high, table.p_holm)
    is_confirmed = verdicts(*mean_intervals(in_hindsight), table.p_hindsight) > 0
    return table.assign(verdict=np.where((verdict > 0) & ~is_confirmed, 0, verdict))
