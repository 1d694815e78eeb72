import io
import json
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.preprocessing import minmax_scale

from dcluster.cli import main

X, Y = load_iris(return_X_y=True)
HALVES = (X[:, 2] > 4).astype(int)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("signal.signal", lambda *_: None)
    pd.DataFrame(X, columns=list("abcd")).assign(species=Y).to_csv("data.csv", index=False)
    labelings = {"halves": np.array(["x", "y"])[HALVES], "one": 0, "index": np.r_[-1, Y[1:]]}
    pd.DataFrame(labelings).to_csv("labels.csv", index=False)

    def run(*arguments):
        monkeypatch.setattr(
            sys, "argv", ["dcluster", "score", "data.csv", "--labels", "labels.csv", *arguments]
        )
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def test_a_metric_sets_the_distances_and_names_what_it_leaves_undefined(run):
    flags = "--target species --metric manhattan --indices silhouette,pbm --format json"
    _, out, err = run(*flags.split())
    halves = json.loads(out)[0]
    assert halves["silhouette"] == pytest.approx(silhouette_score(X, HALVES, metric="manhattan"))
    assert halves["pbm"] is None
    assert "pbm: it needs Euclidean coordinates, and the metric is manhattan" in err


def test_flags_say_how_to_read_the_data(run):
    expected = run("--drop", "species", "--indices", "silhouette")[1]
    rows = pd.DataFrame(X).to_csv(sep=":", decimal=",", header=False, index=False)
    with open("data.csv", "w", encoding="utf-16-le") as file:
        file.write(f"1:2:3:4\n{rows}")
    flags = "--separator : --decimal , --no-header --skip-rows 1 --encoding utf-16-le --numeric column1"
    status, out, err = run(*flags.split(), "--indices", "silhouette")
    assert (status, out) == (0, expected)
    assert "read 150 rows of 4 features" in err
    assert run("--decimal", "x")[::2] == (2, "Error: decimal: Input should be '.' or ','.\n")


def test_csv_has_a_row_per_labeling_and_notes_go_to_stderr(run):
    status, out, err = run("--target", "species", "--view", "minmax", "--format", "csv")
    table = pd.read_csv(io.StringIO(out), index_col="labeling")
    assert status == 0
    assert table["n_clusters"].to_dict() == {"halves": 2, "one": 1, "index": 3}
    assert table.loc["halves", "silhouette"] == pytest.approx(silhouette_score(minmax_scale(X), HALVES))
    assert table.loc["halves", "ari"] == pytest.approx(adjusted_rand_score(Y, HALVES))
    assert table.loc["index", "noise_share"] == pytest.approx(1 / 150)
    assert "'one' has no value for every index: there is only one cluster" in err
    assert "the worse value counts" in err


def test_the_table_has_a_line_per_index_with_its_direction(run):
    _, out, _ = run("--drop", "species", "--indices", "dunn, c_index", "--indices", "trace_w")
    lines = [line.split() for line in out.splitlines()]
    assert lines[0] == ["index", "better", "halves", "one", "index"]
    assert lines[2] == ["n_clusters", "2", "1", "3"]
    assert [line[:2] for line in lines[4:]] == [
        ["dunn", "higher"],
        ["c_index", "lower"],
        ["trace_w", "elbow"],
    ]


def test_an_index_in_the_working_folder(run, tmp_path):
    (tmp_path / "index_nearby.py").write_text("def count(X, labels): return labels.max() + 1")
    _, out, _ = run("--drop", "species", "--indices", "index_nearby:count", "--format", "json")
    assert [row["index_nearby:count"] for row in json.loads(out)] == [2, None, 3]


def test_bad_input_is_one_message(run, tmp_path):
    assert run("--indices", "dun") == (2, "", "Error: There is no index 'dun'. Did you mean 'dunn'?\n")
    (tmp_path / "labels.csv").write_text("k\n0\n1\n")
    status, _, err = run()
    assert status == 2
    assert "2 rows of labels, but the data has 150" in err
