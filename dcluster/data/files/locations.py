"""Paths and URLs: telling them apart, opening them, and keeping their secrets out of sight."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath, PurePosixPath
from urllib.parse import unquote

import fsspec
from fsspec.implementations.local import LocalFileSystem

from dcluster.errors import InputError

STDIN = "-"
COMPRESSIONS = (".gz", ".bz2", ".xz")
# A password may hold a slash or a question mark, so only digits after the colon mark a port.
_USER = re.compile(r"""(?<=://)([^\s"/?]*|[^\s"/?@:\[]*:(?!\d+[/?])[^\s"@]*)@""")
# Outside HTTP a question mark may be a wildcard, and is taken for a query only if a setting follows.
_QUERY = re.compile(r"""(?i)(https?://[^\s"?]*|://[^\n"?]*(?=\?[^\s"]*=))\?(?:[^\s"']|'(?=\w))+""")


def redact(text: str) -> str:
    """`text` with the user, password and query string of each URL in it replaced by ***."""
    return _QUERY.sub(r"\1?***", _USER.sub("***@", text))


def is_url(location: str) -> bool:
    return "://" in location


def is_http(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def split_name(location: str) -> tuple[str, str]:
    """A file's stem and its lower-case suffix, both without a suffix of compression."""
    path = PurePath(location)
    if is_url(location):
        path = PurePosixPath(unquote(redact(location).partition("?***")[0].partition("#")[0]))
    if path.suffix.lower() in COMPRESSIONS:
        path = path.with_suffix("")
    return path.stem, path.suffix.lower()


def natural_order(name: str) -> list[str | int]:
    """A sort key under which part.2 comes before part.10."""
    return [int(piece) if i % 2 else piece for i, piece in enumerate(re.split(r"(\d+)", name))]


def filesystem(location: str) -> tuple[fsspec.AbstractFileSystem, str]:
    """The file system of a path or an fsspec URL, and the path within it."""
    if not is_url(location):
        return LocalFileSystem(), LocalFileSystem._strip_protocol(location)  # noqa: SLF001 (fsspec documents it)
    on_s3 = location.startswith(("s3://", "s3a://"))
    if on_s3 and _USER.search(location):
        raise InputError(
            f"{redact(location)}: keys go in no S3 URL. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        )
    try:
        return fsspec.url_to_fs(location, **({"use_listings_cache": False} if on_s3 else {}))
    except ImportError as error:
        remedy = "Install the s3fs package, which is dcluster's extra 's3'." if on_s3 else error
        raise InputError(f"Cannot read {redact(location)}. {remedy}") from None


@contextmanager
def reading(location: str) -> Iterator[None]:
    """Report a failure to reach or decode `location` as one message that holds none of its secrets."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except FileNotFoundError:
        raise InputError(f"{redact(location)} does not exist.") from None
    except Exception as error:  # Each storage back end and each decoder has exceptions of its own.
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        for secret in _secrets(location):
            cause = cause.replace(secret, "***")
        raise InputError(f"Cannot read {redact(location)}: {redact(cause)}") from None


def _secrets(location: str) -> list[str]:
    user = _USER.search(location)
    query = location.partition("?")[2] if _QUERY.search(location) else ""
    secrets = [user[1], user[1].partition(":")[2], query] if user else [query]
    return [form for secret in secrets if secret for form in (secret, unquote(secret))]
