"""The grid's tables, as users see them. Analyses declare their own."""

import pyarrow as pa

FORMAT_VERSION = 1

TEXT, INT, REAL, FLAG = pa.string(), pa.int64(), pa.float64(), pa.bool_()


def schema(**columns: pa.DataType) -> pa.Schema:
    """A table's declaration."""
    return pa.schema(list(columns.items()))


_CELL = {
    "fit_id": TEXT,
    "dataset": TEXT,
    "view": TEXT,
    "algorithm": TEXT,  # "truth" marks the true partition, in a job with include_truth
    "params": TEXT,  # JSON: those that the job sets
    "changed": pa.list_(TEXT),  # the names of those that differ from the algorithm's defaults
    "seed": INT,
    "repeat": INT,
    "constraint_set": INT,  # null if the fit used none
    "label_free": FLAG,  # false if the cell is in the grid only thanks to the true labels
    "inputs": pa.list_(TEXT),  # the fit_ids that a second-stage fit combines, else null
}

_ENTRY = {
    "label": TEXT,  # the name of its entry in the job; by default the algorithm's
    "role": TEXT,  # "algorithm", "strategy", "questions", "given", "select", its "pool", or "truth"
    "n_constraints": INT,  # in its constraint set; null if it used none
}

RANKED = {
    "rank": INT,
    "algorithm": TEXT,
    "params": TEXT,
    "view": TEXT,
    "n_clusters": INT,
    "score": REAL,  # the log evidence, or with no constraints the expected ARI
    "weight": REAL,
    "satisfied": INT,  # this, violated and agreement: on constraints that the candidate was not fitted with
    "violated": INT,
    "agreement": REAL,
    "similarity": REAL,  # its ARI with the result
    "alternative": INT,  # its place among the alternatives that `select` offers, if it is one
    "n_offered": INT,  # its clusters, once it is within the limits
    "difference": TEXT,  # and what sets it apart
}
PROFILED = {"cluster": INT, "n_rows": INT, "mean": REAL, "overall_mean": REAL, "effect": REAL}

TABLES = {
    "datasets": schema(
        dataset=TEXT,
        collection=TEXT,
        status=TEXT,
        message=TEXT,
        source=TEXT,
        n_rows=INT,
        n_features=INT,
        n_classes=INT,  # noise is no class
        n_noise=INT,
        treatment=pa.list_(TEXT),
        data_hash=TEXT,
        target_hash=TEXT,
        metric=TEXT,  # the job's, with "auto" resolved
    ),
    "meta_features": schema(dataset=TEXT, name=TEXT, value=REAL),
    "constraints": schema(dataset=TEXT, constraint_set=INT, a=INT, b=INT, link=TEXT),
    "constraint_sets": schema(
        dataset=TEXT,
        constraint_set=INT,
        source=TEXT,  # "random", "file", or the label of the question strategy that asked for its pairs
        file=TEXT,
        size=INT,  # as the job asks; a small dataset, or a strategy that stops early, has fewer constraints
        wrong=REAL,  # the share of its links that were reversed
        draw=INT,  # this and wrong are null for a file, and in folders from before them
        n_constraints=INT,
        shared=FLAG,  # false if only the question strategy that asked for it has seen it
        pairs=TEXT,  # a hash: equal for equal constraints
        n_named=INT,  # the rows whose classes its strategy asked for; null if none
        n_pairs=INT,  # the pairs that it asked about besides; null if n_named is
    ),
    "held_out": schema(dataset=TEXT, constraint_set=INT, row=INT, truth=INT),
    "points": schema(dataset=TEXT, view=TEXT, row=INT, x=REAL, y=REAL, truth=INT, projected=FLAG),
    "plan": schema(**_CELL, metric=TEXT, **_ENTRY),
    "fits": schema(
        **_CELL,
        status=TEXT,
        message=TEXT,
        warnings=TEXT,
        n_clusters=INT,
        noise_share=REAL,
        seconds=REAL,
        labeling=TEXT,  # a hash: equal for equal partitions
        details=TEXT,  # JSON: the estimator's `details_`, if it has any
        ari=REAL,
        nmi=REAL,
        metric=TEXT,  # under which it was fitted; null if its view is
        **_ENTRY,
        ari_held_out=REAL,  # on its constraint set's held-out rows; without one, the mean over all sets' rows
    ),
    "labels": schema(fit_id=TEXT, labels=pa.list_(pa.int32())),
    "scores": schema(fit_id=TEXT, name=TEXT, value=REAL, reason=TEXT, approximate=FLAG, failure=TEXT),
    "held_out_scores": schema(
        fit_id=TEXT, constraint_set=INT, name=TEXT, value=REAL, reason=TEXT, failure=TEXT
    ),
    "measures": schema(position=INT, name=TEXT),  # by which the job compares methods; the first is at 0
    "indices": schema(name=TEXT, direction=TEXT),  # the job's internal indices: "higher", "lower" or "elbow"
    "constraint_scores": schema(fit_id=TEXT, constraint_set=INT, satisfied=INT, violated=INT, agreement=REAL),
    "overlap": schema(
        dataset=TEXT,
        view=TEXT,
        constraint_set=INT,  # null, like all that describes CBO, if the dataset has no constraints
        n_constraints=INT,
        n_scoring=INT,
        k_rule=TEXT,  # "auto" for 10 + N/20, else the number that the job gave
        k=INT,
        cbo=REAL,
        rvalue_k=INT,
        rvalue=REAL,
        reason=TEXT,
        failure=TEXT,  # here and in `scores`: the status of a computation that did not succeed, else null
    ),
    "choices": schema(
        dataset=TEXT,
        constraint_set=INT,  # null if it was made with none
        fit_id=TEXT,  # of the result, whose algorithm in `fits` is "select" and whose view is null
        method=TEXT,  # "single" or "consensus"
        algorithm=TEXT,  # this, params, view and agreement are the leading candidate's
        params=TEXT,
        view=TEXT,
        n_clusters=INT,
        n_candidates=INT,
        n_moved=INT,  # rows that their own constraints moved to another cluster
        satisfied=INT,
        violated=INT,
        agreement=REAL,
        confidence=REAL,  # the mean ARI between the result and the plausible clusterings
        mistakes=REAL,  # the estimated share of the constraints that are wrong
        rank=INT,  # of the leading candidate: 1, unless another was picked
        metric=TEXT,
        has_structure=FLAG,  # this and restates are null in a job
        restates=TEXT,  # the column that alone tells each row's cluster
    ),
    "ranking": schema(dataset=TEXT, constraint_set=INT, fit_id=TEXT, learned=FLAG, **RANKED),
    "profiles": schema(dataset=TEXT, feature=TEXT, **PROFILED),
    "runs": schema(run=INT, started=pa.timestamp("us", "UTC"), job_name=TEXT, job=TEXT, versions=TEXT),
}

# Only `select` writes these, and `assignments`, whose first column is the user's.
DESCRIBED = {
    "descriptions": schema(
        cluster=INT,
        name=TEXT,
        n_rows=INT,
        share=REAL,
        is_named=FLAG,  # whether the name is the user's
        marks=TEXT,
        rule=TEXT,  # this, sql, recall and precision are null if no rule was found
        sql=TEXT,
        recall=REAL,
        precision=REAL,
        typical=pa.list_(TEXT),
        key_words=pa.list_(TEXT),
        examples=pa.list_(TEXT),
    ),
    "traits": schema(
        cluster=INT, column=TEXT, category=TEXT, value=REAL, overall=REAL, effect=REAL, text=TEXT
    ),
    "levels": schema(level=INT, cluster=INT, name=TEXT, parent=INT, n_rows=INT, is_result=FLAG),
    "edits": schema(number=INT, edit=TEXT),
    "sample": schema(row=INT, id=TEXT, weight=REAL, cluster=INT),  # empty unless the choice was made on one
    "sketch": schema(
        row=INT, x=REAL, y=REAL, cluster=INT, alternatives=pa.list_(INT), view=TEXT, method=TEXT
    ),
}
