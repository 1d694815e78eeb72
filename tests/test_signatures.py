"""The public signatures have types, which a user's type checker can work with."""

import inspect
import subprocess
import sys
from types import UnionType
from typing import Any, Union, get_args, get_origin

import pytest

from dcluster.aliases import MetricName, RowName
from dcluster.preprocess.datasets.metrics import METRICS
from tests.support.public import CALLABLES, NAMES, members, parameters
from tests.support.runs import ROOT


def is_vague(annotation):
    """Whether it is missing, or admits anything. A `RowName` has to, for the labels of an index."""
    options = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else [annotation]
    return annotation != RowName | None and bool({Any, inspect.Parameter.empty} & {*options})


def test_no_argument_is_any():
    arguments = ((name, each) for name, value in CALLABLES.items() for each in parameters(value).values())
    assert [f"{name}({each})" for name, each in arguments if is_vague(each.annotation)] == []


def test_no_result_is_any():
    found = [value for value in NAMES.values() if not inspect.isclass(value)]
    for cls in filter(inspect.isclass, NAMES.values()):
        found += [getattr(each, "fget", getattr(each, "func", each)) for each in members(cls).values()]
    assert [each for each in found if is_vague(inspect.signature(each).return_annotation)] == []


def test_the_type_of_metric_names_every_metric():
    assert get_args(MetricName) == METRICS


@pytest.mark.slow
def test_mypy_accepts_an_ordinary_program_and_finds_its_mistakes():
    pytest.importorskip("mypy", reason="it comes with the extra dev")
    flags = ["--warn-unused-ignores", "--follow-imports=silent"]
    command = [sys.executable, "-m", "mypy", *flags, "tests/support/typed_program.py"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
