"""Raising a view's version renews the keys of its fits, and of the views that are built on it."""

import pytest

from dcluster.algorithms.registry import resolve
from dcluster.preprocess.scaling.views import VERSIONS
from dcluster.selection.pool.fits import Fit, Method
from dcluster.selection.views.catalog import VIEW_RECIPES, versioned
from tests.study.test_identity import keys

ALL = (*VERSIONS, *VIEW_RECIPES)


def fit_keys():
    return {view: Fit.of(Method.of(resolve("ward")), {}, view, "data", seed=0).key for view in ALL}


def test_a_first_version_is_not_hashed():
    assert versioned("raw") == "raw"


@pytest.mark.parametrize(
    ("raised", "renewed"),
    [
        ("embedded", "embedded"),
        ("principal", "principal smoothed embedded"),
        ("quantile", "quantile ranked"),
        ("minmax", "minmax standard balanced numbers categories principal smoothed embedded"),
    ],
)
def test_a_version_renews_the_keys_that_depend_on_it(raised, renewed, monkeypatch):
    before = fit_keys()
    if recipe := VIEW_RECIPES.get(raised):
        monkeypatch.setitem(VIEW_RECIPES, raised, recipe._replace(version=recipe.version + 1))
    else:
        monkeypatch.setitem(VERSIONS, raised, VERSIONS[raised] + 1)
    assert {view for view, key in fit_keys().items() if key != before[view]} == {*renewed.split()}


def test_a_job_redoes_the_fits_of_a_new_scaling(monkeypatch):
    job = {"datasets": [{"builtin": "iris"}], "algorithms": [{"name": "ward", "n_clusters": 3}]}
    before = keys(job)
    monkeypatch.setitem(VERSIONS, "minmax", VERSIONS["minmax"] + 1)
    assert not keys(job) & before
