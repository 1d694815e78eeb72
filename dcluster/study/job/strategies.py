"""A `[[strategies]]` entry. A strategy runs as an algorithm that combines the job's other clusterings."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from dcluster.algorithms.base import Algorithm, Member
from dcluster.data.labels.constraints import NO_CONSTRAINTS
from dcluster.selection.pool.fits import Method
from dcluster.study.job.plugins import STRATEGY, Plugin


class Strategy:
    """A selection strategy's function, as an estimator."""

    def __init__(self, _plugin: Plugin, random_state: int | None = None, **params: Any) -> None:
        self.plugin, self.random_state, self.params = _plugin, random_state, params

    def fit_predict(
        self,
        X: np.ndarray,
        *,
        members: Sequence[Member],
        fits: list[dict[str, Any]],
        must_link: np.ndarray = NO_CONSTRAINTS.must_link,
        cannot_link: np.ndarray = NO_CONSTRAINTS.cannot_link,
    ) -> Any:
        """The labels of the member that the function picks, or its own. `fits` describes the members."""
        offered = {
            "X": lambda: X,
            "labelings": lambda: np.array([member.labels for member in members]),
            "fits": lambda: pd.DataFrame(fits),
            "must_link": must_link.copy,
            "cannot_link": cannot_link.copy,
            "random_state": lambda: self.random_state,
        }
        chosen = self.plugin(offered, self.params)
        if np.ndim(chosen):
            return chosen
        if not (isinstance(chosen, Integral) and 0 <= int(chosen) < len(members)):
            raise ValueError(
                f"the strategy returned {chosen!r}, and not a position among its {len(members):,} candidates "
                "or a label for each row"
            )
        self.details_ = {"chosen": fits[int(chosen)]}
        return members[int(chosen)].labels


def strategy_method(name: str) -> tuple[Method, Plugin]:
    plugin = Plugin.load(name, STRATEGY)
    algorithm = Algorithm(
        name=name,
        estimator=f"{__name__}:{Strategy.__name__}",
        summary=plugin.summary,
        version=plugin.version,
        fixed={"_plugin": plugin},
        randomized="random_state" in plugin.wants,
        uses_constraints=bool(plugin.wants & {"must_link", "cannot_link"}),
        combines=True,
        reads_rows=False,
    )
    defaults: Mapping[str, Any] = {**plugin.defaults, **dict.fromkeys(plugin.wants & {"random_state"})}
    return Method(algorithm=algorithm, estimator=Strategy, defaults=defaults), plugin
