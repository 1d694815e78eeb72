from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dcluster.measures.external import matched_accuracy


@given(st.lists(st.tuples(st.integers(-1, 3), st.integers(-1, 3)), min_size=1, max_size=30))
def test_it_is_the_accuracy_of_the_best_renaming(rows):
    truth, labels = np.array(rows).T
    best = max((np.array(names)[labels] == truth).mean() for names in permutations(range(-1, 4)))
    assert matched_accuracy(truth, labels) == pytest.approx(best)


def test_a_cluster_for_each_row_needs_no_square_table():
    assert matched_accuracy(np.arange(20_000) // 2, np.arange(20_000)) == 0.5
