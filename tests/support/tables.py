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
