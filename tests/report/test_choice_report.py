"""The report of `select`."""

import re

import numpy as np
import pandas as pd
import pytest

from tests.report.pages import Report
from tests.support import small


def test_it_shows_the_violated_constraints_and_what_sets_clusters_apart(tmp_path):
    groups = np.repeat([0, 1, 2], [40, 30, 20])
    centres = np.array([[0, 0, 0], [30, 0, 0], [0, 30, 0]])
    X = pd.DataFrame(np.random.default_rng(0).normal(centres[groups]), columns=["$a_$", "<b>", "same"])
    X.index += 1000
    pairs = np.random.default_rng(1).permutation(90).reshape(-1, 2)
    together = groups[pairs[:, 0]] == groups[pairs[:, 1]]
    must_link = [*pairs[together].tolist(), [0, 1], [1, 2]]
    cannot_link = [*pairs[~together].tolist(), [0, 2]]
    links = {"must_link": np.add(must_link, 1000), "cannot_link": np.add(cannot_link, 1000)}
    with pytest.warns(UserWarning, match="cannot-link '1000' - '1002'"):
        chosen = small.select(X, **links, by_index=True, out=tmp_path)

    report, labels = Report(tmp_path), chosen.labels
    broken = {(a, b) for a, b in np.sort(must_link) if labels[a] != labels[b]}
    broken |= {(a, b) for a, b in np.sort(cannot_link) if labels[a] == labels[b]}
    assert (
        {(int(row["a"]) - 1000, int(row["b"]) - 1000) for row in report.table("violated")} == broken != set()
    )
    assert f"It satisfies {48 - len(broken)} of the 48 constraints." in report.findings
    assert "has 3 clusters, of 40, 30 and 20 rows" in report.findings
    assert "differ most in $a_$ and <b>." in report.findings
    assert any(text.startswith("violated") for text in report.figures["choice"])
    assert {"$a_$", "<b>"} <= set(report.figures["profiles"])
    assert "runners-up" in report.figures
    median, overall = X["<b>"][groups == 2].median(), X["<b>"].median()
    assert f"<b> {median:.4g} (all rows {overall:.4g})" in report.table("clusters")[labels[-1]]["marked by"]
    assert (tmp_path / "report/rules.sql").read_text() == f"{chosen.sql()}\n"
    assert re.search(r"The confidence is (high|moderate|low)\.", report.findings)
    assert re.findall("<h2>(.*)</h2>", report.path.read_text())[:2] == ["Findings", "The clusters"]
