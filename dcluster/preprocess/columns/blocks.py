"""Which features of an encoded matrix belong to one column of the table."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

BlockKind = Literal["numeric", "nominal", "vector"]


class Block(NamedTuple):
    """The adjacent features that one column makes, and how much the column counts.

    A nominal column has a 0/1 feature for each category, or a single one if it has two.
    """

    name: str
    kind: BlockKind
    width: int = 1
    weight: float = 1.0


Blocks = tuple[Block, ...]


def numeric_blocks(names: Sequence[str]) -> Blocks:
    """The blocks of a matrix whose features are all columns of numbers."""
    return tuple(Block(name, "numeric") for name in names)


def located(blocks: Blocks) -> Iterator[tuple[Block, slice]]:
    """Each block with its features' positions."""
    start = 0
    for block in blocks:
        yield block, slice(start, start + block.width)
        start += block.width
