import json
import signal
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dcluster import InputError, RunError, open_results
from dcluster.store import lock
from dcluster.store.folder import Folder
from dcluster.store.journal import MERGE_AT, open_journal
from dcluster.store.layout import JOB
from dcluster.store.publish import publish_analyses, publish_grid
from dcluster.store.tables import FORMAT_VERSION, TABLES


def plan(journal, cells):
    rows = [{"fit_id": f"fit-{cell}", "dataset": "d", "cell": str(cell)} for cell in cells]
    tables = {"plan": rows, "datasets": [{"dataset": "d"}]}
    journal.replace({name: pa.Table.from_pylist(rows, JOB[name]) for name, rows in tables.items()})


def succeed(journal, cell):
    labeling = {"labeling": f"l{cell % 3}", "labels": np.array([0, cell % 3, -1], dtype=np.int32)}
    journal.add(
        {
            "outcomes": [{"cell": str(cell), "status": "ok", "labeling": labeling["labeling"]}],
            "labelings": [labeling],
        }
    )
    journal.flush()


def fail(journal, cell):
    journal.add({"outcomes": [{"cell": str(cell), "status": "failed", "message": "no"}]})
    journal.flush()


def finish(journal):
    journal.compact()
    publish_grid(journal)
    publish_analyses(journal, {})


def test_the_latest_attempt_wins_and_every_planned_fit_is_counted(tmp_path):
    with open_journal(Folder(tmp_path), ()) as journal:
        plan(journal, range(5))
        results = open_results(tmp_path)
        succeed(journal, 0)
        fail(journal, 1)
        fail(journal, 2)
        succeed(journal, 2)
        succeed(journal, 99)  # no longer in the job
        [status] = results.status().to_dict("records")
    assert status == dict(dataset="d", planned=5, ok=2, failed=1, crashed=0, timeout=0, skipped=0, pending=2)  # noqa: C408
    assert not results.finished


@pytest.mark.parametrize("name", ["plain", "it's [a] *=weird? ü"])
def test_published_folders_hold_the_rows_that_the_journal_showed(tmp_path, name):
    out = tmp_path / name
    with open_journal(Folder(out), ()) as journal:
        plan(journal, range(3 * MERGE_AT))
        for cell in range(3 * MERGE_AT):
            (fail if cell == 20 else succeed)(journal, cell)
            assert len(journal.manifest.parts["outcomes"]) < MERGE_AT
        results = open_results(out)
        before = {table: results.query(f"from {table} order by all") for table in TABLES}
        finish(journal)
        finish(journal)
    assert results.finished
    assert len(before["labels"]) == 3 * MERGE_AT - 1
    for table, schema in TABLES.items():
        pd.testing.assert_frame_equal(results.query(f"from {table} order by all"), before[table])
        assert (out / table).exists() == (len(before[table]) > 0)
        if len(before[table]):
            pd.testing.assert_frame_equal(results.table(table), pd.read_parquet(out / table))
            assert pq.read_table(out / table).schema.equals(schema)
    for file in out.rglob("*.parquet"):
        assert pq.read_schema(file).metadata[b"dcluster.format_version"] == str(FORMAT_VERSION).encode()


class Killed(BaseException):
    pass


@pytest.mark.slow
def test_a_kill_before_any_write_leaves_a_store_that_opens_and_resumes(tmp_path):
    def work(folder):
        with open_journal(folder, ()) as journal:
            plan(journal, range(3))
            done = journal.query("select cell from journal.outcomes")["cell"].to_pylist()
            for cell in range(3):
                if str(cell) not in done:
                    succeed(journal, cell)
            finish(journal)

    class Doomed(Folder):
        writes_left = 0

        def write(self, name, content, timeout=None):
            self.writes_left -= 1
            if self.writes_left < 0:
                raise Killed
            super().write(name, content)

    work(counter := type("Counting", (Doomed,), {"writes_left": 1000})(tmp_path / "whole"))
    for writes in range(1, 1000 - counter.writes_left, 2):
        folder = Doomed(tmp_path / str(writes))
        folder.writes_left = writes
        with pytest.raises(Killed):
            work(folder)
        results = open_results(folder.root)
        assert sorted(results.table("fits")["fit_id"]) == sorted(results.table("labels")["fit_id"])
        work(Folder(folder.root))
        labels = pd.read_parquet(tmp_path / str(writes) / "labels").sort_values("fit_id")
        assert labels["labels"].map(list).tolist() == [[0, 0, -1], [0, 1, -1], [0, 2, -1]]


def test_ctrl_c_waits_for_the_commit_that_it_interrupts(tmp_path):
    class Interrupted(Folder):
        def write(self, name, content, timeout=None):
            if "labelings" in name:
                signal.raise_signal(signal.SIGINT)
            super().write(name, content)

    with open_journal(Interrupted(tmp_path), ()) as journal:
        plan(journal, [0])
        with pytest.raises(KeyboardInterrupt):
            succeed(journal, 0)
    assert len(open_results(tmp_path).table("labels")) == 1


def test_parts_are_read_by_column_name_also_when_they_are_merged(tmp_path):
    with open_journal(Folder(tmp_path), ()) as journal:
        plan(journal, range(2))
        fail(journal, 0)
        [part] = journal.manifest.parts["outcomes"]
        older = pq.read_table(tmp_path / part).drop_columns("seconds")
        journal.replace({"outcomes": older.select(older.column_names[::-1])})
        journal.add({"outcomes": [{"cell": "1", "status": "timeout", "message": "slow", "seconds": 2.0}]})
        journal.flush()
        query = "select status, message, coalesce(seconds, -1) from fits order by fit_id"
        apart = open_results(tmp_path).query(query).to_numpy().tolist()
        finish(journal)
    merged = open_results(tmp_path).query(query).to_numpy().tolist()
    assert apart == merged == [["failed", "no", -1], ["timeout", "slow", 2]]


def test_a_folder_in_use_is_refused(tmp_path):
    with (
        open_journal(Folder(tmp_path), ()),
        pytest.raises(InputError, match=r"in use by another run \(process"),
    ):
        open_journal(Folder(tmp_path), ()).__enter__()


def test_a_lease_is_respected_while_it_beats_and_taken_over_once_it_stops(tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "BEAT_SECONDS", 0.2)
    first, second = lock.Lease(Folder(tmp_path)), lock.Lease(Folder(tmp_path))
    first.acquire()
    with pytest.raises(InputError, match="in use"):
        second.acquire()
    first._stop.set()  # as if its process had died
    second.acquire()
    with pytest.raises(RunError, match="took over"):
        first.check()
    second.release()
    assert not (tmp_path / lock.LEASE).exists()


def test_the_users_own_files_are_not_mixed_with_tables(tmp_path):
    (tmp_path / "datasets").mkdir()
    with pytest.raises(InputError, match="holds 'datasets'"):
        open_journal(Folder(tmp_path), TABLES).__enter__()


def test_what_cannot_be_opened_is_explained(tmp_path):
    with pytest.raises(InputError, match="no dcluster results"):
        open_results(tmp_path)
    (tmp_path / "dcluster.json").write_text(json.dumps({"format_version": FORMAT_VERSION + 1, "new": 1}))
    with pytest.raises(InputError, match="Upgrade dcluster"):
        open_results(tmp_path)
    (tmp_path / "dcluster.json").write_text("{")
    with pytest.raises(InputError, match="damaged"):
        open_results(tmp_path)


def test_queries_take_parameters_and_explain_mistakes(tmp_path):
    with open_journal(Folder(tmp_path), ()) as journal:
        plan(journal, range(2))
    results = open_results(tmp_path)
    assert results.query("select sum(1) as n from plan where dataset = ?", ["d"])["n"].tolist() == [2]
    with pytest.raises(InputError, match="Did you mean 'fits'"):
        results.table("fit")
    with pytest.raises(InputError, match="nonsense"):
        results.query("select nonsense from fits")


def test_a_notebook_shows_a_table_in_which_names_stay_text(tmp_path):
    with open_journal(Folder(tmp_path), ()) as journal:
        journal.replace({"datasets": pa.Table.from_pylist([{"dataset": "<script>"}], JOB["datasets"])})
    assert "<td>&lt;script&gt;</td>" in open_results(tmp_path)._repr_html_()


@pytest.fixture
def flock_of_each_node(monkeypatch):
    """As on BeeGFS, where every node is granted the lock."""
    monkeypatch.setattr("fcntl.flock", lambda *_: None)
    monkeypatch.setattr(lock, "BEAT_SECONDS", 0.2)


@pytest.mark.usefixtures("flock_of_each_node")
def test_a_second_writer_is_refused_where_flock_lets_it_in(tmp_path):
    with open_journal(Folder(tmp_path), ()) as journal:
        plan(journal, range(2))
        succeed(journal, 0)
        with pytest.raises(InputError, match="in use by another run"):
            open_journal(Folder(tmp_path), ()).__enter__()
        succeed(journal, 1)
    assert len(open_results(tmp_path).table("labels")) == 2


@pytest.mark.usefixtures("flock_of_each_node")
def test_a_writer_that_was_taken_for_dead_commits_and_deletes_nothing(tmp_path):
    with open_journal(Folder(tmp_path), ()) as sleeper:
        plan(sleeper, range(3))
        succeed(sleeper, 0)
        uncommitted = tmp_path / f"_journal/parts/outcomes-{sleeper.lease.token}-0.parquet"
        foreign = tmp_path / "_journal/parts/outcomes-of-another.parquet"
        uncommitted.touch()
        foreign.touch()
        sleeper.lease._stop.set()
        with open_journal(Folder(tmp_path), ()) as heir:
            succeed(heir, 1)
            with pytest.raises(RunError, match="took over"):
                plan(sleeper, [])
            succeed(heir, 2)
    assert len(open_results(tmp_path).table("labels")) == 3
    assert (uncommitted.exists(), foreign.exists()) == (False, True)


def test_a_writer_that_holds_no_lease_is_noticed_by_its_commits(tmp_path):
    with open_journal(Folder(tmp_path), ()) as journal:
        replace(journal.manifest, commit=journal.manifest.commit + 1).save(journal.folder)
        with pytest.raises(RunError, match="Another run is writing"):
            plan(journal, [0])


@pytest.mark.system
def test_more_labels_are_fetched_at_once_than_one_arrow_column_holds(tmp_path):
    count, n_rows = 129, 2**24
    with open_journal(Folder(tmp_path), ()) as journal:
        for number in range(count):
            labels = np.full(n_rows, number - 1, np.int32)
            journal.add({"labelings": [{"labeling": str(number), "labels": labels}]})
        found = journal.labelings([*map(str, range(count))])
    assert sum(map(len, found.values())) > 2**31
    assert all(labels[-1] == int(name) - 1 for name, labels in found.items())
