"""One comparison of all of a job's methods, each with what it was told: the tables of a paper."""

import pandas as pd

from dcluster.analysis.base import Analysis, Tables
from dcluster.analysis.datasets import has_targets, originals
from dcluster.analysis.methods.means import compare_methods
from dcluster.analysis.methods.schemas import SCHEMAS
from dcluster.analysis.methods.scores import method_scores
from dcluster.analysis.methods.summary import summarize
from dcluster.analysis.sets import lacks_held_out_scores


def compute(tables: Tables, seed: int) -> dict[str, pd.DataFrame]:
    """The tables, if any dataset has a target. Scores on all rows never stand in for held-out ones."""
    if not has_targets(tables) or lacks_held_out_scores(tables):
        return {}
    if (scores := method_scores(tables, seed)).empty:
        return {}
    return {"methods": scores, **compare_methods(scores, originals(tables))}


ANALYSIS = Analysis(SCHEMAS, compute, summarize)
