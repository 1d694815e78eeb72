import json
import os
import pty
import subprocess
import sys

import pandas as pd
import pytest

from dcluster.cli.options import Style
from dcluster.cli.output import print_frame
from tests.support.runs import DCLUSTER, ENVIRONMENT, dcluster, stripes_job, write_job


def test_help_imports_nothing_heavy():
    code = "import sys, dcluster.cli as c; c.build_app(); print({'numpy', 'dask'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_dry_run_then_run_then_status_and_query(tmp_path):
    job, out = (
        write_job(tmp_path / "job.toml", stripes_job(fault=["raise", "warn"], n_clusters=[2, 3])),
        tmp_path / "out",
    )
    assert dcluster("run", job, "--out", out, "--dry-run").stdout.endswith(
        "4 fits planned: 0 done, 4 to do.\n"
    )
    assert not out.exists()

    done = dcluster("run", job, "--out", out, "--workers", 1)
    assert done.returncode == 0, done.stderr
    assert "fits: 4 done in" in done.stderr
    assert "\x1b" not in done.stderr
    assert "Finished. 4 fits planned: 2 ok, 2 failed." in done.stdout
    assert "ValueError: asked to fail" in " ".join(done.stdout.split())

    [planned] = json.loads(
        dcluster("run", job, "--out", out, "--dry-run", "--retry-failed", "--format", "json").stdout
    )
    assert (planned["done"], planned["to_do"]) == (2, 2)
    assert dcluster("status", out, "--format", "csv").stdout.splitlines()[1] == "iris,4,2,2,0,0,0,0"
    query = dcluster("query", out, "select n_clusters from fits order by 1", "--format", "json")
    assert [row["n_clusters"] for row in json.loads(query.stdout)] == [2, 3, None, None]


@pytest.mark.slow
def test_a_terminal_gets_a_bar_and_a_run_without_success_exits_with_1(tmp_path):
    job = write_job(tmp_path / "job.toml", stripes_job(fault="raise", pause=0.2, tag=list(range(6))))
    screen, terminal = pty.openpty()
    command = [*DCLUSTER, "run", job, "--out", tmp_path / "out", "--workers", "1"]
    with subprocess.Popen(
        command, stderr=terminal, env=os.environ | ENVIRONMENT | {"TERM": "xterm"}
    ) as process:
        os.close(terminal)
        shown = b""
        while b"No fit succeeded" not in shown:
            shown += os.read(screen, 4096)
    os.close(screen)
    assert process.returncode == 1
    assert "━" in shown.decode()
    assert b" left" in shown


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "quickstar"], "Did you mean 'quickstart'?"),
        (["status", "nowhere"], "no dcluster results in nowhere"),
    ],
)
def test_bad_input_is_one_line_and_status_2(arguments, message, tmp_path):
    done = dcluster(*arguments, cwd=tmp_path)
    [line] = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (2, "")
    assert message in line


@pytest.mark.parametrize(
    ("kind", "name"), [("algorithms", "spectral"), ("indices", "dunn"), ("jobs", "overlap42")]
)
def test_lists(kind, name, capsys):
    from dcluster.cli.list import Listing, command

    command(Listing(kind), Style.JSON)
    rows = json.loads(capsys.readouterr().out)
    assert name in [row["name"] for row in rows]
    assert all(row["summary"] for row in rows)


def test_text_stays_text_in_csv_and_on_a_terminal(capsys):
    frame = pd.DataFrame({"name": ["=SUM(A1)", "a\x1b[2Jb"], "value": [-0.1, None], "count": [3, None]})
    print_frame(frame, Style.CSV)
    assert capsys.readouterr().out.splitlines()[:2] == ["name,value,count", "'=SUM(A1),-0.1,3"]
    print_frame(frame)
    assert capsys.readouterr().out.splitlines()[3].split() == [r"a\x1b[2Jb", "-", "-"]


@pytest.mark.slow
def test_a_dry_run_fails_if_no_dataset_loads(run, tmp_path):
    (tmp_path / "empty.csv").touch()
    (tmp_path / "job.toml").write_text('[[datasets]]\npath = "empty.csv"\n[[algorithms]]\nname = "kmeans"\n')
    status, _, said = run("run", "job.toml", "--dry-run")
    assert (status, "No dataset could be loaded" in said) == (1, True)


def test_help_opens_with_choosing_a_clustering():
    _, summary, start, *_, commands = dcluster("--help").stdout.split("\n\n")
    assert summary.strip().startswith("Choose a clustering")
    assert "dcluster ask" in start
    assert [line.split()[0] for line in commands.splitlines()[1:4]] == ["ask", "select", "assign"]
