"""Results of every format still open. Each `format-N.zip` is a finished run, less its report and its lock.

`sets-1.zip` is a run with several sizes of constraint set, and held-out rows.
`select-N.zip` is likewise a folder of `dcluster select`, beside its inputs. The job or the command is in the
table `runs`. `answers-1.zip` has folders of `dcluster ask` with answers and edits: by row number, by id, and
one that was stopped. `model-N.zip` has saved models, each with new rows and what it made of them. Add them
with each new format, and never replace one.
"""

import json
import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dcluster
from dcluster.data import read_labelings
from dcluster.preprocess import read_dataset
from dcluster.report import write_report
from dcluster.selection.model import archive
from dcluster.store.folder import Folder
from dcluster.store.tables import FORMAT_VERSION, TABLES
from tests.support import small

FORMATS = range(1, FORMAT_VERSION + 1)


@pytest.fixture(params=[f"{kind}-{version}" for kind in ("format", "select") for version in FORMATS])
def stored(request, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name(f"{request.param}.zip"), tmp_path)
    return next(tmp_path.rglob("dcluster.json")).parent


def test_every_table_opens_whole_and_makes_a_report(stored):
    results = dcluster.open_results(stored)
    assert results.finished
    for name in json.loads((stored / "dcluster.json").read_text())["published"]:
        plain, opened = pd.read_parquet(stored / name), results.table(name)
        assert (len(opened), set(plain) - set(opened)) == (len(plain), set()), name
    write_report(results, Folder(stored))
    assert results.table("choices").dataset[0] in (stored / "report.html").read_text()


def test_the_journal_alone_gives_the_same_tables(stored):
    manifest = json.loads((stored / "dcluster.json").read_text())
    names = TABLES.keys() & manifest["published"].keys()
    published = {name: dcluster.open_results(stored).query(f"from {name} order by all") for name in names}
    (stored / "dcluster.json").write_text(json.dumps(manifest | {"published": {}, "finished": False}))
    for name, table in published.items():
        columns = ", ".join(f'"{column}"' for column in table)
        derived = dcluster.open_results(stored).query(f"select {columns} from {name} order by all")
        pd.testing.assert_frame_equal(derived, table, obj=name)


def test_a_failure_that_only_its_reason_names_gets_the_column_failure(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path)
    [part] = tmp_path.glob("**/scores/*.parquet")
    scores = pd.read_parquet(part).head(3)
    scores.assign(reason=["timeout: after 5 s", "one cluster", None]).to_parquet(part)
    opened = dcluster.open_results(part.parents[1]).query("select failure from scores order by reason desc")
    assert opened.failure.fillna("").tolist() == ["timeout", "", ""]


@pytest.mark.filterwarnings("ignore:X. ")
def test_saved_models_label_as_they_did(tmp_path):
    for version in range(1, archive.VERSION + 1):
        shutil.unpack_archive(Path(__file__).with_name(f"model-{version}.zip"), tmp_path / str(version))
    types = set()
    for folder in tmp_path.glob("*/*"):
        rows = pd.read_csv(folder / "rows.csv")
        assigned = dcluster.load_model(folder).assign(rows)
        assert assigned.cluster.tolist() == rows.cluster.tolist(), folder
        if "level_0" in rows:
            levels = dcluster.load_model(folder).assign(rows, levels=True).drop(columns="certainty")
            assert levels.to_numpy().tolist() == rows[levels.columns].to_numpy().tolist()
        else:
            assert assigned.cluster_name.dropna().str.fullmatch(r"cluster \d+").all()
        np.testing.assert_allclose(assigned.certainty, rows.certainty, atol=1e-3)
        document = zipfile.Path(folder / "model.dcluster", "model.json").read_text()
        types |= set(re.findall(r'"type": "(.+?)"', document))
    needs_download = {"sentence text column"}
    assert types == archive.TYPES.keys() - needs_download


@pytest.mark.filterwarnings("ignore:X. ", "error:.*set aside")
@pytest.mark.parametrize("name", ["by-number", "by-id", "stopped"])
def test_stored_answers_and_edits_keep_their_rows(tmp_path, name):
    """The data has gaps, a region NA, and a column `id` with the row numbers in another order."""
    shutil.unpack_archive(Path(__file__).with_name("answers-1.zip"), tmp_path)
    data, out = tmp_path / "customers.csv", tmp_path / name
    ids, lines = pd.read_csv(data).id, pd.read_csv(out / "answers.csv")
    rows = pd.Series(ids.index, ids if name == "by-id" else ids.index)
    session = small.Session(data, out=out)
    session.answer(57, 58, False)  # which writes the file anew
    small.select(data, out=out)

    labels = pd.read_csv(out / "labels.csv")
    assert labels.id.equals(ids)
    names = labels.cluster.map(session.result().names)
    placed = lines[lines.group.notna()]
    assert names[rows[placed.a]].tolist() == placed.group.tolist()
    assert session.result().edits == ["Kept the clusters and names of earlier edits"]
    assert pd.read_csv(out / "set-aside/answers.csv").equals(lines)
    written, answers = pd.read_csv(out / "answers.csv")[:-1], lines[lines.step.isna()]
    assert written.a.tolist() == ids[rows[answers.a]].tolist()
    assert written[["link", "group"]].equals(answers[["link", "group"]])
    pairs = {*dcluster.open_results(out).query("select a, b from constraints").itertuples(index=False)}
    assert {(0, 3), (1, 4), (2, 9), *[(34, 35)] * (name == "by-number")} <= pairs


@pytest.mark.parametrize("name", ["by-number", "by-id"])
@pytest.mark.parametrize("id", [None, "id"])
def test_stored_labels_keep_their_rows(tmp_path, name, id):
    shutil.unpack_archive(Path(__file__).with_name("answers-1.zip"), tmp_path)
    path, rows = tmp_path / name / "labels.csv", read_dataset(tmp_path / "customers.csv", id=id).rows()
    assert read_labelings(path, rows).cluster.tolist() == pd.read_csv(path).cluster.tolist()


@pytest.mark.parametrize(("version", "name"), [(2, "mixed"), (4, "typed")])
def test_a_model_that_lacks_a_category_is_refused(tmp_path, version, name):
    shutil.unpack_archive(Path(__file__).with_name(f"model-{version}.zip"), tmp_path)
    with (
        zipfile.ZipFile(tmp_path / name / "model.dcluster") as whole,
        zipfile.ZipFile(tmp_path / "cut.dcluster", "w") as cut,
    ):
        for part in whole.namelist():
            cut.writestr(part, re.sub(rb'("categories": \[)"\w+", ', rb"\1", whole.read(part)))
    with pytest.raises(dcluster.InputError, match="is damaged"):
        dcluster.load_model(tmp_path / "cut.dcluster")
