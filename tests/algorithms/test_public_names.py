import ast
import inspect
from importlib import import_module

from dcluster import algorithms
from dcluster.algorithms.registry import registered


def test_all_names_the_registered_estimators():
    paths = [each.estimator for each in registered().values() if each.estimator.startswith("dcluster.")]
    assert sorted(algorithms.__all__) == sorted(
        {path.partition(":")[2] for path in paths} - {"HDBSCAN"} | {"Member", "consensus"}
    )


def test_type_checkers_see_the_objects_that_programs_get():
    statements = ast.parse(inspect.getsource(algorithms)).body
    (block,) = (each for each in statements if isinstance(each, ast.If))
    seen = {n.name: getattr(import_module(line.module), n.name) for line in block.body for n in line.names}
    assert seen == {name: getattr(algorithms, name) for name in algorithms.__all__}
