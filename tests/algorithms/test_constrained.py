import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import softmax

from dcluster.algorithms import ConstrainedEM, PairwiseLogistic, ProjectedKMeans
from dcluster.algorithms.constrained.constraints import MISTAKES, WeightedConstraints
from dcluster.algorithms.constrained.estimators import bounded_space
from dcluster.algorithms.constrained.logistic import fit_logistic
from dcluster.algorithms.constrained.models import Linear
from dcluster.data import as_constraints, sample_constraints
from dcluster.measures.external import ari


def stripes(seed=0, n=400):
    """Two thin classes across the direction in which the rows form two plain blobs."""
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=n)
    return np.column_stack([rng.normal(8 * rng.integers(2, size=n)), rng.normal(3 * y, 0.4)]), y


@pytest.mark.parametrize("estimator", [ProjectedKMeans(n_components=1), ConstrainedEM(), PairwiseLogistic()])
def test_constraints_turn_a_learner_from_the_blobs_to_the_classes(estimator):
    X, y = stripes()
    pairs = sample_constraints(y, 100, 0)
    assert ari(y, estimator.fit_predict(X)) < 0.05
    assert ari(y, estimator.fit_predict(X, must_link=pairs.must_link, cannot_link=pairs.cannot_link)) > 0.95
    assert estimator.predict(X).tolist() == estimator.labels_.tolist()
    new, classes = stripes(seed=1)
    assert ari(classes, estimator.predict(new)) > 0.9


@pytest.mark.parametrize("estimator", [ProjectedKMeans(n_components=1), ConstrainedEM(), PairwiseLogistic()])
@pytest.mark.parametrize(
    "outliers",
    [[[1e4, 0]], [[1e9, 1e9]], [[0, -1e9], [1e9, 2], [1e100, 1e100]], [[999_999_999, 0]] * 40],
    ids=["near", "far", "several", "a code for missing values"],
)
def test_far_outliers_do_not_hide_the_classes(estimator, outliers):
    X, y = stripes()
    pairs, rows = sample_constraints(y, 100, 0), np.r_[X, outliers]
    with pytest.warns(UserWarning, match="Row 400"):
        estimator.fit(rows, must_link=pairs.must_link, cannot_link=[*pairs.cannot_link, (0, 400)])
    assert ari(y, estimator.labels_[:400]) > 0.95
    assert estimator.predict(rows).tolist() == estimator.labels_.tolist()


@pytest.mark.filterwarnings("error")
def test_a_long_tail_or_a_small_distant_cluster_is_left_as_it_is():
    rng = np.random.default_rng(0)
    assert not bounded_space(rng.lognormal(sigma=2, size=(2000, 3))).steps
    y = np.arange(2000) < 5
    assert ari(y, ProjectedKMeans().fit_predict(rng.normal(size=(2000, 2)) + 50 * y[:, None])) == 1


def test_logistic_regression_reaches_an_optimum_that_scipy_cannot_improve():
    X, y = stripes()
    constraints = WeightedConstraints.of(sample_constraints(y, 80, 1))
    ends = ((X - X.mean(axis=0)) / X.std(axis=0) / 2**0.5)[constraints.ends].astype(np.float32)

    def loss(flat):
        V = flat.reshape(2, 3)
        q = softmax(ends @ V[:, :2].T + V[:, 2], axis=1)
        same = MISTAKES + (1 - 2 * MISTAKES) * (q[:80] * q[80:]).sum(axis=1)
        return -np.log(np.where(constraints.must, same, 1 - same)) @ constraints.weights + (V**2).sum() / (
            2 * 3**2
        )

    start = np.array([[[0.1, 0.5, 0], [0, -0.5, 0]]], dtype=np.float32)
    fitted = fit_logistic(ends, constraints.must, constraints.weights[None], Linear(start), spread=3.0)
    found = fitted.coefficients.ravel().astype(float)
    assert loss(found) == pytest.approx(minimize(loss, found).fun, rel=0.01)
    assert loss(found) < loss(start.ravel()) / 5


@pytest.mark.parametrize("n_rows", [20, 2000])
def test_the_fold_that_judges_a_link_has_never_seen_one_of_its_rows(n_rows):
    constraints = WeightedConstraints.of(sample_constraints(np.arange(n_rows) % 3, 100, 0))
    judge, weights = constraints.folds(5, np.random.default_rng(0))
    for pair, fold in zip(constraints.pairs, judge, strict=True):
        assert not np.isin(pair, constraints.pairs[weights[fold] > 0]).all()
    assert (weights > 0).mean() > 0.5


def test_all_pairs_of_some_rows_count_no_more_than_two_links_a_row():
    pairs = [(a, b) for a in range(50) for b in range(a)]
    assert WeightedConstraints.of(as_constraints(pairs, None, 50)).weights.sum() == pytest.approx(100)


def test_links_to_one_much_used_row_stay_in_the_folds_that_do_not_judge_them():
    constraints = WeightedConstraints.of(as_constraints([(0, row) for row in range(1, 51)], None, 51))
    judge, weights = constraints.folds(5, np.random.default_rng(0))
    assert ((weights == 0) == (judge == np.arange(5)[:, None])).all()
    assert (weights > 0).sum(axis=1).min() >= 39


def test_a_sample_of_many_links_keeps_the_rare_kind():
    pairs = np.arange(40_000).reshape(-1, 2)
    constraints = WeightedConstraints.of(as_constraints(pairs[:25], pairs[25:], 40_000), most=1000)
    assert (len(constraints), constraints.must.sum()) == (1000, 25)
