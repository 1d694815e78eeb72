"""A folder loses no answer, mixes no two results, names the right rows, and leaks no dropped column."""

import io
import threading
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score as ari

import dcluster
from dcluster.store.folder import Folder
from tests.support import small

pytestmark = pytest.mark.filterwarnings("ignore:X. ")

GROUPS = np.arange(60) % 3
X = np.array([[0, 0], [9, 0], [0, 9]])[GROUPS] + np.random.default_rng(0).normal(size=(60, 2))
TABLE = pd.DataFrame(X, columns=["width", "depth"])


def test_answers_from_python_are_saved_at_once_and_every_later_use_has_them(run):
    session = small.Session(X, out="o")
    for a in range(20):
        session.answer(a, a + 21 + a % 2, bool(a % 2 == 0))
        assert len(pd.read_csv("o/answers.csv")) == a + 1
    session.place(0, 7)
    later = small.Session(X, out="o")
    later.place(3, 7)
    assert "7" in later.result().names.values()
    later.undo()
    later.undo()
    assert small.select(X, out="o").satisfied == 20

    TABLE.to_csv("data.csv", index=False)
    assert "Constraints: 20 satisfied" in run("select", *small.FLAGS, "data.csv", "--out", "o")[1]
    TABLE.drop(index=0)[::-1].to_csv("data.csv", index=False)
    with pytest.warns(UserWarning, match="set aside 1 answer about a row that has left the data"):
        assert (
            "Constraints: 19 satisfied, 0 violated"
            in run("select", *small.FLAGS, "data.csv", "--out", "o")[1]
        )


def test_answers_follow_their_rows_when_an_id_that_counts_them_is_numbered_anew(tmp_path):
    def numbered(rows):
        return TABLE.iloc[rows].assign(id=range(1, len(rows) + 1))

    session = small.Session(numbered(range(60)), out=tmp_path)
    for a in range(12):
        session.answer(a, a + 21 + a % 2, bool(a % 2 == 0))
    rows = np.random.default_rng(0).permutation(np.arange(1, 60))
    with pytest.warns(UserWarning, match="set aside 1 answer.*give it as --id"):
        session = small.Session(numbered(rows), out=tmp_path)
    assert (session.result().satisfied, ari(GROUPS[rows], session.result().labels)) == (11, 1)
    session.answer(0, 1, bool(rows[0] % 3 == rows[1] % 3))
    found = small.select(numbered(range(60)), out=tmp_path)
    assert (found.satisfied, ari(GROUPS, found.labels)) == (13, 1)


def test_labels_join_on_the_datas_own_ids(run):
    table = TABLE.assign(member_id=np.random.default_rng(0).permutation(60), kind=GROUPS)
    table.to_csv("data.csv", index=False)
    assert run("select", *small.FLAGS, "data.csv", "--target", "kind", "--out", "o")[0] == 0
    assigned = io.StringIO(run("assign", "o", "data.csv")[1])
    for labels in (pd.read_csv("o/labels.csv"), pd.read_csv(assigned)):
        assert table.merge(labels, on="member_id").groupby("kind").cluster.nunique().tolist() == [1, 1, 1]


def contents(folder):
    for path in filter(Path.is_file, Path(folder).rglob("*")):
        if path.suffix == ".parquet":
            yield pd.read_parquet(path).to_csv().encode()
        else:
            yield (
                zipfile.Path(path, "model.json").read_bytes()
                if path.suffix == ".dcluster"
                else path.read_bytes()
            )


@pytest.mark.parametrize("was_used", [False, True])
def test_a_dropped_column_is_in_no_file_and_no_question_unless_it_is_shown(run, monkeypatch, was_used):
    secrets = {"tax_id": [f"secret{row}" for row in range(60)], "notes": "secret remarks on this person " * 2}
    TABLE.assign(**secrets).to_csv("data.csv", index=False)
    command = "select", "data.csv", "--drop", "tax_id", "--drop", "notes", "--out", "o", "--suggest", "3"
    command = *command, *small.FLAGS
    monkeypatch.setattr("sys.stdin", io.StringIO("y\nq\n"))
    if was_used:
        run(*command[:2], *command[6:])
        run(*command[:2], *command[6:], "--ask")
        assert "secret" in Path("o/answers.csv").read_text()
    said = [*run(*command, "--ask"), *run(*command), *run("assign", "o", "data.csv")]
    assert len(pd.read_csv("o/answers.csv")) == 1
    assert said[::3] == [0, 0, 0]
    assert "secret" not in str(said)
    assert not any(b"secret" in content for content in contents("o"))
    run(*command, "--show", "tax_id")
    assert pd.read_csv("o/suggestions.csv")["tax_id (a)"].str.startswith("secret").all()


@pytest.mark.filterwarnings("ignore:Moved")
def test_a_kill_while_choosing_again_leaves_no_files_of_two_results(tmp_path, monkeypatch):
    """Every change to the folder is followed by a look at what a kill at that moment would leave."""
    small.select(X, n_clusters=2, out=tmp_path)
    seen = set()

    def look():
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            counts = {dcluster.load_model(tmp_path).n_clusters}
        paths = [*tmp_path.glob("assignments/part*"), *tmp_path.glob("descriptions/part*")]
        counts |= {pd.read_parquet(path).cluster.nunique() for path in paths}
        counts |= {pd.read_csv(path).cluster.nunique() for path in tmp_path.glob("labels.csv")}
        assert len(counts) == 1
        assert (tmp_path / "labels.csv").exists() or "was interrupted" in str(said[0].message)
        seen.update(counts)

    def watched(change):
        def changed(*arguments, **options):
            change(*arguments, **options)
            if threading.current_thread() is threading.main_thread():  # Another one renews the lease.
                look()

        return changed

    for name in ("write", "move", "remove"):
        monkeypatch.setattr(Folder, name, watched(getattr(Folder, name)))
    small.select(X, n_clusters=3, out=tmp_path)
    assert seen == {2, 3}


def test_a_model_keeps_what_was_said_of_gaps_and_assign_takes_more(run):
    TABLE.to_csv("data.csv", index=False)
    run("select", *small.FLAGS, "data.csv", "--missing", "unknown", "--out", "o")
    Path("new.csv").write_text("width,depth\nunknown,9\n9,-\n-9999,9\n")
    assert "--missing '-'" in run("assign", "o", "new.csv")[2]
    assigned = pd.read_csv(io.StringIO(run("assign", "o", "new.csv", "--missing", "-")[1]))
    assert assigned.cluster.tolist() == pd.read_csv("o/labels.csv").cluster[[2, 1, 2]].tolist()


def test_a_model_reads_new_rows_as_its_own_file_was_read(run):
    rents = np.array([650, 1450, 8200])[GROUPS] + np.arange(60)
    lines = [f"{rent:,};{('Łódź', 'Gdańsk')[row % 2]}\n".replace(",", ".") for row, rent in enumerate(rents)]
    Path("data.csv").write_bytes("".join(["czynsz;miejscowość\n", *lines]).encode("cp1250"))
    assert "--decimal" in run("select", *small.FLAGS, "data.csv", "--encoding", "cp1250", "--out", "o")[2]
    run(
        "select",
        *small.FLAGS,
        "data.csv",
        "--encoding",
        "cp1250",
        "--decimal",
        ",",
        "--weight",
        "czynsz=9",
        "--n-clusters",
        "3",
        "--out",
        "o",
    )
    expected = pd.read_csv("o/labels.csv").cluster[[1, 2]].tolist()
    assert len({*expected}) == 2
    Path("alike.csv").write_bytes("".join(["czynsz;miejscowość\n", *lines[1:3]]).encode("cp1250"))
    Path("clean.csv").write_text("czynsz,miejscowość\n1451.0,Gdańsk\n8202.0,Łódź\n", "utf-8")
    for name in ("alike.csv", "clean.csv"):
        assert pd.read_csv(io.StringIO(run("assign", "o", name)[1])).cluster.tolist() == expected
        assert dcluster.load_model("o").predict(name).tolist() == expected
