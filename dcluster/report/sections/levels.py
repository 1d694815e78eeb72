"""The chosen clusters among their coarser and finer levels."""

from collections.abc import Iterator

import pandas as pd

from dcluster.report.document import Block, Paragraph, Table
from dcluster.report.source import Source
from dcluster.report.wording import count, listing

_UNFOLDED = 20  # clusters


def build(source: Source) -> Iterator[Block]:
    if "levels" not in source.results.tables:
        return
    levels = [each.set_index("cluster") for _, each in source.table("levels").groupby("level")]
    counts = listing((f"{len(each):,}" for each in levels), len(levels))
    yield Paragraph(
        f"The clusters are one of {len(levels)} nested levels, with {counts} clusters. "
        "To make another the result, run dcluster edit with --level N."
    )
    for number, level in enumerate(levels):
        level = level.sort_values(["parent", "n_rows"], ascending=[True, False], kind="stable")
        table = pd.DataFrame({"cluster": level.index, "name": level.name, "rows": level.n_rows})
        if number:
            table.insert(0, "within", level.parent.map(levels[number - 1].name))
        title = (
            f"Level {number}: {count(len(level), 'cluster')}{', the result' * bool(level.is_result.iloc[0])}"
        )
        yield Table(f"level-{number}", title, "", table.reset_index(drop=True), folded=len(level) > _UNFOLDED)
