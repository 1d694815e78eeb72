"""Each tutorial works when followed from top to bottom, and prints what it shows."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.manual import BLOCK, NAMED, PAGES
from tests.support.runs import ROOT


def follow(name, folder):
    """Do what the page says. Its Python blocks are one script, of which each block adds a piece."""
    (folder / "docs").symlink_to(ROOT / "docs")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

    def run(*command):
        done = subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, text=True, timeout=600
        )
        assert done.returncode == 0, (command, done.stderr)
        return done.stdout

    script, pending, printed, n_shown = "", None, "", 0
    for language, text in BLOCK.findall(PAGES[name].read_text()):
        if named := NAMED.match(text):
            (folder / named[1]).write_text(text)
        elif language == "sh" and not text.startswith("dcluster ask"):  # tests/page visits the page
            printed = run("bash", "-ec", text)
        elif language == "python":
            script = pending = script + text
        elif language == "text":
            if pending:
                printed, pending = run(sys.executable, "-c", pending), None
            for passage in text.split("...\n"):
                assert outline(passage) in outline(printed)
            n_shown += 1
    assert (pending, n_shown > 0) == (None, True)


def outline(text):
    """The words alone: figures and line breaks may differ with the platform."""
    return " ".join(re.sub(r"\d+(\.\d+)?", "9", text).split())


@pytest.mark.slow
def test_a_table(tmp_path):
    follow("guides/tutorial-table.md", tmp_path)


@pytest.mark.slow
@pytest.mark.skipif(not importlib.util.find_spec("sentence_transformers"), reason="needs the text extra")
def test_texts(tmp_path):
    follow("guides/tutorial-texts.md", tmp_path)


@pytest.mark.system
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_a_study(tmp_path):
    follow("guides/tutorial-paper.md", tmp_path)
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout
    assert "Overfull" not in done.stdout
    assert "(1 page" in done.stdout
