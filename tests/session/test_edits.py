"""An edit changes just what it names, counts as no answer, and outlasts later answers and a restart."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score as ari

import dcluster
from dcluster.selection.large import sample
from tests.support import small

pytestmark = pytest.mark.filterwarnings("ignore:X. ", "error::RuntimeWarning")

# Four far groups, of which the first is two near ones.
CENTRES = np.array([[0, 0], [0, 7], [40, 0], [0, 40], [40, 40]])
X, FINE = make_blobs([30, 30, 50, 50, 40], centers=CENTRES, random_state=0)
Y = np.maximum(FINE - 1, 0)
TABLE = pd.DataFrame(X.round(3), columns=["x", "y"])


def is_same_partition(a, b):
    return ari(a, b) == 1


def rows_of(group, count=None):
    return np.flatnonzero(group == FINE)[:count].tolist()


def cluster_of(session, group):
    return int(session.result().labels[rows_of(group)[0]])


def check_edit(session, rng):
    """Make a random edit, and check that it did just what it names."""
    before = session.result()
    old, clusters = before.labels, [*before.names]
    a, b = rng.choice(clusters, 2, replace=False).tolist()
    kind = rng.choice(
        ["rename", "merge", "split", "move", "take", "level"], p=[0.25, 0.2, 0.2, 0.2, 0.05, 0.1]
    )
    if kind == "merge" and len(clusters) > 2:
        session.merge([a, b])
        assert_array_equal(session.result().labels, np.where(old == b, a, old))
    elif kind == "split" and (old == a).sum() >= 12:
        count = rng.choice([None, 2, 3])
        preview = session.preview_split(a, count)
        assert session.result() is before
        session.split(a, count)
        new = session.result().labels
        assert_array_equal(new, preview.labels)
        assert_array_equal(new[old != a], old[old != a])
        assert {*new[old == a]} & {*old} == {a}
        assert len({*new[old == a]}) == count if count else len({*new[old == a]}) > 1
    elif kind == "move" and ((old == b).sum() > 8 or (len(clusters) > 2 and not session.task.sample)):
        rows, moved = np.flatnonzero(old == b), [*before._result.clusters.moved]
        choices = [rng.choice(rows, min(2, len(rows)), replace=False)]
        if len(clusters) > 2 and not session.task.sample:  # all its rows, its own, the moved ones, outliers
            choices += [rows, np.setdiff1d(rows, moved), np.array(moved), np.flatnonzero(old < 0)]
        rows = (choices := [each for each in choices if len(each)])[rng.integers(len(choices))]
        session.move(rows, a)
        assert_array_equal(session.result().labels, np.where(np.isin(np.arange(len(old)), rows), a, old))
    elif kind == "take" and before.alternatives:
        session.take(before.alternatives[0].rank)
        assert_array_equal(session.result().labels, before.alternatives[0].labels)
        assert session.result().names == before.alternatives[0].names
        return
    elif kind == "level" and (
        others := [i for i, n in enumerate(before.levels.nunique()) if 1 < n != len(clusters)]
    ):
        session.use_level(level := rng.choice(others))
        # Outside a sample, the border between two merged clusters may be drawn a little otherwise.
        differing = (session.result().labels != before.levels.iloc[:, level]).mean()
        assert differing <= (0.02 if session.task.sample and before.edits else 0)
    else:
        session.rename(a, name := f"mine {rng.integers(10**9)}")
        assert_array_equal(session.result().labels, old)
        assert session.result().names == before.names | {a: name}
    after = session.result()
    assert after.satisfied + len(after.violated) == before.satisfied + len(before.violated)
    assert_array_equal(*([each.confidence, each.agreement, each.cbo] for each in (before, after)))


def check_kept(edited, later):
    """Later answers have left the names, the moved rows, and the bulk of the merged and split clusters."""
    clusters = edited._result.clusters
    assert {cluster: later.names[cluster] for cluster in clusters.given} == {
        cluster: name.text for cluster, name in clusters.given.items()
    }
    assert {row: later.labels[row] for row in clusters.moved} == clusters.moved
    for cluster in clusters.held:
        was, now = (each._result.nearest == cluster for each in (edited, later))
        assert (was & now).any()
        assert (was & now).sum() >= 0.6 * was.sum() - 2


def check_levels_and_model(found, table):
    levels = found.levels
    assert 2 <= levels.shape[1] <= 5
    assert any(np.array_equal(found.labels, levels[name]) for name in levels)
    for coarse, fine in zip(levels, levels.columns[1:], strict=False):
        assert levels[fine].nunique() > levels[coarse].nunique()
        assert (levels.groupby(fine)[coarse].nunique() == 1).all()
    assigned = found.model.assign(table, levels=True)
    assert (assigned.cluster != found.labels).sum() <= found.n_moved + 2
    assert found.model.names == found.names
    assert found.model.levels.groupby("level").size().tolist() == [len({*levels[n]} - {-1}) for n in levels]
    assert {*found.names} == {*found.labels} - {-1}
    assert len({*found.names.values()}) == len(found.names) == found.n_clusters


OPTIONS = [{}, {"n_clusters": 3}, {"pick": 2}, {"outliers": True}, {"min_cluster_size": 12}]


def random_visit(seed, out, n_steps):
    rng = np.random.default_rng(seed)
    points, truth = make_blobs(160, 3, centers=5, cluster_std=1.6, random_state=seed)
    table = pd.DataFrame(points.round(3), columns=[*"abc"]).assign(kind=rng.choice([*"uv"], 160))
    table.loc[:3, "a"], table.iloc[4] = np.nan, np.nan
    options = OPTIONS[seed % len(OPTIONS)] | {"out": out}
    session = small.Session(table, **options)
    past = [(session.result(), None)]  # each state, with the one of its last edit
    for step in rng.choice(
        ["answer", "place", "edit", "undo", "restart"], n_steps, p=[0.3, 0.1, 0.35, 0.15, 0.1]
    ):
        (before, edited), is_exact = past[-1], True
        if step == "edit":
            check_edit(session, rng)
            past.append((session.result(), session.result()))
        elif step in ("answer", "place"):
            a, b = rng.choice(160, 2, replace=False)
            is_right = rng.random() < 0.9
            session.answer(a, b, (truth[a] == truth[b]) == is_right) if step == "answer" else session.place(
                a, f"g{truth[a]}"
            )
            past.append((session.result(), edited))
            edited and check_kept(edited, session.result())
        elif step == "undo" and len(past) > 1:
            is_exact = past.pop()[1] is before or not out
            session.undo()
        elif out:
            session = small.Session(table, **options)
        found, expected = session.result(), past[-1][0]
        assert is_same_partition(found.labels, expected.labels)
        assert found.edits == expected.edits
        if is_exact:
            assert (found.labels.tolist(), found.names) == (expected.labels.tolist(), expected.names)
        past[-1] = found, found if past[-1][1] is expected else past[-1][1]
        check_levels_and_model(found, table)


@pytest.mark.filterwarnings("ignore:.*against an edit", "ignore:The constraints contradict")
@pytest.mark.parametrize("seed", range(5))
def test_any_sequence_of_answers_edits_and_undo(seed):
    random_visit(seed, None, 14)


@pytest.mark.filterwarnings("ignore:.*against an edit", "ignore:The constraints contradict")
@pytest.mark.parametrize("seed", [5, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(6, 11))])
def test_any_sequence_with_a_folder_and_restarts(seed, tmp_path):
    random_visit(seed, tmp_path, 8 if seed == 5 else 20)


def test_a_split_finds_the_groups_within_and_new_rows_follow_every_edit(tmp_path):
    session = small.Session(TABLE, n_clusters=4)
    assert is_same_partition(session.result().labels, Y)
    session.rename(cluster_of(session, 0), "near")
    session.split("NEAR")
    assert is_same_partition(session.result().labels, FINE)
    session.merge([cluster_of(session, 2), cluster_of(session, 3)])
    session.move(row := rows_of(4)[1], "near")
    found = pickle.loads(pickle.dumps(session.result()))
    assert [text.split()[0] for text in found.edits] == ["Renamed", "Split", "Merged", "Moved"]
    assert (found.satisfied, found.certainty[row], found.assignments.cluster_name[row]) == (0, 1, "near")

    found.model.save(tmp_path)
    model, expected = dcluster.load_model(tmp_path), [cluster_of(session, group) for group in range(5)]
    new = pd.DataFrame([*CENTRES, TABLE.iloc[row], TABLE.iloc[row] + 0.01], columns=["x", "y"])
    assigned = model.assign(new)
    assert assigned.cluster.tolist() == [*expected, found.labels[row], expected[4]]
    assert assigned.cluster_name.tolist() == assigned.cluster.map(found.names).tolist()
    probabilities = model.predict_proba(new)
    assert_array_equal(probabilities.argmax(axis=1), model.predict(new))
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-5)


@pytest.mark.parametrize(
    "options", [{"metric": "precomputed"}, {"metric": "manhattan"}, {"weights": {"y": 2}}]
)
@pytest.mark.slow
def test_a_split_compares_rows_as_the_session_does(options):
    session = small.Session(
        cdist(X, X) if "precomputed" in options.values() else TABLE, n_clusters=4, **options
    )
    session.split(cluster_of(session, 0), 2)
    assert is_same_partition(session.result().labels, FINE)


def test_answers_against_a_merge_are_told_of_and_choosing_afresh_follows_them():
    session = small.Session(TABLE, n_clusters=4)
    session.answer(rows_of(2)[5], rows_of(3)[5], False)
    session.rename(cluster_of(session, 4), "corner")
    session.merge([cluster_of(session, 2), cluster_of(session, 3)])
    merged = session.result().labels
    with warnings.catch_warnings(action="error"):  # the merge has overruled that answer
        session.answer(*rows_of(4, 2), True)
        assert len(session.result().violated) == 1
    for a, b in zip(rows_of(2, 3), rows_of(3, 3), strict=True):
        session.answer(a, b, False)
    with pytest.warns(UserWarning, match="Later answers speak against an edit, which stays: Merged"):
        assert_array_equal(session.result().labels, merged)
    session.choose_afresh()
    found = session.result()
    assert is_same_partition(found.labels, Y)
    assert (len(found.violated), found.names[cluster_of(session, 4)]) == (0, "corner")


def test_an_answer_moves_a_border_row_of_a_split_but_no_row_from_deep_inside():
    line = np.concatenate([np.linspace(0, 10, 60), np.linspace(100, 101, 30)])[:, None]
    session = small.Session(line, n_clusters=2)
    session.split(0, 2)
    split = session.result().labels
    border = np.flatnonzero(np.diff(split))[0]
    session.answer(border, 55, True)
    assert np.flatnonzero(session.result().labels != split).tolist() == [border]
    session.answer(0, 59, True)
    with pytest.warns(UserWarning, match="speaks against an edit, which stays: Split"):
        assert np.flatnonzero(session.result().labels != split).tolist() == [border]


def test_a_row_placed_under_a_clusters_new_name_joins_that_cluster():
    session = small.Session(TABLE, n_clusters=4)
    session.place(rows_of(2)[0], "east")
    session.place(rows_of(3)[0], "north")
    for old, new in (("east", "swap"), ("north", "east"), ("swap", "North"), ("North", "north")):
        session.rename(old, new)
    session.rename(cluster_of(session, 4), "corner")
    for group, name in ((2, "north"), (3, "east"), (4, "corner")):
        session.place(rows_of(group)[1], name)
    found = session.result()
    assert [found.names[cluster_of(session, group)] for group in (2, 3, 4)] == ["north", "east", "corner"]
    assert (is_same_partition(found.labels, Y), len(found.violated)) == (True, 0)


def test_rows_that_were_moved_in_can_be_a_part_of_a_split():
    session = small.Session(TABLE, n_clusters=4)
    session.move(rows_of(3, 40), cluster := cluster_of(session, 2))
    session.split(cluster, 2)
    labels = session.result().labels
    assert np.bincount(labels)[labels[[rows_of(2)[0], rows_of(3)[0], rows_of(3)[-1]]]].tolist() == [
        50,
        40,
        10,
    ]


def test_one_moved_row_takes_neither_its_copies_nor_the_levels_along():
    table = pd.concat([TABLE] * 2, ignore_index=True)
    session = small.Session(table.set_axis(pd.MultiIndex.from_product([[*"ab"], range(200)])), by_index=True)
    before = session.result()
    session.move(("a", rows_of(2)[0]), cluster_of(session, 3))
    found, others = session.result(), np.arange(400) != rows_of(2)[0]
    assert_array_equal(found.model.predict(table), before.labels)
    assert found.levels[others].equals(before.levels[others])


@pytest.mark.slow
def test_a_taken_alternative_outlasts_other_options_which_are_said_to_yield(tmp_path):
    session = small.Session(TABLE, out=tmp_path)
    session.take(len(session.result().ranking))
    taken = session.result().labels
    with pytest.warns(UserWarning, match="limits or the pick have changed since the last edit"):
        assert_array_equal(small.select(TABLE, n_clusters=4, out=tmp_path).labels, taken)


def test_moving_all_rows_of_a_cluster_ends_it():
    session = small.Session(TABLE, n_clusters=4)
    session.move(rows_of(4), target := cluster_of(session, 3))
    found = session.result()
    assert (found.n_clusters, found.model.n_clusters, found.model.predict([[40, 40]])[0]) == (3, 3, target)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda s: s.rename(9, "a"), "no cluster 9. The clusters are 0 “mine”, 1 "),
        (lambda s: s.rename(True, "a"), "no cluster True"),
        (lambda s: s.rename(1, " MINE"), "Cluster 0 is called “MINE” already. Merge"),
        (lambda s: s.rename(1, " "), "1 to 200 printable"),
        (lambda s: s.rename(1, 7), "1 to 200 printable"),
        (lambda s: s.merge(1), "takes a list"),
        (lambda s: s.merge([0, "mine"]), "two different clusters"),
        (lambda s: s.merge(range(4)), "At least two clusters"),
        (lambda s: s.split(0, 1), "n_clusters"),
        (lambda s: s.split(0, 99), "cannot be split in 99"),
        (lambda s: s.move([0, 200], 1), "no row 200"),
        (lambda s: s.move([], 1), "no row to move"),
        (lambda s: s.move(range(200), 1), "At least two clusters"),
        (lambda s: s.take(999), "no candidate of rank 999"),
        (lambda s: s.use_level(7), "The levels are 0"),
    ],
)
def test_a_wrong_edit_gets_one_message_and_changes_nothing(renamed, edit, message):
    before = renamed.result()
    with pytest.raises(dcluster.InputError, match=message):
        edit(renamed)
    assert renamed.result() is before


@pytest.fixture(scope="module")
def renamed():
    session = small.Session(TABLE, n_clusters=4)
    session.rename(0, "mine")
    return session


@pytest.mark.parametrize("has_ids", [False, True])
@pytest.mark.slow
def test_edits_follow_their_rows_when_the_data_changes(tmp_path, has_ids):
    table = TABLE.assign(secret=np.where(FINE == 4, 9, 0)).set_axis([f"p{i}" for i in range(200)])
    options = {"out": tmp_path, "n_clusters": 4, "by_index": has_ids}
    session = small.Session(table[:180], **options)
    labels = session.result().labels
    a, b, c = (labels[rows_of(group)[0]] for group in (0, 2, 3))
    session.split(a, 2)
    session.merge([b, c])
    session.rename(b, "far")
    session.move(table.index[rows_of(4)[0]] if has_ids else rows_of(4)[0], "far")
    before = session.result()

    order = np.random.default_rng(0).permutation(200)
    found = small.select(table.iloc[order].assign(secret=table.secret / 7 + 1), **options)
    labels = found.labels[order.argsort()]
    assert_array_equal(labels[:180], before.labels)
    assert is_same_partition(labels[180:], np.where(FINE == 3, 2, FINE)[180:])
    assert found.names[b] == "far"

    with pytest.warns(UserWarning, match="no longer has the rows of 3 of the edited clusters and 1 of"):
        assert "far" not in small.select((TABLE + 0.5), out=tmp_path).names.values()
    assert_array_equal(small.select(table[:180], **options).labels == b, before.labels == b)


@pytest.mark.filterwarnings("ignore:The data no longer has")
@pytest.mark.parametrize("then", ["merge", pytest.param("afresh", marks=pytest.mark.slow)])
def test_edits_return_with_their_rows_also_after_other_edits(tmp_path, then):
    table = TABLE.set_axis([f"p{i}" for i in range(200)])
    options = {"out": tmp_path, "n_clusters": 4, "by_index": True}
    session = small.Session(table, **options)
    labels, row = session.result().labels, rows_of(0)[0]
    b, c, away = (labels[rows_of(group)[0]] for group in (2, 3, 4))
    session.rename(away, "away")
    session.move(table.index[row], b)

    session = small.Session(table[(labels != away) & (np.arange(200) != row)], **options)
    session.merge([c, b])
    session.rename(c, "both")
    if then == "afresh":
        session.choose_afresh()

    for _ in range(2):
        session = small.Session(table, **options)
        found = session.result()
        if then == "afresh":
            assert found.labels[row] not in found.labels[FINE > 1]
            assert "away" not in found.names.values()
        else:
            names = np.array([found.names[cluster] for cluster in found.labels])
            assert_array_equal(names == "away", labels == away)
            assert_array_equal(names == "both", np.isin(labels, [b, c]) | (np.arange(200) == row))
        session.rename(found.labels[rows_of(0)[1]], f"home {len(found.edits)}")


def test_edits_of_two_sessions_in_one_folder_do_not_overwrite_each_other(tmp_path):
    first, second = (small.Session(TABLE, out=tmp_path) for _ in range(2))
    first.rename(0, "first")
    for step in (lambda: second.rename(1, "second"), second.result):
        with pytest.raises(dcluster.RunError, match="edited by another program"):
            step()
    [path] = tmp_path.glob("_journal/edits/0*")
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(dcluster.RunError, match=r"0001\.parquet is damaged"):
        small.Session(TABLE, out=tmp_path)


@pytest.mark.slow
def test_on_sampled_data_no_other_row_moves_and_edits_outlast_a_new_sample(tmp_path, monkeypatch):
    monkeypatch.setattr(sample, "SAMPLED_ABOVE", 1000)
    monkeypatch.setattr(sample, "RANDOM_ROWS", 300)
    points, _ = make_blobs(5200, centers=CENTRES / 5, random_state=0)
    table = pd.DataFrame(points, columns=["x", "y"])
    table.iloc[::400] = np.nan
    session, rng = small.Session(table[:5000], n_clusters=4, out=tmp_path), np.random.default_rng(0)
    monkeypatch.setattr(session, "_folder", None)  # no report for each step
    levels = session.result().levels
    session.use_level(levels.shape[1] - 1)
    assert_array_equal(session.result().labels, levels.iloc[:, -1])
    session.undo()
    for _ in range(12):
        check_edit(session, rng)
    outside = np.setdiff1d(np.arange(1, 400), session.task.sample.rows)
    session.rename(cluster := session.result().labels[outside[0]], "mine")
    session.move(row := np.setdiff1d(outside, np.flatnonzero(session.result().labels == cluster))[0], "mine")
    edited = small.select(table[:5000], n_clusters=4, out=tmp_path)
    assert_array_equal(edited.labels, session.result().labels)
    assert_array_equal(
        pd.read_parquet(tmp_path / "assignments").cluster_name, edited.assignments.cluster_name
    )
    check_levels_and_model(edited, table[:5000])

    grown = small.select(table, n_clusters=4, out=tmp_path)
    assert (grown.labels[row], grown.names[cluster]) == (cluster, "mine")
    assert (grown.labels[:5000] == edited.labels).mean() > 0.85
    session = small.Session(table[:5000], n_clusters=4, out=tmp_path)
    before = session.result().labels
    session.answer(*outside[edited.labels[outside] == cluster][:2], True)
    assert session.result().labels[row] == cluster
    assert (session.result().labels == edited.labels).mean() > 0.85
    session.undo()
    assert_array_equal(session.result().labels, before)
