"""Vectors, sparse matrices, text and dates, from `select` to a saved model."""

import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

import dcluster
from dcluster.preprocess import as_dataset, read_dataset
from dcluster.selection.model import archive
from dcluster.selection.task import Task
from dcluster.session.folder.earlier import _contents
from tests.support import small
from tests.support.texts import TEXTS, TOPICS

pytestmark = pytest.mark.filterwarnings("ignore:X.*(embedded|reduced)")

VECTORS = np.eye(3)[TOPICS] + np.random.default_rng(0).normal(0, 0.05, (45, 3))
COUNTS = CountVectorizer().fit_transform(TEXTS)
FRAME = pd.DataFrame(
    {"text": TEXTS, "v": list(VECTORS), "day": pd.date_range("2020-01-01", periods=45).strftime("%d/%m/%Y")}
)


@pytest.fixture(autouse=True)
def _no_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)


@pytest.mark.parametrize(
    "X", [TEXTS, FRAME.v, FRAME[["v"]], COUNTS], ids=["text", "series", "frame", "sparse"]
)
def test_the_estimator_and_its_saved_model_take_what_was_fitted(X, tmp_path):
    selector = small.ClusterSelector(n_clusters=3).fit(X)
    selector.model_.save(tmp_path)
    assert np.array_equal(selector.predict(X), selector.labels_)
    assert np.array_equal(dcluster.load_model(tmp_path).predict(X[10:20]), selector.labels_[10:20])


def test_a_saved_encoder_of_all_kinds_gives_the_same_features():
    dataset = as_dataset(FRAME, text=["text"], numeric=["day"])
    encoder = archive.read(archive.write({"encoder": dataset.encoder}), "model")["encoder"]
    assert np.array_equal(encoder.transform(FRAME[:5].iloc[:, ::-1])[0], dataset.X[:5])


def test_files_of_vectors_and_of_text_are_assigned(tmp_path):
    FRAME.to_parquet(tmp_path / "a.parquet")
    FRAME.assign(v=VECTORS.tolist()).to_csv(tmp_path / "a.csv", index=False)
    np.save(tmp_path / "a.npy", VECTORS)
    for X, names in (FRAME.v, ["a.parquet", "a.csv", "a.npy"]), (TEXTS, ["a.parquet", "a.csv"]):
        found = small.select(X, n_clusters=3)
        for name in names:
            assigned = found.model.assign(tmp_path / name)
            assert np.array_equal(assigned.cluster, found.labels)


@pytest.mark.parametrize("X", [TEXTS, sparse.csr_array(COUNTS)], ids=["text", "sparse"])
def test_rows_are_recognised_although_more_rows_change_their_features(X):
    few, all_ = _contents(as_dataset(X[:20])), _contents(as_dataset(X))
    assert np.array_equal(few, all_[:20])
    assert len(set(all_)) == 45


@pytest.mark.parametrize("name", ["a.parquet", "a.csv"])
def test_a_question_shows_the_text_and_no_vector(name, tmp_path):
    frame = FRAME.assign(text=FRAME.text + " and then some more, up to the very end", v=VECTORS.tolist())
    path = str(tmp_path / name)
    frame.to_csv(path, index=False) if name.endswith("csv") else frame.to_parquet(path)
    records = Task.of(read_dataset(path, text=["text"], text_model="tfidf")).records
    shown = " ".join(
        cell for cells in records.cells(np.array([0, 20]), records.shown()).values() for cell in cells
    )
    assert "my card was declined" in shown
    assert shown.count(" end") == 2
    assert "[" not in shown
