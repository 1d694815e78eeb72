"""A dataset's constraint sets: read from its files, or drawn from its classes."""

import math
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import product
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np

from dcluster.data import NOISE, ConstraintSet, read_constraints, redact, sample_constraints
from dcluster.data.labels.constraints import NO_CONSTRAINTS
from dcluster.hashing import array_digest, derive_seed, digest
from dcluster.preprocess import Dataset
from dcluster.study.job.schema import Sampling

RANDOM, FILE, SUGGESTED = "random", "file", "suggested"


class OwnFit(NamedTuple):
    """The clustering that a question strategy made from its own answers, or its failure."""

    cell: str
    algorithm: str
    params: dict[str, Any]
    changed: list[str]
    view: str
    seed: int


@dataclass(frozen=True, eq=False)
class PlannedSet:
    """A constraint set with its place in a job. The table `constraint_sets` explains most attributes.

    Attributes:
        origin: A hash of how the set was made. It depends on neither its number nor the job's other sets.
        numbered: Whether its fits' ids derive from its number, as in older folders, and not from `origin`.
        held_out: The rows that no constraint of the set may name, ascending, if the job holds any out.
        own_fit: The clustering by the strategy that asked. If there is one, no other method gets the set.
    """

    constraints: ConstraintSet
    number: int = 0
    origin: str | None = None
    numbered: bool = False
    source: str = FILE
    file: str | None = None
    size: int | None = None
    wrong: float | None = None
    draw: int | None = None
    held_out: np.ndarray | None = None
    own_fit: OwnFit | None = None
    n_named: int | None = None
    n_pairs: int | None = None

    @property
    def tag(self) -> int | str:
        """The part of a `fit_id` that tells this set from the dataset's others."""
        return self.number if self.numbered or self.origin is None else self.origin

    def split(self, target: str | None) -> str | None:
        """A hash of the held-out rows and their classes, or None if no row is held out."""
        return None if self.held_out is None else digest(target, array_digest(self.held_out))


@dataclass(frozen=True)
class Draw:
    """One of the sets that `[constraints]` asks of a dataset, before its pairs are chosen.

    Sets that differ only in their source or their wrong share have the same seed and held-out rows.

    Attributes:
        rng: The generator that picked the held-out rows. It goes on to pick the wrong answers.
    """

    planned: PlannedSet
    size: int
    wrong: float
    seed: int
    rng: np.random.Generator

    def askable(self, y: Any) -> Any:
        """The classes, with the held-out rows set to -1, so that no pair is drawn from them."""
        if self.planned.held_out is not None:
            y = np.array(y)
            y[self.planned.held_out] = NOISE
        return y

    def reversed_links(self, count: int) -> np.ndarray:
        """A mask of the answers to flip. Those flipped at a low error rate are flipped at a higher too."""
        return deepcopy(self.rng).permutation(count) < round(self.wrong * count)


def draws(dataset: Dataset, sampling: Sampling, job_seed: int, source: str) -> Iterator[Draw]:
    for wrong, size, draw in product(sorted(sampling.wrong), sorted(sampling.size), range(sampling.sets)):
        seed = derive_seed(job_seed, dataset.data_hash, size, draw)
        n_rows, rng, held_out = len(dataset.X), np.random.default_rng(derive_seed(seed)), None
        if sampling.held_out:
            held_out = np.sort(rng.permutation(n_rows)[: math.ceil(sampling.held_out * n_rows)])
        origin = digest(source, job_seed, size, wrong, draw, sampling.held_out)
        about: dict[str, Any] = {"source": source, "size": size, "wrong": wrong, "draw": draw}
        planned = PlannedSet(NO_CONSTRAINTS, origin=origin, held_out=held_out, **about)
        yield Draw(planned, size, wrong, seed, rng)


def random_sets(dataset: Dataset, sampling: Sampling, job_seed: int) -> Iterator[PlannedSet]:
    for draw in draws(dataset, sampling, job_seed, RANDOM):
        right = sample_constraints(draw.askable(dataset.y), draw.size, draw.seed)
        pairs = np.concatenate([right.must_link, right.cannot_link])
        must = (np.arange(len(pairs)) < len(right.must_link)) ^ draw.reversed_links(len(pairs))
        yield replace(draw.planned, constraints=ConstraintSet(pairs[must], pairs[~must]))


def file_sets(dataset: Dataset, files: list[str], *, holds_out: bool) -> Iterator[PlannedSet]:
    """Yield a constraint set for each file. With `holds_out`, the rows that it does not name are held out."""
    names = [PurePath(redact(file)).name for file in files]
    for file, name in zip(files, names, strict=True):
        pairs = read_constraints(file, dataset.rows())
        name = name if names.count(name) == 1 else redact(file)
        planned = PlannedSet(pairs, origin=digest(FILE, name), file=name, size=len(pairs))
        if holds_out and dataset.y is not None:
            rest = np.setdiff1d(np.arange(len(dataset.X)), np.vstack([pairs.must_link, pairs.cannot_link]))
            planned = replace(planned, held_out=rest if len(rest) > 1 else None)
        yield planned
