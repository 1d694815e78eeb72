"""Opening a folder's session again, from the data and the options that its last command had."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from dcluster.cli import options
from dcluster.cli.choosing import SelectFlags, opened
from dcluster.errors import InputError
from dcluster.session.folder.recipe import read_recipe
from dcluster.session.session import Session
from dcluster.store.folder import Folder


@contextmanager
def reopened(location: str, data: str | None, cluster: options.Flags, *, is_trial: bool) -> Iterator[Session]:
    """The session, which makes no new fit. `data` replaces the remembered path."""
    folder, recipe = Folder(location), read_recipe(Folder(location))
    try:
        given, reading, earlier = SelectFlags(**recipe["flags"]), recipe["reading"], recipe["data"]
    except (KeyError, TypeError):
        if "dcluster.json" not in folder.names():
            raise InputError(
                f"{folder.shown} is not the --out of `dcluster select` or `dcluster ask`."
            ) from None
        raise InputError(
            f"{folder.shown} does not remember its data. Run `dcluster select DATA --out {folder.shown}` "
            "once with the options it was made with; or in Python, edit it with dcluster.Session."
        ) from None
    bases = [recipe["cwd"]]
    with suppress(KeyError):  # the folder may have moved together with the data
        bases.insert(0, os.path.normpath(os.path.join(folder.root, recipe["cwd_from_folder"])))

    def found(path: str) -> str:
        paths = (os.path.join(base, os.path.expanduser(path)) for base in bases)
        return next(filter(os.path.exists, paths), path)

    if "-" in (given.candidates, *(given.constraints or ()), data or earlier):
        advice = (
            "Give the data as --data FILE."
            if earlier == "-"
            else "Run select again with a file in its place."
        )
        raise InputError(f"{folder.shown} was made from standard input. {advice}")
    if not (data or "://" in earlier or os.path.exists(found(earlier))):
        raise InputError(
            f"The data of {folder.shown} was {earlier}, which is not there now. Give it as --data FILE."
        )
    given = replace(
        given,
        out=location,
        constraints=[*map(found, given.constraints or ())],
        candidates=given.candidates and found(given.candidates),
        text_model=given.text_model and found(given.text_model),
    )
    with opened(data or found(earlier), given, cluster, reading, recipe["data_hash"], is_trial) as session:
        yield session
