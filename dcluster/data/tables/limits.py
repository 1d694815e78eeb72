"""How large a table may be that is read into memory. Large Parquet is read in chunks, and has no limit."""

from typing import IO

from dcluster.errors import InputError

MAX_BYTES = 2 << 30
MAX_COLUMNS = 100_000
MAX_CELLS = 200_000_000
MAX_CATEGORIES = 100


def check_shape(source: str, n_rows: int, n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise InputError(
            f"{source} has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. Is each point a row?"
        )
    if n_rows * n_columns > MAX_CELLS:
        raise InputError(
            f"{source} has over {MAX_CELLS:,} cells, the limit for a table in memory. "
            "Parquet is read in chunks, unless text is to be embedded or incomplete rows dropped."
        )


def check_bytes(source: str, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{source} holds over {MAX_BYTES / 2**30:g} GiB, the limit for any format but Parquet."
        )


def read_within_limit(stream: IO[bytes], source: str) -> bytes:
    """The rest of a stream whose length is not known beforehand."""
    blocks, size = [], 0
    while block := stream.read(1 << 24):
        check_bytes(source, size := size + len(block))
        blocks.append(block)
    return b"".join(blocks)
