"""Writes a page into docs/api/ for each public name, and lists those at the end of docs/reference/api.md."""

import inspect
import re
import shutil
from collections.abc import Iterator
from typing import Any

from sphinx.application import Sphinx

import dcluster.algorithms

PUBLIC = {
    "dcluster": {name: getattr(dcluster, name) for name in dcluster.__all__},
    "dcluster.algorithms": {
        name: getattr(dcluster.algorithms, name)
        for name in dcluster.algorithms.__all__
        if name not in dcluster.__all__
    },
}


def own_members(cls: type) -> list[str]:
    """The methods and properties that dcluster defines, and not scikit-learn or Python."""
    bases = (base for base in cls.__mro__ if ":meta private:" not in (base.__doc__ or ""))
    own = {name for base in bases if base.__module__.startswith("dcluster.") for name in vars(base)}
    public = (name for name in own if not name.startswith("_") and not name.endswith("_request"))
    return sorted(name for name in public if hasattr(getattr(cls, name), "__get__"))


def page(module: str, name: str, value: Any) -> Iterator[str]:
    yield from (name, "=" * len(name), "", f".. currentmodule:: {module}", "")
    if not inspect.isclass(value):
        yield f".. autofunction:: {name}"
    elif issubclass(value, Exception):
        yield f".. autoexception:: {name}"
    else:
        is_made_by_dcluster = any(each.startswith("_") for each in inspect.signature(value).parameters)
        yield f".. autoclass:: {name}{'()' * is_made_by_dcluster}"
        for member in own_members(value):
            kind = "method" if inspect.isfunction(getattr(value, member)) else "property"
            yield from ("", f"   .. auto{kind}:: {member}")


def write_pages(app: Sphinx) -> None:
    folder = app.srcdir / "docs/api"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for module, names in PUBLIC.items():
        for name, value in names.items():
            (folder / f"{module}.{name}.rst").write_text("\n".join([*page(module, name, value), ""]))


def list_pages(app: Sphinx, name: str, source: list[str]) -> None:
    """The public names that the page mentions become links too."""
    if name != "docs/reference/api":
        return
    for module, names in PUBLIC.items():
        source[0] = re.sub(rf"`({'|'.join(names)})`", rf"{{py:obj}}`~{module}.\1`", source[0])
        lines = ["", f"## In `{module}`", "", "```{eval-rst}", f".. currentmodule:: {module}", ""]
        lines += [".. autosummary::", "   :toctree: ../api", "   :nosignatures:", ""]
        functions_first = sorted(names, key=lambda each: (each[0].isupper(), each.lower()))
        source[0] += "\n".join([*lines, *(f"   {each}" for each in functions_first), "```", ""])


def setup(app: Sphinx) -> None:
    app.connect("builder-inited", write_pages)
    app.connect("source-read", list_pages)
