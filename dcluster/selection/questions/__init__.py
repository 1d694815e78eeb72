"""The pairs of rows, and the single rows, that are most worth asking about."""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, combinations, islice

import numpy as np

from dcluster.algorithms.hierarchical.dendrogram import components
from dcluster.data.tables.sampling import sample_rows
from dcluster.parallel import one_native_thread
from dcluster.selection.answers.answers import Answer, Answers
from dcluster.selection.answers.groups import MOST_DISPUTED
from dcluster.selection.choice.basis import Basis
from dcluster.selection.choice.posterior import QUICK, THOROUGH, Effort, Posterior
from dcluster.selection.limits import Limits
from dcluster.selection.pool.pool import COMPARED_ROWS, Pool
from dcluster.selection.questions.doubts import misplaced, unlikely_pairs
from dcluster.selection.questions.worth import REFUTED, comparisons

_MOST_PAIRED = 300  # rows whose pairs are all offered once no comparison is left


@dataclass(frozen=True, eq=False)
class Questions:
    """Picks questions about a pool's rows: all of them, or just the `allowed` ones.

    A question depends on the answers and the seed, and on nothing else.
    """

    pool: Pool
    limits: Limits
    seed: int
    allowed: np.ndarray | None = None
    _last: list[tuple[Answers, Effort, Posterior]] = field(default_factory=list, init=False)

    def pair(self, answers: Answers) -> tuple[int, int] | None:
        """The pair to ask about next, or None if none is open."""
        return next(((a, b) for a, b in self.pairs(answers, 1).tolist()), None)

    @one_native_thread()
    def pairs(self, answers: Answers, count: int) -> np.ndarray:
        """Up to `count` open pairs, (count, 2), that can be answered in any order."""
        pairs = self._open_pairs(answers, self._posterior(answers, QUICK if count == 1 else THOROUGH))
        return np.array([*islice(pairs, count)], np.intp).reshape(-1, 2)

    @one_native_thread()
    def row(self, answers: Answers) -> int | None:
        """A row to put into a group, or None if none is left.

        One that looks misplaced is asked twice, unless such checks have mostly confirmed the first answer.
        """
        posterior, times = self._posterior(answers), Counter(rows for rows, _ in answers.steps)
        n_confirmed = len(answers.steps) - len({*answers.steps})
        n_changed = len({*answers.steps}) - len(times)
        doubted = misplaced(answers, posterior.draws, self.pool) if n_confirmed <= 1 + 2 * n_changed else ()
        again = (each.rows[0] for _, each in doubted if times[each.rows] == 1)
        return next(chain(again, self._open_rows(answers, posterior)), None)

    @one_native_thread()
    def likely_groups(self, answers: Answers, row: int) -> list[Hashable]:
        """The names of the groups, the likeliest for that row first."""
        if len(names := [*answers.groups]) < 2:
            return names
        draws = self._posterior(answers).draws
        graph = draws.graph.including(np.array([row]), self.pool)
        node = graph.nodes(np.array([row]))[0]
        own, near = draws.labels[:, node : node + 1].ravel(), draws.labels[:, graph.parents[node]].ravel()
        votes = [np.bincount(each, minlength=len(names))[: len(names)] for each in (near, own)]
        return [names[i] for i in np.lexsort(-np.array(votes))]

    @one_native_thread()
    def doubtful(self, answers: Answers) -> list[Answer]:
        """The answers and constraints that the others make unlikely, the least likely first."""
        if len(answers.pairs) > MOST_DISPUTED or not len(answers.constraints):
            return []
        draws = self._posterior(answers).draws
        found = misplaced(answers, draws, self.pool) + unlikely_pairs(answers, draws, self.pool)
        return [answer for _, answer in sorted(found, key=lambda each: each[0])]

    def _open_rows(self, answers: Answers, posterior: Posterior) -> Iterator[int]:
        rows = posterior.graph.rows
        taken = np.concatenate([np.array(answers.unsure(1), np.intp).ravel(), *answers.groups.values()])
        is_allowed = self._is_allowed(rows)
        is_open = is_allowed & ~np.isin(rows, taken)
        for node, _ in comparisons(posterior, is_allowed, is_naming=True) if is_open.any() else ():
            if is_open[node]:
                is_open[node] = False
                yield int(rows[node])

    def _open_pairs(self, answers: Answers, posterior: Posterior) -> Iterator[tuple[int, int]]:
        """Pairs whose answer the others do not imply, or imply only through a doubtful one.

        One "unsure" ends the comparisons of both its rows.
        """
        rows, known, skipped = posterior.graph.rows, answers.constraints, answers.unsure(2)
        is_allowed = self._is_allowed(rows)
        is_sure = is_allowed & ~np.isin(rows, skipped)
        chains = components(known.must_link, self.pool.n_rows)
        asked = {*map(tuple, known.stacked[0].tolist()), *skipped}
        apart = {*map(frozenset, chains[known.cannot_link].tolist())}
        offered = {frozenset(chains[[*pair]].tolist()) for pair in skipped}
        compared = comparisons(posterior, is_sure, is_naming=False) if is_sure.any() else ()
        others = combinations(np.flatnonzero(is_allowed)[:_MOST_PAIRED], 2)
        for node, partners in chain(
            ((a, own[is_sure[own]]) for a, own in compared), ((a, np.array([b])) for a, b in others)
        ):
            for partner in partners:
                a, b = sorted(rows[[node, partner]].tolist())
                both = frozenset(chains[[a, b]].tolist())
                if a == b or (a, b) in asked or both in offered:
                    continue
                is_joined, drawn = len(both) == 1, posterior.draws.labels
                denied = np.mean((drawn[:, node] == drawn[:, partner]) != is_joined)
                if not (is_joined or both in apart) or denied > REFUTED:
                    offered.add(both)
                    yield a, b
                break

    def _posterior(self, answers: Answers, effort: Effort = QUICK) -> Posterior:
        """The last one is kept, since one question needs it several times."""
        for before, own, posterior in self._last[-1:]:
            if own == effort and [*before.groups] == [*answers.groups] and before.says_the_same(answers):
                return posterior
        named = [*answers.groups.values()]
        posterior = Posterior(
            self.pool,
            answers.constraints,
            named,
            limits=self.limits,
            seed=self.seed,
            effort=effort,
            also=self._also,
        )
        self._last[:] = [(answers, effort, posterior)]
        return posterior

    def _is_allowed(self, rows: np.ndarray) -> np.ndarray:
        return np.ones(len(rows), bool) if self.allowed is None else np.isin(rows, self.allowed)

    @cached_property
    def _also(self) -> np.ndarray | None:
        """Some allowed rows, if the parent graph has few."""
        if (
            self.allowed is None
            or self._is_allowed(self.pool.derived(Basis).graph.rows).sum() > COMPARED_ROWS / 2
        ):
            return None
        return self.allowed[sample_rows(len(self.allowed), COMPARED_ROWS)]
