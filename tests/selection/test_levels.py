"""Nested levels, and names that last."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import linkage
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score as ari

import dcluster
from dcluster.selection.clusters.nesting import _merges
from dcluster.selection.explain.names import Name, names_from
from tests.support import small

CORNERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
CENTRES = np.vstack([60 * theme + 9 * CORNERS for theme in CORNERS[:3]])
X, TOPICS = make_blobs(480, centers=CENTRES, random_state=0)
TABLE, THEMES = pd.DataFrame(X, columns=["x", "y"]), TOPICS // 4


@given(st.integers(0, 99))
def test_weighted_ward_is_scipys_on_repeated_points(seed):
    rng = np.random.default_rng(seed)
    points, sizes = rng.normal(size=(12, 3)), rng.integers(1, 4, 12)
    expected = linkage(points.repeat(sizes, axis=0), "ward")[-11:, 2] ** 2 / 2
    np.testing.assert_allclose(_merges(points, sizes, np.zeros(12))[1], expected)


@pytest.mark.parametrize("n_clusters", [3, 12])
def test_themes_and_topics_are_both_levels_whichever_is_the_result(n_clusters):
    found = dcluster.select(TABLE, n_clusters=n_clusters)
    for truth in (THEMES, TOPICS):
        assert max(ari(truth, found.levels[name]) for name in found.levels) == 1
    assigned, described = found.model.assign(TABLE, levels=True), found.model.levels
    for level, name in enumerate(found.levels):
        own = described[described.level == level].set_index("cluster")
        assert assigned[name].equals(found.levels[name])
        assert assigned[name].map(own.name).tolist() == assigned[f"{name}_name"].tolist()
        assert own.name.is_unique
        assert not level or (assigned[name].map(own.parent) == assigned[f"level_{level - 1}"]).all()


@pytest.mark.slow
def test_names_given_at_two_levels_are_both_kept(tmp_path):
    session = dcluster.Session(TABLE, candidates={"topics": TOPICS}, default_pool=False, out=tmp_path)
    session.rename(session.result().labels[0], "topic")
    first = session.result()
    themes, topics = (first.levels.nunique().tolist().index(count) for count in (3, 12))
    session.use_level(themes)
    session.rename(first.levels.iloc[0, themes], "theme")
    session = dcluster.Session(TABLE, candidates={"topics": TOPICS}, default_pool=False, out=tmp_path)
    session.use_level(topics)
    found = session.result()
    assert (found.levels.equals(first.levels), found.names) == (True, first.names)
    assigned = dcluster.load_model(tmp_path).assign(TABLE[:1], levels=True).iloc[0]
    assert (assigned[f"level_{themes}_name"], assigned.cluster_name) == ("theme", "topic")
    assert f"Level {topics}: 12 clusters, the result" in (tmp_path / "report.html").read_text()


def test_two_clusters_that_cannot_be_cut_have_all_rows_as_their_other_level():
    found = small.select(np.repeat([[0.0], [1.0]], 4, axis=0))
    assert found.levels.nunique().tolist() == [1, 2]


def test_a_generated_name_stays_while_its_terms_hold_and_no_two_are_alike():
    known = {0: Name("b, a", ("b", "a")), 1: Name("apple, pay", ("apple", "pay")), 2: Name("X, Y")}
    terms = {0: ["a", "c", "b"], 1: ["card", "pay"], 2: ["z"], 3: ["x", "y", "z"], 4: ["q"], 5: ["q"], 6: []}
    texts = [name.text for name in names_from(terms, known, 2).values()]
    assert texts == ["b, a", "card, pay", "X, Y", "x, y, z", "q (4)", "q (5)", "cluster 6"]


def test_alternatives_say_by_name_what_they_change():
    others = {"topics": TOPICS, "one cut": np.where(THEMES == 0, TOPICS + 3, THEMES)}
    session = dcluster.Session(TABLE, candidates={"themes": THEMES, **others}, default_pool=False)
    session.take(session.result().ranking.query("n_clusters == 3")["rank"].item())
    for theme, name in enumerate("ABC"):
        session.rename(session.result().labels[theme == THEMES][0], name)
    differences = [each.difference for each in session.result().alternatives]
    assert any(all(f"“{name}” in 4" in text for name in "ABC") for text in differences)


@pytest.mark.slow
@pytest.mark.datasets
def test_the_levels_of_clinc_have_its_domains_and_its_intents(data_dir):
    pytest.importorskip("sentence_transformers")
    table = pd.read_parquet(data_dir / "texts/clinc-levels.parquet")
    for seed in range(3):
        levels = dcluster.select(table[["text"]], text="text", random_state=seed).levels
        assert max(ari(table.parent, levels[name]) for name in levels) >= 0.40
        assert max(ari(table["class"], levels[name]) for name in levels) >= 0.55
