"""What each special rule of `select` gains: python -m tests.benchmarks.ablation [--seeds N] [--out FOLDER]

Each rule is switched off in turn, and the change in ARI is measured. It needs DCLUSTER_DATA_DIR.
Answers are simulated from the classes. A run resumes from its folder, so use a new one when the code changes.
"""

import argparse
import json
import re
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

from dcluster.data import ConstraintSet, sample_constraints
from dcluster.hashing import array_digest, digest
from dcluster.measures.external import ari
from dcluster.parallel import one_native_thread
from dcluster.preprocess import as_dataset
from dcluster.selection.answers.answers import Answer, Answers
from dcluster.selection.choice.choose import Chooser
from dcluster.selection.kinds import VECTORS
from dcluster.selection.limits import Limits
from dcluster.selection.pool.candidates import candidate_fits
from dcluster.selection.pool.pool import Pool, RatedFits, ratings
from dcluster.selection.pool.threads import fit_on_threads
from dcluster.selection.questions import Questions
from dcluster.selection.views.geometry import Geometry
from dcluster.selection.views.views import Views
from tests.benchmarks import ablation_data

# Ways to answer: each takes the questions of a pool, the classes and a seed.


def no_answers(questions, y, seed):
    return Answers(len(y))


def random_pairs(questions, y, seed, count, wrong=0.0):
    drawn = sample_constraints(y, count, seed)
    pairs = np.vstack([drawn.must_link, drawn.cannot_link])
    same = (y[pairs[:, 0]] == y[pairs[:, 1]]) ^ (np.random.default_rng(seed).random(len(pairs)) < wrong)
    return Answers(len(y), ConstraintSet(pairs[same], pairs[~same]))


def asked_pairs(questions, y, seed, rounds, batch):
    answers = Answers(len(y))
    for _ in range(rounds):
        pairs = questions.pairs(answers, batch).tolist()
        answers = answers.then(*(Answer((a, b), bool(y[a] == y[b])) for a, b in pairs))
    return answers


def named_rows(questions, y, seed, count):
    answers = Answers(len(y))
    while len(answers.steps) < count and (row := questions.row(answers)) is not None:
        answers = answers.then(Answer((row,), int(y[row])))
    return answers


def some_classes(questions, y, seed):
    """Five labelled rows in each of half of the classes."""
    rng = np.random.default_rng(seed)
    classes = rng.permutation(y.max() + 1)[: max(2, y.max() // 2 + 1)].tolist()
    rows = {c: np.sort(rng.permutation(np.flatnonzero(y == c))[:5]) for c in classes if c in y}
    return Answers(len(y), labelled=rows)


TRIALS = {
    "none": no_answers,
    "few": partial(random_pairs, count=30),
    "many": partial(random_pairs, count=200),
    "wrong": partial(random_pairs, count=200, wrong=0.1),
    "asked": partial(asked_pairs, rounds=40, batch=1),
    "batches": partial(asked_pairs, rounds=2, batch=25),
    "named": partial(named_rows, count=25),
    "some": some_classes,
}


@dataclass(frozen=True)
class Rule:
    """A special rule, and how to switch it off.

    Attributes:
        stage: The first that it acts in: "pool", "rating", "asking" or "choosing".
            Only a rule of "asking" gets questions of its own. The others get the answers of the full method.
        off: Values for names under `dcluster.selection`, or a function that gives a context manager.
        groups: The groups of `ablation_data` that it can act on.
        trials: The ways to answer that it can act in.
    """

    name: str
    stage: str
    off: Mapping[str, object] | Callable
    groups: str
    trials: str

    @contextmanager
    def switched_off(self):
        """A name that no longer exists raises an AttributeError."""
        with ExitStack() as stack:
            if callable(self.off):
                stack.enter_context(self.off())
            else:
                for name, value in self.off.items():
                    stack.enter_context(patch(f"dcluster.selection.{name}", value))
            yield


def always(value):
    return lambda *_, **__: value


BROAD = "tables", "shapes", "large_shapes"  # these have many datasets, and get half of the seeds
EMBEDDED = "vectors texts"
SHARED = f"tables shapes counts mixed {EMBEDDED}"

# fmt: off
RULES = [
    Rule("Another pool for up to 3 features", "pool",
         {"kinds.grids.SPATIAL_FEATURES": 0}, "large_shapes", "none many"),
    Rule("Well-separated groups count", "rating",
         {"pool.rating.with_small_groups": lambda expected, *_: expected}, "hundreds", "none many"),
    Rule("Skewed tables are rated twice", "pool",
         {"views.traits.has_long_tails": always(False)}, "skewed_tables long_tails", "none"),
    Rule("The second rating must reach 0.6", "rating",
         {"pool.rating.PLAIN": 0}, "skewed_tables long_tails", "none"),
    Rule("Modularity counts", "rating",
         {"pool.rating.stability.MODULARITY_POWER": 0}, EMBEDDED, "none few many"),
    Rule("Modularity has the power 1/6, not 1", "rating",
         {"pool.rating.stability.MODULARITY_POWER": 1}, EMBEDDED, "none few many"),
    Rule("The leader yields to its twin", "rating",
         {"pool.pool.RatedFits._twin_with_rule": always(None)}, "many_rows", "none"),
    Rule("Vectors: the pool keeps a share", "choosing",
         lambda: patch.dict(vars(VECTORS), most_learned=1.0), f"{EMBEDDED} nested_topics", "asked named"),
    Rule("Vectors: a sharper prior", "choosing",
         lambda: patch.dict(vars(VECTORS), prior_scale=0.25), "many_classes", "few"),
    Rule("Learners pay for leaving convincing clusters", "choosing",
         {"choice.posterior._LEARNED_PENALTY": 0}, SHARED, "few wrong some"),
    Rule("Constraints can refute convincing clusters", "choosing",
         {"choice.posterior._REFUTING": 1}, f"{EMBEDDED} mixed decoys", "few many wrong"),
    Rule("Classifiers need linked rows", "choosing",
         {"choice.learners._LINKED_SHARE": 0}, SHARED, "few many wrong"),
    Rule("Unexplored clusters are asked about", "asking",
         {"questions.worth._UNEXPLORED": (1e-4, 1e-4)}, f"{SHARED} decoys", "asked batches named"),
]
# fmt: on


class Case:
    """A dataset under the full method, which keeps all that a rule's absence leaves unchanged."""

    def __init__(self, X, y, seed):
        self.data, self.y, self.seed = (
            as_dataset(X, text_model="tfidf" if isinstance(X, list) else None),
            y,
            seed,
        )
        self.fitted = self.fit()
        self.pool = self.rate(*self.fitted)
        self._results = {}

    def fit(self):
        views, groups, labels = Views(self.data.X, Geometry.of(self.data)), defaultdict(list), {}
        fits = candidate_fits(views, self.data.data_hash, Limits(), self.seed)
        for fit in fits:
            groups[fit.group].append(fit)
        fit_on_threads([*groups.values()], views, lambda fit, made: labels.update({fit.key: made.labels}))
        fits = [fit for fit in fits if labels[fit.key] is not None]
        return views, fits, np.array([labels[fit.key] for fit in fits])

    def rate(self, views, fits, labels):
        with one_native_thread():
            rated = RatedFits(fits, labels, ratings(views, fits, labels, Limits(), self.seed))
        return Pool.of(rated.eligible(Limits(), views.order), views)

    def measure(self, rule):
        """For each of a rule's trials: the ARI with it and without, and whether the switch did anything."""
        full = {trial: self._full(trial) for trial in rule.trials.split()}
        with rule.switched_off():
            pool = self._pool_without(rule)
            for trial, (answers, (score, trace)) in full.items():
                own = self._ask(trial) if rule.stage == "asking" else answers
                off, other = score, trace
                if pool is not self.pool or rule.stage not in ("pool", "rating"):
                    off, other = self._choose(pool, own)
                yield {"trial": trial, "on": score, "off": off, "acted": trace != other}

    def _pool_without(self, rule):
        if rule.stage not in ("pool", "rating"):
            return self.pool
        pool = self.rate(*(self.fit() if rule.stage == "pool" else self.fitted))
        is_same = np.array_equal(pool.expected, self.pool.expected) and pool.fits == self.pool.fits
        return self.pool if is_same else pool

    def _full(self, trial):
        if trial not in self._results:
            answers = self._ask(trial)
            self._results[trial] = answers, self._choose(self.pool, answers)
        return self._results[trial]

    def _ask(self, trial):
        questions = Questions(self.pool, Limits(), self.seed, np.flatnonzero(self.y >= 0))
        return TRIALS[trial](questions, self.y, self.seed)

    def _choose(self, pool, answers):
        """The ARI, and a hash of the answers, the weights and the labels."""
        chooser = Chooser(pool, answers.constraints, Limits(), self.seed, answers.groups.values())
        key, labels = digest(answers.constraints.digest, array_digest(chooser.weights)), chooser.best().labels
        return ari(self.y[self.y >= 0], labels[self.y >= 0]), digest(key, array_digest(labels))


def run(rules, seeds, folder):
    """A row for each rule, dataset, seed and trial."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for seed in range(seeds):
        for group in dict.fromkeys(group for rule in rules for group in rule.groups.split()):
            if group in BROAD and 2 * seed >= seeds:
                continue
            own = [rule for rule in rules if group in rule.groups.split()]
            for name, X, y in getattr(ablation_data, group)(seed):
                path, started = folder / f"{group}-{name}-{seed}.json", time.process_time()
                done = json.loads(path.read_text()) if path.exists() else {}
                if missing := [rule for rule in own if rule.name not in done]:
                    case = Case(X, y, seed)
                    done |= {rule.name: [*case.measure(rule)] for rule in missing}
                    path.write_text(json.dumps(done))
                    print(f"{path.stem}: {time.process_time() - started:.1f} s", flush=True)
                place = {"group": group, "dataset": name, "seed": seed}
                rows += [{"rule": rule.name, **place, **row} for rule in own for row in done[rule.name]]
    return pd.DataFrame(rows)


def summary(rows, by):
    """The change in ARI without a rule. The datasets are the sample, each with its mean over the rest."""
    changes = rows.assign(change=rows.off - rows.on).groupby([*by, "dataset"], sort=False).change.mean()
    table = changes.groupby(by, sort=False).agg(["size", "mean", "sem", "min", lambda c: c.idxmin()[-1]])
    return table.set_axis(["datasets", "change", "error", "worst", "on"], axis=1).round(3)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--out", type=Path, default=Path("ablation"))
    parser.add_argument("--rule", default="", help="only the rules whose name matches this pattern")
    parser.add_argument("--by-trial", action="store_true", help="a line for each way to answer")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    rules = [rule for rule in RULES if re.search(options.rule, rule.name)]
    rows = run(rules, options.seeds, options.out)
    table = summary(rows, ["rule", "group", "trial"] if options.by_trial else ["rule", "group"])
    print(table.loc[[rule.name for rule in rules]].to_string())
    if idle := [rule.name for rule in rules if not rows.acted[rows.rule == rule.name].any()]:
        raise SystemExit(f"These switches changed nothing on any dataset: {idle}")


if __name__ == "__main__":
    main()
