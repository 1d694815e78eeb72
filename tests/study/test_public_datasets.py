"""The shipped jobs on the public datasets."""

import pandas as pd
import pytest

import dcluster
from dcluster.data import DataRows, read_constraints
from dcluster.preprocess import apply_view, load_dataset, read_dataset
from dcluster.study.job.files import open_job

pytestmark = pytest.mark.datasets


def test_cbo_and_the_r_value_match_a_brute_force_computation(data_dir):
    reference = data_dir.parent / "reference"
    if not reference.is_dir():
        pytest.skip("there are no reference values beside the datasets")
    for row in pd.read_csv(reference / "overlap.csv").itertuples():
        dataset = read_dataset(data_dir / f"overlap42/{row.dataset}.csv.gz", target="class")
        X = apply_view(dataset.X, row.view)
        pairs = read_constraints(reference / f"{row.dataset}-constraints.csv", DataRows(len(X)))
        assert dcluster.cbo(X, pairs.must_link, pairs.cannot_link) == pytest.approx(row.cbo, abs=1e-9)
        assert dcluster.rvalue(X, dataset.y) == pytest.approx(row.rvalue, abs=1e-9)


def test_overlap42_loads_each_dataset_whole(data_dir):
    index = pd.read_csv(data_dir / "overlap42/index.csv", index_col="name")
    with open_job("overlap42") as job:
        datasets = [load_dataset(spec, data_dir=data_dir) for spec in job.datasets]
    assert sorted(dataset.name for dataset in datasets) == sorted(index.index)
    for dataset in datasets:
        constant = sum("constant" in note for note in dataset.treatment)
        found = len(dataset.X), dataset.X.shape[1] + constant, dataset.n_classes
        assert found == tuple(index.loc[dataset.name, ["rows", "features", "classes"]]), dataset.name


@pytest.mark.slow
def test_cbo_follows_the_r_value_on_the_papers_datasets(data_dir, one_worker, tmp_path):
    job = {"views": "raw", "constraints": {}, "datasets": [{"job": "overlap42"}], "algorithms": []}
    results = dcluster.run(job, out=tmp_path, client=one_worker, data_dir=data_dir)
    means = results.query("select avg(cbo) as cbo, avg(rvalue) as rvalue from overlap group by dataset")
    assert len(means) == 42
    assert means["cbo"].corr(means["rvalue"]) >= 0.88
