"""The chosen clusters, explained in the terminal."""

import textwrap
from itertools import chain

from dcluster.cli.output import print_text
from dcluster.session.result import Result

MOST_CLUSTERS, _IN_FULL = 40, 10
_EXAMPLE = 160  # characters


def print_clusters(result: Result) -> None:
    """The largest first. If there are many, each gets one line."""
    records, cards = result.task.records, sorted(result.cards, key=lambda card: -card.n_rows)
    print()
    for card in cards[:MOST_CLUSTERS]:
        share = f"{card.share:.0%}" if card.share >= 0.01 else "under 1%"
        print_text(f"{card.cluster:>2}  {card.name}: {card.n_rows:,} rows ({share})")
        if len(cards) > _IN_FULL:
            continue
        texts = chain(*records.cells(card.typical[:1], records.texts[:1]).values())
        lines = {
            "Key words": ", ".join(card.key_words),
            "Marks": card.marks_text,
            "Rule": card.rule
            and f"{card.rule.text} (catches {card.rule.recall:.0%}, {card.rule.precision:.0%} right)",
            "Typical rows": ", ".join(records.ids(card.typical)),
            "Example": textwrap.shorten("".join(texts), _EXAMPLE, placeholder=" ..."),
        }
        for title, text in lines.items():
            if text:
                print_text(f"{title}: {text}", indent="    ")
    if len(cards) > _IN_FULL:
        print_text("The report has every cluster, with what marks it, its rule and its typical rows.", "    ")
    print()
