"""`select --ask` and `--ask-rows`."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from dcluster.cli import build_app
from tests.support import small


@pytest.fixture
def select(tmp_path):
    """Runs it on 50 columns of numbers, a vector, and last a long text."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(60, 50)).round(2)).add_prefix("x")
    frame["x49"] += 20 * (np.arange(60) % 2)
    frame["vector"] = [*np.full((60, 20), 0.123456) + np.eye(2, 20)[np.arange(60) % 2]]
    frame["note"] = [f"start{i} {'word ' * 150}\x1b[2J end{i}" for i in range(60)]
    frame.to_parquet(tmp_path / "data.parquet")

    def run(*options, replies=""):
        command = [
            "select",
            *small.FLAGS,
            str(tmp_path / "data.parquet"),
            "--out",
            str(tmp_path / "out"),
            *options,
        ]
        done = CliRunner().invoke(build_app(), command, replies, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.output

    return run


def test_pairs_show_whole_text_and_few_columns_and_can_be_undone(select, tmp_path):
    said = select("--ask", replies="u\ny\nu\nn\nq\n")
    [(a, b, link)] = pd.read_csv(tmp_path / "out/answers.csv").to_numpy()
    question = said.split("Question 1 of 25")[1]
    assert link == "cannot-link"
    assert all(f"{part}{row}" in question for part in ("start", "end") for row in (a, b))
    assert (question.count("word"), question.count(" x"), "x49" in question) == (300, 11, True)
    assert "0.123456" not in said
    assert "\x1b" not in said
    assert "There is no answer to undo." in said
    assert "The last answer moved" in said


def test_rows_are_put_into_groups_that_name_the_clusters(select, tmp_path):
    said = select("--ask-rows", "--show", "X3", "--suggest", "4", replies="Even\n7\nOdd\n1\n even \n")
    assert "[1] Even  [2] Odd" in said
    assert said.split("Question 1 of 4")[1].splitlines()[2].split()[0] == "x3"
    answers, labels = (pd.read_csv(tmp_path / f"out/{name}.csv") for name in ("answers", "labels"))
    assert (
        labels.cluster_name[answers.a].tolist() == answers.group.tolist() == ["Even", "Odd", "Even", "Even"]
    )
