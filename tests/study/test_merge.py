"""Merging results folders."""

import shutil
import sys
import tomllib
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

import dcluster
from dcluster.cli import main
from dcluster.store.folder import Folder
from dcluster.store.journal import open_journal, preview_journal
from dcluster.store.layout import JOB, KEYS, WORK
from dcluster.store.merge import _JOB, Union, unite_sets

IRIS, WINE = {"builtin": "iris"}, {"builtin": "wine"}
KMEANS, EM = {"name": "kmeans", "n_clusters": [2, 3]}, {"name": "em", "n_clusters": [3]}
OWN = {"name": "constrained-em", "n_clusters": [3], "use_constraints": True, "label": "mine"}


@pytest.fixture
def released(tmp_path):
    def unpacked(name, archive="format-1.zip"):
        shutil.unpack_archive(Path(__file__).parents[1] / "store" / archive, tmp_path / name)
        return next((tmp_path / name).rglob("dcluster.json")).parent

    return unpacked


@pytest.fixture
def run(tmp_path):
    def run(name, algorithms, datasets=(IRIS,), size=(10, 30), **keys):
        constraints = {"sets": 2, "size": [*size], "held_out": 0.3}
        job = {"seed": 3, "indices": ["silhouette"], "constraints": constraints, "datasets": [*datasets]}
        dcluster.run(job | {"algorithms": algorithms} | keys, out=tmp_path / name, workers=1, progress=False)
        return tmp_path / name

    return run


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def work(folder):
    journal = preview_journal(Folder(folder))
    return {name: journal.query(f"from journal.{name} order by all").to_pandas().to_csv() for name in WORK}


def assert_same(results, expected, names):
    for name in names:
        sql = f"select columns(lambda c: c not like '%seconds') from {name} order by all"
        pd.testing.assert_frame_equal(results.query(sql), expected.query(sql), obj=name)


def change(folder, table, sql):
    with open_journal(Folder(folder), ()) as journal:
        journal.replace({table: journal.query(sql)}, published={})


def test_every_table_of_the_journal_has_a_rule():
    assert {*JOB, *WORK} - {*_JOB, *KEYS} == {"labelings", "constraint_sets", "assigned"}


def test_sets_are_matched_by_content_and_keep_free_numbers():
    def row(folder, number, pairs, origin, held_out=None):
        about = {"source": None, "shared": None, "numbered": False, "held_out": held_out, "origin": origin}
        return {"dataset": "d", "folder": folder, "constraint_set": number, "pairs": pairs} | about

    older = [row(0, 0, "p", None), row(0, 1, "p", None)]
    newer = [row(1, 0, "q", "a"), row(1, 1, "p", "b"), row(1, 2, "p", "c", held_out="rows")]
    sets, numbers = unite_sets(older + newer)
    assert {(each["folder"], each["constraint_set"]): each["number"] for each in numbers} == {
        (0, 0): 0, (0, 1): 1, (1, 0): 3, (1, 1): 0, (1, 2): 2,
    }  # fmt: skip
    assert [(each["origin"], each["numbered"]) for each in sets] == [
        ("b", True), (None, True), ("c", False), ("a", False),
    ]  # fmt: skip


def test_equal_fits_appear_once_and_a_success_beats_a_failure(released, tmp_path):
    failed, whole = released("failed"), released("whole")
    sql = "select * replace ('timeout' as status, null::varchar as labeling) from journal.outcomes"
    change(failed, "outcomes", sql)
    change(failed, "derived_cells", "select fit_id, cell from journal.plan where algorithm = 'select'")
    change(
        failed, "plan", "select * replace (if(algorithm = 'select', null, cell) as cell) from journal.plan"
    )
    before = contents(failed), contents(whole)
    with open_journal(Folder(tmp_path / "out"), ()) as journal:
        Union([Folder(failed), Folder(whole)]).write_to(journal)
    merged = dcluster.open_results(tmp_path / "out")
    names = ["fits", "labels", "scores", "constraints", "constraint_scores", "overlap", "choices", "runs"]
    assert_same(merged, dcluster.open_results(whole), names)
    assert (contents(failed), contents(whole)) == before


def test_fits_of_different_sets_with_one_number_stay_apart(released, tmp_path):
    a, b = released("a"), released("b")
    change(b, "constraint_sets", "select * replace ('other' as pairs) from journal.constraint_sets")
    with open_journal(Folder(tmp_path / "out"), ()) as journal:
        Union([Folder(a), Folder(b)]).write_to(journal)
    choices = dcluster.open_results(tmp_path / "out").query("from choices order by constraint_set")
    assert (choices.constraint_set.tolist(), choices.fit_id.nunique()) == ([0, 1], 2)
    assert choices.fit_id[0] == dcluster.open_results(a).table("choices").fit_id[0]


@pytest.mark.parametrize(
    ("column", "message"), [("data_hash", "features"), ("target_hash", "classes"), ("metric", "metrics")]
)
def test_one_name_for_different_datasets_is_refused(released, tmp_path, column, message):
    a, b = released("a"), released("b")
    change(b, "datasets", f"select * replace ('cosine' as {column}) from journal.datasets")
    with pytest.raises(dcluster.InputError, match=f"'moons' has different {message} in {a} and {b}"):
        dcluster.merge([a, b], out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_folders_that_cannot_take_part_are_refused(released, tmp_path):
    a, b, copy, out = released("a"), released("b"), released("copy"), tmp_path / "out"
    shutil.rmtree(copy / "_journal")
    cases = [
        ([a, b], a, "leaves .* as it is"),
        ([a], b, "holds other results"),
        ([a, copy], out, "copy of a run's tables"),
        ([a, tmp_path / "none"], out, "no dcluster results"),
        ([], out, "empty"),
    ]
    for folders, target, message in cases:
        with pytest.raises(dcluster.InputError, match=message):
            dcluster.merge(folders, out=target)
    with open_journal(Folder(b), ()), pytest.raises(dcluster.InputError, match="in use"):
        dcluster.merge([a, b], out=out)


@pytest.mark.slow
@pytest.mark.filterwarnings("error:Only some")
def test_halves_of_a_job_merge_into_the_whole(run, tmp_path):
    run = partial(run, indices=["silhouette", "stability"])
    parts = run("a", [KMEANS, EM]), run("b", [OWN]), run("c", [KMEANS, EM, OWN], [WINE])
    whole = dcluster.open_results(run("whole", [KMEANS, EM, OWN], [IRIS, WINE]))
    for _ in range(2):
        merged = dcluster.merge(parts, out=tmp_path / "out")
        assert merged.tables == whole.tables
        assert_same(merged, whole, {*whole.tables} - {"runs"})
    before = work(tmp_path / "out")
    assert work(run("out", [KMEANS, EM, OWN], [IRIS, WINE])) == before


@pytest.mark.slow
def test_sets_are_renumbered_and_every_fit_is_scored_on_them(run, tmp_path):
    parts = run("a", [KMEANS, OWN], size=[10, 30]), run("b", [EM, OWN], size=[30, 50], measure=["accuracy"])
    with pytest.warns(UserWarning, match="Only some of the fits have a value of accuracy"):
        merged = dcluster.merge(parts, out=tmp_path / "out")
    whole = dcluster.open_results(
        run("whole", [KMEANS, EM, OWN], size=[10, 30, 50], measure=["ari", "accuracy"])
    )
    assert merged.query("from constraint_sets order by constraint_set")["size"].tolist() == [
        10,
        10,
        30,
        30,
        50,
        50,
    ]
    names = ["constraints", "held_out", "constraint_scores", "held_out_scores", "overlap", "fits", "measures"]
    assert_same(merged, whole, names)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Only some")
def test_a_released_folder_merges_with_a_new_run_of_its_job(released, tmp_path, monkeypatch, capsys):
    old, new, out = released("old"), tmp_path / "new", tmp_path / "out"
    job = tomllib.loads(dcluster.open_results(old).table("runs").job[0])
    job["constraints"]["size"] = [15, 20]
    dcluster.run(job, out=new, workers=1, progress=False)
    arguments = ["merge", old, new, released("select", "select-1.zip"), "--out", out]
    monkeypatch.setattr(sys, "argv", ["dcluster", *map(str, arguments)])
    with pytest.raises(SystemExit, match="0"):
        main()
    assert "Finished." in capsys.readouterr().out
    merged = dcluster.open_results(out)
    fits, sets = merged.table("fits"), merged.query("from constraint_sets where dataset = 'moons'")
    assert fits.fit_id.is_unique
    assert {*dcluster.open_results(old).table("fits").fit_id} <= {*fits.fit_id}
    assert (fits.query("dataset == 'moons'").algorithm == "select").sum() == len(sets) > 1
    assert "dcluster merge" in (out / "report.html").read_text()
