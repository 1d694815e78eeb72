"""A Markov chain over partitions. It also learns how far to trust the guide, distances and answers."""

from typing import NamedTuple

import numpy as np

from dcluster.jit import inline, kernel
from dcluster.selection.choice.likelihood import MISTAKES
from dcluster.selection.choice.local.evidence import Evidence
from dcluster.selection.choice.local.gibbs import followers, sweep
from dcluster.selection.choice.local.prior import Prior


class Rates(NamedTuple):
    """For each rate, the values that it can take, over their prior probabilities.

    Attributes:
        fidelity: The chance that a node obeys the guide.
        jumping: The chance that it follows any earlier node, however far.
        mistakes: The chance that an answer is wrong.
        factors: What multiplies the odds of starting a cluster. Hubs have one factor, and rows another.
    """

    fidelity: np.ndarray
    jumping: np.ndarray
    mistakes: np.ndarray
    factors: np.ndarray


_LOG_FACTORS = np.arange(-8.0, 6.1)
RATES = Rates(
    fidelity=np.array([[0.1, 0.4, 0.7, 0.9, 0.99], [0.15, 0.2, 0.25, 0.2, 0.2]]),
    jumping=np.array([[0.003, 0.02, 0.1, 0.3], [0.3, 0.4, 0.2, 0.1]]),
    mistakes=MISTAKES,
    factors=np.exp([_LOG_FACTORS, -((_LOG_FACTORS / 1.5) ** 2) / 2]),
)

_BURN_IN, _ANNEALED, _THINNING = 16, 10, 2  # sweeps


@kernel()
def run_chain(
    prior: Prior, evidence: Evidence, rates: Rates, n_draws: int, seed: int
) -> tuple[np.ndarray, np.ndarray, float, float]:
    """Start from the guide, let the answers count more from sweep to sweep, and then draw.

    The nodes of `evidence` count the hubs too.

    Returns:
        The labels as (draws, nodes), where a named group's cluster has the group's number; each node's mean
        number of followers; the mean fidelity; and the mean share of the answers that are violated.
    """
    np.random.seed(seed)  # noqa: NPY002 (in compiled code it is this thread's own generator)
    hubs, size = prior.n_hubs, len(prior.odds)
    parents, labels, odds = prior.leads[:, 0].copy(), np.zeros(size, np.int32), np.zeros(size)
    for node in range(size):
        odds[node] = _odds(prior, node, 1.0)
        parents[node] = node if node < hubs else parents[node]
        labels[node] = evidence.n_groups + node if node < hubs else labels[parents[node]]
    fidelity, jumping, mistakes = _drawn(rates.fidelity, np.zeros(rates.fidelity.shape[1])), 0.02, 0.01
    drawn, mass, fidelities, shares = np.zeros((n_draws, size - hubs), np.int32), np.zeros(size), 0.0, 0.0
    for step in range(1, _BURN_IN + n_draws * _THINNING + 1):
        strength = min(1, step / _ANNEALED) * np.log((1 - mistakes) / mistakes)
        ways = sweep(prior, odds, evidence, (fidelity, jumping, strength), step <= _ANNEALED, parents, labels)
        if step % _THINNING:
            continue
        fidelity = _drawn(
            rates.fidelity,
            _following(ways[hubs:], rates.fidelity[0], np.full(rates.fidelity.shape[1], jumping)),
        )
        jumping = _drawn(
            rates.jumping,
            _following(ways[hubs:], np.full(rates.jumping.shape[1], fidelity), rates.jumping[0]),
        )
        for start, stop in ((1, hubs), (hubs, size)):
            factor = _drawn(rates.factors, _starting(ways, prior, start, stop, rates.factors[0]))
            for node in range(start, stop):
                odds[node] = _odds(prior, node, factor)
        wrong, total = _violated(evidence, labels)
        if step >= _ANNEALED:
            mistakes = _drawn(rates.mistakes, _erring(wrong, total, rates.mistakes[0]))
        if step > _BURN_IN:
            below = followers(parents, np.ones(size, np.int64))
            for node in range(size):
                mass[node] += below[node] / n_draws
            for node in range(hubs, size):
                drawn[(step - _BURN_IN) // _THINNING - 1, node - hubs] = labels[node]
            fidelities, shares = fidelities + fidelity / n_draws, shares + wrong / max(total, 1) / n_draws
    return drawn, mass, fidelities, shares


@kernel()
def _following(ways: np.ndarray, fidelity: np.ndarray, jumping: np.ndarray) -> np.ndarray:
    """The log likelihood of the clusters that nodes followed others into, for each pair of the two rates."""
    logs = np.zeros(len(fidelity))
    for node in range(len(ways)):
        for i in range(len(logs) if ways[node, 2] > 0 else 0):
            local = ways[node, 0] + fidelity[i] * ways[node, 1]
            logs[i] += np.log((1 - jumping[i]) * local + jumping[i] * ways[node, 2])
    return logs


@inline
def _odds(prior: Prior, node: int, factor: float) -> float:
    return min(factor * prior.odds[node], prior.most_odds) + prior.novelty[node]


@kernel()
def _starting(ways: np.ndarray, prior: Prior, start: int, stop: int, factors: np.ndarray) -> np.ndarray:
    """The log likelihood of which of some nodes started a cluster, for each factor on their odds."""
    logs = np.zeros(len(factors))
    for node in range(start, stop):
        for i in range(len(logs) if ways[node, 2] else 0):
            odds = _odds(prior, node, factors[i])
            logs[i] -= np.log1p(odds) if odds > 0.01 else odds
            logs[i] += np.log(odds + 1e-300) if ways[node, 2] < 0 else 0
    return logs


@kernel()
def _violated(evidence: Evidence, labels: np.ndarray) -> tuple[float, float]:
    """How many answers the labels violate, and how many there are."""
    wrong = total = 0.0
    for i, node in enumerate(evidence.nodes):
        if evidence.weights[i]:
            wrong, total = wrong + (labels[node] != evidence.groups[i]), total + 1
        for link in range(evidence.starts[i], evidence.starts[i + 1]):
            is_together, sign = (
                labels[node] == labels[evidence.nodes[evidence.others[link]]],
                evidence.signs[link],
            )
            wrong, total = wrong + abs(sign) / 2 * (is_together != (sign > 0)), total + abs(sign) / 2
    return wrong, total


@kernel()
def _erring(wrong: float, total: float, mistakes: np.ndarray) -> np.ndarray:
    """The log likelihood of that many `wrong` answers, for each chance of one."""
    logs = np.zeros(len(mistakes))
    for i, rate in enumerate(mistakes):
        logs[i] = wrong * np.log(rate) + (total - wrong) * np.log1p(-rate)
    return logs


@kernel()
def _drawn(rate: np.ndarray, log_likelihoods: np.ndarray) -> float:
    """A value of the rate from its posterior, by the Gumbel-max trick."""
    best, value = -np.inf, rate[0, 0]
    for i in range(len(log_likelihoods)):
        score = np.log(rate[1, i]) + log_likelihoods[i] - np.log(-np.log(np.random.random()))  # noqa: NPY002
        if score > best:
            best, value = score, rate[0, i]
    return value
