"""Damaged results folders: what reading them says, and what the next run makes of them."""

import json
import shutil
from pathlib import Path

import fsspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from fsspec.implementations.memory import MemoryFileSystem

import dcluster
from dcluster.hashing import array_digest
from dcluster.store.folder import Folder, checksum
from dcluster.store.journal import open_journal, preview_journal
from dcluster.store.layout import JOB
from dcluster.store.publish import publish_analyses, publish_grid
from tests.support import small
from tests.support.runs import assert_same_tables
from tests.support.tables import customers, hints


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def zero(path):
    content = path.read_bytes()
    third = len(content) // 3
    path.write_bytes(content[:third] + bytes(third) + content[2 * third :])


HARMS = [truncate, zero, Path.unlink]


def part(folder, table):
    [file] = json.loads((folder / "dcluster.json").read_text())["parts"][table]
    return folder / file


def repair(folder):
    with pytest.warns(UserWarning, match="Repaired"), open_journal(Folder(folder), ["fits"]) as journal:
        return journal


def cells(journal, table):
    return sorted(journal.query(f"select cell from journal.{table}")["cell"].to_pylist())


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """A finished folder with a fit, a choice, and a question strategy's set and clustering."""
    with open_journal(Folder(out := tmp_path_factory.mktemp("whole")), ()) as journal:
        names = ["asker", "choice", "fit"]
        tables = {
            "plan": [{"fit_id": name, "dataset": "d", "cell": name} for name in names],
            "datasets": [{"dataset": "d"}],
            "constraint_sets": [{"dataset": "d", "constraint_set": 7}],
        }
        journal.replace({name: pa.Table.from_pylist(rows, JOB[name]) for name, rows in tables.items()})
        for number, name in enumerate(names):
            labeling = {"labeling": array_digest(labels := np.array([0, number, -1], np.int32))}
            outcome = {"cell": name, "status": "ok", "seconds": 1.5}
            journal.add({"outcomes": [outcome | labeling], "labelings": [labeling | {"labels": labels}]})
        journal.add({"asked": [{"cell": "asker", "status": "ok"}]})
        journal.add({name: [{"cell": "choice"}] for name in ("choice_values", "rank_values")})
        journal.add({"profile_values": [{"cell": "choice"}]})
        journal.flush()
        journal.compact()
        publish_grid(journal)
        publish_analyses(journal, {})
    return out


@pytest.fixture
def out(whole, tmp_path):
    return shutil.copytree(whole, tmp_path / "out")


@pytest.mark.parametrize(
    ("tables", "published", "outcomes", "asked"),
    [
        (["labelings", "outcomes"], [], ["asker", "choice", "fit"], ["asker"]),
        (["labelings"], ["labels"], [], []),
        (["outcomes"], ["fits"], [], []),
        (["rank_values"], [], ["asker", "fit"], ["asker"]),
    ],
)
def test_lost_work_is_read_back_or_else_counts_as_not_done(out, tables, published, outcomes, asked):
    for file in [*(part(out, name) for name in tables), *(out / n / "part-00000.parquet" for n in published)]:
        zero(file)
        remains = file.read_bytes()
    journal = repair(out)
    assert (cells(journal, "outcomes"), cells(journal, "asked")) == (outcomes, asked)
    assert len(journal.query("from journal.labelled join journal.labelings using (labeling)")) == len(
        outcomes
    )
    assert (out / "set-aside" / file.relative_to(out)).read_bytes() == remains


@pytest.mark.parametrize("harm", [truncate, Path.unlink])
def test_the_manifest_is_rebuilt_from_the_parts_also_with_those_of_a_killed_run(out, harm):
    labelings = part(out, "labelings")
    shutil.copy(labelings, labelings.with_name("labelings-0123.parquet"))
    part(out, "constraint_sets").unlink()
    harm(out / "dcluster.json")
    with pytest.raises(dcluster.RunError, match=r"dcluster.json is (damaged|missing). To repair"):
        preview_journal(Folder(out))
    repair(out)
    with open_journal(Folder(out), ()) as journal:
        assert journal.query("from journal.constraint_sets")["constraint_set"].to_pylist() == [7]
        assert len(journal.query("from journal.labelings")) == len(cells(journal, "outcomes")) == 3
        journal.add({"outcomes": [{"cell": "fit", "status": "failed"}]})
    assert dcluster.open_results(out).status().failed.tolist() == [1]


@pytest.mark.parametrize("harm", HARMS)
def test_a_query_names_the_damaged_file_and_the_way_on(out, harm):
    harm(out / "fits/part-00000.parquet")
    with pytest.raises(dcluster.RunError, match=r"fits/part-00000.parquet is missing or damaged. To repair"):
        dcluster.open_results(out).status()


def test_a_store_is_not_read_if_its_etags_match_and_its_outage_is_no_damage(out, monkeypatch):
    store, remote = fsspec.filesystem("memory"), f"memory://{out.parent.name}"
    store.put(str(out), remote, recursive=True)
    info, open_file, before = MemoryFileSystem.info, MemoryFileSystem.open, store.find(remote)

    def unreadable(self, path, *arguments, **options):
        if "/fits/" in path:
            raise ConnectionError("timed out")
        return open_file(self, path, *arguments, **options)

    monkeypatch.setattr(MemoryFileSystem, "open", unreadable)
    with pytest.raises(dcluster.RunError, match="timed out"), open_journal(Folder(remote), ()):
        pass
    assert store.find(remote) == before

    def with_etag(self, path, **options):
        tag = "/fits/" in path and checksum((out / "fits/part-00000.parquet").read_bytes())
        return info(self, path, **options) | {"ETag": f'"{tag}"'}

    monkeypatch.setattr(MemoryFileSystem, "info", with_etag)
    with open_journal(Folder(remote), ()) as journal:
        assert journal.manifest.finished


JOB_WITH_ALL = {
    "indices": ["silhouette"],
    "datasets": [{"builtin": "moons", "max_rows": 40}],
    "algorithms": [{"name": "kmeans", "n_clusters": [2, 3]}],
    "constraints": {"sets": 1, "size": 20, "suggested": 10},
    "select": {"n_clusters": 2, **small.SECTION},
}


@pytest.fixture
def no_report(monkeypatch):
    monkeypatch.setattr("dcluster.report.write_report", lambda *_: None)


@pytest.mark.slow
@pytest.mark.usefixtures("no_report")
def test_a_rerun_gives_the_tables_of_an_undamaged_run(tmp_path, one_worker):
    def run(out, job=JOB_WITH_ALL):
        dcluster.run(job, out=out, client=one_worker, progress=False)

    run(whole := tmp_path / "whole", JOB_WITH_ALL | {"constraints": {"sets": 1, "size": 5}})
    run(whole)
    manifest = json.loads((whole / "dcluster.json").read_text())
    parts = {name: next(iter(files)) for name, files in manifest["parts"].items()}
    cases = [
        [parts[name] for name in ("outcomes", "labelings", "constraint_sets", "rank_values", "runs")]
        + [f"{name}/part-00000.parquet" for name in ("scores", "selection", "plan")],
        ["dcluster.json", parts["labelings"], parts["plan"]],
        [file for name, file in parts.items() if name != "labelings"],
    ]
    for number, files in enumerate(cases):
        out = shutil.copytree(whole, tmp_path / str(number))
        for position, file in enumerate(files):
            HARMS[(number + position) % 3](out / file)
        with pytest.warns(UserWarning, match="Repaired"):
            run(out)
        assert_same_tables(out, whole)
        assert len(dcluster.open_results(out).table("runs")) == 3


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:X.*(encoded|left out)", "ignore:Moved")
def test_select_repairs_its_folder(tmp_path):
    frame, y = customers()
    small.select(frame, **hints(y), out=(whole := tmp_path / "whole"))
    out = shutil.copytree(whole, tmp_path / "out")
    files = [part(out, name) for name in ("labelings", "choice_values", "assigned")]
    files += [out / name / "part-00000.parquet" for name in ("labels", "assignments", "descriptions")]
    for position, file in enumerate([*files, out / "labels.csv", out / "model.dcluster"]):
        HARMS[position % 3](file)
    with pytest.warns(UserWarning, match="Repaired"):
        assert small.select(frame, **hints(y), out=out).n_reassigned == 0
    assert_same_tables(out, whole)
    for name in ("labels.csv", "model.dcluster"):
        assert (out / name).read_bytes() == (whole / name).read_bytes()


def test_a_folder_of_the_first_release_is_repaired_without_checksums(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path)
    before = pd.read_parquet(tmp_path / "labels")
    for harm, name in zip(HARMS, ("outcomes", "labelings", "runs"), strict=True):
        harm(part(tmp_path, name))
    repair(tmp_path)
    results = dcluster.open_results(tmp_path)
    assert (sorted(results.table("labels").fit_id), len(results.table("runs"))) == (sorted(before.fit_id), 1)
