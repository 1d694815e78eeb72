"""Results of every format still open. Each `format-N.zip` is a finished run, less its report and its lock.

`select-N.zip` is likewise a folder of `dcluster select`, beside its inputs. Add both with each new format,
and never replace one. The job or the command is in the table `runs`.
"""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import dcluster
from dcluster.report import write_report
from dcluster.store.folder import Folder
from dcluster.store.tables import FORMAT_VERSION, TABLES

FORMATS = range(1, FORMAT_VERSION + 1)


@pytest.fixture(params=[f"{kind}-{version}" for kind in ("format", "select") for version in FORMATS])
def stored(request, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name(f"{request.param}.zip"), tmp_path)
    return next(tmp_path.rglob("dcluster.json")).parent


def test_every_table_opens_whole_and_makes_a_report(stored):
    results = dcluster.open_results(stored)
    assert results.finished
    for name in json.loads((stored / "dcluster.json").read_text())["published"]:
        plain, opened = pd.read_parquet(stored / name), results.table(name)
        assert (len(opened), set(plain) - set(opened)) == (len(plain), set()), name
    write_report(results, Folder(stored))
    assert results.table("choices").dataset[0] in (stored / "report.html").read_text()


def test_the_journal_alone_gives_the_same_tables(stored):
    manifest = json.loads((stored / "dcluster.json").read_text())
    names = TABLES.keys() & manifest["published"].keys()
    published = {name: dcluster.open_results(stored).query(f"from {name} order by all") for name in names}
    (stored / "dcluster.json").write_text(json.dumps(manifest | {"published": {}, "finished": False}))
    for name, table in published.items():
        columns = ", ".join(f'"{column}"' for column in table)
        derived = dcluster.open_results(stored).query(f"select {columns} from {name} order by all")
        pd.testing.assert_frame_equal(derived, table, obj=name)
