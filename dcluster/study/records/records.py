"""What a run writes besides its cells: the plan, where the results came from, and the analyses."""

import gc
import inspect
import json
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from importlib import metadata
from typing import Any

import pyarrow as pa

from dcluster.analysis import analyses
from dcluster.errors import RunError
from dcluster.grid.modules import imported_by
from dcluster.grid.versions import PACKAGES, Versions, versions
from dcluster.hashing import digest, table_digest
from dcluster.store import Results
from dcluster.store.journal import Journal
from dcluster.store.layout import JOB
from dcluster.store.manifest import JOURNAL
from dcluster.store.publish import publish_analyses, publish_grid
from dcluster.store.tables import TABLES
from dcluster.store.written import OF_REPORT, Written
from dcluster.study.job.job import Job
from dcluster.study.records.plan import Plan
from dcluster.study.records.plan_tables import as_table, plan_tables
from dcluster.version import __version__

_REPORTED = f"{JOURNAL}/reported"  # a hash of what the report was made from

_ALWAYS_RECORDED = {"dcluster", "sklearn", *PACKAGES}


def table_names() -> list[str]:
    """The names that a run may write in its folder: the report's, and each table's."""
    return ["report", "report.html", *TABLES, *_analysis_schemas()]


def record_run(journal: Journal, job: Job) -> None:
    earlier = journal.query("from journal.runs order by run").cast(JOB["runs"])
    row = {
        "run": len(earlier) + 1,
        "started": datetime.now(UTC),
        "job_name": job.name,
        "job": job.text,
        "versions": json.dumps(versions() | own_versions(job)),
    }
    runs = pa.concat_tables([earlier, as_table([row], JOB["runs"])])
    journal.replace({"runs": runs}, finished=False)


def record_plan(journal: Journal, plan: Plan) -> None:
    """Store the plan as the folder's current one. If the plan is unchanged, the published tables stay."""
    tables = plan_tables(plan)
    fingerprint = digest(
        {name: table_digest(table) for name, table in tables.items()},
        {name: analysis.version for name, analysis in analyses().items()},
        plan.job.settings.seed,
        __version__,
    )
    if fingerprint != journal.manifest.plan:
        empty = {name: schema.empty_table() for name, schema in _analysis_schemas().items()}
        empty |= {name: JOB[name].empty_table() for name in ("derived_cells", "index_cells")}
        journal.replace(tables | empty, plan=fingerprint, published={}, finished=False)


def record_cells(journal: Journal, name: str, rows: Iterable[dict[str, Any]]) -> None:
    """Store `derived_cells` or `index_cells`: keys that depend on the fits, so that the plan lacks them."""
    table = as_table(rows, JOB[name]).sort_by([(column, "ascending") for column in JOB[name].names])
    if not table.equals(journal.query(f"from journal.{name} order by all").cast(table.schema)):
        journal.replace({name: table}, published={}, finished=False)


def conclude(journal: Journal, results: Results, job: Job, more: Mapping[str, pa.Table] = {}) -> None:
    """Publish the grid's tables, the analyses and the report that are not up to date, and `more` tables."""
    gc.collect()  # Dask's records of the tasks: the client's memory peaks from here on
    journal.compact()
    publish_grid(journal)
    tables = dict(more)
    for name, analysis in analyses().items():
        if analysis.schemas.keys() <= journal.manifest.published.keys():
            continue
        try:
            tables |= analysis.run(results, job.settings.seed)
        except RunError:
            raise
        except Exception as error:
            raise RunError(f"The {name} analysis failed: {type(error).__name__}: {error}.") from error
    publish_analyses(journal, tables)
    _report(journal, results, job, more)


def _report(journal: Journal, results: Results, job: Job, more: Mapping[str, pa.Table]) -> None:
    folder, parts = journal.folder, journal.manifest.parts
    sources = {name: files for name, files in parts.items() if name not in ("runs", "assigned")}
    described = table_digest(more["descriptions"]) if more else None
    stamp = digest(sources, described, job.name, job.text, versions(), folder.shown).encode()
    written = Written(folder, OF_REPORT)
    files = {"report.html", *written.checksums}
    if folder.read(_REPORTED) != stamp or not all(map(written.is_intact, files)):
        from dcluster.report import write_report  # Matplotlib takes a while

        write_report(results, folder)
        folder.write(_REPORTED, stamp)


def _analysis_schemas() -> dict[str, pa.Schema]:
    return {name: schema for analysis in analyses().values() for name, schema in analysis.schemas.items()}


def own_versions(job: Job) -> Versions:
    """The version of each package that the job's own code uses, and a hash of each of the job's modules."""
    files = {name: source for each in job.modules for name, source in each.files.items()}
    found: Versions = {name: f"source {digest(source.hex())[:12]}" for name, source in sorted(files.items())}
    modules = {*job.own_modules, *imported_by(job.modules)}
    if "__main__" in modules:
        used = map(inspect.getmodule, filter(_is_code, vars(sys.modules["__main__"]).values()))
        modules |= {module.__name__ for module in used if module}
    local = {name.removesuffix(".py").partition("/")[0] for name in files}
    packages = {name.partition(".")[0] for name in modules}
    packages -= {"", "__main__", *local, *sys.stdlib_module_names, *_ALWAYS_RECORDED}
    distributions = metadata.packages_distributions() if packages else {}
    for package in sorted(packages):
        for name in distributions.get(package, [package]):
            if version := _version(name, package):
                found[name] = version
    return found


def _is_code(value: object) -> bool:
    return inspect.ismodule(value) or inspect.isclass(value) or inspect.isfunction(value)


def _version(distribution: str, package: str) -> str | None:
    with suppress(metadata.PackageNotFoundError):
        return metadata.version(distribution)
    version = getattr(sys.modules.get(package), "__version__", None)
    return version if isinstance(version, str) else None
