"""The script that asks the `openml` package about one dataset: JSON in, JSON out. See `openml_source`."""

import json
import os
import sys
import threading
from typing import NoReturn


def give_up(cause: str) -> NoReturn:
    print(cause, file=sys.stderr, flush=True)
    os._exit(1)


def describe(dataset_id: int, server: str, home: str, seconds: float) -> dict:
    # The package reads these, and makes folders there, as it is imported.
    for variable in ("HOME", "USERPROFILE", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "OPENML_CACHE_DIR"):
        os.environ[variable] = home
    import openml
    import requests

    if server:
        openml.config.server = server
    openml.config.set_retry_policy("human", 1)
    alarm = threading.Timer(seconds, give_up, [f"the server did not answer in {seconds:g} s"])
    alarm.daemon = True
    alarm.start()
    try:
        dataset = openml.datasets.get_dataset(dataset_id, download_data=False)
    except requests.ConnectionError:
        give_up("the server cannot be reached")
    except Exception as error:
        give_up(" ".join(str(error).split())[:300] or type(error).__name__)
    return {
        "url": dataset.url,
        "md5": dataset.md5_checksum,
        "target": dataset.default_target_attribute,
        "ignore": [dataset.row_id_attribute, *(dataset.ignore_attribute or [])],
    }


if __name__ == "__main__":
    print(json.dumps(describe(**json.load(sys.stdin))))
