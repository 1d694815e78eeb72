import io
from pathlib import Path

import pandas as pd
import pytest

import dcluster
from tests.support import small
from tests.support.tables import customers

NEW, CLASSES = customers(30, seed=1)


@pytest.fixture
def assign(run):
    """Runs the command with a model that was fitted on a DataFrame without the id."""
    with pytest.warns(UserWarning, match="encoded"):
        small.select(customers()[0].drop(columns="who")).model.save("model")
    NEW.to_csv("new.csv", index=False)
    return lambda *arguments: run("assign", "model", *arguments)


def test_select_then_assign_then_select_again(run):
    customers()[0].to_csv("data.csv", index=False)
    assert (
        "dcluster assign picked"
        in run("select", *small.FLAGS, "data.csv", "--id", "who", "--out", "picked")[1]
    )
    NEW.assign(who="=" + NEW.who)[NEW.columns[::-1]].to_csv("new.csv", index=False)
    status, out, err = run("assign", "picked", "new.csv")
    assigned = pd.read_csv(io.StringIO(out))
    assert (status, list(assigned)) == (0, ["who", "cluster", "certainty", "cluster_name"])
    assert assigned.who.tolist() == ("'=" + NEW.who).tolist()
    assert assigned.cluster.tolist() == CLASSES.tolist()
    assert "Assigned 30 rows to 3 of the 3 clusters" in err

    stored = dcluster.open_results("picked").table("assignments")
    again = pd.read_csv(io.StringIO(run("assign", "picked", "data.csv")[1]))
    pd.testing.assert_frame_equal(again, stored, atol=1e-4)

    pd.concat([NEW[::-1], customers()[0]]).to_csv("data.csv", index=False)
    out = run("select", *small.FLAGS, "data.csv", "--id", "who", "--out", "picked")[1]
    assert "0 rows moved" in " ".join(out.split())
    assert pd.read_csv("picked/labels.csv").cluster[:30].tolist() == CLASSES[::-1].tolist()


def test_every_format_gives_the_same_rows(assign):
    expected = assign("new.csv")[1]
    assert pd.read_csv(io.StringIO(expected)).row.tolist() == list(range(30))
    NEW.to_parquet("new.parquet")
    NEW.to_excel("new.xlsx", index=False)
    NEW.to_csv("german.csv.gz", sep=";", decimal=",", index=False)
    for name in ("new.parquet", "new.xlsx", "german.csv.gz"):
        assert assign(name)[1] == expected, name
    NEW[:1].to_csv("one.csv", index=False)
    assert assign("one.csv")[1].splitlines() == expected.splitlines()[:2]


def test_gaps_unseen_categories_and_far_rows_are_reported(assign):
    NEW.assign(plan="gold", visits=NEW.visits.mask(NEW.index < 2), spend=NEW.spend * 100).to_csv("new.csv")
    status, out, err = assign("new.csv", "--id", "who")
    assert (status, len(out.splitlines())) == (0, 31)
    assert "filled 2 missing values of 'visits'" in err
    assert "30 values of 'plan' with an unseen category ('gold')" in err
    assert "Warning: 100% of the rows lie far from all clusters" in err


def test_a_missing_column_is_named_and_nothing_is_written(assign):
    NEW.drop(columns="visits").to_csv("new.csv", index=False)
    status, _, err = assign("new.csv", "--out", "labels.csv")
    assert (status, "new.csv lacks the column 'visits'" in err) == (2, True)
    assert not Path("labels.csv").exists()


def test_a_format_that_is_not_written_is_refused(assign):
    status, _, err = assign("new.csv", "--out", "labels.xlsx")
    assert (status, "CSV or Parquet" in err, Path("labels.xlsx").exists()) == (2, True, False)


def test_it_replaces_its_own_output_and_no_other_file(assign):
    for name, read in (("out/labels.csv", pd.read_csv), ("labels.parquet", pd.read_parquet)) * 2:
        assert assign("new.csv", "--id", "who", "--out", name)[:2] == (0, "")
        assert read(name).who.tolist() == NEW.who.tolist()
    pd.read_csv("out/labels.csv").assign(cluster=9).to_csv("out/labels.csv", index=False)
    assert "is the data itself" in assign("labels.parquet", "--out", "./labels.parquet")[2]
    with pytest.raises(dcluster.InputError, match="is no model"):
        dcluster.load_model("model").save("new.csv")
    for name in ("new.csv", "model", "out/labels.csv"):
        before = Path(name).read_bytes()
        assert assign("new.csv", "--out", name)[0] == 2
        assert Path(name).read_bytes() == before
