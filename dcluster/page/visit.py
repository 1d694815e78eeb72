"""A session, shared between the threads that serve the page and the one that chooses."""

import threading
from collections.abc import Callable
from typing import Any

from dcluster.errors import InputError, RunError
from dcluster.hashing import digest
from dcluster.page.picture import Picture, Pictures
from dcluster.selection.answers.answers import Answers
from dcluster.session.selection import Selection
from dcluster.session.session import Session

_POLL_SECONDS, _GRACE_SECONDS = 20.0, 0.2


def version_of(answers: Answers) -> str:
    """The same for the same steps."""
    return digest([[[rows, str(value)] for rows, value in step] for step in answers.steps])


class Visit:
    """`run` does the slow work. All else may be called from any thread, at any time.

    Attributes:
        picture: The latest clustering that was drawn. It lags behind the answers.
        trouble: Why there is none for the latest answers, if choosing failed.
    """

    def __init__(self, session: Session) -> None:
        self.session, self.questions = session, session.task.questions()
        self.picture: Picture | None = None
        self.trouble: str | None = None
        self._changed, self._news = threading.Condition(), 0
        self._is_finishing = self._is_over = False
        self._result: Selection | None = None

    @property
    def answers(self) -> Answers:
        return self.session.answers

    def change(self, edit: Callable[[Answers], Answers]) -> None:
        """The edited answers are on disk before anyone sees them."""
        with self._changed:
            if self._is_finishing or self._is_over:
                raise RunError("This visit has been finished. To go on, run dcluster ask again.")
            if (answers := edit(self.answers)) is not self.answers:
                self.session.record(answers)
                self._announce()

    def news(self, seen: int) -> int:
        """Wait a while for anything to change since `seen`, and give the count of changes."""
        with self._changed:
            self._changed.wait_for(lambda: self._news != seen or self._is_over, _POLL_SECONDS)
            return self._news

    def finish(self) -> Selection:
        """Wait until the result is written."""
        with self._changed:
            self._announce(_is_finishing=True, trouble=None)
            self._changed.wait_for(lambda: self._is_over or not self._is_finishing)
            if self._result is None:
                raise RunError(self.trouble or "dcluster ask was stopped. Your answers are saved.")
            return self._result

    def run(self) -> None:
        """Fit the candidates, then redraw after answers until the person finishes."""
        try:
            self.session.fit()
            self.questions, pictures, drawn = self.session.fitted.questions, Pictures(self.session), None
            while self._result is None:
                drawn = self._next_answers(drawn)
                is_last = self._is_finishing and drawn is self.answers
                try:
                    if is_last:
                        self._result = self.session.result()
                    else:
                        self._draw(pictures, drawn)
                except (InputError, RunError) as error:
                    self._announce(trouble=str(error), _is_finishing=self._is_finishing and not is_last)
        finally:
            self._announce(_is_over=True)

    def _next_answers(self, drawn: Answers | None) -> Answers:
        """The next question has the processor to itself for a moment."""
        with self._changed:
            self._changed.wait_for(lambda: self.answers is not drawn or self._is_finishing)
            self._changed.wait_for(lambda: self._is_finishing or drawn is None, _GRACE_SECONDS)
            return self.answers

    def _draw(self, pictures: Pictures, answers: Answers) -> None:
        self._announce(picture=(picture := pictures.of(answers)), trouble=None)
        if answers is self.answers and not self._is_finishing:
            self._announce(picture=pictures.with_advice(picture))

    def _announce(self, **changes: Any) -> None:
        with self._changed:
            vars(self).update(changes)
            self._news += 1
            self._changed.notify_all()
