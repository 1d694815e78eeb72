import io
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import roc_auc_score

import dcluster
from dcluster.measures.external import ari
from dcluster.selection.model import archive
from dcluster.selection.model.certainty import favouring
from tests.algorithms.test_constrained import stripes
from tests.support import small
from tests.support.runs import write_job
from tests.support.tables import customers, hints

pytestmark = pytest.mark.filterwarnings("ignore:X.*(encoded|left out)")


@pytest.fixture
def found():
    frame, y = customers()
    return small.select(frame, **hints(y))


@pytest.fixture
def only(tmp_path):
    """Gives the arguments for a pool of just these algorithms, each with the most rows to fit it on."""

    def only(*lines):
        entries = [{"name": name, "max_rows": rows, **axes} for name, rows, axes in lines]
        return {"candidates": write_job(tmp_path / "pool.toml", {"candidates": entries})}

    return only


@pytest.mark.parametrize("seed", range(8))
def test_fitted_rows_get_their_labels_back_unless_constraints_part_equal_rows(seed, only, tmp_path):
    """Sampled fits, noise, ties, equal rows, corrections and learned candidates, also after saving."""
    pool = only(
        ("em", 150, {"n_clusters": [2, 3, 5], "covariance_type": ["diag", "tied", "full"][seed % 3]}),
        ("ward", 100, {"n_clusters": [2, 3, 4]}),
        ("genie", 5000, {"n_clusters": [3, 4]}),
        ("dbscan", 120, {"eps_quantile": [0.5, 0.8]}),
    )
    X, y = make_blobs(240, n_features=[2, 3, 8][seed % 3], centers=3, cluster_std=4, random_state=seed)
    X = (X / 2).round() if seed % 2 else X
    given = hints(y, [0, 6, 80, 200][seed // 2], seed)
    found = small.select(X, **pool, **given, n_clusters=4 if seed == 5 else None)
    found.model.save(tmp_path / "m")
    for model in (found.model, dcluster.load_model(tmp_path / "m")):
        labels, probabilities = model.predict(X), model.predict_proba(X)
        differing = np.flatnonzero(labels != found.labels)
        assert len(differing) <= found.n_moved * (seed % 2)  # equal rows can be told apart by answers alone
        assert np.isin(differing, np.concatenate([*given.values()])).all()
        assert probabilities.argmax(axis=1).tolist() == labels.tolist()
        np.testing.assert_allclose(probabilities.sum(axis=1), 1)
        assert [model.predict(X[[i]])[0] for i in range(10)] == labels[:10].tolist()
    assert ((found.certainty > 0) & (found.certainty <= 1)).all()


def test_kmeans_places_new_rows_by_its_centres(only):
    pool = only(("kmeans", 5000, {"n_clusters": [3]}))
    X, _ = make_blobs(90, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    found, new = small.select(X, **pool), np.random.default_rng(0).uniform(-2, 11, (500, 2))
    scale = X.std(axis=0) if found.view == "standard" else 1
    with pytest.warns(UserWarning, match="far from all clusters"):
        assert (
            ari(KMeans(3, random_state=0).fit(X / scale).predict(new / scale), found.model.predict(new)) == 1
        )


def test_a_shape_places_new_rows_by_their_nearest_fitted_row(only):
    pool = only(("single", 5000, {"n_clusters": [2]}))
    (X, y), (new, _) = (
        make_moons(300, noise=0.04, random_state=0),
        make_moons(300, noise=0.06, random_state=1),
    )
    found = small.select(X, **pool)
    scale = X.std(axis=0) if found.view == "standard" else 1
    nearest = np.linalg.norm((new[:, None] - X) / scale, axis=2).argmin(axis=1)
    assert ari(y, found.labels) == 1
    assert found.model.predict(new).tolist() == found.labels[nearest].tolist()


def test_what_the_constraints_taught_holds_for_new_rows():
    (X, y), (new, classes) = stripes(), stripes(seed=1)
    assert ari(classes, small.select(X, **hints(y, 100)).model.predict(new)) > 0.9


@pytest.mark.parametrize("count", [0, 100])
def test_certainty_is_low_where_rows_are_misplaced(count, only):
    pool = only(("kmeans", 5000, {"n_clusters": [2]}))
    X, y = make_blobs(1600, centers=[[0, 0], [3, 3]], cluster_std=1.4, random_state=0)
    assigned = small.select(X[:600], **hints(y[:600], count), **pool, n_clusters=2).model.assign(X[600:])
    is_right = assigned.cluster == y[600:]
    is_right = is_right if is_right.mean() > 0.5 else ~is_right
    assert roc_auc_score(is_right, assigned.certainty) > 0.65


def test_a_cluster_that_was_cut_to_reach_the_count_is_in_the_model():
    X, y = stripes()
    found = small.select(X, **hints(y, 100), n_clusters=6)
    assert found.n_clusters == found.model.n_clusters == 6
    assert np.count_nonzero(found.model.predict(X) != found.labels) == found.n_moved


def test_columns_match_by_name_and_the_index_is_kept(found):
    new, y = customers(30, seed=1)
    shuffled = new[["member", "plan", "visits", "spend"]].assign(note=[{}] * 30).set_axis(range(100, 130))
    assigned = found.model.assign(shuffled)
    assert assigned.index.equals(shuffled.index)
    assert assigned.cluster.tolist() == found.labels[y].tolist()
    assert found.model.predict(new.to_numpy()).tolist() == assigned.cluster.tolist()
    assert found.model.columns == ["spend", "visits", "plan", "member"]


def test_gaps_and_unseen_categories_are_handled_and_counted(found):
    new, y = customers(30, seed=1)
    new.loc[[0, 1], "plan"], new.loc[2, "plan"], new.loc[5, "visits"] = "gold", None, np.nan
    new.loc[6, "plan"] = "Basic"
    with pytest.warns(
        UserWarning, match=r"1 missing.*'plan'.*2 values.*\('gold'\).*1 missing values of 'visits'"
    ):
        assert found.model.predict(new).tolist() == found.labels[y].tolist()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.drop(columns="spend"), "lacks the column 'spend'"),
        (lambda frame: frame.rename(columns={"spend": "spent"}), "Did you mean 'spent'"),
        (lambda frame: frame.assign(spend="a lot"), "'a lot' in column 'spend' is not a number"),
        (lambda frame: frame.assign(spend=np.inf), "must be finite"),
        (lambda frame: frame[:0], "no rows"),
        (lambda frame: np.zeros((3, 2)), "takes rows of 5 values"),
        (lambda frame: frame.to_numpy()[0], "one row as a table"),
    ],
)
def test_rows_that_do_not_fit_are_refused(found, change, message):
    with pytest.raises(dcluster.InputError, match=message):
        found.model.predict(change(customers()[0]))


@pytest.mark.filterwarnings("error:.*far from", "error::RuntimeWarning")
@pytest.mark.parametrize("factor", [100, 1e140])
def test_only_rows_in_other_units_are_far(found, factor):
    new = customers(60, seed=1)[0]
    found.model.predict(new)
    with pytest.warns(UserWarning, match="100% of the rows lie far"):
        probabilities = found.model.predict_proba(new.assign(spend=new.spend * factor))
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_the_chosen_cluster_shares_the_lead_with_those_ahead_of_it():
    found = favouring(np.array([[0.5, 0.7], [0.3, 0.2], [0.2, 0.1]]), np.array([1, 0]))
    np.testing.assert_allclose(found, [[0.4, 0.7], [0.4, 0.2], [0.2, 0.1]])
    assert found.argmax(axis=0).tolist() == [1, 0]


def rewritten(path, change):
    with zipfile.ZipFile(path) as source:
        files = change({name: source.read(name) for name in source.namelist()})
    with zipfile.ZipFile(path, "w") as target:
        for name, content in files.items():
            target.writestr(name, content)


def test_the_file_is_json_and_arrays_and_saving_again_gives_the_same_bytes(found, tmp_path):
    found.model.save(tmp_path / "new/first")
    dcluster.load_model(tmp_path / "new/first").save(tmp_path)
    assert (tmp_path / "model.dcluster").read_bytes() == (tmp_path / "new/first").read_bytes()
    with zipfile.ZipFile(tmp_path / "new/first") as stored:
        assert json.loads(stored.read("model.json"))["version"] == archive.VERSION
        assert all(np.load(stored.open(name)).dtype.kind in "biuf" for name in stored.namelist()[1:])
    assert repr(dcluster.load_model(tmp_path)) == "Model(3 clusters, 4 columns)"


def test_a_path_that_ends_in_a_slash_is_a_folder(found, tmp_path):
    found.model.save(f"{tmp_path}/new/")
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["model.dcluster"]


def test_a_pickle_in_the_file_is_not_run(found, tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    np.save(stream := io.BytesIO(), np.array([Trap()]))
    found.model.save(path := tmp_path / "m")
    rewritten(path, lambda files: files | {"arrays/0.npy": stream.getvalue()})
    for content in (path.read_bytes(), pickle.dumps(Trap())):
        path.write_bytes(content)
        with pytest.raises(dcluster.InputError, match="damaged"):
            dcluster.load_model(path)
    assert not (tmp_path / "ran").exists()


def test_a_later_a_damaged_and_a_missing_model_are_told_apart(found, tmp_path):
    with pytest.raises(dcluster.InputError, match=r"has no model\.dcluster"):
        dcluster.load_model(tmp_path)
    with pytest.raises(dcluster.InputError, match="does not exist"):
        dcluster.load_model(path := tmp_path / "m")
    found.model.save(path)
    whole = path.read_bytes()
    version = f'"version": {archive.VERSION}'.encode()
    rewritten(path, lambda f: f | {"model.json": f["model.json"].replace(version, b'"version": 99')})
    with pytest.raises(dcluster.InputError, match=r"version 99.*Upgrade"):
        dcluster.load_model(path)
    path.write_bytes(whole[: len(whole) // 2])
    with pytest.raises(dcluster.InputError, match="damaged"):
        dcluster.load_model(path)


def test_a_result_can_be_pickled_for_other_processes(found):
    again, frame = pickle.loads(pickle.dumps(found)), customers()[0]
    pd.testing.assert_frame_equal(again.model.assign(frame), found.model.assign(frame))
