"""Which of a job's modules travel, and where a worker finds them."""

import sys
from pathlib import Path

from dcluster.grid.modules import Modules, find_modules, importable

FILES = {
    "own_method.py": "import json, own_kit.a\n\ndef later():\n    import own_lazy\n",
    "own_lazy.py": "import own_method, this",
    "own_kit/__init__.py": "from . import b",
    "own_kit/a.py": "from .deep.c import name",
    "own_kit/b.py": "import dcluster",
    "own_kit/deep/c.py": "name = 1",
    "own_kit/unused.py": "",
    "own_secrets.py": "",
    "this.py": "",  # the standard library's comes first
}


def write(folder, files):
    for name, source in files.items():
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        (folder / name).write_text(source)


def test_what_the_named_modules_import_travels_and_nothing_else(tmp_path, monkeypatch):
    write(tmp_path, FILES)
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    [found] = find_modules(["own_method", "sklearn.cluster"], [str(tmp_path)])
    assert FILES.keys() - found.files.keys() == {"own_kit/unused.py", "own_secrets.py", "this.py"}


def test_a_copy_is_made_only_where_the_hosts_own_files_differ(tmp_path):
    modules = Modules(str(tmp_path), {"own_kit/a.py": b"new"})
    write(tmp_path, {"own_kit/a.py": "new"})
    with importable([modules]) as search:
        assert search == [*sys.path, str(tmp_path)]
    write(tmp_path, {"own_kit/a.py": "old"})
    with importable([modules]) as search:
        assert Path(search[0], "own_kit/a.py").read_text() == "new"
    assert not Path(search[0]).exists()
