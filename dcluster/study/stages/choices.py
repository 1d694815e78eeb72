"""Choosing from each dataset's pool: what is expected of the candidates unaided, then the choices."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from dcluster.algorithms.choice.choose import Choice, choose
from dcluster.algorithms.choice.pool import Fits, Pool
from dcluster.data import ConstraintSet, redact
from dcluster.grid.clock import Stopwatch
from dcluster.grid.units import Failure, Rows, Unit
from dcluster.hashing import derive_seed
from dcluster.measures.unaided import expected_ari
from dcluster.study.inputs import Arrays
from dcluster.study.stages.candidates import candidates, fitted_pools
from dcluster.study.stages.context import Context
from dcluster.study.stages.fits import outcome_rows
from dcluster.study.stages.overlap import failed_value_rows, value_rows

if TYPE_CHECKING:
    from dcluster.study.cells import Cell

SETS_PER_UNIT = 4
PROFILE_FEATURES = 20
BYTES_PER_LINK = 300


@dataclass(frozen=True, kw_only=True)
class Rate(Unit):
    """The ARI that each fit of a pool can expect, judged with no constraints."""

    cell: str
    names: list[str]
    algorithms: list[str]
    labels: np.ndarray
    seed: int

    def step(self, prepared: Arrays, index: int) -> Rows:
        expected = expected_ari(prepared.view("minmax"), self.labels, self.algorithms, seed=self.seed)
        return value_rows(self.cell, dict(zip(self.names, expected, strict=True)))

    def failed(self, index: int, failure: Failure) -> Rows:
        return failed_value_rows(self.cell, self.names[0], failure)


@dataclass(frozen=True, kw_only=True)
class Choose(Unit):
    """A choice for each of some constraint sets, by their cells. `described` says what each candidate is."""

    sets: list[tuple[str, ConstraintSet]]
    fits: Fits
    described: list[dict[str, Any]]
    n_clusters: int | None
    seed: int
    target: str | None
    problem: str | None

    @property
    def steps(self) -> int:
        return len(self.sets)

    def prepare(self, data: Arrays) -> tuple[Arrays, Pool]:
        if self.problem:
            raise ValueError(self.problem)
        return data, self.fits.pool(data.X)

    def step(self, prepared: tuple[Arrays, Pool], index: int) -> Rows:
        (data, pool), (cell, pairs), stopwatch = prepared, self.sets[index], Stopwatch()
        choice = choose(pool, pairs, n_clusters=self.n_clusters, seed=derive_seed(self.seed, pairs.digest))
        summary = {
            "method": "consensus" if choice.is_blend else "single",
            "n_candidates": len(choice.weights),
            "n_moved": choice.n_moved,
            "confidence": float(choice.weights @ choice.similarities),
        }
        rows: dict[str, Iterable[dict[str, Any]]] = {
            "choice_values": [summary],
            "cell_values": [{"name": "mistakes", "value": choice.mistakes, "status": "ok"}],
            "rank_values": self._ranking(choice, pairs),
            "profile_values": _profiles(data.X, choice.labels),
        }
        return {
            **outcome_rows(cell, choice.labels, self.target, data.y, seconds=stopwatch.seconds()),
            **{table: [row | {"cell": cell} for row in each] for table, each in rows.items()},
        }

    def failed(self, index: int, failure: Failure) -> Rows:
        row = {"status": failure.status, "message": redact(failure.message), "seconds": failure.seconds}
        return {"outcomes": [{"cell": self.sets[index][0], **row}]}

    def _ranking(self, choice: Choice, pairs: ConstraintSet) -> Iterator[dict[str, Any]]:
        described = [
            each | {"n_clusters": int(labels.max()) + 1}
            for each, labels in zip(self.described, self.fits.labels, strict=True)
        ]
        described += [
            {
                "algorithm": each.algorithm,
                "params": json.dumps(each.params, sort_keys=True),
                "view": each.view,
                "n_clusters": each.params["n_clusters"],
            }
            for each in choice.learned
        ]
        has_both = len(pairs.must_link) and len(pairs.cannot_link)
        for rank, i in enumerate(np.argsort(-choice.weights, kind="stable"), 1):
            yield described[i] | {
                "rank": rank,
                "score": float(choice.scores[i]),
                "weight": float(choice.weights[i]),
                "satisfied": int(choice.satisfied[i]) if len(pairs) else None,
                "violated": choice.n_judging - int(choice.satisfied[i]) if len(pairs) else None,
                "agreement": float(choice.agreements[i]) if has_both else None,
                "similarity": float(choice.similarities[i]),
            }


def _profiles(X: np.ndarray, labels: np.ndarray) -> Iterator[dict[str, Any]]:
    """For each cluster, the features whose means differ most from those of all rows."""
    overall, deviation = X.mean(axis=0), X.std(axis=0)
    for cluster in range(labels.max() + 1):
        members = X[labels == cluster]
        means = members.mean(axis=0)
        effects = (means - overall) / np.where(deviation > 0, deviation, 1.0)
        for j in np.argsort(-np.abs(effects), kind="stable")[:PROFILE_FEATURES]:
            yield {
                "cluster": cluster,
                "n_rows": len(members),
                "position": int(j),
                "mean": means[j],
                "overall_mean": overall[j],
                "effect": effects[j],
            }


def is_essential(cell: "Cell") -> bool:
    """Whether it is one of the few quick fits that are made whatever the time budget."""
    return cell.entry.algorithm.name == "kmeans" and cell.view == "standard"


def rating_units(context: Context) -> Iterator[Unit]:
    """A rating that failed is always attempted again, since no choice is made without one."""
    plan, labelings = context.plan, context.labelings()
    settled = replace(context, retry_failed=True).settled_cells("cell_values")
    sources = {plan.rating_cell(plan.inputs[name], labelings): plan.inputs[name] for name in plan.pools}
    for source, cells, labels in fitted_pools(
        context, [sources[key] for key in sources if key not in settled]
    ):
        if cells:
            yield Rate(
                data=source.name,
                seconds=2.0,
                nbytes=labels.nbytes,
                cell=plan.rating_cell(source, labelings),
                names=[cell.key for cell in cells],
                algorithms=[cell.entry.algorithm.name for cell in cells],
                labels=labels,
                seed=derive_seed(plan.job.settings.seed),
            )


def choice_units(context: Context) -> Iterator[Unit]:
    """A choice that failed is always attempted again: it is what the run is for."""
    plan, labelings = context.plan, context.labelings()
    claimed, to_do = set(labelings), {}
    for name, source in plan.inputs.items():
        if sets := {cell: pairs for _, pairs, cell in plan.choices(source, labelings) if cell not in claimed}:
            claimed.update(sets)
            to_do[name] = list(sets.items())
    for found in candidates(context, [plan.inputs[name] for name in to_do]):
        source = found.source
        described = [
            {
                "member": cell.key,
                "algorithm": cell.entry.algorithm.name,
                "params": json.dumps(cell.params, sort_keys=True),
                "view": cell.view,
            }
            for cell in found.cells
        ]
        for start in range(0, len(to_do[source.name]), SETS_PER_UNIT):
            some = to_do[source.name][start : start + SETS_PER_UNIT]
            n_links = max(len(pairs) for _, pairs in some)
            yield Choose(
                data=source.name,
                seconds=len(some) * (1 + 2e-5 * len(source.dataset.X) + 3e-5 * n_links),
                memory=found.memory + BYTES_PER_LINK * n_links,
                timeout=plan.job.settings.timeout,
                nbytes=found.fits.labels.nbytes,
                sets=some,
                fits=found.fits,
                described=described,
                n_clusters=plan.n_clusters,
                seed=plan.job.settings.seed,
                target=source.dataset.target_hash,
                problem=found.problem,
            )
