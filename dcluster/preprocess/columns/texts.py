"""A column of text as features: by a sentence model, or by TF-IDF."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from dcluster.data.tables.columns import as_text, folded
from dcluster.data.tables.notes import Note, left_out
from dcluster.data.tables.table import Table
from dcluster.errors import InputError
from dcluster.preprocess.columns import sentences
from dcluster.preprocess.columns.columns import Fitted, readable
from dcluster.preprocess.columns.svd import Svd
from dcluster.preprocess.columns.vectors import Embedded, present_means
from dcluster.preprocess.scaling.scalers import unit_rows

if TYPE_CHECKING:
    from scipy.sparse import csr_array

TFIDF = "tfidf"

_COMPONENTS = 128
_MOST_TERMS = 30_000
_MOST_CHARACTERS = 10_000


@dataclass(frozen=True, eq=False)
class SentenceText(Embedded):
    """A column of text, as the unit-length vectors of `model`: a name on Hugging Face, or a folder."""

    gaps_are: ClassVar[str] = "empty texts"
    model: str

    def transform(self, table: Table, name: str) -> tuple[np.ndarray, list[Note]]:
        codes, texts = _distinct(table, name)
        vectors = sentences.embed(texts, self.model) if texts else np.empty((0, len(self.means)))
        if vectors.shape[1] != len(self.means):
            raise InputError(
                f"The text model {self.model!r} gives vectors of length {vectors.shape[1]:,}, but gave "
                f"{len(self.means):,} when the clusters were chosen. Restore it, or choose again."
            )
        return _by_row(vectors, codes), []


@dataclass(frozen=True, eq=False)
class TfidfText(Embedded):
    """A column of text, as the leading components of its TF-IDF weights, at unit length.

    The terms are runs of 2 to 4 characters within words. Unlike whole words, they join the forms of a
    word in short texts, and they need no spaces.
    """

    gaps_are: ClassVar[str] = "empty or wholly unfamiliar texts"
    terms: np.ndarray
    idf: np.ndarray
    svd: Svd

    def transform(self, table: Table, name: str) -> tuple[np.ndarray, list[Note]]:
        codes, texts = _distinct(table, name)
        vectors = np.empty((0, len(self.means)))
        if texts:
            vectors = _reduced(_weights(_counter(self.terms.tolist()).transform(texts), self.idf), self.svd)
        return _by_row(vectors, codes), []


def fit_text(table: Table, name: str, model: str | None) -> Fitted | Note:
    """The transformer of a column of text, or why it has none. The default `model` depends on the extra."""
    codes, texts = _distinct(table, name)
    if not texts:
        return left_out(name, "is empty")
    if model is None and sentences.has_extra():
        model = sentences.DEFAULT_MODEL
    column: SentenceText | TfidfText
    if model is None or model.lower() == TFIDF:
        column, values = _fit_tfidf(name, texts, codes)
        how = f"by TF-IDF, reduced to {values.shape[1]} features"
        if model is None:
            how += f"; a sentence model, which knows what words mean, needs an extra: {sentences.INSTALL}"
    else:
        values = _by_row(sentences.embed(texts, model := sentences.full_name(model)), codes)
        column, how = SentenceText(name, present_means(values), model), f"with {model}"
    notes = [Note(f"embedded the text of {name!r} {how}")]
    cells = pd.util.hash_array(np.array([*texts, ""], object))[codes]
    return Fitted(column, values, notes, cells=cells)


def _distinct(table: Table, name: str) -> tuple[np.ndarray, list[str]]:
    """Each cell's position among the sorted distinct texts, or -1 if it is missing or blank; and those."""
    text = pc.utf8_slice_codeunits(as_text(readable(table, name, "text")), 0, _MOST_CHARACTERS)
    distinct = pc.unique(text.filter(pc.not_equal(text, ""))).sort()
    return pc.index_in(text, distinct).fill_null(-1).to_numpy(), distinct.to_pylist()


def _by_row(vectors: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return np.vstack([vectors, np.full(vectors.shape[1], np.nan)])[codes]


def _fit_tfidf(name: str, texts: list[str], codes: np.ndarray) -> tuple[TfidfText, np.ndarray]:
    counter = _counter(None)
    counts = counter.fit_transform(texts)
    frequencies = np.bincount(counts.indices)
    commonest = np.argsort(-frequencies, kind="stable")[:_MOST_TERMS]
    kept = np.sort(commonest[frequencies[commonest] >= min(2, frequencies.max())])
    idf = np.log((1 + len(texts)) / (1 + frequencies[kept])) + 1
    weights = _weights(counts[:, kept], idf)
    svd = Svd.fit(weights, _COMPONENTS)
    values = _by_row(_reduced(weights, svd), codes)
    terms = counter.get_feature_names_out()[kept].astype(str)
    return TfidfText(name, present_means(values), terms, idf, svd), values


def _counter(terms: list[str] | None) -> Any:
    from sklearn.feature_extraction.text import CountVectorizer

    return CountVectorizer(analyzer="char_wb", ngram_range=(2, 4), preprocessor=_plain, vocabulary=terms)


def _plain(text: str) -> str:
    return folded(text).replace("\0", "\N{REPLACEMENT CHARACTER}")  # NumPy's strings cannot end in a NUL.


def _weights(counts: Any, idf: np.ndarray) -> "csr_array":
    """Sublinear TF-IDF, with rows of length 1."""
    from scipy.sparse import csr_array
    from sklearn.preprocessing import normalize

    weights = csr_array(counts, dtype=np.float64).sorted_indices()
    weights.data = (1 + np.log(weights.data)) * idf[weights.indices]
    return normalize(weights, copy=False)


def _reduced(weights: "csr_array", svd: Svd) -> np.ndarray:
    """NaN for a text without a known term."""
    vectors = unit_rows(svd.transform(weights))
    vectors[~vectors.any(axis=1)] = np.nan
    return vectors
