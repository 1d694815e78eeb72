"""The study of Adam and Blockeel (2017): does overlap tell when to use EM, and when spectral clustering?"""

import pandas as pd

from dcluster.analysis.base import Analysis, Tables
from dcluster.analysis.datasets import originals
from dcluster.analysis.selection import comparison, overlap, strategies
from dcluster.analysis.selection.rescoring import rescore
from dcluster.analysis.selection.schemas import SCHEMAS
from dcluster.analysis.selection.summary import summarize


def compute(tables: Tables, seed: int) -> dict[str, pd.DataFrame]:
    """The study's tables, without those that the job lacks the input for."""
    cases, tuned, original = overlap.cases(tables), strategies.tuned_fits(tables), originals(tables)
    main = cases[cases.is_main]
    datasets = overlap.by_dataset(main, tuned)
    selection = rescore(tables, strategies.select(tables, cases, tuned, seed))
    means = {
        **comparison.compare_strategies(selection, datasets, original),
        "selection_by_overlap": comparison.split_by_overlap(datasets, original),
        "selection_threshold": comparison.sweep_threshold(main, datasets, original),
        "overlap_correlation": overlap.correlation(datasets, original),
    }
    made = {name: table.assign(n_constraints=main.n_constraints.max()) for name, table in means.items()}
    return made | {
        "selection": selection,
        "overlap_by_dataset": datasets,
        "overlap_stability": overlap.stability(tables),
    }


ANALYSIS = Analysis(SCHEMAS, compute, summarize, version=2)
