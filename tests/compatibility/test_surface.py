"""What commit e25a755 offered is still there. `released.txt` is its surface, and only ever gains lines."""

from pathlib import Path

import pandas as pd

from tests.compatibility.surface import facts
from tests.support import small


def test_every_released_name_argument_flag_key_and_column_remains(tmp_path):
    table = pd.DataFrame({"x": [0, 1, 2, 10, 11, 12.0]}, index=pd.Index([*"abcdef"], name="id"))
    small.select(table, by_index=True, out=tmp_path)  # which has the tables of a job too
    released = Path(__file__).with_name("released.txt").read_text().splitlines()
    assert sorted(set(released) - {fact.strip() for fact in facts(tmp_path)}) == []
