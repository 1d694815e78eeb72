"""The versions of the software behind a job's own estimators, indices and plug-ins."""

import inspect
import sys
from contextlib import suppress
from importlib import metadata

from dcluster.grid.modules import imported_by
from dcluster.grid.versions import PACKAGES, Versions
from dcluster.hashing import digest
from dcluster.study.job.job import Job

_ALWAYS_RECORDED = {"dcluster", "sklearn", *PACKAGES}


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
