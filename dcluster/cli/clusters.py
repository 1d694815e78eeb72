"""The chosen clusters, explained in the terminal."""

import shlex
import textwrap
from collections.abc import Sequence
from itertools import chain

from dcluster.cli.output import print_text
from dcluster.selection.explain import Card
from dcluster.selection.explain.records import Records
from dcluster.session.result import Result
from dcluster.session.session import Session
from dcluster.text import listing

MOST_CLUSTERS, _IN_FULL = 40, 10
_EXAMPLE = 160  # characters


def print_levels(result: Result) -> None:
    levels, own, _ = result.ladder
    counts = [f"{i} has {'these ' * (i == own)}{len(level.names):,}" for i, level in enumerate(levels)]
    print_text(
        f"Of the levels, {listing(counts, len(counts))} clusters. `dcluster edit --level N` takes one."
    )


def print_edits(session: Session, planned: Sequence[str] = ()) -> None:
    """The edits so far, any that are only `planned`, and whether answers speak against one."""
    texts = [*(edit.text for edit in session.edits), *(f"{text} (not made)" for text in planned)]
    if texts:
        print_text("Edits, which count as no answers:")
    for number, text in enumerate(texts, 1):
        print_text(f"{number}. {text}", "  ")
    if objection := session.current().objection:
        folder = shlex.quote(session.stored.folder.shown)
        print_text(f"{objection} To choose without the edits: dcluster edit {folder} --afresh")


def print_clusters(result: Result) -> None:
    print_cards(result.cards, result.task.records)


def print_cards(cards: Sequence[Card], records: Records) -> None:
    """The largest first. If there are many, each gets one line."""
    cards = sorted(cards, key=lambda card: -card.n_rows)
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
