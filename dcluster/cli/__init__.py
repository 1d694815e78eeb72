"""The command line: parse, call, print. A module per command; heavy imports wait until one runs."""

import atexit
import gc
import io
import os
import signal
import sys
import warnings
from importlib import import_module
from typing import Annotated

import typer

from dcluster.errors import InputError, RunError
from dcluster.platforms import is_posix
from dcluster.version import __version__

COMMANDS = (
    "ask",
    "select",
    "assign",
    "edit",
    "run",
    "submit",
    "status",
    "cancel",
    "query",
    "merge",
    "report",
    "overlap",
    "score",
    "list",
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"dcluster {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    """Choose a clustering of your table, embeddings or texts.

    Start with: dcluster ask DATA --out DIR

    To compare algorithms and validity indices over many datasets, on a laptop or a Dask cluster, start
    with: dcluster run quickstart
    """


def build_app() -> typer.Typer:
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in COMMANDS:
        app.command(name)(import_module(f"{__name__}.{name}").command)
    return app


def _allow_any_letter() -> None:
    """In an ASCII locale Python can neither open nor print a name with an accent, so start anew in UTF-8."""
    if sys.getfilesystemencoding() == "ascii" and os.environ.get("PYTHONUTF8") != "1":
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], {**os.environ, "PYTHONUTF8": "1"})
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")


def main() -> None:
    """Exit with 0 if finished, 1 if the work could not finish, and 2 for bad input."""
    _allow_any_letter()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a batch system's stop saves, as Ctrl-C does
    if is_posix() and signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:  # so does a hangup, without nohup
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    # The imports make some 500,000 lasting objects. Searching them for cycles, again and again and once more
    # at exit, takes a second.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    try:
        build_app()(prog_name="dcluster")
    except (InputError, RunError) as error:
        if os.environ.get("DCLUSTER_DEBUG"):
            raise
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
