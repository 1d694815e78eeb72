"""The study of Adam and Blockeel (2017): does overlap tell when to use EM, and when spectral clustering?"""

import pandas as pd

from dcluster.analysis import Analysis, Tables
from dcluster.analysis.datasets import originals
from dcluster.analysis.rivals import TESTED
from dcluster.analysis.selection import comparison, overlap, strategies
from dcluster.analysis.selection.summary import summarize
from dcluster.store.tables import FLAG, INT, REAL, TEXT, schema

_INTERVAL = {"low": REAL, "high": REAL}  # at 95%, over datasets
_MAIN = {"n_constraints": INT}  # the most in any of the main sets, on which the means rest
_GROUP = {"view": TEXT, "subset": TEXT}  # "all", "clusterable", "held-out" or "without-noise"

SCHEMAS = {
    "selection": schema(
        dataset=TEXT,
        view=TEXT,  # null if the strategy chooses among views
        constraint_set=INT,  # null if the dataset has no constraints
        strategy=TEXT,
        uses_labels=FLAG,
        fit_id=TEXT,
        algorithm=TEXT,
        ari=REAL,
        ari_held_out=REAL,  # on the rows that the constraint set was kept away from, if any
        ari_without_noise=REAL,  # if any dataset of the job marks noise
        note=TEXT,  # why the strategy could not choose as it normally does
        n_constraints=INT,
    ),
    "selection_summary": schema(
        **_GROUP, strategy=TEXT, uses_labels=FLAG, n_datasets=INT, ari=REAL, **_INTERVAL, **_MAIN
    ),
    "selection_differences": schema(
        **_GROUP,
        strategy=TEXT,
        baseline=TEXT,
        n_datasets=INT,
        difference=REAL,
        **_INTERVAL,
        **_MAIN,
        **TESTED,
    ),
    "selection_by_overlap": schema(
        **_GROUP,
        overlap=TEXT,
        n_datasets=INT,
        em_ari=REAL,
        sc_ari=REAL,
        difference=REAL,
        **_INTERVAL,
        **_MAIN,
    ),
    "selection_threshold": schema(**_GROUP, threshold=REAL, n_datasets=INT, ari=REAL, **_INTERVAL, **_MAIN),
    "overlap_by_dataset": schema(
        dataset=TEXT,
        view=TEXT,
        rvalue=REAL,
        cbo=REAL,
        cbo_std=REAL,
        n_defined=INT,
        em_ari=REAL,
        sc_ari=REAL,
        **_MAIN,
    ),
    "overlap_correlation": schema(
        view=TEXT, n_datasets=INT, pearson=REAL, **_INTERVAL, spearman=REAL, **_MAIN
    ),
    "overlap_stability": schema(
        dataset=TEXT,
        view=TEXT,
        k_rule=TEXT,
        k=INT,
        n_constraints=INT,
        n_sets=INT,
        n_defined=INT,
        n_scoring=REAL,
        cbo=REAL,
        cbo_std=REAL,
        rvalue=REAL,
    ),
}


def compute(tables: Tables, seed: int) -> dict[str, pd.DataFrame]:
    """The study's tables, without those that the job lacks the input for."""
    cases, tuned, original = overlap.cases(tables), strategies.tuned_fits(tables), originals(tables)
    main = cases[cases.is_main]
    datasets = overlap.by_dataset(main, tuned)
    selection = strategies.select(tables, cases, tuned, seed)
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
