"""The manual's pages, and their blocks of code."""

import re

from tests.support.runs import ROOT

DOCS = ROOT / "docs"
PAGES = {"README.md": ROOT / "README.md"} | {
    page.relative_to(DOCS).as_posix(): page for page in sorted(DOCS.rglob("*.md"))
}
TUTORIALS = [name for name in PAGES if name.startswith("guides/tutorial-")]

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)
NAMED = re.compile(r"[#%] (\S+\.\w+)\n")  # a block that is a file begins with a comment that names it
