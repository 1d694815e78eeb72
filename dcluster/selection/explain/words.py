"""The words that mark each cluster of texts."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer

from dcluster.selection.explain.rules import WORTH_A_CONDITION, Condition, Target, mentions

KEY_WORDS = 8

_IN_A_RULE = 3
_TOKEN = r"(?<![^\W_])[^\W\d_][^\W_]{1,29}(?![^\W_]|['\u2019]t)"  # a letter, then letters and digits
_STOP_WORDS = [*ENGLISH_STOP_WORDS, "did", "does", "ll", "ve"]


class Words:
    """The words of one column, but for English stop words."""

    def __init__(self, name: str, texts: pa.ChunkedArray, heading: str | None = None) -> None:
        self._heading = heading or name
        self.name, self._texts, lowered = name, texts, pc.utf8_lower(texts.fill_null(""))
        counter = CountVectorizer(binary=True, lowercase=False, stop_words=_STOP_WORDS, token_pattern=_TOKEN)
        try:
            self._has = csr_array(counter.fit_transform(lowered.to_pylist()))
            self._words = counter.get_feature_names_out()
        except ValueError:  # there is no word
            self._has, self._words = csr_array((len(texts), 0)), np.array([])
        self._containing = cache(
            lambda word: pc.match_substring(lowered, word).to_numpy(zero_copy_only=False)
        )

    def key_words(self, target: Target) -> list[str]:
        """The words that best tell the cluster's rows from the others. Each word is listed in one form."""
        hits, caught = target.gains @ self._has, target.weights @ self._has
        is_telling = hits / target.size > 1.5 * (caught - hits) / max(target.weights.sum() - target.size, 1)
        scores = target.f_score(hits, caught) * (is_telling & (hits >= min(2, target.size)))
        found: list[str] = []
        for i in np.argsort(-scores, kind="stable")[: 2 * KEY_WORDS]:
            word = str(self._words[i])
            if scores[i] > 0 and not any(_is_alike(word, each) for each in found):
                found.append(word)
        return found[:KEY_WORDS]

    def propose(self, target: Target, holds: np.ndarray) -> Iterator[Condition]:
        """Yield the condition that the text contains one of a few key words, if that improves the rule."""
        chosen: list[str] = []
        found, others = np.zeros(len(holds), bool), self.key_words(target)
        while others and len(chosen) < _IN_A_RULE:
            word = max(others, key=lambda word: target.score(holds & (found | self._containing(word))))
            wider = found | self._containing(word)
            if target.score(holds & wider) < target.score(holds & found) + WORTH_A_CONDITION:
                break
            chosen.append(word)
            found = wider
        if chosen:
            yield mentions(self.name, self._heading, chosen, self._texts, found)


def _is_alike(a: str, b: str) -> bool:
    short, long = sorted((a, b), key=len)
    return len(short) > 3 and len(long) - len(short) <= 3 and long.startswith(short.rstrip("ey"))
