"""answers.csv and the suggestions in `select`'s folder."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dcluster
from dcluster.data import DataRows, read_constraints
from dcluster.preprocess import read_dataset
from dcluster.selection.answers import Answer, Answers
from dcluster.selection.task import Task
from dcluster.study.select.answer_files import AnswerFiles, StoredAnswers

IDS = ["=a", "007", "c,d", 'e"', "ë", "NAs"]
NAMES = ["=sum(1)", "skip", "NA", "007", "a, b; c", '"', "<b>", "日本", "-", "must-link"]

pairs = st.builds(
    Answer, st.sampled_from([(0, 1), (0, 2), (1, 5), (3, 4)]), st.sampled_from([True, False, None])
)
rows = st.builds(Answer, st.tuples(st.integers(0, 5)), st.sampled_from([*NAMES, None]))
steps = st.lists(
    st.tuples(pairs | rows) | st.lists(rows, min_size=2, unique_by=lambda a: a.rows).map(tuple), min_size=1
)


def files_in(folder, said, *, x=range(6), id=None, ids=IDS):
    pd.DataFrame({"who": ids, "x": np.array(x) / 2}).to_csv(folder / "data.csv", index=False)
    records = Task.of(read_dataset(folder / "data.csv", id=id, drop=[] if id else ["who"])).records
    return AnswerFiles(StoredAnswers(str(folder / "out"), records.dataset, said.append), records)


@given(steps, st.sampled_from(["who", None]))
def test_every_step_reads_back_and_the_file_serves_as_constraints(tmp_path_factory, steps, id):
    folder, answers = tmp_path_factory.mktemp("answers"), Answers(6, steps=tuple(steps))
    files_in(folder, [], id=id).save(answers)
    assert files_in(folder, [], id=id)._stored.answers([], {}).steps == answers.steps
    (folder / "out/answers.csv").rename(moved := str(folder / "moved.csv"))
    assert read_constraints(moved, DataRows(6, id and IDS)).digest == answers.pairs.digest
    assert files_in(folder, [], id=id)._stored.answers([moved], {}).says_the_same(answers)


@pytest.mark.parametrize(("before", "after"), [(None, "who"), ("who", None)])
def test_answers_stay_with_their_rows_when_the_id_column_is_set_or_unset(tmp_path, before, after):
    ids, saved = [3, 5, 0, 1, 4, 2], Answers(6).then(Answer((0, 1), True))
    files = files_in(tmp_path, [], id=before, ids=ids)
    files.save(saved)
    path = files.suggest(np.array([[2, 3]]), saved)
    pd.read_csv(path).assign(link="no").to_csv(path, index=False)
    for _ in range(2):
        files = files_in(tmp_path, [], id=after, ids=ids)
        found = files._stored.answers([], {})
        assert (found.steps, found.constraints.cannot_link.tolist()) == (saved.steps, [[2, 3]])
        files.save(found)


def test_answers_stay_with_their_rows_when_the_id_column_becomes_a_feature(tmp_path):
    frame = pd.DataFrame({"x": np.arange(6) / 2, "old": [3, 5, 0, 1, 4, 2], "new": range(6)})
    frame.to_csv(path := tmp_path / "data.csv", index=False)
    old, new = (Task.of(read_dataset(path, id=id)).records for id in ("old", "new"))
    saved, out = Answers(6).then(Answer((0, 1), True)), str(tmp_path / "out")
    AnswerFiles(StoredAnswers(out, old.dataset, print), old).save(saved)
    assert "old" in new.dataset.feature_names
    assert StoredAnswers(out, new.dataset, print).answers([], {}).steps == saved.steps


@pytest.mark.parametrize("content", ["[1]", '{"answers.csv": []}', "{"])
def test_answers_by_id_outlast_a_damaged_record_of_their_origin(tmp_path, content):
    files_in(tmp_path, [], id="who").save(saved := Answers(6).then(Answer((0, 1), True)))
    (tmp_path / "out/_journal/asked.json").write_text(content)
    assert files_in(tmp_path, [], id="who")._stored.answers([], {}).steps == saved.steps


def test_answers_by_number_are_refused_for_other_data_even_if_it_has_ids(tmp_path):
    files_in(tmp_path, [], ids=range(6)).save(Answers(6).then(Answer((0, 1), True)))
    with pytest.raises(dcluster.InputError, match="by number, and the data has changed"):
        files_in(tmp_path, [], id="who", ids=range(6), x=range(6, 0, -1))._stored.answers([], {})


def test_answers_by_id_ask_for_the_id_column_that_the_data_lacks(tmp_path):
    files_in(tmp_path, [], id="who").save(Answers(6).then(Answer((0, 1), True)))
    with pytest.raises(dcluster.InputError, match="Give --id 'who'"):
        files_in(tmp_path, [], ids="same")._stored.answers([], {})


def test_answers_that_another_program_wrote_are_not_overwritten(tmp_path):
    first, second = files_in(tmp_path, []), files_in(tmp_path, [])
    first.save(saved := Answers(6).then(Answer((0, 1), True)))
    with pytest.raises(dcluster.RunError, match="changed by another program"):
        second.save(Answers(6).then(Answer((2, 3), False)))
    assert files_in(tmp_path, [])._stored.answers([], {}).steps == saved.steps


def test_filled_in_suggestions_are_used_and_stale_ones_are_named(tmp_path):
    files, nothing = files_in(tmp_path, said := []), Answers(6)
    path = files.suggest(np.array([[0, 1], [2, 3]]), nothing)
    assert (
        files.stale_suggestions(nothing),
        files.stale_suggestions(nothing.then(Answer((0, 5), True))),
    ) == ([], [path])
    pd.read_csv(path).assign(link=["yes", ""]).to_csv(path, index=False)
    assert files._stored.answers([], {}).constraints.must_link.tolist() == [[0, 1]]
    assert said == [f"using the 1 answer in {path}"]
    assert files.suggest(np.array([[4, 5]]), nothing).endswith("suggestions-2.csv")

    assert not len(files_in(tmp_path, said, x=range(6, 0, -1))._stored.answers([], {}).constraints)
    assert "not used. It names rows by number, and the data has changed" in said[-1]


def test_suggestions_and_answers_with_the_users_notes_are_kept(tmp_path):
    files_in(tmp_path, []).save(answers := Answers(6).then(Answer((0, 1), True)))
    paths = [files_in(tmp_path, []).suggest(np.array([[2, end]]), answers) for end in (3, 4)]
    assert paths[0] == paths[1]
    for path in (paths[0], tmp_path / "out/answers.csv"):
        pd.read_csv(path).assign(note="mine").to_csv(path, index=False)
    files = files_in(tmp_path, [])
    assert files.suggest(np.array([[4, 5]]), answers).endswith("suggestions-2.csv")
    with pytest.warns(UserWarning, match="Moved answers.csv"):
        files.save(files._stored.answers([], {}).then(Answer((2, 3), False)))
    for name in ("suggestions.csv", "set-aside/answers.csv"):
        assert pd.read_csv(tmp_path / "out" / name).note.tolist() == ["mine"]
    assert len(pd.read_csv(tmp_path / "out/answers.csv")) == 2
