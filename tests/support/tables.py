"""A small table as people have them."""

import numpy as np
import pandas as pd

from dcluster.data import sample_constraints


def customers(n=120, seed=0):
    """Three kinds of customer, with an id, a category and a flag; and each row's kind."""
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 3
    frame = pd.DataFrame(
        {
            "who": [f"c{seed}-{i}" for i in range(n)],
            "spend": rng.normal(np.array([100, 500, 900])[y], 40).round(2),
            "visits": rng.normal(np.array([30, 5, 18])[y], 1.5).round(1),
            "plan": np.array(["basic", "plus", "pro"])[y],
            "member": y == 1,
        }
    )
    return frame, y


def hints(y, count=60, seed=0):
    pairs = sample_constraints(y, count, seed)
    return {"must_link": pairs.must_link, "cannot_link": pairs.cannot_link}


def embeddings(n=240, topics=4, subtopics=1, width=48, seed=0):
    """Vectors of any length around the directions of some topics, each with subtopics; and the subtopics."""
    rng = np.random.default_rng(seed)
    y = np.arange(n) % (topics * subtopics)
    broad, fine = rng.normal(size=(topics, width)), rng.normal(size=(topics * subtopics, width))
    X = broad[y // subtopics] + 0.7 * fine[y] + 0.5 * rng.normal(size=(n, width))
    return X * rng.lognormal(0, 1, (n, 1)), y


def sales(n=300, seed=0):
    """Three segments in skewed amounts and a category, beside unrelated columns with rare values."""
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 3
    frame = pd.DataFrame(
        {
            "price": np.exp(rng.normal(np.array([10, 11.5, 13])[y], 0.3)),
            "area": np.exp(rng.normal(np.array([5, 4, 6])[y], 0.2)),
            "kind": np.array(["flat", "loft", "villa"])[
                np.where(rng.random(n) < 0.2, rng.integers(3, size=n), y)
            ],
            "agent": rng.choice(list("abcd"), n),
            "roof": rng.choice(["tile", "tin", "thatch", "glass"], n, p=[0.96, 0.02, 0.01, 0.01]),
        }
    )
    return frame, y


def crowd(n=201_000, far=(30,), distance=40.0, seed=0):
    """Enough rows to be sampled: three blobs, and small groups of those sizes far along the first axes."""
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=n)
    X = 9 * np.eye(3)[y] + rng.normal(size=(n, 3))
    for axis, rows in enumerate(np.split(rng.choice(n, sum(far), replace=False), np.cumsum(far))[:-1]):
        y[rows], X[rows] = 3 + axis, rng.normal(distance * np.eye(3)[axis], size=(len(rows), 3))
    return X, y
