"""`select` with a pool of a dozen fits, of which Ward's see 40 rows. For tests of all but its quality."""

import tomllib
from functools import partial
from pathlib import Path

import dcluster

FILE = Path(__file__).with_name("small.toml")
POOL = {"candidates": FILE, "default_pool": False}
FLAGS = ["--candidates", str(FILE), "--no-default-pool"]
SECTION = tomllib.loads(FILE.read_text()) | {"default_pool": False}

select = partial(dcluster.select, **POOL)
Session = partial(dcluster.Session, **POOL)
ClusterSelector = partial(dcluster.ClusterSelector, **POOL)
