"""Levels and edits: python -m tests.benchmarks.editing [levels] [answers] [time]

`levels` and `answers` need DCLUSTER_DATA_DIR, and `levels` also the text extra.
"""

import sys
import warnings
from functools import partial
from tempfile import TemporaryDirectory

import pandas as pd
from sklearn.metrics import adjusted_rand_score as ari

import dcluster
from tests.benchmarks.kinds_data import shared
from tests.benchmarks.select_time import blobs, seconds

SEEDS, ORDERS, ANSWERS = range(40), range(100, 120), 50


def levels():
    """The best level's ARI with CLINC's domains and intents, by seed and on shuffled rows."""
    [path] = shared("texts/clinc-levels.parquet")
    table = pd.read_parquet(path)
    runs = {
        "seeds": [(table, seed) for seed in SEEDS],
        "shuffled": [(table.sample(frac=1, random_state=order), order) for order in ORDERS],
    }
    for name, each in runs.items():
        scores = []
        for rows, seed in each:
            found = dcluster.select(rows[["text"]], text="text", random_state=seed).levels
            scores.append(
                [max(ari(rows[truth], found[level]) for level in found) for truth in ("parent", "class")]
            )
        print(
            name, pd.DataFrame(scores, columns=["domains", "intents"]).agg(["mean", "min"]).round(3), sep="\n"
        )


def answers():
    """What simulated answers bring to the mixed tables, with and without a name for each cluster first."""
    scores = []
    for path in shared("mixed/*.csv.gz"):
        table = pd.read_csv(path)
        y, own = table.pop("class").to_numpy(), {}
        for is_named in (False, True):
            session = dcluster.Session(table)
            own["no answers"] = ari(y, (first := session.result()).labels)
            for cluster in first.names if is_named else ():
                session.rename(cluster, f"mine {cluster}")
            for _ in range(ANSWERS):
                a, b = session.next_pair()
                session.answer(a, b, y[a] == y[b])
            own["renamed, then answers" if is_named else "answers"] = ari(y, session.result().labels)
        session.choose_afresh()
        scores.append(own | {"then afresh": ari(y, session.result().labels)})
    print(pd.DataFrame(scores).mean().round(3))


def time():
    """Each edit in a session with a folder, until it is stored; then writing the result."""
    for n_rows in (2000, 100_000):
        with TemporaryDirectory() as out:
            session = dcluster.Session(blobs(n_rows)[0], n_clusters=5, out=out)
            session.result()
            steps = {
                "rename": partial(session.rename, 0, "mine"),
                "merge": partial(session.merge, [1, 2]),
                "move": partial(session.move, range(10), 3),
                "split": partial(session.split, 1),
                "undo": session.undo,
                "result": session.result,
            }
            print(
                f"{n_rows:,} rows:",
                ", ".join(f"{name} {seconds(step):.2f} s" for name, step in steps.items()),
            )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name in sys.argv[1:] or ("levels", "answers", "time"):
        {"levels": levels, "answers": answers, "time": time}[name]()
