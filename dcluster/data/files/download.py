"""Downloads over HTTP. A file enters the cache whole and verified, or not at all.

`pooch` is not used because it has no overall deadline, logs a URL's secrets, and checks a cached copy only
against a checksum that the user gave.
"""

import hashlib
import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from platformdirs import user_cache_path

from dcluster.data.files.locations import redact
from dcluster.errors import InputError
from dcluster.hashing import digest

SILENCE_SECONDS = 30.0
DEADLINE_SECONDS = 1800.0


def cache_dir() -> Path:
    """DCLUSTER_CACHE_DIR, or a folder in the place where this system keeps a user's caches."""
    usual = user_cache_path("dcluster", appauthor=False, opinion=False)
    return Path(os.environ.get("DCLUSTER_CACHE_DIR") or usual).expanduser()


@contextmanager
def cache_entry(path: Path) -> Iterator[BinaryIO]:
    """A file that appears at `path` when the block ends without an error. Writers may race."""
    partial = path.with_name(f"{path.name}.{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot write to the cache in {path.parent}: {error.strerror}. Set DCLUSTER_CACHE_DIR."
        ) from None


def download(url: str, *, sha256: str | None = None, md5: str | None = None) -> Path:
    """The cached copy of `url`, fetched if there is none or if it has changed since it was stored."""
    path = cache_dir() / "downloads" / digest(url, sha256, md5)
    if _is_intact(path):
        return path
    states = {"sha256": hashlib.sha256(), "md5": hashlib.md5(usedforsecurity=False)}
    with cache_entry(path) as file:
        for block in _blocks(url):
            file.write(block)
            for state in states.values():
                state.update(block)
        for name, expected in (("sha256", sha256), ("md5", md5)):
            if expected and (found := states[name].hexdigest()) != expected.lower():
                raise InputError(
                    f"The download of {redact(url)} is damaged or has changed: "
                    f"its {name} is {found}, not {expected}."
                )
    with cache_entry(path.with_suffix(".sha256")) as file:
        file.write(states["sha256"].hexdigest().encode())
    return path


def _is_intact(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == path.with_suffix(".sha256").read_text()
    except OSError:
        return False


def _blocks(url: str) -> Iterator[bytes]:
    """The body of the response. The libraries' messages quote secrets of the URL, so none is passed on."""
    import requests
    from urllib3.exceptions import HTTPError, ReadTimeoutError

    deadline = time.monotonic() + DEADLINE_SECONDS
    try:
        with requests.get(url, stream=True, timeout=SILENCE_SECONDS) as response:
            cause = f"the server answered {response.status_code} {response.reason}"
            if response.status_code == 200:
                cause = f"it was not complete after {DEADLINE_SECONDS:g} s"
                while time.monotonic() < deadline:
                    if not (block := response.raw.read1(1 << 20, decode_content=True)):
                        return
                    yield block
    except (requests.Timeout, ReadTimeoutError):
        cause = f"the server was silent for {SILENCE_SECONDS:g} s"
    except requests.exceptions.SSLError:
        cause = "no secure connection could be made; check the server's certificate"
    except requests.ConnectionError:
        cause = "the server cannot be reached"
    except requests.RequestException as error:
        cause = f"the request failed ({type(error).__name__})"
    except HTTPError:
        cause = "the download was cut off"
    raise InputError(f"Cannot download {redact(url)}: {cause}.")
