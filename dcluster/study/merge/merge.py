"""`merge`: the runs of several folders as one, with its own analyses and report."""

import ast
import os
import shlex
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress

from dcluster.aliases import Location
from dcluster.errors import DamageError, InputError
from dcluster.store import Results
from dcluster.store.folder import Folder
from dcluster.store.journal import open_journal, preview_journal
from dcluster.store.merge import Union
from dcluster.store.results import distinct_folders
from dcluster.store.written import listed
from dcluster.study.inputs.ledger import Ledger
from dcluster.study.job.job import Job
from dcluster.study.job.schema import Settings
from dcluster.study.merge.rescoring import rescore
from dcluster.study.records.records import conclude, record_run, table_names
from dcluster.study.stages.measures import WANTED
from dcluster.warn import warn

_LACKING_SCORES = f"""
    select name
    from (select distinct space, labeling, refit_cell from journal.labelled where view is not null) f
    cross join journal.indices anti join journal.index_values using (space, labeling, measure)
    where measure is not null and (not refits or refit_cell is null)
    union
    select name from journal.labelled cross join journal.indices
    anti join journal.index_cells using (fit_id, name) where measure is null and view is not null
    union
    select name from (from ({WANTED}) anti join journal.measured using (split, labeling, measure))
    join journal.measures using (measure)
    order by name"""

_LACKING_SETS = """
    select coalesce(label, algorithm) as name
    from (
        select dataset, label, algorithm, count(distinct constraint_set) as n_fitted
        from journal.cells where constraint_set is not null and role <> 'questions' group by all
    ) join (
        select dataset, count(*) as n_sets
        from journal.constraint_sets where coalesce(shared, true) group by all
    ) using (dataset)
    where n_fitted < n_sets group by all order by all"""


def merge(folders: Iterable[Location], *, out: Location) -> Results:
    """Merge results folders into a new one, and analyse the union. Nothing is fitted, and no data is read.

    Equal fits and equal constraint sets appear once. A warning names what only some of the jobs computed.

    Parameters
    ----------
    folders : list of path
        The `out` of each run, on disk or at fsspec URLs. They are not changed. Where they differ, a success
        counts before a failure, and then the first folder.
    out : path
        A folder without results, or that of the same merge, which is then made again.

    Returns
    -------
    results : `Results`
        The tables in `out`.

    Raises
    ------
    InputError
        A folder has no journal, or one name stands for different datasets. Nothing was written.
    RunError
        A folder could not be read or written.

    Examples
    --------
    >>> import dcluster
    >>> for name in ("iris", "wine"):
    ...     job = {"datasets": [{"builtin": name}], "algorithms": [{"name": "ward"}], "indices": []}
    ...     _ = dcluster.run(job, out=name, workers=1, progress=False)
    >>> both = dcluster.merge(["iris", "wine"], out="both")
    >>> both.status()["dataset"].tolist()
    ['iris', 'wine']
    """
    sources = distinct_folders([folders] if isinstance(folders, str | os.PathLike) else folders)
    target = Folder(out)
    command = shlex.join(["dcluster", "merge", *(each.shown for each in sources), "--out", target.shown])
    text = f"# {' '.join(command.splitlines())}\n"
    _check_target(target, sources, text)
    union = Union(sources)
    with open_journal(target, table_names()) as journal:
        union.write_to(journal)
        ledger = Ledger(journal)
        settings = Settings(seed=_seed(ledger), indices=[], datasets=[{}], algorithms=[])
        record_run(journal, job := Job("merge", text, settings, datasets=[]))
        rescore(ledger)
        conclude(journal, results := Results(target.shown), job)
        gaps = [*_gaps(ledger)]
    for gap in gaps:
        warn(f"{gap} To fill that in, run a job that has all of it into {target.shown}.")
    return results


def _check_target(target: Folder, sources: list[Folder], text: str) -> None:
    for source in sources:
        if f"{target.location.rstrip('/')}/".startswith(f"{source.location.rstrip('/')}/"):
            raise InputError(f"A merge leaves {source.shown} as it is, so its output must lie outside it.")
    try:
        journal = preview_journal(target)
    except DamageError:
        with open_journal(target, table_names()):  # which repairs it
            journal = preview_journal(target)
    last = Ledger(journal).rows("select job from journal.runs order by run desc limit 1")
    if last[0]["job"] != text if last else "outcomes" in journal.manifest.parts:
        raise InputError(
            f"{target.shown} holds other results. Choose a new folder; to keep these, merge them into it too."
        )


def _seed(ledger: Ledger) -> int:
    """The latest job's seed, for the analyses. A job's text is TOML, or a dict's repr, or a comment."""
    for row in ledger.rows("select job from journal.runs order by run desc"):
        for parse in (tomllib.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError):
                if content := parse(row["job"]):
                    return int(content.get("seed", 0))
    return 0


def _gaps(ledger: Ledger) -> Iterator[str]:
    if names := _listed(ledger, _LACKING_SCORES):
        yield f"Only some of the fits have a value of {names}."
    if names := _listed(ledger, _LACKING_SETS):
        yield f"Only some of the constraint sets have a fit of {names}."
    pending = "select count(*) as n from journal.cells anti join journal.outcomes using (cell)"
    if count := ledger.rows(pending)[0]["n"]:
        yield f"The runs were unfinished, with {count:,} of their fits still to do."


def _listed(ledger: Ledger, query: str) -> str:
    return listed([row["name"] for row in ledger.rows(query)], most=5)
