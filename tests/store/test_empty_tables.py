"""A table without rows has no folder, and can still be queried."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

from dcluster import RunError, open_results
from dcluster.store.folder import Folder
from dcluster.store.journal import open_journal
from dcluster.store.publish import publish_analyses, publish_grid
from dcluster.store.results import absent_tables
from dcluster.store.tables import TABLES
from tests.store.test_journal import finish, plan, succeed

FRONT = pa.table({"size": [3], "members": [["a"]]})


def publish(out, front):
    with open_journal(Folder(out), ()) as journal:
        plan(journal, [0])
        succeed(journal, 0)
        journal.commit(published={}, finished=False)
        publish_grid(journal)
        publish_analyses(journal, {"front": front})
    return open_results(out)


def folders(out):
    return {each.name for each in out.iterdir() if each.is_dir()} - {"_journal"}


@pytest.mark.parametrize("is_remote", [False, True])
def test_a_table_that_loses_its_rows_loses_its_folder_and_keeps_its_columns(tmp_path, is_remote):
    out = f"memory://{tmp_path.name}" if is_remote else tmp_path
    columns = publish(out, FRONT).query("describe front")
    results = publish(out, FRONT[:0])
    assert Folder(out).names() == ["_journal", "datasets", "dcluster.json", "fits", "labels", "plan"]
    assert results.tables == [*TABLES, "front"]
    assert results.table("front").empty
    pd.testing.assert_frame_equal(results.query("describe front"), columns)
    assert len(publish(out, FRONT).table("front")) == 1


def test_the_users_files_in_such_a_folder_are_kept(tmp_path):
    publish(tmp_path, FRONT)
    (tmp_path / "front/notes.txt").write_text("mine")
    assert publish(tmp_path, FRONT[:0]).table("front").empty
    assert [each.name for each in (tmp_path / "front").iterdir()] == ["notes.txt"]


def test_lost_columns_are_damage_and_are_repaired(tmp_path):
    publish(tmp_path, FRONT[:0])
    (tmp_path / "_journal/empty/scores.parquet").unlink()
    with pytest.raises(RunError, match="missing or damaged"):
        open_results(tmp_path).table("scores")
    with pytest.warns(UserWarning, match="nothing is lost"):
        assert [*publish(tmp_path, FRONT[:0]).table("scores")] == TABLES["scores"].names


def test_a_copy_does_not_lack_what_its_manifest_shows_to_be_empty(tmp_path):
    publish(tmp_path, FRONT)
    for name in ("_journal", "labels"):
        shutil.rmtree(tmp_path / name)
    assert absent_tables(Folder(tmp_path)) == ["labels"]


@pytest.mark.parametrize("archive", ["format-1.zip", "select-1.zip"])
def test_publishing_removes_the_empty_folders_of_an_earlier_release(tmp_path, archive):
    shutil.unpack_archive(Path(__file__).with_name(archive), tmp_path)
    out = next(tmp_path.rglob("dcluster.json")).parent
    names = json.loads((out / "dcluster.json").read_text())["published"]
    results = open_results(out)
    before = {name: results.table(name) for name in names}
    with open_journal(Folder(out), ()) as journal:
        finish(journal)
    assert any(table.empty for table in before.values())
    assert folders(out) == {name for name in results.tables if len(results.table(name))}
    for name, table in before.items():
        pd.testing.assert_frame_equal(results.table(name), table, obj=name)
