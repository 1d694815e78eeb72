"""The pairs of rows, and the single rows, that are most worth asking about."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

from dcluster.data.tables.sampling import sample_rows
from dcluster.parallel import one_native_thread
from dcluster.selection.answers.answers import Answer, Answers
from dcluster.selection.answers.groups import MOST_DISPUTED, MOST_GROUPS
from dcluster.selection.choice.learners import MANY_CLUSTERS
from dcluster.selection.choice.posterior import Posterior
from dcluster.selection.limits import Limits
from dcluster.selection.pool.pool import COMPARED_ROWS, Pool
from dcluster.selection.questions.committee import disputed_pairs
from dcluster.selection.questions.comparisons import Comparisons
from dcluster.selection.questions.cuts import inner_rows, neighbour_purity, splitting_pair
from dcluster.selection.questions.guesses import Guesser, Guesses

_SHORTLIST = 150  # the random rows among which the next one is picked
_FIRST_ROWS = 6  # these come from unexplored clusters
_RANDOM_PAIR_PERIOD = 2
_FAR_FROM_ALL = 0.6  # if the known groups cover less of the data than this, many more are to come
_UNLIKELY = 0.04  # an answer is suspect if the other answers give it a lower probability than this
_FEWEST_MEMBERS = 4  # a group needs this many rows before one of them can look misplaced


@dataclass(frozen=True, eq=False)
class Questions:
    """Picks questions about a pool's rows: all of them, or just the `allowed` ones.

    A question depends on the answers and the seed, and on nothing else.
    """

    pool: Pool
    limits: Limits
    seed: int
    allowed: np.ndarray | None = None

    @one_native_thread()
    def pair(self, answers: Answers) -> tuple[int, int] | None:
        """The pair to ask about next, or None if none is open."""
        known, skipped = answers.constraints, answers.unsure(2)
        rng = np.random.default_rng([self.seed, len(known), len(skipped)])
        posterior = Posterior(self.pool, known, limits=self.limits, seed=self.seed, learns=False)
        if self._has_many_classes(answers, posterior):
            rows = self._rows
            if self.pool.kind.is_embedding:
                rows = inner_rows(rows, posterior.weights @ self._purity)
            pair = splitting_pair(self.pool, posterior.weights, rows, known, skipped, rng)
        else:
            pair = self._comparison(answers, rng)
        if pair:
            return pair
        found = disputed_pairs(self.pool, posterior, self._rows, known, skipped, np.zeros(1, bool), rng)
        return next(((a, b) for a, b in found.tolist()), None)

    @one_native_thread()
    def pairs(self, answers: Answers, count: int) -> np.ndarray:
        """Up to `count` open pairs, (count, 2), that can be answered in any order."""
        if count == 1:
            return np.array([self.pair(answers) or ()], np.intp).reshape(-1, 2)
        known, rng = answers.constraints, np.random.default_rng([self.seed, len(answers.constraints)])
        posterior = Posterior(self.pool, known, limits=self.limits, seed=self.seed)
        # Until something is learned, all candidates may be far off, so some pairs are random. That helps
        # where the clearest clusters are not the classes.
        at_random = ((len(known) + np.arange(count) + 1) % _RANDOM_PAIR_PERIOD == 0) & (not posterior.learned)
        return disputed_pairs(self.pool, posterior, self._rows, known, answers.unsure(2), at_random, rng)

    @one_native_thread()
    def row(self, answers: Answers) -> int | None:
        """A row to put into a group, or None if none is left. One that looks misplaced is asked twice."""
        skipped = np.array(answers.unsure(1), np.intp).ravel()
        taken = np.concatenate([skipped, *answers.groups.values()])
        row, _, guesses = self._fresh_row(answers, taken, np.random.default_rng([self.seed, len(taken)]))
        times = Counter(rows for rows, _ in answers.steps)
        again = (each.rows[0] for _, each in _misplaced(answers, guesses) if times[each.rows] == 1)
        return next(again, row)

    @one_native_thread()
    def likely_groups(self, answers: Answers, row: int) -> list[Hashable]:
        """The names of the groups, the likeliest for that row first."""
        if len(names := [*answers.groups]) < 2:
            return names
        guess = self._guesser.guess(answers.known_groups, np.array([row]), np.random.default_rng(self.seed))
        return [names[i] for i in np.argsort(-guess.asked[0, : len(names)], kind="stable")]

    @one_native_thread()
    def doubtful(self, answers: Answers) -> list[Answer]:
        """The answers and constraints that the others make unlikely, the least likely first."""
        groups, pairs = answers.known_groups, answers.pairs
        if len(pairs) > MOST_DISPUTED or groups.n_groups > MOST_GROUPS:
            return []
        kinds = {True: pairs.must_link, False: pairs.cannot_link}
        said = {(a, b): same for same, each in kinds.items() for a, b in each.tolist()}
        contradicted = [(a, b) for a, b in groups.contradicted.tolist() if (a, b) in said]
        found = [(0.0, Answer(pair, said[pair])) for pair in contradicted]
        if groups.n_groups > 1 and np.count_nonzero(groups.classes >= 0) >= _FEWEST_MEMBERS * groups.n_groups:
            guesses = self._guesser.guess(groups, np.empty(0, np.intp), np.random.default_rng(self.seed))
            found += [*_misplaced(answers, guesses), *_unlikely_pairs(answers, said, guesses)]
        return [*dict.fromkeys(answer for _, answer in sorted(found, key=lambda each: each[0]))]

    def _has_many_classes(self, answers: Answers, posterior: Posterior) -> bool:
        groups = answers.known_groups
        expected = np.exp(-posterior.weights @ np.log(self.pool.shares))
        return expected > MANY_CLUSTERS or (
            groups.n_groups >= MANY_CLUSTERS and groups.completeness < _FAR_FROM_ALL
        )

    def _comparison(self, answers: Answers, rng: np.random.Generator) -> tuple[int, int] | None:
        groups, skipped = answers.known_groups, answers.unsure(2)
        taken = np.union1d(groups.rows, np.array(skipped, np.intp))
        row, guess, guesses = self._fresh_row(answers, taken, rng)
        if guesses is None:
            other = None if row is None else self._fresh_row(answers, np.append(taken, row), rng)[0]
            return None if row is None or other is None else (min(row, other), max(row, other))
        named = np.concatenate([np.empty(0, np.intp), *answers.groups.values()])
        comparisons = Comparisons(groups, guesses.known, skipped, named)
        return next(comparisons.pending(), None if row is None else comparisons.opening(row, guess))

    def _fresh_row(
        self, answers: Answers, taken: np.ndarray, rng: np.random.Generator
    ) -> tuple[int | None, np.ndarray, Guesses | None]:
        """The most ambiguous row that is not `taken`, its probabilities of the groups, and all guesses.

        To find the groups, the first rows come from the largest unexplored cluster.
        """
        groups, free = answers.known_groups, np.setdiff1d(self._rows, taken)
        shortlist, weights = rng.permutation(free)[:_SHORTLIST], softmax(self.pool.log_prior)
        explores = len(taken) < _FIRST_ROWS or groups.n_groups < 2
        guesses = self._guesser.guess(groups, shortlist, rng) if groups.n_groups else None
        if not len(free):
            return None, np.empty(0), guesses
        if explores or guesses is None:
            weights = weights if guesses is None else (weights + guesses.weights) / 2
            best = self._guesser.unexplored(shortlist, taken, weights).argmax()
        else:
            likeliest = np.sort(guesses.asked, axis=1)
            best = (likeliest[:, -1] - likeliest[:, -2]).argmin()
        return int(shortlist[best]), np.empty(0) if guesses is None else guesses.asked[best], guesses

    @cached_property
    def _guesser(self) -> Guesser:
        return Guesser(self.pool)

    @cached_property
    def _purity(self) -> np.ndarray:
        return neighbour_purity(self.pool, self._rows)

    @cached_property
    def _rows(self) -> np.ndarray:
        if self.allowed is None or len(self.allowed) == self.pool.n_rows:
            return self.pool.compared_rows
        shared = np.intersect1d(self.pool.compared_rows, self.allowed)
        is_enough = 2 * len(shared) > len(self.pool.compared_rows)
        return shared if is_enough else self.allowed[sample_rows(len(self.allowed), COMPARED_ROWS)]


def _misplaced(answers: Answers, guesses: Guesses | None) -> list[tuple[float, Answer]]:
    """The rows that are unlikely to be in their named groups, with that chance."""
    found = []
    for group, (name, rows) in enumerate(answers.groups.items()):
        if guesses and len(rows) >= _FEWEST_MEMBERS:
            chances = guesses.known[answers.known_groups.rows.searchsorted(rows), group]
            found += [
                (chances[i], Answer((int(rows[i]),), name)) for i in np.flatnonzero(chances < _UNLIKELY)
            ]
    return found


def _unlikely_pairs(
    answers: Answers, said: dict[tuple[int, int], bool], guesses: Guesses
) -> list[tuple[float, Answer]]:
    """The answered pairs whose rows suggest the opposite answer, each with its probability."""
    ends = guesses.known[answers.known_groups.rows.searchsorted(np.array([*said], np.intp).reshape(-1, 2))]
    together = (ends[:, 0] * ends[:, 1]).sum(axis=1)
    chances = np.where([*said.values()], together, 1 - together)
    unlikely = zip(chances.tolist(), said.items(), strict=True)
    return [(chance, Answer(*each)) for chance, each in unlikely if chance < 2 * _UNLIKELY]
