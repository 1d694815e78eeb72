"""Alternatives, clusters that restate a column, picking, and the user's own candidates."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score as ari

import dcluster
from dcluster.data import ConstraintSet
from dcluster.errors import InputError
from dcluster.selection.choice.choose import choose
from dcluster.selection.limits import Limits
from tests.selection.test_choice import pool_of
from tests.support import small
from tests.support.runs import dcluster as command
from tests.support.tables import embeddings, hints, sales

pytestmark = pytest.mark.filterwarnings("ignore:X. ")


def test_the_coarse_and_the_fine_answer_are_both_offered_and_can_be_picked():
    X, fine = embeddings(360, topics=3, subtopics=6)
    found = dcluster.select(X, metric="cosine")
    offered = [found, *found.alternatives]
    assert len(offered) <= 6
    assert all(ari(a.labels, b.labels) < 0.65 for a, b in itertools.combinations(offered, 2))
    both = [next(each for each in offered if ari(truth, each.labels) > 0.95) for truth in (fine // 6, fine)]
    other = both[both[0] is found]
    assert other.difference.startswith("Finer" if other is both[1] else "Coarser")
    picked = dcluster.select(X, metric="cosine", pick=other.rank)
    np.testing.assert_array_equal(picked.labels, other.labels)
    assert (picked.rank, picked.method) == (other.rank, "single")
    assert picked.params == json.loads(found.ranking.params[other.rank - 1])


def test_clusters_that_restate_a_column_say_so_and_the_first_alternative_does_not():
    frame, y = sales(150)
    assert dcluster.select(frame).restates is None
    offices = frame.assign(**{name: name + frame.agent for name in ("office", "phone", "manager")})
    found = dcluster.select(offices.drop(columns=["kind", "roof"]), n_clusters=(3, 4))
    assert found.restates == "agent"
    assert found.alternatives[0].restates is None
    assert ari(y, found.alternatives[0].labels) > 0.8
    assert "'price'" in found.alternatives[0].difference


def test_the_users_clusterings_are_ranked_and_win_if_the_answers_say_so():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 3)), rng.integers(3, size=200)
    names = np.array(["red", "green", "blue"])
    found = small.select(X, candidates={"mine": names[y], "other": X[:, 0] > 0}, **hints(y, 60))
    assert (found.algorithm, found.params) == ("given", {"name": "mine"})
    assert ari(y, found.labels) == ari(y, found.model.predict(X)) == 1
    assert np.count_nonzero(found.ranking.algorithm == "given") == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"candidates": [0, 1]}, "2 labels for 30 rows"),
        ({"candidates": {"one": [7] * 30}}, "'one' is no clustering: there is only one cluster"),
        ({"candidates": "labels.csv"}, "candidates must be labels"),
        ({"pick": 999}, "no candidate of rank 999"),
    ],
)
def test_wrong_candidates_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        small.select(make_blobs(30, random_state=0)[0], **options)


def test_a_candidate_that_fits_the_answers_clearly_better_beats_a_crowd_that_is_rated_higher():
    rng = np.random.default_rng(0)
    y = np.arange(1000) % 25
    crowd = [np.where(rng.random(1000) < 0.01, 0, y // 2) for _ in range(100)]
    pool = pool_of(rng.normal(size=(1000, 2)), [*crowd, y], [0.9] * 100 + [0.1])
    must, siblings = [(a, a + 25) for a in range(30)], [(a, a + 1) for a in range(100, 122, 2)]
    pairs = ConstraintSet(must, [*siblings, *((a, a + 7) for a in range(200, 260))])
    choice = choose(pool, pairs, limits=Limits(), seed=0)
    assert ari(y, choice.labels) == 1


@pytest.mark.slow
def test_the_command_says_what_it_found_and_takes_every_option(tmp_path):
    frame, y = sales(90)
    sold = pd.Timestamp("2020-01-01") + pd.to_timedelta(400 * y + np.arange(90), "D")
    frame.assign(who=np.arange(90) + 500, sold=sold.strftime("%Y-%m-%d")).to_csv(
        tmp_path / "sales.csv", index=False
    )
    pd.DataFrame({"who": np.arange(90) + 500, "=old": frame.agent})[::-1].to_csv(
        tmp_path / "mine.csv", index=False
    )
    common = (
        "select sales.csv --id who --out out --n-clusters 2-5 --min-cluster-size 4 --weight sold=2 --outliers"
    )
    arguments = [*common.split(), "--candidates", "mine.csv"]

    done = command(*arguments, cwd=tmp_path)
    said = " ".join(done.stdout.split())
    assert done.returncode == 0, done.stderr
    for phrase in (
        "Chose 3 clusters",
        "mixed table",
        "The data has structure",
        "--pick RANK",
        "Your '=old' has rank",
    ):
        assert phrase in said
    ranking = dcluster.open_results(tmp_path / "out").table("ranking")
    assert "Other clusterings" in (tmp_path / "out/report.html").read_text()
    assert ranking.difference.notna().sum() == ranking.alternative.max()

    rank = ranking["rank"][ranking.algorithm == "given"].item()
    done = command(*arguments, "--pick", str(rank), "--format", "json", cwd=tmp_path)
    [row] = json.loads(done.stdout)
    assert (row["rank"], row["restates"], row["algorithm"]) == (rank, "agent", "given")
    labels = pd.read_csv(tmp_path / "out/labels.csv").cluster
    assert ari(frame.agent[labels >= 0], labels[labels >= 0]) == 1
    stored = dcluster.open_results(tmp_path / "out").table("choices").iloc[0]
    assert (stored["rank"], stored.restates, stored.algorithm) == (rank, "agent", "given")
    assert "merely restate the column agent" in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize(
    ("flag", "value"), [("--n-clusters", "few"), ("--weight", "price"), ("--weight", "3")]
)
def test_the_command_refuses_a_malformed_option_before_it_reads(flag, value, tmp_path):
    done = command("select", "missing.csv", flag, value, cwd=tmp_path)
    assert done.returncode == 2
    assert f"{flag} " in done.stderr
    assert repr(value) in done.stderr


def test_groups_that_many_ratings_tell_restate_none_of_them():
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    found = small.select(1 + 3 * y[:, None] + rng.integers(2, size=(200, 6)), n_clusters=2)
    assert (ari(y, found.labels), found.restates) == (1, None)
