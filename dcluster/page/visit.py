"""A session, shared between the threads that serve the page and the one that chooses."""

import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from dcluster.errors import InputError, RunError
from dcluster.hashing import digest
from dcluster.page.picture import Picture, Pictures
from dcluster.selection.answers.answers import Answer, Answers
from dcluster.selection.clusters.clusters import Edit
from dcluster.session.editor import Proposal
from dcluster.session.result import Result
from dcluster.session.selection import Selection
from dcluster.session.session import Session

_GRACE_SECONDS = 0.2


def version_of(answers: Answers) -> str:
    """The same for the same answers in the same order."""
    return digest([[rows, str(value)] for rows, value in answers.steps])


class Visit:
    """`run` does the slow work. All else may be called from any thread, at any time.

    Answers are taken at once. An edit waits for the choice that is being made, and applies to its clusters.

    Attributes:
        news: Counts the changes of anything that the page shows.
        picture: The latest clustering that was drawn. It lags behind the answers and edits.
        trouble: Why there is none for the latest answers, if choosing failed.
        result: What Finish wrote.
    """

    def __init__(self, session: Session) -> None:
        self.session, self.questions, self.news = session, session.task.questions(), 0
        self.picture: Picture | None = None
        self.trouble: str | None = None
        self.result: Selection | None = None
        self._choosing, self._changed = threading.Lock(), threading.Condition()  # taken in this order
        self._is_finishing = self._is_over = False
        self._n_edited = 0

    @property
    def answers(self) -> Answers:
        return self.session.answers

    @property
    def version(self) -> str:
        """Changes with the answers, and with each edit that is made or undone."""
        return digest(version_of(self.answers), self._n_edited)

    def answer(self, add: Callable[[Answers], Answers]) -> None:
        """Change the answers. They are on disk before anyone sees them."""
        with self._changing():
            if (answers := add(self.answers)) is not self.answers:
                self.session.record(answers)

    def edit(self, propose: Callable[[Result], Proposal]) -> str:
        """Make an edit of the present result, and say what it did."""
        with self.choosing(), self._changing():
            self.session.accept(proposal := propose(self.session.current()))
            self._n_edited += 1
            return proposal.text

    def undo(self, version: object) -> Answer | Edit:
        """Take back the last answer or edit, if nothing has changed since `version`."""
        with self._changing():
            self._check(version)
            if not self.session.is_edit_last:
                last = self.answers.steps[-1:]
                self.session.record(self.answers.undone())
                return last[0]
        with self.choosing(), self._changing():
            self._check(version)
            self._n_edited += 1
            return self.session.take_back()

    @contextmanager
    def choosing(self) -> Iterator[None]:
        """A block in which the candidates are fitted, and no other thread chooses or edits."""
        with self._choosing:
            self.session.fit()
            yield

    def finish(self) -> None:
        """Wait until the `result` is written."""
        with self._changed:
            with self._announcing():
                self._is_finishing, self.trouble = True, None
            self._changed.wait_for(lambda: self._is_over or not self._is_finishing)
            if self.result is None:
                raise RunError(self.trouble or "dcluster ask was stopped. Your answers are saved.")

    def run(self) -> None:
        """Fit the candidates, then redraw after answers and edits until the person finishes."""
        try:
            with self.choosing():
                self.questions, pictures, drawn = self.session.fitted.questions, Pictures(), None
            while self.result is None:
                drawn, is_last = self._next_version(drawn), self._is_finishing
                try:
                    if is_last:
                        with self.choosing():
                            self.result = self.session.result()
                    else:
                        self._draw(pictures, drawn)
                except Exception as error:  # the page lives on, so that the last step can be undone
                    if not isinstance(error, InputError | RunError):
                        traceback.print_exc()
                    with self._announcing():
                        self.trouble, self._is_finishing = str(error), self._is_finishing and not is_last
        finally:
            with self._announcing():
                self._is_over = True

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self._announcing():
            if self._is_finishing or self._is_over:
                raise RunError("This visit has been finished. To go on, run dcluster ask again.")
            yield

    def _check(self, version: object) -> None:
        if version != self.version:
            raise RunError("Something was answered or edited in another tab, so nothing was undone.")

    def _next_version(self, drawn: str | None) -> str:
        """Wait for a change. The next question then has the processor to itself for a moment."""
        with self._changed:
            self._changed.wait_for(lambda: self.version != drawn or self._is_finishing)
            self._changed.wait_for(lambda: self._is_finishing or drawn is None, _GRACE_SECONDS)
            return self.version

    def _draw(self, pictures: Pictures, version: str) -> None:
        with self.choosing():
            result, trends = self.session.current(), self.session.timeline.trends
        picture = pictures.of(result, version)
        with self._announcing():
            self.picture, self.trouble = picture, None
        if version == self.version and not self._is_finishing:
            picture = picture.with_advice(self.answers, trends)
            with self._announcing():
                self.picture = picture

    @contextmanager
    def _announcing(self) -> Iterator[None]:
        """A block that changes what the page shows, or what another thread waits for."""
        with self._changed:
            yield
            self.news += 1
            self._changed.notify_all()
