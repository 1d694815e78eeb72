"""Datasets from OpenML.

The `openml` package describes a dataset. It has no timeouts, and its settings and cache are global, so it
runs in a process of its own, with a deadline and a throw-away home. The file itself is fetched by
`download`, against the description's checksum, because the package trusts a truncated file in its cache.
"""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from dcluster.data.files.download import SILENCE_SECONDS, cache_dir, cache_entry, download
from dcluster.data.files.locations import reading, redact
from dcluster.data.formats import parse
from dcluster.data.tables.table import Table
from dcluster.errors import InputError
from dcluster.hashing import digest

_START_SECONDS = 120.0  # to import the package, on a slow shared disk


def read_openml(dataset_id: int) -> Table:
    """The dataset with its default target, and without the columns that OpenML says to ignore."""
    source = f"openml:{dataset_id}"
    server = os.environ.get("DCLUSTER_OPENML_SERVER", "")
    record = cache_dir() / "openml" / f"{dataset_id}-{digest(server)}.json"
    try:
        description, is_new = json.loads(record.read_bytes()), False
    except (OSError, ValueError):
        description, is_new = _describe(dataset_id, server), True
    with reading(source):
        table = parse(download(description["url"], md5=description["md5"]).read_bytes(), source)
    if is_new:  # Kept only now that it has proved to lead to the data.
        with cache_entry(record) as file:
            file.write(json.dumps(description).encode())

    # Several targets come as one name with commas. None of them is the class, and none is a feature.
    target = description["target"] or ""
    marked = {*description["ignore"], *target.split(",")}
    ignored = {name: "OpenML marks as no feature" for name in table.names if name in marked}
    return replace(
        table, target=target if target in table.names else None, ignored={**table.ignored, **ignored}
    )


def _describe(dataset_id: int, server: str) -> dict[str, Any]:
    script = Path(__file__).with_name("openml_child.py")
    with tempfile.TemporaryDirectory(prefix="dcluster-openml-") as home:
        try:
            child = subprocess.run(
                [sys.executable, "-P", str(script)],
                input=json.dumps(
                    {"dataset_id": dataset_id, "server": server, "home": home, "seconds": SILENCE_SECONDS}
                ),
                capture_output=True,
                text=True,
                timeout=_START_SECONDS + SILENCE_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired:
            cause = "its client hangs"
        else:
            if child.returncode == 0:
                return json.loads(child.stdout.splitlines()[-1])
            cause = (child.stderr.strip().splitlines() or [f"its client ended with {child.returncode}"])[-1]
    raise InputError(f"Cannot get dataset {dataset_id} from OpenML: {redact(cause).rstrip('.')}.")
