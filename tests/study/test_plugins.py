"""A researcher's own estimators, strategies, questions, views and labelings, in real runs."""

import json
import re
import warnings
from importlib import metadata

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import AgglomerativeClustering
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.preprocessing import scale

import dcluster
from dcluster.grid.progress import Progress
from dcluster.study.doubts import doubts_before
from dcluster.study.inputs.inputs import load_input
from dcluster.study.job.files import open_job
from dcluster.study.records.records import own_versions
from dcluster.study.workflow import dry_run
from tests.support import small
from tests.support.runs import STRIPES

X, Y = load_iris(return_X_y=True)
OWN = "tests.support.plugins:"
BASE = {"indices": [], "datasets": [{"builtin": "iris"}], "algorithms": []}
LABELLED = "from fits left join labels using (fit_id) order by label, constraint_set, repeat"


@pytest.fixture
def run(one_worker, tmp_path):
    return lambda **job: dcluster.run(BASE | job, out=tmp_path / "out", client=one_worker, progress=False)


@pytest.mark.slow
def test_a_job_names_the_arguments_for_constraints(run):
    algorithms = [
        {"name": OWN + "ShortNames", "constraint_arguments": ["ml", "cl"], "label": "right"},
        {"name": OWN + "ShortNames", "constraint_arguments": ["cl", "ml"], "label": "swapped"},
        {"name": OWN + "Anything", "constraint_arguments": ["together", "apart"], "label": "keywords"},
    ]
    results = run(algorithms=algorithms, constraints={"sets": 1, "size": 12})
    labels, pairs = results.query(LABELLED).set_index("label").labels, results.table("constraints")
    for name, link in {"right": "must-link", "swapped": "cannot-link", "keywords": "must-link"}.items():
        rows = np.unique(pairs[pairs.link == link][["a", "b"]])
        assert np.array_equal(np.flatnonzero(labels[name] == labels[name][rows[0]]), rows), name


@pytest.mark.slow
def test_estimators_that_draw_from_the_global_generators(run):
    dice = {"name": OWN + "Dice", "source": ["numpy", "python"]}
    with pytest.warns(UserWarning, match="Dice draws from a global random generator.*randomized = true"):
        assert (
            run(algorithms=[dice], repeats=3).table("fits").warnings.str.contains("drew").tolist()
            == [True] * 2
        )
    algorithms = [dice | {"randomized": True}, {"name": OWN + "Seeded", "seed_argument": "seed"}]
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        fits = run(algorithms=algorithms, repeats=3).query(LABELLED)
    assert fits.labeling.nunique() == 9
    for fit in fits[~fits.params.str.contains("python")].itertuples():
        draw = (
            np.random.RandomState(fit.seed).randint
            if "Dice" in fit.label
            else np.random.default_rng(fit.seed).integers
        )
        assert adjusted_rand_score(draw(3, size=150), fit.labels) == 1
    assert not set(fits.labeling) & set(run(algorithms=algorithms, seed=1).table("fits").labeling)


@pytest.mark.parametrize(
    ("entry", "doubt"),
    [
        ({"name": OWN + "ShortNames"}, "gets no constraints, although it takes ml and cl"),
        ({"name": OWN + "Anything"}, r"although it takes \*\*kwargs"),
        ({"name": OWN + "Seeded"}, 'Set seed_argument = "seed"'),
        ({"name": OWN + "Anything", "use_constraints": False}, None),
        ({"name": OWN + "Seeded", "seed": 3}, None),
        ({"name": "sklearn.cluster:Birch"}, None),
    ],
)
def test_a_job_that_is_probably_wrong_is_warned_of(entry, doubt):
    with open_job(BASE | {"algorithms": [entry], "constraints": {}}) as job:
        assert [bool(re.search(doubt, each)) for each in doubts_before(job)] == [True] * bool(doubt)


def test_a_parameter_named_label_stays_a_parameter():
    with open_job(BASE | {"algorithms": [{"name": OWN + "Dice", "label": ["a", "b"]}]}) as job:
        assert (job.entries[0].label, job.entries[0].size) == (None, 2)


@pytest.mark.parametrize(
    ("part", "message"),
    [
        ({"algorithms": [{"name": "em", "label": 3}]}, r"algorithms\[1\].label: It must be a text"),
        ({"algorithms": [{"name": "em", "label": "select"}]}, "use the name 'select' themselves"),
        ({"algorithms": [{"name": "em", "lable": "x"}]}, "Did you mean 'label'"),
        (
            {"algorithms": [{"name": OWN + "ShortNames", "constraint_arguments": ["a", "b"]}]},
            "not take a and b",
        ),
        (
            {"algorithms": [{"name": OWN + "ShortNames", "constraint_arguments": "ml"}]},
            "It must name the arg",
        ),
        ({"algorithms": [{"name": OWN + "Seeded", "seed_argument": "sead"}]}, "Did you mean 'seed'"),
        ({"strategies": [{"name": "cops"}]}, "no selection strategy 'cops'. Did you mean 'cobs'"),
        ({"strategies": [{"name": "cobs"}]}, r"strategies\[1\].name: cobs chooses among .* has none"),
        ({"strategies": [{"name": OWN + "Dice"}]}, "is not a function"),
        ({"strategies": [{"name": OWN + "in_order"}]}, "needs the parameter 'oracle'"),
        ({"questions": [{"name": OWN + "in_order"}]}, r"need a \[constraints\] section"),
        ({"constraints": {}, "questions": [{"name": OWN + "intersection"}]}, "no parameter 'oracle'"),
        ({"constraints": {}, "questions": [{"name": "suggested"}]}, r"needs a \[select\] section"),
        ({"constraints": {}, "questions": [{"name": OWN + "in_order"}] * 2}, "Two question strategies"),
        ({"constraints": {}, "questions": [{"name": OWN + "in_order", "view": "raw"}]}, "no view 'raw'"),
        ({"views": ["sklearn.cluster:DBSCAN"]}, "has no fit_transform"),
        ({"views": [{"name": OWN + "reduced", "pca__n_component": 2}]}, "Did you mean 'pca__n_components'"),
        (
            {"views": [{"name": OWN + "powers", "power": {"from": "classes"}}]},
            "cannot take a value from the cl",
        ),
        ({"views": [{"name": OWN + "reduced", "label": "raw"}]}, "has a view 'raw' of its own"),
        ({"views": [{"name": OWN + "reduced", "metric": "jaccard"}]}, "params.metric"),
        ({"measure": "acuracy"}, "Did you mean 'accuracy'"),
    ],
)
def test_faults_are_named(part, message):
    with pytest.raises(dcluster.InputError, match=message), open_job(BASE | part):
        pass


def test_strategies_choose_among_the_fits_and_given_labelings(run, tmp_path):
    pd.DataFrame({"halves": np.arange(150) // 75, "right": Y}).to_csv(tmp_path / "mine.csv", index=False)
    np.savetxt(tmp_path / "iris-tens.txt", np.arange(150) % 10, fmt="%d")
    dataset = {"builtin": "iris", "candidates": [f"{tmp_path}/mine.csv", f"{tmp_path}/{{name}}-*.txt"]}
    algorithms = [{"name": STRIPES, "n_clusters": [2, 4], "label": "any"}]
    algorithms += [{"name": STRIPES, "n_clusters": 4, "label": "four"}]
    most, faults = OWN + "with_most_clusters", ["raise", "past the end", "nothing"]
    strategies = [
        *({"name": name} for name in ("cobs", "agreement", "medoid")),
        {"name": most, "label": "most"},
        {"name": most, "label": "most of any", "inputs": "any"},
        {"name": most, "label": "faulty", "fault": faults},
        {"name": OWN + "intersection", "label": "all", "inputs": ["given"]},
    ]
    results = run(
        datasets=[dataset], algorithms=algorithms, strategies=strategies, constraints={"sets": 1, "size": 40}
    )
    fits = results.query(LABELLED).set_index("label")
    assert fits.role[["tens", "four", "most"]].tolist() == ["given", "algorithm", "strategy"]
    assert fits.fit_id.is_unique
    assert fits.labeling["four"] in set(fits.labeling["any"])
    assert fits.ari[["right", "cobs", "agreement"]].tolist() == [1, 1, 1]
    assert fits.n_clusters[["most", "most of any", "all"]].tolist() == [10, 4, 40]
    assert len(fits.inputs["most"]) == 5
    assert json.loads(fits.details["most"])["chosen"]["params"] == {"name": "tens"}
    assert fits.status["faulty"].tolist() == ["failed"] * 3
    assert fits.message["faulty"].str.contains("not a position among its 5 candidates").sum() == 2
    pool = fits.set_index("fit_id").labels[fits.inputs["medoid"]]
    means = [np.mean([adjusted_rand_score(a, b) for b in pool]) for a in pool]
    assert fits.labels["medoid"].tolist() == pool.iloc[np.argmax(means)].tolist()


@pytest.mark.slow
def test_question_strategies(run, tmp_path):
    job = {
        "constraints": {"sets": 1, "size": 20, "held_out": 0.3, "wrong": [0, 0.25]},
        "algorithms": [{"name": "tests.support.estimators:Obedient", "label": "obedient"}],
        "questions": [
            {"name": OWN + "in_order", "label": "ring", "step": [1, 40]},
            {"name": OWN + "like_the_first", "label": "first"},
            {"name": OWN + "cheat", "label": "cheat"},
            {"name": "cobras"},
        ],
    }
    results = run(**job)
    sets, pairs = results.table("constraint_sets"), results.table("constraints")
    held = results.table("held_out").groupby("constraint_set").row.agg(frozenset)
    assert held.nunique() == 1
    assert set(sets.source[sets.shared]) == {"random", "ring(step=1)", "ring(step=40)"}
    for each in sets[sets.source != "cheat"].itertuples():
        own = pairs[pairs.constraint_set == each.constraint_set]
        assert len(own) == 20
        assert ((Y[own.a] == Y[own.b]) != (own.link == "must-link")).sum() == 20 * each.wrong
        assert held[0].isdisjoint([*own.a, *own.b])
    fits = results.table("fits")
    assert fits.groupby("label").size().to_dict() == {"cheat": 2, "cobras": 2, "first": 2, "obedient": 6}
    assert fits.message[fits.label == "cheat"].str.contains("not among oracle.rows").all()
    assert fits.ari_held_out[fits.label != "cheat"].notna().all()
    with open_job(BASE | job) as parsed:
        plan = dry_run(
            parsed, tmp_path / "out", data_dir=None, retry_failed=False, progress=Progress(silent=True)
        )
    assert (plan.planned.sum(), plan.to_do.sum()) == (12, 0)
    assert run(**job).table("fits").equals(fits)


@pytest.mark.slow
def test_strategies_that_name_rows(run, tmp_path):
    results = run(
        constraints={"sets": 1, "size": 20, "held_out": 0.3, "wrong": [0, 0.25]},
        algorithms=[{"name": "tests.support.estimators:Obedient", "label": "obedient"}],
        questions=[
            {"name": "logistic"},
            {"name": "extra-trees"},
            {"name": OWN + "as_named", "label": "copy"},
            {"name": OWN + "as_named", "label": "both", "n_pairs": 5},
        ],
    )
    sets, pairs = results.table("constraint_sets"), results.table("constraints")
    assert set(sets.source[sets.shared]) == {"random"}
    assert not np.isin(pairs[["a", "b"]], results.table("held_out").row).any()
    right = pairs[pairs.constraint_set.isin(sets.constraint_set[sets.wrong == 0])]
    assert ((Y[right.a] == Y[right.b]) == (right.link == "must-link")).all()
    fits = results.query(LABELLED).merge(sets[["constraint_set", "wrong"]])
    [trees] = fits[(fits.label == "extra-trees") & (fits.wrong == 0)].itertuples()
    held = results.table("held_out").row.unique()
    assert trees.ari_held_out == pytest.approx(adjusted_rand_score(Y[held], trees.labels[held]))
    assert trees.ari_held_out > 0.7
    copies = fits[fits.label == "copy"].sort_values("wrong").labels
    rows = np.flatnonzero(copies.iloc[0] >= 0)
    assert [adjusted_rand_score(Y[rows], labels[rows]) == 1 for labels in copies] == [True, False]
    told = results.table("method_summary").groupby("method").told.first()
    assert told["logistic"] == told["extra-trees"] == "20 named rows"
    assert told["both"] == "on average 15 named rows; on average 5 asked constraints"
    assert told["obedient"] == "20 random constraints"


@pytest.mark.slow
def test_suggested_pairs_keep_away_from_held_out_rows(run):
    results = run(
        select=small.SECTION,
        constraints={"sets": 1, "size": 12, "suggested": 4, "held_out": 0.5, "wrong": 0.25},
    )
    pairs = results.table("constraints")
    assert not np.isin(pairs[["a", "b"]], results.table("held_out").row).any()
    assert ((Y[pairs.a] == Y[pairs.b]) != (pairs.link == "must-link")).sum() == 3
    assert results.table("fits").ari_held_out.notna().all()


def test_fits_and_indices_use_a_transformers_view_and_its_metric(run):
    views = [
        {"name": OWN + "reduced", "label": "pca", "pca__n_components": [2, 9], "metric": "manhattan"},
        {"name": "sklearn.decomposition:PCA", "n_components": 3, "base": "standard"},
        {"name": "standard", "metric": "cosine", "label": "angles"},
    ]
    results = run(views=views, algorithms=[{"name": "average", "n_clusters": 4}], indices="silhouette")
    query = """
        from fits left join labels using (fit_id)
        left join (from scores where name = 'silhouette') using (fit_id)"""
    fits = results.query(query).set_index("view")
    expected = {
        "pca(pca__n_components=2)": (PCA(2).fit_transform(scale(X)), "manhattan"),
        "PCA(base=standard, n_components=3)": (PCA(3).fit_transform(scale(X)), "euclidean"),
        "angles": (scale(X), "cosine"),
    }
    for view, (rows, metric) in expected.items():
        labels = AgglomerativeClustering(4, metric=metric, linkage="average").fit_predict(rows)
        assert (adjusted_rand_score(labels, fits.labels[view]), fits.metric[view]) == (1, metric)
        assert fits.value[view] == pytest.approx(silhouette_score(rows, labels, metric=metric))
    assert "could not be made. ValueError: n_components=9" in fits.message["pca(pca__n_components=9)"]


def test_a_random_view_follows_the_jobs_seed_and_leaves_the_callers_generator_alone():
    def hashes(**job):
        views = [OWN + "projected", {"name": OWN + "powers", "power": [2, 1e9]}]
        with open_job(BASE | job | {"views": views}) as parsed, np.errstate(over="ignore"):
            made = load_input(parsed.datasets[0], parsed, None).made
        assert np.array_equal(made["powers(power=2)"].X, X**2)
        assert "not finite" in made["powers(power=1000000000.0)"].fault
        return made["projected"].data_hash

    state = np.random.get_state()[1].copy()  # noqa: NPY002
    assert hashes() == hashes() != hashes(seed=1)
    assert np.array_equal(np.random.get_state()[1], state)  # noqa: NPY002


def test_versions_cover_what_a_jobs_own_code_imports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "versioned.py").write_text("import json\ndef measure(a, b):\n    import psutil.tests\n")
    with open_job(BASE | {"measure": ["versioned:measure", "toolz:identity"]}) as job:
        found = own_versions(job)
    assert found.pop("versioned.py").startswith("source ")
    assert found == {name: metadata.version(name) for name in ("psutil", "toolz")}
