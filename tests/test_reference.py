"""Every public name has a docstring that matches its code, and an example that runs."""

import ast
import dataclasses
import doctest
import inspect
import re

import pytest
from sklearn.base import BaseEstimator
from sklearn.datasets import load_iris

from tests.support import small
from tests.support.public import CALLABLES, NAMES, members, parameters

CLASSES = {name: value for name, value in NAMES.items() if inspect.isclass(value)}


def section(value, title):
    """The text under a heading of a NumPy-style docstring."""
    _, *parts = re.split(r"^(.+)\n-{3,}\n", inspect.getdoc(value) or "", flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True)).get(title, "")


def entries(value, title):
    """The names that a section describes, each with its type. Several may share a description."""
    found = re.findall(r"^(\S.*?)(?: : (.+))?\n    \S", section(value, title), re.MULTILINE)
    return [(name.lstrip("*"), kind) for names, kind in found for name in names.split(", ")]


def attributes(cls):
    return {name for name, _ in entries(cls, "Attributes")}


@pytest.mark.parametrize("name", CALLABLES)
def test_the_parameters_and_defaults_are_those_of_the_signature(name):
    actual, documented = parameters(CALLABLES[name]), entries(CALLABLES[name], "Parameters")
    assert sorted(each for each, _ in documented) == sorted(actual)
    for each, kind in documented:
        if kind:  # those that refer to another function's have none
            _, has_default, default = kind.partition(", default=")
            stated = ast.literal_eval(default) if has_default else inspect.Parameter.empty
            assert stated == actual[each].default, each


@pytest.mark.parametrize("name", [name for name in CALLABLES if name not in CLASSES])
def test_a_return_value_is_documented_where_there_is_one(name):
    returns = inspect.signature(CALLABLES[name]).return_annotation is not None
    assert bool(entries(CALLABLES[name], "Returns")) == returns


@pytest.mark.parametrize("name", CLASSES)
def test_attributes_and_members_are_documented(name):
    cls = CLASSES[name]
    if dataclasses.is_dataclass(cls):
        fields = {field.name for field in dataclasses.fields(cls) if not field.name.startswith("_")}
        assert fields - parameters(cls).keys() == attributes(cls)
    assert ("labels_" in attributes(cls)) == issubclass(cls, BaseEstimator)
    assert [each for each, member in members(cls).items() if not inspect.getdoc(member)] == []


@pytest.mark.parametrize("name", NAMES)
def test_there_is_an_example_that_uses_the_name_and_shows_output(name):
    examples = doctest.DocTestParser().get_examples(section(NAMES[name], "Examples"))
    code = "".join(example.source for example in examples)
    assert any(example.want for example in examples)
    assert re.search(rf"\b{name}\b", code) or name in {"Model", "Results", "Selection"}  # which are returned
    if name in CLASSES and not issubclass(NAMES[name], BaseEstimator):  # whose methods are all alike
        assert [each for each in members(NAMES[name]) if not re.search(rf"\.{each}\b", code)] == []


@pytest.mark.slow
@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", NAMES)
def test_the_example_prints_what_it_says(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(NAMES[name]), {}, name, None, None)
    report = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE)
    runner.run(example, out=report.append)
    assert not report, "".join(report)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name, cls in CLASSES.items() if issubclass(cls, BaseEstimator)])
def test_a_fit_sets_exactly_the_documented_attributes(name):
    fitted = CLASSES[name](**small.POOL if name == "ClusterSelector" else {}).fit(
        load_iris(as_frame=True).data[::2]
    )
    assert {each for each in vars(fitted) if re.fullmatch(r"[a-z]\w*_", each)} == attributes(CLASSES[name])
