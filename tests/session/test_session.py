import subprocess
import sys
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_blobs

import dcluster
from dcluster.measures.external import ari
from dcluster.selection.clusters.numbers import renumbered
from tests.support import small
from tests.support.tables import hints

X, Y = make_blobs(90, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
COARSE = Y == 2


def test_answers_give_what_select_gives_for_them_and_undo_takes_them_back():
    session, pairs = small.Session(X), {True: [], False: []}
    unaided = session.result()
    for _ in range(14):
        a, b = session.next_pair()
        assert (a, b) not in pairs[True] + pairs[False]
        session.answer(b, a, same := COARSE[a] == COARSE[b])
        pairs[same].append((a, b))
    assert ari(COARSE, session.result().labels) == 1
    direct = small.select(X, must_link=pairs[True], cannot_link=pairs[False])
    pd.testing.assert_frame_equal(session.result().ranking, direct.ranking)
    for _ in range(14):
        session.undo()
    assert session.result().labels.tolist() == unaided.labels.tolist()
    with pytest.raises(dcluster.InputError, match="nothing to undo"):
        session.undo()


def test_the_latest_answer_stands_and_unsure_is_not_asked_again():
    session = small.Session(X)
    a, b = pair = session.next_pair()
    assert session.next_pair() == pair
    session.answer(a, b, Y[a] != Y[b])
    session.answer(a, b, Y[a] == Y[b])
    assert (session.result().satisfied, len(session.result().violated)) == (1, 0)
    session.answer(a, b, None)
    assert session.result().satisfied == 0
    assert session.next_pair() != pair


def test_the_questions_run_out():
    session = small.Session(X[:5])
    for count, ask, skip in (
        (10, session.next_pair, lambda pair: session.answer(*pair, None)),
        (5, session.next_row, lambda row: session.place(row, None)),
    ):
        for _ in range(count):
            skip(ask())
        assert ask() is None


def test_a_missing_value_is_no_group():
    session = small.Session(X)
    for row, group in enumerate([np.nan, np.nan, pd.NA, pd.NA, np.float32("nan")]):
        session.place(row, group)
    assert (session.result().satisfied, len(session.result().violated)) == (0, 0)


def test_an_answer_that_contradicts_the_rest_is_named():
    session = small.Session(X, must_link=[(0, 1), (1, 2)])
    session.answer(0, 2, False)
    with pytest.warns(UserWarning, match="must-link 0 - 1 - 2, but cannot-link 0 - 2"):
        session.result()


def test_placed_rows_decide_the_clusters():
    session, placed = small.Session(X), []
    for _ in range(10):
        placed.append(row := session.next_row())
        session.place(row, "north" if COARSE[row] else ("south", 1))
    assert len(set(placed)) == 10
    assert set(Y[placed[:4]]) == {0, 1, 2}  # it looks where no group is yet
    assert (ari(COARSE, session.result().labels), session.result().satisfied) == (1, 45)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: s.answer(0, 90, True), "no row 90"),
        (lambda s: s.answer(-1, 3, True), "no row -1"),
        (lambda s: s.answer(3, 3, True), "both are row 3"),
        (lambda s: s.answer(0, 1, "no"), "True, False or None"),
        (lambda s: s.place([1], "a"), r"no row \[1\]"),
        (lambda s: s.place(1, ["a"]), "group's name"),
    ],
)
def test_a_bad_answer_is_refused_and_not_kept(call, message):
    session = small.Session(X)
    with pytest.raises(dcluster.InputError, match=message):
        call(session)
    assert "0 answers" in repr(session)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "index",
    [
        pd.Index([f"r{i}" for i in range(90)]),
        pd.Index(range(1000, 1090)),
        pd.date_range("2020", periods=90),
        pd.timedelta_range("1h", periods=90),
        pd.MultiIndex.from_product([range(9), [*"abcdefghij"]]),
    ],
)
def test_rows_can_be_named_by_the_index(index):
    frame, by_position = pd.DataFrame(X, index, ["x", "y"]), hints(COARSE, 30)
    by_label = {kind: [(index[a], index[b]) for a, b in pairs] for kind, pairs in by_position.items()}
    found = small.select(frame, **by_label)
    assert found.assignments.index.equals(index)
    assert found.assignments.cluster.tolist() == small.select(X, **by_position).labels.tolist()

    session = small.Session(frame, by_index=True)
    a, b = session.next_pair()
    session.answer(a, b, Y[index.get_loc(a)] == Y[index.get_loc(b)])
    assert session.result().satisfied == 1
    assert all(name in index for name in session.result().suggest(3).ravel())


def test_whole_numbers_that_could_be_labels_or_positions_are_refused(recwarn):
    frame = pd.DataFrame(X, np.arange(90)[::-1], ["x", "y"])
    given = hints(COARSE, 80)
    with pytest.raises(dcluster.InputError, match="by_index=True for labels, or by_index=False"):
        small.select(frame, **given)
    flipped = {kind: 89 - pairs for kind, pairs in given.items()}
    assert ari(COARSE, small.select(frame, **flipped, by_index=True).labels) == 1
    assert ari(COARSE, small.select(frame, **given, by_index=False).labels) == 1
    session = small.Session(frame)
    session.answer(*session.next_pair(), True)
    assert not recwarn.list


def test_a_number_means_one_row_throughout_a_session():
    session = small.Session(pd.DataFrame(X, range(1, 91)))
    with pytest.raises(dcluster.InputError, match=r"no row 90.*by_index=True"):
        session.answer(1, 90, True)


def test_a_series_of_labels_is_aligned_by_index_or_else_refused():
    frame = pd.DataFrame(X, [f"r{i}" for i in range(90)])
    shuffled = pd.Series(COARSE, frame.index).sample(frac=1, random_state=0)
    assert ari(COARSE, small.select(frame, labels=shuffled[:30], by_index=True).labels) == 1
    with pytest.raises(dcluster.InputError, match="index in another order"):
        small.select(frame, labels=shuffled)
    with pytest.raises(dcluster.InputError, match="no label 'r0'"):
        small.select(frame[1:], labels=shuffled, by_index=True)


@pytest.mark.parametrize(
    ("index", "options", "message"),
    [
        (None, {"by_index": True}, "needs X to be a pandas DataFrame"),
        (["a"] * 90, {"by_index": True}, "repeats 'a'"),
        (["a"] * 90, {"must_link": [("a", "a")]}, "repeats labels"),
        (range(100, 190), {"must_link": [(100, 7)]}, "no label 7"),
        (range(100, 190), {"must_link": ["ab"]}, "must be pairs"),
    ],
)
def test_names_that_fit_no_row_are_refused(index, options, message):
    with pytest.raises(dcluster.InputError, match=message):
        small.select(X if index is None else pd.DataFrame(X, index), **options)


@given(st.lists(st.tuples(st.integers(-1, 4), st.integers(0, 3)), min_size=1, max_size=30))
def test_successors_keep_as_many_rows_as_any_numbering_could(rows):
    earlier, labels = np.array(rows).T
    labels = np.unique(labels, return_inverse=True)[1]
    numbered, count = renumbered(labels, earlier), int(labels.max()) + 1
    assert len({*zip(labels, numbered, strict=True)}) == len({*numbered} - {-1}) == count
    best = max((np.array(each)[labels] == earlier).sum() for each in permutations(range(6), count))
    assert (numbered == earlier).sum() == best


def test_a_small_table_needs_no_cluster_database_or_other_process():
    code = """
import sys, dcluster, numpy, psutil
found = dcluster.select(numpy.random.default_rng(0).normal(size=(40, 2)), time_budget=1e-3)
found.certainty
print(sorted({"distributed", "duckdb", "matplotlib"} & set(sys.modules)), psutil.Process().children())
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[] []\n"
