"""An install without METIS or Mt-KaHyPar."""

import sys
import tomllib
from functools import partial

import numpy as np
import pytest

from dcluster import InputError, consensus
from dcluster.algorithms import Chameleon2, ClutoGraph, partitioners
from dcluster.preprocess import as_dataset
from dcluster.selection.task import Task
from tests.support.runs import ROOT

X = np.random.default_rng(0).random((60, 2))
LABELINGS = np.random.default_rng(0).integers(3, size=(4, 60))


@pytest.mark.parametrize(
    ("package", "call"),
    [
        ("pymetis", partial(ClutoGraph().fit, X)),
        ("pymetis", partial(Chameleon2(bisection="metis").fit, X)),
        *(("pymetis", partial(consensus, LABELINGS, method=name)) for name in ("cspa", "mcla", "best")),
        *(("mtkahypar", partial(consensus, LABELINGS, method=name)) for name in ("hgpa", "best")),
    ],
)
def test_what_lacks_a_partitioner_says_how_to_get_it(monkeypatch, package, call):
    monkeypatch.setitem(sys.modules, package, None)
    lines = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    (requirement,) = (line.partition(";")[0] for line in lines if line.startswith(package))
    with pytest.raises(InputError, match=f'{package}, which is not installed.*pip install "{requirement}"'):
        call()


def test_a_broken_partitioner_is_not_called_absent(monkeypatch, tmp_path):
    (tmp_path / "pymetis.py").write_text("raise ImportError('DLL load failed')")
    monkeypatch.delitem(sys.modules, "pymetis", raising=False)
    monkeypatch.syspath_prepend(tmp_path)
    assert "cannot be imported (DLL load failed)" in partitioners.why_missing("pymetis")


def test_select_leaves_out_only_what_needs_metis_and_says_so(monkeypatch):
    pytest.importorskip("pymetis")
    whole = Task.of(as_dataset(X)).planned
    monkeypatch.setitem(sys.modules, "pymetis", None)
    with pytest.warns(UserWarning, match="leave out cluto-graph. It needs the package pymetis") as heard:
        rest = Task.of(as_dataset(X)).planned
    assert len(heard) == 1
    assert [fit.key for fit in rest] == [f.key for f in whole if f.method.algorithm.name != "cluto-graph"]
    assert len(rest) < len(whole)
