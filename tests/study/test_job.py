import pytest

from dcluster import InputError
from dcluster.study.job.files import open_job
from dcluster.study.job.shipped import shipped_jobs

JOB = """\
seed = 1
views = [
    "minmax",
]

[[datasets]]
builtin = "iris"

[[datasets]]
name = "second"
sources = [
    {builtin = "wine"},
    {path = "wine.csv", target = "class"},
]

[constraints]
sets = 2

[[algorithms]]
name = "kmeans"

[[algorithms]]
name = "sklearn.cluster:AgglomerativeClustering"
n_clusters = [2, {from = "classes"}]
linkage = "ward"
"""


def parse(source):
    with open_job(source) as job:
        return job


@pytest.mark.parametrize(
    ("right", "wrong", "place", "help_"),
    [
        ("seed =", "sead =", "line 1, sead", "Did you mean 'seed'?"),
        ("seed = 1", 'seed = "1"', "line 1, seed", "valid integer"),
        ("seed = 1", "timeout = 0", "line 1, timeout", "greater than 0"),
        ("seed = 1", 'indices = ["silhuette"]', "line 1, indices", "Did you mean 'silhouette'?"),
        ('"minmax"', '"minmix"', "line 2, views[1]", "Did you mean 'minmax'?"),
        ('"iris"', '"irsi"', "line 7, datasets[1].builtin", "Did you mean 'iris'?"),
        ("target =", "targt =", "line 13, datasets[2].sources[2].targt", "Did you mean 'target'?"),
        ('"second"', '"iris"', "line 6, datasets", "Two datasets are named 'iris'"),
        ("[constraints]", "[constrains]", "line 16, constrains", "Did you mean 'constraints'?"),
        ("sets = 2", "set = 2", "line 17, constraints.set", "Did you mean 'sets'?"),
        ("[[algorithms]]", "[[algoritms]]", "line 19, algoritms", "Did you mean 'algorithms'?"),
        ('"kmeans"', '"kmaens"', "line 20, algorithms[1].name", "Did you mean 'kmeans'?"),
        ('name = "kmeans"', 'nmae = "kmeans"', "line 20, algorithms[1].nmae", "Did you mean 'name'?"),
        ('"kmeans"', '"kmeans"\ninputs = ["em"]', "line 21, algorithms[1].inputs", "takes no inputs"),
        ("Clustering", "Clusterin", "line 23, algorithms[2].name", "Did you mean 'AgglomerativeClustering'?"),
        ("sklearn.cluster", "no_such_module", "line 23, algorithms[2].name", "No module named"),
        ("n_clusters", "n_cluster", "line 24, algorithms[2].n_cluster", "Did you mean 'n_clusters'?"),
        ('"classes"', '"clases"', "line 24, algorithms[2].n_clusters", "Did you mean 'classes'?"),
        ('"ward"', '"wart"', "line 25, algorithms[2].linkage", "Did you mean 'ward'?"),
        ('"ward"', "[]", "line 25, algorithms[2].linkage", "empty list"),
        ('"ward"', "2020-01-01", "line 25, algorithms[2].linkage", "not 2020-01-01"),
        ('"ward"', '"ward', "not valid TOML", "line 25"),
    ],
)
def test_a_mistake_gets_its_place_and_the_nearest_valid_name(tmp_path, right, wrong, place, help_):
    path = tmp_path / "job.toml"
    path.write_text(JOB.replace(right, wrong))
    with pytest.raises(InputError) as caught:
        parse(path)
    assert str(caught.value).startswith(str(path))
    assert place in str(caught.value)
    assert help_ in str(caught.value)


def test_a_file_as_windows_saves_it(tmp_path):
    (tmp_path / "job.toml").write_bytes(JOB.replace("\n", "\r\n").encode("utf-8-sig"))
    assert [spec.name for spec in parse(tmp_path / "job.toml").datasets] == ["iris", "second"]


def test_lists_are_axes_and_tables_are_single_values():
    axes = {"tag": [{"value": [1, 2]}, {"none": True}], "n_clusters": [2, {"from": "classes"}]}
    algorithms = [{"name": "tests.support.estimators:Stripes", **axes}]
    [entry] = parse({"datasets": [{"builtin": "iris"}], "algorithms": algorithms}).entries
    assert [(*params.values(), free) for params, free in entry.points(7)] == [
        ([1, 2], 2, True),
        ([1, 2], 7, False),
        (None, 2, True),
        (None, 7, False),
    ]
    assert len([*entry.points(None)]) == 2


def test_an_enormous_grid_is_refused_without_being_expanded():
    axes = {name: list(range(1, 1001)) for name in ("n_clusters", "n_init", "random_state")}
    with pytest.raises(InputError, match="1,000,000,000 cells, and the limit is 2,000,000"):
        parse({"datasets": [{"builtin": "iris"}], "algorithms": [{"name": "kmeans", **axes}]})


def test_a_job_can_take_the_datasets_of_another(tmp_path):
    included = {"job": "quickstart", "only": ["wine", "iris"], "max_rows": 50}
    specs = parse({"datasets": [included], "algorithms": []}).datasets
    assert [(spec.name, spec.max_rows) for spec in specs] == [("wine", 50), ("iris", 50)]
    (tmp_path / "loop.toml").write_text('algorithms = []\n[[datasets]]\njob = "loop.toml"')
    with pytest.raises(InputError, match="includes itself"):
        parse(tmp_path / "loop.toml")


@pytest.mark.parametrize("name", shipped_jobs())
def test_shipped_jobs_are_valid(name):
    assert parse(name).datasets


def test_a_misspelt_job_name():
    with pytest.raises(InputError, match="Did you mean 'quickstart'"):
        parse("quikstart")
