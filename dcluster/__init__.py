"""Choose a clustering of your table, embeddings or texts: see `select`, `Session` and `ClusterSelector`.

`run` compares algorithms and validity indices over many datasets, on a laptop or a Dask cluster.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dcluster.errors import InputError, RunError
from dcluster.version import __version__ as __version__

if TYPE_CHECKING:
    from dcluster.algorithms import consensus
    from dcluster.algorithms.questions.oracle import BudgetSpent, Oracle
    from dcluster.distances import knn
    from dcluster.measures.indices import score
    from dcluster.measures.overlap import cbo, rvalue
    from dcluster.selection.model import Model, load_model
    from dcluster.session.api import select
    from dcluster.session.estimator import ClusterSelector
    from dcluster.session.selection import Selection
    from dcluster.session.session import Session
    from dcluster.store import Results, open_results
    from dcluster.study.merge import merge
    from dcluster.study.workflow import run

__all__ = [
    "BudgetSpent",
    "ClusterSelector",
    "InputError",
    "Model",
    "Oracle",
    "Results",
    "RunError",
    "Selection",
    "Session",
    "cbo",
    "consensus",
    "knn",
    "load_model",
    "merge",
    "open_results",
    "run",
    "rvalue",
    "score",
    "select",
]

# Imported on first use, so that `dcluster --help` does not wait for Dask and Numba.
_HOMES = {
    "BudgetSpent": "dcluster.algorithms.questions.oracle",
    "ClusterSelector": "dcluster.session.estimator",
    "Model": "dcluster.selection.model",
    "Oracle": "dcluster.algorithms.questions.oracle",
    "Results": "dcluster.store",
    "Selection": "dcluster.session.selection",
    "Session": "dcluster.session.session",
    "cbo": "dcluster.measures.overlap",
    "consensus": "dcluster.algorithms",
    "knn": "dcluster.distances",
    "load_model": "dcluster.selection.model",
    "merge": "dcluster.study.merge",
    "open_results": "dcluster.store",
    "run": "dcluster.study.workflow",
    "rvalue": "dcluster.measures.overlap",
    "score": "dcluster.measures.indices",
    "select": "dcluster.session.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dcluster' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
