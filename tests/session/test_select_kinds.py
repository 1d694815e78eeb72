"""Vectors and mixed tables in jobs, and the public collections of both."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import dcluster
from dcluster.grid.runner import Grid
from dcluster.study.stages.fits import FitGroup
from tests.benchmarks import kinds_data
from tests.support.tables import crowd, embeddings, sales

pytestmark = pytest.mark.filterwarnings("ignore:X. ")


def test_a_job_on_a_cluster_chooses_as_select_does_on_threads(tmp_path, one_worker):
    tables = {"vectors": pd.DataFrame({"v": list(embeddings(60)[0])}), "sales": sales(60)[0]}
    for name, table in tables.items():
        table.to_parquet(tmp_path / f"{name}.parquet")
    job = {
        "select": {"n_clusters": [3, 4], "min_cluster_size": 5},
        "datasets": [{"path": str(tmp_path / "*.parquet")}],
        "algorithms": [],
        "indices": ["silhouette"],
    }
    results = dcluster.run(job, out=tmp_path / "out", client=one_worker, progress=False)
    assert set(results.table("fits").status) == {"ok"}
    assert results.table("scores").failure.isna().all()
    chosen = results.query("select dataset, metric, labels from choices join labels using (fit_id)")
    assert sorted(chosen.metric) == ["cosine", "euclidean"]
    for name, _, labels in chosen.itertuples(index=False):
        np.testing.assert_array_equal(labels, dcluster.select(tables[name], **job["select"]).labels)


@pytest.mark.slow
@pytest.mark.datasets
@pytest.mark.parametrize(("collection", "floor"), [(kinds_data.vectors, 0.54), (kinds_data.mixed, 0.25)])
def test_quality_on_the_public_collections_with_no_hints(collection, floor, data_dir, monkeypatch):
    monkeypatch.setenv("DCLUSTER_DATA_DIR", str(data_dir))
    scores = [adjusted_rand_score(y[y >= 0], dcluster.select(X).labels[y >= 0]) for _, X, y in collection()]
    assert np.mean(scores) > floor


@pytest.mark.slow
def test_in_a_job_on_large_parquet_a_fit_on_a_sample_gets_just_the_sample(one_worker, tmp_path, monkeypatch):
    X, y = crowd(6000, far=())
    pd.DataFrame(X, columns=[*"abc"]).assign(kind=y).to_parquet(tmp_path / "x.parquet", row_group_size=2000)
    job = {
        "datasets": [{"path": str(tmp_path / "x.parquet"), "target": "kind"}],
        "algorithms": [],
        "select": {
            "default_pool": False,
            "candidates": [
                {"name": name, "n_clusters": [2, 3, 4], "max_rows": rows}
                for name, rows in [("kmeans", 5000), ("ward", 40)]
            ],
        },
    }
    run, shared, stages = Grid.run, {}, []

    def watched(self, stage, units, inputs, **options):
        units = [*units]
        shared.update({unit.data: inputs(unit.data) for unit in units if isinstance(unit, FitGroup)})
        run(self, stage, units, inputs, **options)

    monkeypatch.setattr(Grid, "run", watched)
    for name, limit in ("held", "1000000"), ("chunked", "1000"):
        monkeypatch.setenv("DCLUSTER_LARGE_VALUES", limit)
        shared.clear()
        results = dcluster.run(job | {"indices": []}, out=tmp_path / name, client=one_worker)
        fits = results.query("select algorithm, view, params, ari from fits order by all")
        stages.append(fits[fits.algorithm.isin(["ward", "select"])])
    assert {len(each.X) for each in shared.values()} == {40, 5000}
    pd.testing.assert_frame_equal(*stages, atol=0.01)  # chunked rows are drawn by position, others by value
    assert stages[1].ari.max() > 0.999
