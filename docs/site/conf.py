"""Sphinx's settings for the site. The sources are README.md and docs/, read from the root of the clone."""

import sys
from pathlib import Path

import dcluster

sys.path.insert(0, str(Path(__file__).parent))

project = html_title = "dcluster"
release = dcluster.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "numpydoc", "pages", "reference"]

root_doc = "README"
include_patterns = ["README.md", "docs/*.md", "docs/*/*.md", "docs/api/*.rst"]
exclude_patterns = [".*", "build", "results"]  # only so that they are not searched

myst_heading_anchors = 6  # as on GitHub
smartquotes = False  # which would turn --flag into a dash
highlight_language = "none"

default_role = "py:obj"  # `select` in a docstring is a link, and `X` is code
autodoc_typehints = "none"  # the docstrings give the types in words
autosummary_generate = False
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_copy_source = html_show_copyright = html_show_sphinx = html_domain_indices = html_use_index = False
