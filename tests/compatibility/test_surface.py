"""What commit 492666d offered is still there. `released.txt` is its surface, and only ever gains lines."""

from pathlib import Path

import dcluster
from tests.compatibility.surface import facts


def test_every_released_name_argument_flag_key_and_column_remains(one_worker, tmp_path):
    job = {"datasets": [{"builtin": "iris"}], "algorithms": [{"name": "kmeans"}], "indices": []}
    dcluster.run(job, out=tmp_path, client=one_worker, progress=False)
    released = Path(__file__).with_name("released.txt").read_text().splitlines()
    assert sorted(set(released) - {fact.strip() for fact in facts(tmp_path)}) == []
