"""Files that dcluster did not write, or that were changed since, are never lost."""

import pandas as pd
import pyarrow as pa
import pytest

import dcluster
from dcluster.store.folder import Folder
from dcluster.store.journal import open_journal
from dcluster.store.publish import publish_analyses
from dcluster.store.written import OF_REPORT, recorded
from tests.support import small
from tests.support.tables import customers

pytestmark = pytest.mark.filterwarnings("ignore:X.*(encoded|left out)")


def write(folder, content):
    with recorded(Folder(folder), OF_REPORT) as written:
        written.write("a.csv", content)


def set_aside(folder):
    files = (path for path in (folder / "set-aside").rglob("*") if path.is_file())
    return {path.relative_to(folder / "set-aside").as_posix(): path.read_bytes() for path in files}


def test_only_what_was_written_is_replaced_or_removed(tmp_path):
    (tmp_path / "a.csv").write_bytes(b"mine")
    with pytest.warns(UserWarning, match="Moved a.csv to .*set-aside/a.csv"):
        write(tmp_path, b"first")
    write(tmp_path, b"second")
    (tmp_path / "a.csv").write_bytes(b"edited")
    with pytest.warns(UserWarning, match="a-2.csv"), recorded(Folder(tmp_path), OF_REPORT) as written:
        written.remove("a.csv")
    assert set_aside(tmp_path) == {"a.csv": b"mine", "a-2.csv": b"edited"}


def test_without_its_record_a_file_is_kept_unless_it_stays_the_same(tmp_path):
    for content in (b"first", b"first"):
        write(tmp_path, content)
        (tmp_path / OF_REPORT).write_bytes(b"{\0")
    with pytest.warns(UserWarning, match="Moved"):
        write(tmp_path, b"second")
    assert set_aside(tmp_path) == {"a.csv": b"first"}


def test_another_programs_part_in_a_tables_folder_is_kept(tmp_path):
    with open_journal(Folder(tmp_path), ()) as journal:
        publish_analyses(journal, {"scores": pa.table({"a": [1]})})
        pd.DataFrame({"a": [2]}).to_parquet(tmp_path / "scores/part-1.parquet")
        with pytest.warns(UserWarning, match="Moved scores/part-1.parquet to"):
            publish_analyses(journal, {"scores": pa.table({"a": [3]})})
    assert [pd.read_parquet(tmp_path / each).a.tolist() for each in ("scores", "set-aside/scores")] == [
        [3],
        [2],
    ]


def test_select_refuses_a_runs_folder_with_the_users_labels_and_its_own_labels_as_data(tmp_path):
    with open_journal(Folder(tmp_path), ()):
        customers()[0].to_csv(labels := tmp_path / "labels.csv", index=False)
    before = labels.read_bytes()
    for data, message in ((customers()[0], "holds 'labels.csv'"), (labels, "would replace the data")):
        with pytest.raises(dcluster.InputError, match=message):
            dcluster.select(data, out=tmp_path)
    assert labels.read_bytes() == before


@pytest.mark.slow
def test_select_sets_edited_files_aside_and_no_others(tmp_path):
    small.select(customers()[0], out=tmp_path)
    names = ["labels.csv", "report.html", f"report/{next(tmp_path.glob('report/*.csv')).name}"]
    for name in names:
        (tmp_path / name).write_bytes(b"edited")
    with pytest.warns(UserWarning, match="Moved"):
        found = small.select(customers()[0], n_clusters=2, out=tmp_path)
    assert set_aside(tmp_path) == dict.fromkeys(names, b"edited")
    assert pd.read_csv(tmp_path / "labels.csv").cluster.tolist() == found.labels.tolist()
