"""The candidates of a choice, in order, as rows of a table."""

import json
from typing import Any

from dcluster.data import ConstraintSet
from dcluster.selection.choice.choose import Choice
from dcluster.selection.pool.pool import Pool


def ranking_rows(pool: Pool, choice: Choice, constraints: ConstraintSet) -> list[dict[str, Any]]:
    """A row for each candidate, the best first. `member` is the key of its fit, or None if it is learned."""
    described: list[tuple[str | None, str, dict[str, Any], str, int]] = [
        (fit.key, fit.method.algorithm.name, fit.params, fit.view, int(count))
        for fit, count in zip(pool.fits, pool.n_clusters, strict=True)
    ]
    described += [
        (None, e.algorithm, e.params, e.view, e.params["n_clusters"])
        for e in choice.chooser.posterior.learned
    ]
    has_both = len(constraints.must_link) and len(constraints.cannot_link)
    rows = []
    for rank, i in enumerate(choice.chooser.order, 1):
        member, algorithm, params, view, n_clusters = described[i]
        rows.append(
            {
                "rank": rank,
                "algorithm": algorithm,
                "params": json.dumps(params, sort_keys=True),
                "view": view,
                "n_clusters": n_clusters,
                "weight": float(choice.chooser.weights[i]),
                "score": float(choice.chooser.scores[i]),
                "agreement": float(choice.agreements[i]) if has_both else None,
                "satisfied": int(choice.satisfied[i]) if len(constraints) else None,
                "violated": choice.n_judging - int(choice.satisfied[i]) if len(constraints) else None,
                "similarity": float(choice.similarities[i]),
                "member": member,
            }
        )
    return rows
