"""Embedding texts with a sentence-transformers model, through a cache on disk."""

import hashlib
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from dcluster.data.files.download import cache_dir
from dcluster.errors import InputError
from dcluster.hashing import digest
from dcluster.parallel import counted, spans

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
INSTALL = "pip install 'dcluster[text]'"

_STORED_TOGETHER = 512
_LOCK_SECONDS = 120.0


def has_extra() -> bool:
    return find_spec("sentence_transformers") is not None


def full_name(model: str) -> str:
    """A name on the hub as it is, and a folder as its absolute path."""
    folder = os.path.expanduser(model)
    return os.path.abspath(folder) if os.path.isdir(folder) else model


def embed(texts: Sequence[str], model: str) -> np.ndarray:
    """The unit-length float32 vector of each of some distinct texts.

    A vector's last bits depend on the batch that it was computed in. So every vector is read from the
    cache, where the first to be stored stays, and all runs that share a cache get the same.
    """
    if not has_extra():
        raise InputError(f"The text model {model!r} needs an extra: {INSTALL}")
    keys = [hashlib.blake2b(text.encode(), digest_size=16).digest() for text in texts]
    version = _version(model)
    with _cache(cache_dir() / "embeddings" / f"{version}.sqlite") as cache:

        def stored(key: bytes) -> tuple[bytes] | None:
            return cache.execute("select vector from vectors where text = ?", (key,)).fetchone()

        # Texts of like length need little padding.
        new = sorted((i for i, key in enumerate(keys) if not stored(key)), key=lambda i: len(texts[i]))
        batches = [new[start:stop] for start, stop in spans(len(new), _STORED_TOGETHER)]
        for batch in counted(batches, len(batches), "Embedding texts") if batches else ():
            vectors = _load(model, version).encode(
                [texts[i] for i in batch], normalize_embeddings=True, show_progress_bar=False
            )
            rows = zip((keys[i] for i in batch), map(bytes, vectors.astype("<f4")), strict=True)
            with cache:
                cache.executemany("insert or ignore into vectors values (?, ?)", rows)
        return np.stack([np.frombuffer(vector, "<f4") for key in keys for vector in stored(key) or ()])


def _version(model: str) -> str:
    """What a model is cached under. A folder's files count, since training writes them anew."""
    files = sorted(path for path in Path(model).rglob("*") if path.is_file()) if os.path.isdir(model) else []
    return digest(model, [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files])


@contextmanager
def _cache(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=_LOCK_SECONDS)) as cache:
            cache.execute("create table if not exists vectors (text blob primary key, vector blob not null)")
            yield cache
    except (OSError, sqlite3.Error) as error:
        raise InputError(
            f"Cannot use the cache {path}: {error}. Delete it, or set DCLUSTER_CACHE_DIR."
        ) from None


@lru_cache(maxsize=1)
def _load(model: str, version: str) -> Any:
    from sentence_transformers import SentenceTransformer

    try:
        return SentenceTransformer(model, trust_remote_code=False)
    except Exception as error:  # The hub, the tokenizer and the weights each fail in their own way.
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"Cannot load the text model {model!r}: {cause}. Give the name of a sentence-transformers model "
            "on Hugging Face, or its folder. The text model 'tfidf' needs no download."
        ) from error
