"""How soon questions come: python -m tests.benchmarks.page [picture]

It needs Chromium. `picture` draws the README's instead, from the penguins in DCLUSTER_DATA_DIR.
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import dcluster
from tests.benchmarks.kinds_data import shared
from tests.benchmarks.select_time import blobs, seconds
from tests.page.visits import asking, chromium
from tests.support.runs import ROOT

ANSWERS, THINKING = 60, 0.5  # seconds for an answer, which is quicker than people are


def summary(times):
    return f"median {np.median(times):.3f} s, 95% within {np.quantile(times, 0.95):.3f} s"


def in_a_session(X, y):
    session, pairs, rows = dcluster.Session(X), [], []
    for _ in range(100):
        pairs.append(seconds(session.next_pair))
        a, b = session.next_pair()
        session.answer(a, b, y[a] == y[b])
    for _ in range(100):
        session.undo()
    for _ in range(50):
        rows.append(seconds(session.next_row))
        session.place(row := session.next_row(), y[row])
    print(f"  Session.next_pair: {summary(pairs)}; next_row: {summary(rows)}")


def on_the_page(X, y, folder):
    """From the key to the next question, while the candidates are fitted and then the map is redrawn."""
    pd.DataFrame(X).add_prefix("x").round(4).to_csv(folder / "data.csv", index=False)
    with chromium() as page:
        started = time.monotonic()
        with asking(folder / "data.csv", "--out", folder / str(len(X))) as client:
            page.open(client.address)
            first, times, mapped = time.monotonic() - started, [], None
            for _ in range(ANSWERS):
                time.sleep(THINKING)
                a, b = map(int, page.ids())
                times.append(seconds(page.type, "y" if y[a] == y[b] else "n"))
                mapped = mapped or (page.texts(".card") and time.monotonic() - started)
    print(f"  page: first question {first:.1f} s, map {mapped or np.inf:.0f} s; next: {summary(times)}")


def picture(folder):
    [path] = shared("mixed/penguins.csv.gz")
    species = pd.read_csv(path)["class"]
    with chromium() as page, asking(path, "--target", "class", "--out", folder / "out") as client:
        client.picture()
        for _ in range(24):
            a, b = rows = client("question")["question"]["rows"]
            client("answer", rows=rows, value=bool(species[a] == species[b]))
        for name in species.unique():
            drawn = client.picture()
            cluster = next(c["cluster"] for c in drawn["cards"] if species[c["typical"][0]["row"]] == name)
            client("edit", action="rename", cluster=cluster, name=name)
        page.open(client.address)
        for _ in range(6):
            a, b = map(int, page.ids())
            page.type("y" if species[a] == species[b] else "n")
        client.picture(lambda drawn: drawn["trend"])
        time.sleep(1)
        page.browser.save_screenshot(ROOT / "docs/images/ask.png")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        if sys.argv[1:] == ["picture"]:
            picture(Path(scratch))
        for n_rows in () if sys.argv[1:] else (2000, 100_000):
            print(f"{n_rows:,} rows", flush=True)
            in_a_session(*blobs(n_rows))
            on_the_page(*blobs(n_rows), Path(scratch))
