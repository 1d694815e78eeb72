"""Mixed tables with known classes: invented ones, and numeric datasets in disguise."""

import numpy as np
import pandas as pd


def invented(seed):
    """Classes that differ in some amounts and categories, beside columns that say nothing of them."""
    rng = np.random.default_rng([14, seed])
    k = rng.choice([2, 3, 3, 4, 5, 6, 8, 12, 20])
    n = int(max(25 * k, np.exp(rng.uniform(np.log(150), np.log(1500)))))
    y = rng.choice(k, n, p=rng.dirichlet(np.full(k, 4.0)))
    columns, spread, shared = [], rng.uniform(1, 3), rng.normal(size=n) * rng.choice([0, 1])
    for _ in range(rng.choice([0, 2, 3, 4, 6, 10])):
        values = spread * rng.normal(size=k)[y] + rng.normal(size=n) + rng.uniform(-1, 1) * shared
        columns.append(_dressed(values, rng))
    for _ in range(rng.integers(1, 5) if columns else rng.integers(5, 10)):
        levels = rng.choice([2, 3, 5, 8, 15])
        chances = rng.dirichlet(np.full(levels, rng.uniform(0.3, 2) / levels), k) + 0.1 / levels
        columns.append(_named((rng.random((n, 1)) * 1.1 > chances.cumsum(axis=1)[y]).sum(axis=1)))
    columns += [_dressed(rng.normal(size=n), rng) for _ in range(rng.integers(3))]
    return _table([*columns, *_irrelevant(n, rng)]), y


def disguised(X, seed):
    """A numeric table with a third of its columns cut into categories, and some irrelevant ones added."""
    rng = np.random.default_rng([15, seed])
    columns = []
    for values in X.T[rng.permutation(X.shape[1])[:30]]:
        cuts = np.quantile(values, np.sort(rng.uniform(0.05, 0.95, rng.choice([1, 2, 4, 7]))))
        columns.append(_named(np.searchsorted(cuts, values)) if len(columns) % 3 == 1 else values)
    return _table([*columns, *_irrelevant(len(X), rng)])


def _dressed(values, rng):
    """As it is, or as a skewed amount; now and then with gaps."""
    values = np.exp(rng.uniform(0.5, 1.3) * values / values.std()) if rng.random() < 0.4 else values
    return np.where(rng.random(len(values)) < rng.choice([0, 0, 0.04]), np.nan, values)


def _irrelevant(n, rng):
    """Nominal columns, some with rare categories."""
    for _ in range(rng.integers(4)):
        chances = np.arange(1.0, rng.choice([3, 4, 6, 20])) ** -rng.uniform(0, 2)
        yield _named(rng.choice(len(chances), n, p=chances / chances.sum()))


def _named(codes):
    return pd.Categorical([f"v{code}" for code in codes])


def _table(columns):
    return pd.DataFrame({f"c{j}": column for j, column in enumerate(columns)})
