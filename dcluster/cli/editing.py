"""The edits of one command line: read, worked out one after another, and then made together."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from typer import confirm

from dcluster.cli.clusters import print_cards
from dcluster.cli.output import print_text, printable
from dcluster.data.labels.ids import named_rows, row_numbers
from dcluster.errors import InputError
from dcluster.selection.explain.names import quoted
from dcluster.session import editor
from dcluster.session.editor import Proposal
from dcluster.session.session import Session


class Plan:
    """`result` is what the `proposals` so far would lead to. `carry_out` and `undo` change the session."""

    def __init__(self, session: Session) -> None:
        self._session, self.result = session, session.current()
        self._first_names = self.result.name_texts
        self.proposals: list[Proposal] = []

    @property
    def texts(self) -> list[str]:
        return [each.text for each in self.proposals]

    def merge(self, text: str) -> None:
        """Names may hold commas, so the longest run of parts that is a name counts as one."""
        parts, clusters = text.split(","), []
        while parts:
            runs = (
                count
                for count in range(len(parts), 0, -1)
                if self._found(",".join(parts[:count])) is not None
            )
            clusters.append(self._cluster(",".join(parts[: (count := next(runs, 1))])))
            parts = parts[count:]
        self._add(editor.merge(self.result, clusters))

    def split(self, text: str, n_clusters: int | None) -> None:
        cluster = self._cluster(text)
        proposal = editor.split(self.result, cluster, n_clusters, self._session.options)
        print_text(f"The parts of {quoted(self.result.names[cluster].text)}, each against all of it:")
        print_cards(proposal.parts, self.result.task.records)
        self._add(proposal)

    def move(self, texts: Sequence[str]) -> None:
        whole, wanted = self.result.task.whole, defaultdict(list)
        for text in texts:
            pairs = [*_pairs(text, "--move", "ROW=CLUSTER")]
            row, name = next((pair for pair in pairs if self._found(pair[1]) is not None), pairs[-1])
            wanted[self._cluster(name)].append(row.strip())
        for cluster, names in wanted.items():
            if whole.ids is not None:
                rows = named_rows(whole.ids, names, lambda _: "--move")
            elif (is_stray := ((rows := row_numbers(names)) < 0) | (rows >= len(whole.X))).any():
                stray = names[int(np.argmax(is_stray))]
                raise InputError(f"There is no row {stray!r}: the rows are 0 to {len(whole.X) - 1}.")
            self._add(editor.move(self.result, rows.tolist(), cluster))

    def rename(self, text: str) -> None:
        pairs = [*_pairs(text, "--rename", "CLUSTER=NAME")]
        old, name = next((pair for pair in pairs if self._found(pair[0]) is not None), pairs[0])
        cluster, other = self._cluster(old), editor.namesake(self.result, name)
        if other is not None and other != cluster and _asks(f"Cluster {other} has that name. Merge the two?"):
            self._add(editor.merge(self.result, [other, cluster]))
            cluster = other
        self._add(editor.rename(self.result, cluster, name))

    def replace(self, *, take: int | None, level: int | None, afresh: bool) -> None:
        """Any edit that changes all clusters."""
        if take is not None:
            self._add(editor.take(self.result, take))
        if level is not None:
            self._add(editor.use_level(self.result, level))
        if afresh:
            self._add(self._session.proposed_afresh())

    def carry_out(self) -> None:
        if sys.stdin.isatty() and any(each.parts for each in self.proposals) and not _asks("Split it so?"):
            self.proposals = []
        for proposal in self.proposals:
            self._session.accept(proposal)
            print_text(f"{proposal.text}.")
        self.result = self._session.current()

    def undo(self, *, dry_run: bool) -> None:
        session = self._session
        if session.is_edit_last:
            last = f"the edit: {session.edits[-1].text}"
        elif not session.answers.steps:
            raise InputError("There is nothing to undo.")
        else:
            ids = session.task.records.ids(np.array(session.answers.steps[-1].rows))
            last = f"the answer about row{'s' * (len(ids) > 1)} {' and '.join(ids)}"
        if not dry_run:
            session.take_back()
        print_text(f"{'Would undo' if dry_run else 'Undid'} {last}.")

    def _add(self, proposal: Proposal) -> None:
        if not proposal.is_idle:
            self.proposals.append(proposal)
            self.result = proposal.after

    def _found(self, text: str) -> int | None:
        """A cluster by its number, by its name, or by the name that it had before this command."""
        if (text := text.strip()).isdecimal() and int(text) in self.result.names:
            return int(text)
        if (found := editor.namesake(self.result, text)) is not None:
            return found
        return next(
            (cluster for cluster in self.result.names if self._first_names.get(cluster) == text), None
        )

    def _cluster(self, text: str) -> int:
        found = self._found(text)
        return editor.find_cluster(self.result, text if found is None else found)


def _pairs(text: str, option: str, form: str) -> Iterator[tuple[str, str]]:
    """Each way to cut the text at an equals sign, since names and ids may hold one."""
    if "=" not in text:
        raise InputError(f"{option} takes {form}, not {text!r}.")
    return ((text[:i], text[i + 1 :]) for i, each in enumerate(text) if each == "=")


def _asks(question: str) -> bool:
    """Whether a person at a terminal says yes."""
    return sys.stdin.isatty() and confirm(printable(question), err=True)
