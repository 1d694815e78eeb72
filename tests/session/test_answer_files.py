"""answers.csv and the suggestions in `select`'s folder."""

import signal
from itertools import count

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dcluster
from dcluster.data import DataRows, read_constraints
from dcluster.preprocess import read_dataset
from dcluster.selection.answers.answers import Answer, Answers
from dcluster.selection.task import Task
from dcluster.session.folder.stored_answers import StoredAnswers
from dcluster.session.folder.suggestions import stale_suggestions, write_suggestions
from dcluster.store.folder import Folder

NOTHING = Answers(6)
IDS = ["=a", "007", "c,d", 'e"', "ë", "NAs"]
NAMES = ["=sum(1)", "skip", "NA", "007", "a, b; c", '"', "<b>", "日本", "-", "must-link"]

pairs = st.builds(
    Answer, st.sampled_from([(0, 1), (0, 2), (1, 5), (3, 4)]), st.sampled_from([True, False, None])
)
rows = st.builds(Answer, st.tuples(st.integers(0, 5)), st.sampled_from([*NAMES, None]))
steps = st.lists(pairs | rows, min_size=1)


def files_in(folder, said, *, x=range(6), id=None, ids=IDS):
    pd.DataFrame({"who": ids, "x": np.array(x) / 2}).to_csv(folder / "data.csv", index=False)
    dataset = read_dataset(folder / "data.csv", id=id, drop=[] if id else ["who"])
    return StoredAnswers(str(folder / "out"), dataset, said.append)


def suggest(files, pairs, answers):
    return write_suggestions(files, Task.of(files.dataset), pairs, answers)


@given(steps, st.sampled_from(["who", None]))
def test_every_step_reads_back_and_the_file_serves_as_constraints(tmp_path_factory, steps, id):
    folder, answers = tmp_path_factory.mktemp("answers"), Answers(6, steps=tuple(steps))
    files_in(folder, [], id=id).save(answers.steps)
    assert files_in(folder, [], id=id).added_to(NOTHING).steps == answers.steps
    (folder / "out/answers.csv").rename(moved := str(folder / "moved.csv"))
    assert read_constraints(moved, DataRows(6, id and IDS)).digest == answers.pairs.digest
    assert files_in(folder, [], id=id).added_to(NOTHING, [moved]).says_the_same(answers)


@pytest.mark.parametrize(("before", "after"), [(None, "who"), ("who", None)])
def test_answers_stay_with_their_rows_when_the_id_column_is_set_or_unset(tmp_path, before, after):
    ids, saved = [3, 5, 0, 1, 4, 2], Answers(6).then(Answer((0, 1), True))
    files = files_in(tmp_path, [], id=before, ids=ids)
    files.save(saved.steps)
    path = suggest(files, np.array([[2, 3]]), saved)
    pd.read_csv(path).assign(link="no").to_csv(path, index=False)
    for _ in range(2):
        files = files_in(tmp_path, [], id=after, ids=ids)
        found = files.added_to(NOTHING)
        assert (found.steps, found.constraints.cannot_link.tolist()) == (saved.steps, [[2, 3]])
        files.save(found.steps)


def test_answers_stay_with_their_rows_when_the_id_column_becomes_a_feature(tmp_path):
    frame = pd.DataFrame({"x": np.arange(6) / 2, "old": [3, 5, 0, 1, 4, 2], "new": range(6)})
    frame.to_csv(path := tmp_path / "data.csv", index=False)
    old, new = (Task.of(read_dataset(path, id=id)).records for id in ("old", "new"))
    saved, out = Answers(6).then(Answer((0, 1), True)), str(tmp_path / "out")
    StoredAnswers(out, old.dataset, print).save(saved.steps)
    assert "old" in new.dataset.feature_names
    assert StoredAnswers(out, new.dataset, print).added_to(NOTHING).steps == saved.steps


@pytest.mark.parametrize("content", ["[1]", '{"answers.csv": []}', "{"])
def test_answers_by_id_outlast_a_damaged_record_of_their_origin(tmp_path, content):
    files_in(tmp_path, [], id="who").save((saved := Answers(6).then(Answer((0, 1), True))).steps)
    (tmp_path / "out/_journal/asked.json").write_text(content)
    assert files_in(tmp_path, [], id="who").added_to(NOTHING).steps == saved.steps


def test_answers_follow_their_rows_by_value_when_the_ids_are_gone(tmp_path):
    files_in(tmp_path, [], id="who").save(NOTHING.then(Answer((0, 1), True)).steps)
    found = files_in(tmp_path, [], ids="same", x=range(5, -1, -1)).added_to(NOTHING)
    assert found.steps == (Answer((4, 5), True),)


@pytest.mark.filterwarnings("ignore:.*set aside")
@given(st.data(), st.booleans())
def test_no_answer_is_lost_or_moved_however_the_rows_and_columns_change(tmp_path_factory, data, has_ids):
    """Rows leave, return and move, and columns come and go. In between, more is answered."""
    folder, said = tmp_path_factory.mktemp("changing"), []
    table = pd.DataFrame({"who": [f"p{i}" for i in range(8)], "x": np.arange(8) / 2, "y": np.arange(8) ** 2})
    for _ in range(4):
        present = data.draw(st.lists(st.integers(0, 7), min_size=4, unique=True))
        id = data.draw(st.sampled_from(["who", None])) if has_ids else None
        table.iloc[present].to_csv(folder / "data.csv", index=False)
        drop = ["who"] * (not id) + data.draw(st.sampled_from([[], ["y"]]))
        stored = StoredAnswers(
            str(folder / "out"), read_dataset(folder / "data.csv", id=id, drop=drop), print
        )
        found = stored.added_to(Answers(len(present)))
        about = [(frozenset(present[row] for row in rows), value) for rows, value in found.steps]
        assert dict(about) == {rows: value for rows, value in said if rows <= {*present}}
        assert len(about) == sum(rows <= {*present} for rows, _ in said)
        rows = sorted(data.draw(st.lists(st.integers(0, 3), min_size=1, max_size=2, unique=True)))
        value = data.draw(st.booleans() if len(rows) == 2 else st.sampled_from(["u", "v"]))
        stored.save(found.then(Answer(tuple(rows), value)).steps)
        said.append((frozenset(present[row] for row in rows), value))


@pytest.mark.parametrize("n_writes", range(4))
def test_a_kill_while_answers_get_new_row_numbers_moves_none(tmp_path, monkeypatch, n_writes):
    files_in(tmp_path, []).save(NOTHING.then(Answer((0, 1), True)).steps)
    files, write, writes = files_in(tmp_path, [], x=range(5, -1, -1)), Folder.write, count()
    found = files.added_to(NOTHING)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(
            Folder, "write", lambda *a: write(*a) if next(writes) < n_writes else signal.raise_signal(2)
        )
        files.save(found.then(Answer((0, 2), False)).steps)
    steps = files_in(tmp_path, [], x=range(5, -1, -1)).added_to(NOTHING).steps
    assert steps == (Answer((4, 5), True), Answer((0, 2), False))[: 1 + (n_writes > 1)]


def test_answers_that_another_program_wrote_are_not_overwritten(tmp_path):
    first, second = files_in(tmp_path, []), files_in(tmp_path, [])
    first.save((saved := Answers(6).then(Answer((0, 1), True))).steps)
    with pytest.raises(dcluster.RunError, match="changed by another program"):
        second.save(Answers(6).then(Answer((2, 3), False)).steps)
    assert files_in(tmp_path, []).added_to(NOTHING).steps == saved.steps


def test_filled_in_suggestions_are_used_and_stale_ones_are_named(tmp_path):
    files, nothing = files_in(tmp_path, said := []), Answers(6)
    path = suggest(files, np.array([[0, 1], [2, 3]]), nothing)
    assert (
        stale_suggestions(files, nothing),
        stale_suggestions(files, nothing.then(Answer((0, 5), True))),
    ) == ([], [path])
    pd.read_csv(path).assign(link=["yes", ""]).to_csv(path, index=False)
    assert files.added_to(NOTHING).constraints.must_link.tolist() == [[0, 1]]
    assert said == [f"using the 1 answer in {path}"]
    assert suggest(files, np.array([[4, 5]]), nothing).endswith("suggestions-2.csv")

    moved = files_in(tmp_path, said, x=range(5, -1, -1)).added_to(NOTHING)
    assert moved.constraints.must_link.tolist() == [[4, 5]]
    with pytest.warns(UserWarning, match="suggestions.csv: set aside 1 answer about a row that has left"):
        assert not len(files_in(tmp_path, said, x=range(1, 7)).added_to(NOTHING).constraints)


def test_a_slip_in_the_suggestions_is_refused_and_does_not_cost_the_other_answers(tmp_path):
    path = suggest(files_in(tmp_path, []), np.array([[0, 1], [2, 3]]), NOTHING)
    pd.read_csv(path).assign(link=["yes", "nope"]).to_csv(path, index=False)
    with pytest.raises(dcluster.InputError, match="line 3: link is 'nope'"):
        files_in(tmp_path, []).added_to(NOTHING)


def test_suggestions_and_answers_with_the_users_notes_are_kept(tmp_path):
    files_in(tmp_path, []).save((answers := Answers(6).then(Answer((0, 1), True))).steps)
    paths = [suggest(files_in(tmp_path, []), np.array([[2, end]]), answers) for end in (3, 4)]
    assert paths[0] == paths[1]
    for path in (paths[0], tmp_path / "out/answers.csv"):
        pd.read_csv(path).assign(note="mine").to_csv(path, index=False)
    files = files_in(tmp_path, [])
    assert suggest(files, np.array([[4, 5]]), answers).endswith("suggestions-2.csv")
    with pytest.warns(UserWarning, match="Moved answers.csv"):
        files.save(files.added_to(NOTHING).then(Answer((2, 3), False)).steps)
    for name in ("suggestions.csv", "set-aside/answers.csv"):
        assert pd.read_csv(tmp_path / "out" / name).note.tolist() == ["mine"]
    assert len(pd.read_csv(tmp_path / "out/answers.csv")) == 2


@pytest.mark.parametrize(
    ("large_values", "nominal", "released_hash"),
    [
        ("1000", [], "a656dfeaba705428f30b6c17"),
        ("1000", ["store_id"], "816312f13b115d633872adb6"),
        ("10", [], "973fb2372049acd8cf848363"),
        ("10", ["store_id"], "c7e3001619c83198c72cbaad"),
    ],
)
def test_answers_without_keys_know_their_data(tmp_path, monkeypatch, large_values, nominal, released_hash):
    """The hashes are those that 0.1.0 gave this table, in memory and in chunks."""
    monkeypatch.setenv("DCLUSTER_LARGE_VALUES", large_values)
    i, path, out = np.arange(60), tmp_path / "data.parquet", Folder(tmp_path / "out")
    x = np.where(i % 7, np.where(i % 11, i % 13 / 2, 999), np.nan)
    table = pd.DataFrame({"x": x, "y": i * i % 17 / 4, "store_id": i % 4})
    out.write("answers.csv", b"a,b,link\n3,5,must-link\n")
    out.write("_journal/asked.json", f'{{"answers.csv": ["{released_hash}", null, null]}}'.encode())

    def steps(table):
        table.to_parquet(path, index=False)
        return StoredAnswers(out.root, read_dataset(path, nominal=nominal), print).added_to(Answers(60)).steps

    assert steps(table) == (Answer((3, 5), True),)
    with pytest.warns(UserWarning, match="set aside 1 answer about row numbers of other data"):
        assert steps(table[::-1]) == ()
