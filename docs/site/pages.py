"""Makes the Markdown pages a site: README.md is its home, and the table under "Manual" orders its menu."""

import re
import shutil
from pathlib import Path

from pygments.lexers.special import TextLexer
from sphinx.application import Sphinx

PARTS = {"Guides": "guides", "Reference": "reference", "Benchmarks": "benchmarks", "Project": "."}


def add_menu(app: Sphinx, name: str, source: list[str]) -> None:
    """Every page is in the menu, under its folder's caption. One that the table lacks comes last."""
    if name != app.config.root_doc:
        return
    listed = re.findall(r"\]\((docs/[\w/-]+)\.md", source[0].partition("\n## Manual\n")[2])
    for caption, folder in PARTS.items():
        paths = sorted(Path(app.srcdir, "docs", folder).glob("*.md"))
        present = [path.relative_to(app.srcdir).with_suffix("").as_posix() for path in paths]
        pages = dict.fromkeys([page for page in listed if page in present] + present)
        source[0] += "\n".join(["", "```{toctree}", ":hidden:", f":caption: {caption}", "", *pages, "```\n"])


def write_index(app: Sphinx, error: Exception | None) -> None:
    if error is None and app.builder.name == "html":
        shutil.copyfile(app.outdir / f"{app.config.root_doc}.html", app.outdir / "index.html")


def setup(app: Sphinx) -> None:
    app.add_lexer("csv", TextLexer)  # GitHub knows it, and Pygments does not
    app.connect("source-read", add_menu)
    app.connect("build-finished", write_index)
