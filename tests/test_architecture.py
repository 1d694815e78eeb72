"""The code is laid out as docs/architecture.md says."""

import re
import sys
import threading
from collections import Counter

from sklearn.datasets import make_blobs

from tests.support import small
from tests.support.runs import ROOT


def test_a_select_call_goes_down_through_the_listed_modules():
    section = (ROOT / "docs/architecture.md").read_text().split("## One `select` call")[1].split("\n## ")[0]
    listed = [f"dcluster.{name}" for name in re.findall(r"^\d+\. `([\w.]+)`", section, re.MULTILINE)]
    stacks = set()

    def note(frame, event, _):
        if (
            event == "call"
            and frame.f_globals.get("__name__") in listed
            and frame.f_code.co_name != "<module>"
        ):
            names = []
            while frame:
                names, frame = [frame.f_globals.get("__name__"), *names], frame.f_back
            stacks.add(tuple(listed.index(name) for name in names if name in listed))

    X = make_blobs(60, random_state=0)[0]
    small.select(X)  # so that no module is being imported
    threading.setprofile(note), sys.setprofile(note)
    try:
        small.select(X, must_link=[(0, 1)])
    finally:
        threading.setprofile(None), sys.setprofile(None)
    assert 0 < len(listed) <= 10
    assert {stack[-1] for stack in stacks} == set(range(len(listed)))
    assert [stack for stack in stacks if list(stack) != sorted(stack)] == []


def test_no_folder_has_over_two_dozen_files():
    counts = Counter(path.parent for path in (ROOT / "dcluster").rglob("*.py"))
    assert max(counts.values()) <= 24


def test_the_modules_that_it_names_exist():
    page, package = (ROOT / "docs/architecture.md").read_text(), ROOT / "dcluster"
    paths = {name.replace(".", "/") for name in re.findall(r"`([a-z_]+(?:[./][a-z_]+)+?)(?:\.py)?`", page)}
    ours = [package / path for path in paths if (package / path.partition("/")[0]).is_dir()]
    assert len(ours) > 20
    assert [path for path in ours if not (path.is_dir() or path.with_suffix(".py").is_file())] == []
