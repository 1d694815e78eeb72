import json
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import normalize

import dcluster
from dcluster import InputError
from dcluster.data.sources.spec import DatasetSpec, expand
from dcluster.preprocess import as_dataset, read_dataset
from dcluster.preprocess.columns import sentences
from tests.support import small
from tests.support.texts import TEXTS, TOPICS


@pytest.fixture
def no_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)


def nearest(X):
    return np.argmax(X @ X.T - 9 * np.eye(len(X)), axis=1)


def test_without_the_extra_text_is_tfidf_and_says_so(no_extra, write):
    path = write(pd.DataFrame({"text": TEXTS}).to_csv(index=False))
    dataset = read_dataset(path, text=["text"])
    assert "by TF-IDF" in dataset.treatment[0]
    assert "pip install 'dcluster[text]'" in dataset.treatment[0]
    assert np.allclose(np.linalg.norm(dataset.X, axis=1), 1)
    assert np.array_equal(TOPICS[nearest(dataset.X)], TOPICS)
    for X in TEXTS, pd.Series(TEXTS), np.array(TEXTS):
        assert as_dataset(X).data_hash == dataset.data_hash
    with pytest.raises(InputError, match=r"'some/model' needs an extra: pip install"):
        as_dataset(TEXTS, text_model="some/model")
    with pytest.raises(InputError, match=r"no column to use.*give --text 'text'"):
        read_dataset(path)


def test_tfidf_needs_no_spaces():
    texts = ["我的信用卡被拒绝了", "信用卡付款被拒绝", "我的包裹还没有送到", "包裹什么时候送到"]
    assert nearest(as_dataset(texts, text_model="tfidf").X).tolist() == [1, 0, 3, 2]


def test_new_texts_are_embedded_alike_and_empty_ones_are_gaps():
    dataset = as_dataset([*TEXTS, None, "  "], text_model="tfidf")
    assert np.flatnonzero(dataset.encoder.is_blank(dataset.unfilled)).tolist() == [len(TEXTS), len(TEXTS) + 1]
    assert "extra" not in dataset.treatment[0]
    rows, notes = dataset.encoder.encode([TEXTS[7].upper(), "", "ЖЖЖ"])
    assert np.array_equal(rows[0], dataset.X[7])
    assert np.isnan(rows[1:]).all()
    assert notes[0].text.startswith("filled 2 empty or wholly unfamiliar texts")
    assert np.isnan(dataset.encoder.encode([None])[0]).all()


@pytest.mark.parametrize(
    ("X", "settings", "message"),
    [
        (["", " "], {}, "'text' cannot make features, as it is empty"),
        (pd.DataFrame({"note": TEXTS}), {"text": ["notes"]}, "no column 'notes'"),
        (pd.DataFrame({"note": TEXTS}), {"text_model": "tfidf"}, "no column of text"),
        (pd.DataFrame({"v": [[1], [2]]}), {"text": "v"}, "of type list.*not text"),
        (np.eye(3), {"text": ["0"]}, "need X to be a DataFrame"),
    ],
)
def test_faulty_text_settings_are_refused(X, settings, message):
    with pytest.raises(InputError, match=message):
        as_dataset(X, **settings)


def test_a_jobs_model_folder_lies_beside_the_job(tmp_path):
    (tmp_path / "mine").mkdir()
    for given, meant in ("mine", str(tmp_path / "mine")), ("hub/name", "hub/name"):
        assert expand(DatasetSpec(path="a.csv", text="t", text_model=given), tmp_path)[0].text_model == meant


@pytest.fixture(scope="module")
def model():
    """The default sentence model, downloaded."""
    library = pytest.importorskip("sentence_transformers")
    try:
        return library.SentenceTransformer(sentences.DEFAULT_MODEL)
    except OSError as error:
        pytest.skip(f"the model cannot be downloaded: {error}")


@pytest.mark.slow
def test_the_default_model_gives_the_published_vectors(model, data_dir):
    frame = pd.read_parquet(data_dir / "vectors" / "banking77.parquet")[:100]
    dataset = as_dataset(frame[["text"]], text=["text"])
    assert dataset.treatment == (f"embedded the text of 'text' with {sentences.DEFAULT_MODEL}",)
    assert np.allclose(dataset.X, normalize(np.stack(frame.vector).astype(float)), atol=1e-3)


@pytest.mark.slow
def test_runs_that_share_a_cache_get_the_same_vectors(model, tmp_path, monkeypatch):
    monkeypatch.setenv("DCLUSTER_CACHE_DIR", str(tmp_path))
    as_dataset(["the first run", "loads the model"])
    with ThreadPoolExecutor(2) as pool:
        whole, part = pool.map(as_dataset, [TEXTS, [*TEXTS[:5], "a long text " * 40]])
    assert np.array_equal(whole.X[:5], part.X[:5])
    monkeypatch.setattr("sentence_transformers.SentenceTransformer.encode", None)
    assert as_dataset(TEXTS).data_hash == whole.data_hash
    next(tmp_path.glob("embeddings/*")).write_bytes(b"damaged" * 999)
    with pytest.raises(InputError, match="Cannot use the cache"):
        as_dataset(TEXTS)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*(embedded|far from all)")
def test_a_saved_model_embeds_new_text_by_its_meaning(model, tmp_path):
    found = small.select(TEXTS, n_clusters=3)
    found.model.save(tmp_path)
    new = ["my visa was refused", "the package has not arrived", "I cannot sign in"]
    assert dcluster.load_model(tmp_path).predict(new).tolist() == found.labels[::15].tolist()


@pytest.mark.slow
def test_a_folder_is_a_model_but_its_code_is_not_run(model, tmp_path, monkeypatch):
    model.save(str(folder := tmp_path / "mine"))
    monkeypatch.chdir(tmp_path)
    dataset = as_dataset(TEXTS[:3], text_model="mine")
    assert dataset.encoder.columns[0].model == str(folder)
    assert np.allclose(dataset.X, model.encode(TEXTS[:3]), atol=1e-5)

    modules = json.loads((folder / "modules.json").read_text())
    modules[-1]["type"] = "own.Module"
    (folder / "modules.json").write_text(json.dumps(modules))
    (folder / "own.py").write_text("open('ran', 'w').close()")
    with pytest.raises(InputError, match="Cannot load the text model"):
        as_dataset(TEXTS[:3], text_model="mine")
    assert not (tmp_path / "ran").exists()
