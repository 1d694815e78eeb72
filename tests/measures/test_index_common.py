"""What every index owes. A new registration is tested here without an edit."""

from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs

from dcluster import score
from dcluster.measures.indices import frame, pairs, ranks, registered, sampled, scoring
from dcluster.measures.indices.needs import Needs

NAMES = list(registered())
X, TRUTH = make_blobs(257, 3, centers=3, cluster_std=2.5, random_state=3)
RANDOM = np.random.default_rng(0)
LABELINGS = np.array(
    [
        TRUTH,
        X[:, 0] > X[:, 0].mean(),
        RANDOM.integers(3, size=len(X)),
        np.where(RANDOM.random(len(X)) < 0.2, -1, TRUTH),
        np.r_[3, TRUTH[1:]],
    ]
)


def assert_same(found, expected, **options):
    np.testing.assert_allclose(found.to_numpy(), expected.to_numpy(), **{"rtol": 0} | options)


@pytest.fixture(scope="module")
def scores():
    return score(X, LABELINGS, NAMES)


@pytest.fixture(params=NAMES)
def index(request):
    return registered()[request.param]


def test_declaration(index):
    assert index.name.isidentifier()
    assert index.direction in ("higher", "lower", "elbow")
    assert index.summary.endswith(".")
    assert index.source
    manual = (Path(__file__).parents[2] / "docs/reference/indices.md").read_text(encoding="utf-8")
    entry = f"| `{index.name}` | {index.direction} | {index.summary} | {index.cost} | {index.undefined} |"
    assert (f"| `{index.name}` " if index.name.startswith("gdi") else entry) in manual


def test_no_bit_depends_on_the_other_indices_or_their_needs(index, scores):
    assert_same(score(X, LABELINGS, index.name), scores[[index.name]])


def test_the_direction_prefers_the_truth_to_chance(index, scores):
    truth, chance = scores.loc[[0, 2], index.name]
    if index.name.startswith(("gdi2", "gdi5")):  # these gaps grow when clusters are wide: chance can win
        assert truth != chance
    else:
        assert {"higher": truth > chance, "lower": truth < chance, "elbow": abs(truth - chance) > 0}[
            index.direction
        ]


def test_no_bit_depends_on_the_other_labelings(scores):
    assert_same(pd.concat([score(X, labels, NAMES) for labels in LABELINGS]), scores)


def test_no_bit_depends_on_batches(scores, monkeypatch):
    monkeypatch.setattr(pairs, "_MAX_LINES", 5)
    assert_same(score(X, LABELINGS, NAMES), scores)


def test_no_bit_depends_on_the_names_of_clusters(scores):
    assert_same(score(X, np.where(LABELINGS < 0, -1, 1000 - 7 * LABELINGS), NAMES), scores)


def test_row_order_changes_only_rounding(scores):
    order = np.random.default_rng(1).permutation(len(X))
    assert_same(score(X[order], LABELINGS[:, order], NAMES), scores, rtol=1e-9)


def test_a_large_offset_changes_only_rounding(scores):
    names = [name for name in NAMES if not name.endswith("_pooled")]  # their prior is centred on 0
    assert_same(score(X + 1e7, LABELINGS, names), scores[names], rtol=1e-5)


def test_no_bit_depends_on_chunks_threads_or_workers(monkeypatch):
    monkeypatch.setattr(ranks, "_GREATEST_SLAB", 9_000)
    monkeypatch.setattr(scoring, "_WORTH_A_CLUSTER", 0)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    expected = score(X, LABELINGS, NAMES)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert_same(score(da.from_array(X, chunks=(50, 2)), LABELINGS, NAMES), expected)
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with Client(n_workers=2, threads_per_worker=1, processes=False, protocol="tcp", **options) as client:
        assert_same(score(da.from_array(X, chunks=(100, 3)), LABELINGS, NAMES), expected)
        assert client.cluster.scheduler.n_tasks > 10


@pytest.mark.parametrize(
    ("rows", "labels", "reason"),
    [
        (X[:6], [4] * 6, "only one cluster"),
        (X[:6], [0, 0, 0, -1, -1, -1], "only one cluster"),
        (X[:6], range(6), "single row"),
        (X[:6], [0, 1, 2, -1, -1, -1], "single row"),
        (X[:6], [-1] * 6, "every row is noise"),
        (X[:1], [0], "equal"),
        (np.full((6, 2), 0.1), [0, 0, 0, 1, 1, 1], "all rows are equal"),
        (np.repeat(X[:3], 2, axis=0), range(6), "single row"),
        (X[:6] * 1e-200, [0, 0, 0, 1, 1, 1], "too little"),
    ],
)
def test_degenerate_partitions_are_null_with_a_reason(rows, labels, reason):
    found = score(rows, [labels], NAMES)
    assert found.isna().all(axis=None)
    assert all(reason in found.attrs["reasons"][0][name] for name in NAMES)


@pytest.mark.parametrize(
    ("rows", "labels", "undefined"),
    [
        ([-1, 1, -2, 2], [0, 0, 1, 1], {"davies_bouldin", "calinski_harabasz", "ray_turi", "gdi41"}),
        ([0.2, 0.4, 0.1, 0.5], [0, 0, 1, 1], {"davies_bouldin", "calinski_harabasz", "pbm", "sd_dis"}),
        ([0.1, 0.1, 0.1, 0.7, 0.7, 0.7], [0, 0, 0, 1, 1, 1], {"dunn", "calinski_harabasz", "gdi53", "gap"}),
        ([0, 1, 1, 3], [0, 0, 1, 1], {"xie_beni"}),
        (np.eye(4), [0, 0, 1, 1], {"gamma", "c_index", "point_biserial", "det_ratio"}),
        (np.c_[X[:9], X[:9].sum(1), np.ones(9)], [0] * 8 + [1], {"trace_wib", "banfeld_raftery"}),
    ],
)
def test_awkward_partitions_give_a_finite_value_or_a_declared_reason(rows, labels, undefined):
    found = score(rows, labels, NAMES)
    reasons = found.attrs["reasons"][0]
    assert undefined <= set(reasons) == set(found.columns[~np.isfinite(found.iloc[0])])
    assert [name for name, reason in reasons.items() if reason not in registered()[name].undefined] == []


def test_rows_of_one_direction_are_equal_under_cosine():
    found = score(np.outer(np.abs(X[:20, 0]), [1, 2.3, 0.7]), np.arange(20) % 2, NAMES, metric="cosine")
    assert found.isna().all(axis=None)
    assert set(found.attrs["reasons"][0].values()) == {"all rows are equal in direction"}


@pytest.mark.parametrize(
    "more", [X[:, 0] - 0.3 * X[:, 1], np.eye(2)[np.arange(len(X)) % 2], np.full(len(X), 0.1)]
)
def test_collinear_columns_leave_no_determinant_and_all_else_still_tells_truth_from_chance(more):
    found = score(np.c_[X, more], LABELINGS[[0, 2]], NAMES)
    singular = {name for name in NAMES if Needs.SCATTER in registered()[name].needs}
    assert found[[*singular]].isna().all(axis=None)
    assert all("singular" in found.attrs["reasons"][at][name] for at in (0, 1) for name in singular)
    others = found.drop(columns=[*singular])
    assert (others.diff().iloc[1].abs() > 0).all()


@pytest.mark.parametrize("scale", [2.0**-400, 2.0**400])
def test_an_extreme_scale_changes_a_value_by_a_power_of_itself(scores, scale):
    logarithmic = ("aic_", "bic_", "banfeld", "scott", "ksq")  # and one whose power is out of range
    names = [name for name in NAMES if not name.startswith(logarithmic)]
    powers = np.log(score(X * scale, TRUTH, names).iloc[0] / scores.loc[0, names]) / np.log(scale)
    np.testing.assert_allclose(powers, powers.round(), atol=1e-12, equal_nan=False)


@pytest.mark.parametrize("case", ["singletons", "equal rows", "tiny", "a flat cluster"])
def test_sums_over_chunks_are_null_where_rows_in_memory_are(case, monkeypatch):
    names = [name for name in NAMES if sampled._is_linear(registered()[name], da.ones(1))]
    unseen = np.setdiff1d(np.arange(1, len(X)), sampled.sample_rows(len(X), 5 * sampled.N_SAMPLES))[:5]
    is_flat = np.isin(np.arange(len(X)), unseen)
    rows, labels = {
        "singletons": (X, np.arange(len(X))),
        "equal rows": (np.full_like(X, 0.1), TRUTH),
        "tiny": (X * 1e-200, TRUTH),
        "a flat cluster": (np.where(is_flat[:, None], [0.1, 0.7, 1e-3], X), np.where(is_flat, 3, TRUTH)),
    }[case]
    expected = score(rows, labels, names)
    monkeypatch.setattr(frame, "SAMPLED_ABOVE", 100)
    monkeypatch.setattr(sampled, "SAMPLE_ROWS", 5)
    found = score(da.from_array(rows, chunks=(130, 3)), labels, names)
    assert_same(found, expected, rtol=1e-9)
    assert found.attrs["reasons"] == expected.attrs["reasons"] != {}


@pytest.fixture(scope="module", params=["hardest", "whole region"])
def noise_scores(request):
    centroids = np.array([X[c == TRUTH].mean(axis=0) for c in range(3)])
    awkward = np.linalg.norm(X - centroids[TRUTH], axis=1) if request.param == "hardest" else X[:, 2]
    noise = awkward > np.median(awkward)
    absorbed = TRUTH[~noise][cdist(X, X[~noise]).argmin(axis=1)]
    return score(X, [np.where(noise, -1, TRUTH), np.where(noise, 9, TRUTH), absorbed], NAMES)


def test_noise_gets_the_worse_of_its_completions(index, noise_scores):
    noisy, *completed = noise_scores[index.name]
    worse = {"higher": np.min(completed), "lower": np.max(completed), "elbow": completed[0]}[index.direction]
    np.testing.assert_equal(noisy, worse)
