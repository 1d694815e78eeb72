"""k-prototypes and the latent class mixture, against their definitions and scikit-learn."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp
from scipy.stats import norm
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from dcluster.algorithms import KPrototypes, LatentClass
from dcluster.errors import InputError

both = pytest.mark.parametrize("estimator", [KPrototypes, LatentClass])
SPANS = [[2, 5], [5, 6], [6, 10]]


def table(rows=300, gap=2.5, seed=0):
    """Two numbers; columns of three, two and four categories; and the groups that they depend on."""
    random = np.random.default_rng(seed)
    groups = np.arange(rows) % 3
    numbers = random.normal(size=(rows, 2)) + gap * np.eye(3)[groups, :2]
    is_typical = random.random((rows, 3)) < 0.8
    codes = np.where(is_typical, groups[:, None] % [3, 2, 4], random.integers([3, 2, 4], size=(rows, 3)))
    return numbers, codes, groups


def encode(numbers, codes):
    return np.column_stack([numbers, np.eye(3)[codes[:, 0]], codes[:, 1], np.eye(4)[codes[:, 2]]])


def prototype_costs(numbers, codes, labels, gamma):
    """Each row's cost in each cluster, by the definition."""
    members = [labels == cluster for cluster in np.unique(labels)]
    squares = [((numbers - numbers[own].mean(axis=0)) ** 2).sum(axis=1) for own in members]
    misses = [(codes != [np.bincount(c).argmax() for c in codes[own].T]).sum(axis=1) for own in members]
    return np.array(squares) + gamma * np.array(misses)


@pytest.mark.parametrize("gamma", [None, 0, 4.0])
def test_prototypes_are_a_fixed_point_of_the_definition(gamma):
    numbers, codes, _ = table()
    fit = KPrototypes(4, gamma=gamma).fit(encode(numbers, codes))
    costs = prototype_costs(
        numbers, codes, fit.labels_, numbers.std(axis=0).mean() / 2 if gamma is None else gamma
    )
    assert np.array_equal(costs.argmin(axis=0), fit.labels_)
    assert fit.details_["cost"] == pytest.approx(costs.min(axis=0).sum())


def test_prototypes_reach_the_least_cost_of_all_partitions():
    numbers, codes, _ = table(8, gap=1)
    partitions = (np.array((0, *rest)) for rest in product([0, 1], repeat=7))
    least = min(prototype_costs(numbers, codes, labels, 1.5).min(axis=0).sum() for labels in partitions)
    fit = KPrototypes(2, gamma=1.5, nominal=SPANS, n_init=10).fit(encode(numbers, codes))
    assert fit.details_["cost"] == pytest.approx(least)


def test_with_no_numbers_every_cluster_is_used_and_ties_fall_alike_row_by_row():
    X = encode(*table(90)[:2])[:, 2:]
    fit = KPrototypes(9).fit(X)
    assert fit.labels_.max() == 8
    assert [fit.predict(row[None])[0] for row in X] == fit.labels_.tolist()


def test_latent_classes_of_numbers_are_a_diagonal_gaussian_mixture():
    X = table(gap=4)[0] * [1, 3]
    ours = LatentClass(3, prior=1e-9, tol=1e-10, max_iter=1000, n_init=3).fit(X)
    theirs = GaussianMixture(
        3, covariance_type="diag", tol=1e-10, max_iter=1000, n_init=3, random_state=0
    ).fit(X)
    assert adjusted_rand_score(theirs.predict(X), ours.labels_) == 1
    assert ours.details_["log_likelihood"] == pytest.approx(theirs.score(X))
    assert ours.details_["bic"] == pytest.approx(theirs.bic(X))
    assert ours.details_["icl"] > ours.details_["bic"]


def test_latent_classes_have_the_likelihood_and_the_rule_of_the_definition():
    numbers, codes, _ = table(gap=40)
    fit = LatentClass(3).fit(encode(numbers, codes))
    members = [fit.labels_ == cluster for cluster in range(3)]

    def joint(new_numbers, new_codes):
        for own in members:
            size = own.sum() + 1
            spread = np.sqrt((own.sum() * numbers[own].var(axis=0) + numbers.var(axis=0)) / size)
            total = np.log(size / 303) + norm.logpdf(new_numbers, numbers[own].mean(axis=0), spread).sum(
                axis=1
            )
            for column, new in zip(codes.T, new_codes.T, strict=True):
                total += np.log((np.bincount(column, own) + np.bincount(column) / 300) / size)[new]
            yield total

    likelihood = logsumexp(list(joint(numbers, codes)), axis=0).mean()
    assert fit.details_["log_likelihood"] == pytest.approx(likelihood)
    assert fit.details_["bic"] == pytest.approx((3 * (4 + 2 + 1 + 3) + 2) * np.log(300) - 600 * likelihood)
    between = table(gap=0, seed=1)[0] / 4 + 20, table(seed=2)[1]
    expected = np.argmax(list(joint(*between)), axis=0)
    assert len(set(expected)) == 3
    assert np.array_equal(fit.predict(encode(*between)), expected)


def test_zeros_and_a_rare_category_take_no_component():
    numbers, codes, groups = table(600, gap=3)
    random = np.random.default_rng(0)
    amounts = random.exponential(size=(600, 1)) * (random.random((600, 1)) < 0.5)
    X = np.column_stack([encode(numbers, codes), amounts, np.arange(600) < 2])
    assert adjusted_rand_score(groups, LatentClass(3, n_init=5).fit_predict(X)) > 0.9


@both
def test_nominal_columns_are_found_whatever_their_scale(estimator):
    numbers, codes, groups = table()
    X = encode(numbers, codes)
    plain = estimator(3, nominal=SPANS).fit(X)
    X[:, 2:] = (X[:, 2:] - X[:, 2:].mean(axis=0)) / X[:, 2:].std(axis=0)
    X = np.insert(X, 8, 7.0, axis=1)  # a category that no row has
    scaled = estimator(3).fit(X)
    assert scaled.nominal_ == [[2, 5], [5, 6], [6, 11]]
    assert np.array_equal(scaled.labels_, plain.labels_)
    assert np.array_equal(scaled.predict(X), scaled.labels_)
    assert adjusted_rand_score(groups, scaled.labels_) > 0.65


@both
@pytest.mark.filterwarnings("ignore:Row 300")
@pytest.mark.parametrize("far", [1e3, 1e6, 1e9])
def test_one_far_value_changes_neither_the_kinds_of_the_columns_nor_the_other_clusters(estimator, far):
    X = encode(*table(gap=5)[:2])
    fitted = estimator(4, n_init=3).fit(np.vstack([X, [far, *X[0, 1:]]]))
    assert fitted.nominal_ == SPANS
    assert fitted.labels_[-1] not in fitted.labels_[:-1]
    assert adjusted_rand_score(estimator(3, n_init=3).fit_predict(X), fitted.labels_[:-1]) > 0.97


@both
def test_a_dropped_indicator_is_still_a_category(estimator):
    X = encode(*table()[:2])
    whole, short = estimator(3).fit(X), estimator(3, nominal=[[2, 5], [5, 6], [6, 9]]).fit(X[:, :-1])
    assert np.array_equal(whole.labels_, short.labels_)
    assert whole.details_ == pytest.approx(short.details_)


@both
def test_a_data_frame_is_its_encoding(estimator):
    numbers, codes, _ = table()
    frame = pd.DataFrame(numbers, columns=["x", "y"]).assign(
        text=np.array(["a", "b", None])[codes[:, 0]], flag=codes[:, 1] == 1, kind=pd.Categorical(codes[:, 2])
    )
    X = encode(numbers, codes)
    fit, by_matrix = estimator(3).fit(frame), estimator(3).fit(X)
    assert np.array_equal(fit.labels_, by_matrix.labels_)
    X[:, 2:5] = X[:, 2:5].mean(axis=0)
    assert np.array_equal(fit.predict(frame.assign(text="unseen")), by_matrix.predict(X))
    with pytest.raises(InputError, match="must be a DataFrame"):
        fit.predict(X)
    with pytest.raises(InputError, match="'x' contains NaN"):
        estimator().fit(frame.assign(x=np.nan))
    with pytest.raises(InputError, match="'x' holds times"):
        estimator().fit(frame.assign(x=pd.Timestamp("2020-01-01")))


@both
@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
@pytest.mark.parametrize("distinct", [1, 2])
def test_few_distinct_rows_make_few_clusters(estimator, distinct):
    X = np.tile([[0.3, 1, 0], [0.7, 0, 1]][:distinct], (10, 1))
    assert estimator(4).fit(X).labels_.max() == distinct - 1


@pytest.mark.parametrize(
    ("nominal", "message"),
    [
        ("all", "'auto' or a list"),
        ([2, 5], "'auto' or a list"),
        ([[2.0, 5]], "whole numbers"),
        ([[6, 11]], "not within 10"),
        ([[2, 5], [4, 6]], "overlaps"),
        ([[2, 10]], "two categories"),
    ],
)
def test_bad_spans_are_named(nominal, message):
    with pytest.raises(InputError, match=message):
        KPrototypes(nominal=nominal).fit(encode(*table()[:2]))
