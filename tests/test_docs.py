"""The manual's examples run, its links lead somewhere, and it stays short."""

import re
import shlex
import subprocess
import sys
import tomllib

import pytest
from sklearn.datasets import load_wine

from dcluster import open_results
from dcluster.study.job.files import open_job
from tests.support.manual import BLOCK, NAMED, PAGES, TUTORIALS
from tests.support.runs import ROOT, dcluster

# tests/system runs the commands that need a cluster; those with a placeholder DIR need the public datasets.
# tests/page visits the page.
ELSEWHERE = re.compile(r"dcluster ask|--scheduler|s3://|\bDIR\b|overlap42")


def blocks(name, language):
    return [text for kind, text in BLOCK.findall(PAGES[name].read_text()) if kind == language]


def files(name):
    """The blocks that begin with a comment that names them."""
    found = (NAMED.match(text) for kind in ("python", "toml") for text in blocks(name, kind))
    return {match[1]: match.string for match in found if match}


def scripts(name):
    return [text for text in blocks(name, "python") if text not in files(name).values()]


def write_files(name, folder):
    for file, text in files(name).items():
        (folder / file).write_text(text)


def commands(name):
    text = "\n".join(blocks(name, "sh")).replace("\\\n", " ")
    lines = (
        line for line in text.splitlines() if line.startswith("dcluster ") and not ELSEWHERE.search(line)
    )
    return [shlex.split(line, comments=True)[1:] for line in lines]


def pages_with(find):
    return [name for name in PAGES if name not in TUTORIALS and find(name)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """What a reader has by then: the quickstart's results, a table and a few judgements."""
    folder = tmp_path_factory.mktemp("reader")
    wine = load_wine(as_frame=True)
    wine.data.rename(index="c{:03}".format).to_csv(folder / "customers.csv", index_label="customer")
    later = (wine.data[:40] * 1.01).rename(index="n{:03}".format)
    later.to_csv(folder / "next-month.csv", index_label="customer")
    pairs = [(a, (a * 37 + 11) % 178) for a in range(0, 178, 3)]
    links = [
        f"c{a:03},c{b:03},{'must' if wine.target[a] == wine.target[b] else 'cannot'}-link" for a, b in pairs
    ]
    (folder / "pairs.csv").write_text("\n".join(["a,b,link", *links]))
    done = dcluster("run", "quickstart", cwd=folder)
    assert done.returncode == 0, done.stderr
    assert "200 fits planned: 200 ok" in done.stdout
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("name", pages_with(commands))
def test_commands(name, folder):
    write_files(name, folder)
    for arguments in commands(name):
        done = dcluster(*arguments, cwd=folder)
        assert done.returncode == 0, (arguments, done.stderr)
        if arguments[0] == "run" and arguments[1] in files(name):
            assert "Warning" not in done.stderr
            assert re.search(r"([\d,]+) fits planned: \1 ok\.\nReport", done.stdout), done.stdout


@pytest.mark.slow
@pytest.mark.parametrize("name", pages_with(scripts))
def test_python(name, folder):
    code = "\n".join(scripts(name))
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=folder, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("name", pages_with(lambda name: blocks(name, "sql")))
def test_sql(name, folder):
    results = open_results(folder / "results/quickstart")
    for query in blocks(name, "sql"):
        assert len(results.query(query).columns)


@pytest.mark.parametrize("name", pages_with(lambda name: blocks(name, "toml")))
def test_job_fragments(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    (tmp_path / "data/one.csv").touch()
    (tmp_path / "data/one.data.gz").touch()
    write_files(name, tmp_path)
    for fragment in map(tomllib.loads, blocks(name, "toml")):
        fragment = {"select": fragment} if "candidates" in fragment else fragment
        algorithms = [{"name": "kmeans"}, {"name": "ward"}, *fragment.get("algorithms", ())]
        with open_job({"datasets": [{"builtin": "iris"}]} | fragment | {"algorithms": algorithms}) as job:
            assert len(job.entries) == len(algorithms) + len(fragment.get("strategies", ()))


def leads_somewhere(target, anchor):
    if not target.exists() or not anchor:
        return target.exists()
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", target.read_text()), re.MULTILINE)
    return anchor in [re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings]


@pytest.mark.parametrize("name", PAGES)
def test_links(name):
    page = PAGES[name]
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        assert leads_somewhere(page.parent / path if path else page, anchor), (path, anchor)
    assert name == "README.md" or f"docs/{name}" in PAGES["README.md"].read_text()


def test_the_pages_that_the_source_names_exist():
    folders = [ROOT / name for name in ("dcluster", "jobs", "deploy", "tests")]
    paths = [ROOT / "pyproject.toml", *(path for folder in folders for path in folder.rglob("*"))]
    named = [
        (path.relative_to(ROOT), page, anchor)
        for path in paths
        if path.is_file() and "__pycache__" not in path.parts
        for page, anchor in re.findall(r"\b(docs/[\w/-]+\.md)#?([\w-]*)", path.read_text(errors="replace"))
    ]
    assert named
    assert [each for each in named if not leads_somewhere(ROOT / each[1], each[2])] == []


@pytest.mark.parametrize(("folder", "budget"), [("guides/", 12_000), ("", 40_000)], ids=["guides", "all"])
def test_the_manual_stays_short(folder, budget):
    """Words are counted as by `wc -w`, with tables and code."""
    n_words = sum(len(page.read_text().split()) for name, page in PAGES.items() if name.startswith(folder))
    assert 0 < n_words < budget
