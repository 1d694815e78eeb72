"""`dcluster edit`."""

import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score as ari

import dcluster
from tests.support import small

X, Y = make_blobs(
    [30, 30, 40, 40, 40], centers=[[0, 0], [0, 7], [40, 0], [0, 40], [40, 40]], shuffle=False, random_state=0
)
TABLE = pd.DataFrame(X.round(2), columns=["x", "y"]).assign(who=[f"p={i}" for i in range(180)], secret=Y)
SELECT = ["select", *small.FLAGS, "data.csv", "--id", "who", "--n-clusters", "4", "--out", "out"]


def test_the_folder_remembers_its_data_and_options_and_every_file_follows(run, monkeypatch):
    Path("project").mkdir()
    monkeypatch.chdir("project")
    TABLE.to_csv("data.csv", index=False, sep="|")
    assert run(*SELECT, "--drop", "secret", "--separator", "|")[0] == 0
    first = pd.read_csv("out/labels.csv")
    monkeypatch.chdir("..")
    Path("project").rename("moved")
    shutil.copytree("moved/out", "before")

    status, said, _ = run("edit", "moved/out", "--split", "0", "--dry-run")
    assert (status, said.count("30 rows (17%)"), "(not made)" in " ".join(said.split())) == (0, 4, True)
    assert run("edit", "moved/out", "--merge", "1,2", "--move", "nobody=1")[::2] == (
        2,
        "Error: --move: no row has the id 'nobody'.\n",
    )
    assert Path("moved/out/labels.csv").read_bytes() == Path("before/labels.csv").read_bytes()

    names = first.groupby("cluster").cluster_name.first()
    edits = "--merge", f"{names[1]},2", "--split", "0", "--move", "p=179=1", "--rename", "1==far, a=b"
    assert run("edit", "moved/out", *edits)[0] == 0
    labels = pd.read_csv("moved/out/labels.csv")
    assert ari(labels.cluster, [*np.where(Y == 3, 2, Y)[:-1], 2]) == 1
    assert labels.cluster_name[179] == "'=far, a=b"
    assigned = pd.read_csv(io.StringIO(run("assign", "moved/out", "moved/data.csv", "--levels")[1]))
    assert assigned[labels.columns].equals(labels)
    assert "level_1_name" in assigned
    results = dcluster.open_results("moved/out")
    assert (len(results.table("edits")), len(results.table("constraints"))) == (4, 0)
    assert results.table("choices").confidence.equals(
        dcluster.open_results("before").table("choices").confidence
    )
    assert "Moved 1 row to" in Path("moved/out/report.html").read_text()

    assert "Undid the edit: Renamed" in run("edit", "moved/out", "--undo")[1]
    assert "is called" in run("edit", "moved/out", "--rename", f"0={names[3]}")[2]
    assert "give one alone" in run("edit", "moved/out", "--undo", "--split", "0")[2]
    TABLE[1:].to_csv("moved/data.csv", index=False, sep="|")
    assert "has changed since the clusters were chosen" in run("edit", "moved/out", "--undo")[2]
    Path("moved/data.csv").unlink()
    assert "Give it as --data FILE" in run("edit", "moved/out")[2]
    TABLE.to_csv("elsewhere.csv", index=False, sep="|")
    assert "3. Moved 1 row" in run("edit", "moved/out", "--data", "elsewhere.csv")[1]


@pytest.mark.slow
def test_edits_outlast_select_and_tell_nothing_of_a_column_that_is_dropped_later(run):
    TABLE.to_csv("data.csv", index=False)
    run(*SELECT, "--weight", "secret=9")
    cluster = pd.read_csv("out/labels.csv").query("cluster_name.str.contains('secret')").cluster.iloc[0]
    assert "secret" in run("edit", "out", "--rename", f"{cluster}=mine")[1]
    said = run(*SELECT, "--drop", "secret")[1]
    assert f"Renamed cluster {cluster} to “mine”" in said
    assert "secret" not in "".join(dcluster.open_results("out").table("edits").edit)
    assert "mine" in {*pd.read_csv("out/labels.csv").cluster_name}


def test_a_folder_that_no_command_made_is_refused(run):
    small.Session(X, out="out")
    assert "does not remember its data" in run("edit", "out", "--undo")[2]
    assert "is not the --out of" in run("edit", "nowhere")[2]
