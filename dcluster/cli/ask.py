"""`dcluster ask`."""

import sys
import time
from typing import Annotated

from typer import Exit, Option

from dcluster.cli import options
from dcluster.cli.choosing import SelectFlags, opened, with_choosing

_LAST_POLL_SECONDS = 0.8  # in which other tabs learn of the finish


@options.with_reading
@options.with_cluster
@with_choosing
def command(
    data: options.Data,
    port: Annotated[
        int,
        Option(
            metavar="N", min=0, max=65535, show_default=False, help="The page's port. [default: a free one]"
        ),
    ] = 0,
    browser: Annotated[bool, Option(help="Whether to open the page, and at the end the report.")] = True,
    style: options.Format = options.Style.TABLE,
    *,
    choosing: SelectFlags,
    cluster: options.Flags,
    reading: options.Flags,
) -> None:
    """Answer easy questions in the browser, and watch the clusters take shape.

    Every answer and edit is saved at once. Finish writes what `dcluster select` would. To go on later,
    run the same command again.
    """
    from dcluster.page.routes import Replies
    from dcluster.page.server import serving
    from dcluster.page.visit import Visit
    from dcluster.parallel import one_native_thread

    with opened(data, choosing, cluster, reading) as session:
        try:
            with one_native_thread():  # throughout, or threads would lift each other's limits
                visit = Visit(session)
                replies = Replies(visit)
                replies.panel.question({})  # before the fits take the processor
                with serving(replies.routes(), port) as address:
                    session.options.progress.say(
                        f"\nOpen {address}\nAnswers are saved in {session.stored.shown()}. Ctrl-C stops.\n"
                    )
                    if browser:
                        _open(address)
                    visit.run()
                    time.sleep(_LAST_POLL_SECONDS)
        except KeyboardInterrupt:
            print("\nStopped. Fits and answers are saved. To go on, run the same command.", file=sys.stderr)
            raise Exit(1) from None

    from pathlib import Path

    from dcluster.cli.choice import print_selection

    if browser and session.stored.folder.is_local:
        _open(Path(session.stored.folder.path("report.html")).as_uri())
    print_selection(session, None, style)


def _open(address: str) -> None:
    """Without a display, Python would start a text browser in this terminal."""
    import os
    import threading
    import webbrowser

    if sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
