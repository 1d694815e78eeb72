"""The page's requests, to a real server on loopback."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
from sklearn.datasets import make_blobs

from dcluster.cli.choosing import SelectFlags, opened
from dcluster.measures.external import ari
from dcluster.page.routes import Replies
from dcluster.page.server import serving
from dcluster.page.visit import Visit
from tests.page.visits import Client
from tests.support import small

X, Y = make_blobs(120, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)


@contextmanager
def visiting(folder, *, may_fit=None):
    """With `may_fit`, the fits wait for that event."""
    pd.DataFrame(X, columns=["x", "y"]).to_csv(folder / "data.csv", index=False)
    with opened(
        str(folder / "data.csv"),
        SelectFlags(out=str(folder / "out"), candidates=str(small.FILE), default_pool=False),
        {},
        {},
    ) as session:
        yield from _visit(Visit(session), may_fit)


def _visit(visit, may_fit):
    def run_when_allowed():
        assert not may_fit or may_fit.wait(60), "The test never let the fits begin."
        visit.run()

    with serving(Replies(visit).routes(), 0) as address, ThreadPoolExecutor(1) as thread:
        running = thread.submit(run_when_allowed)
        try:
            yield Client(address)
        finally:
            may_fit and may_fit.set()
            visit.finish()
            running.result()


def labels(picture):
    return np.array(picture["labels"])


def test_answers_are_on_disk_at_once_never_doubled_and_finish_gives_what_select_does(tmp_path):
    saved = partial(pd.read_csv, tmp_path / "out/answers.csv")
    with visiting(tmp_path, may_fit=(may_fit := threading.Event())) as client:
        asking = client("question")
        for number in range(1, 9):
            a, b = rows = asking["question"]["rows"]
            answer = partial(client, "answer", rows=rows, value=bool(Y[a] == Y[b]), version=asking["version"])
            with ThreadPoolExecutor(3) as tabs:
                asking, *others = [each.result() for each in [tabs.submit(answer) for _ in range(3)]]
            assert others == [asking, asking]
            assert len(saved()) == asking["n_answers"] == number
        assert client("picture")["picture"] is None
        may_fit.set()
        assert ari(Y, labels(client.picture())) == 1
        assert client("question")["question"]["rows"] == asking["question"]["rows"]

        assert client("undo", version=asking["version"])["question"]["rows"] == rows
        assert client.post("undo", version=asking["version"]).status_code == 409
        assert len(saved()) == 7
        assert client("finish")["n_clusters"] == 3
        assert client.post("answer", rows=[0, 1], value=True).status_code == 409
    pairs = {link.replace("-", "_"): each[["a", "b"]] for link, each in saved().groupby("link")}
    assert (
        pd.read_csv(tmp_path / "out/labels.csv").cluster.tolist() == small.select(X, **pairs).labels.tolist()
    )


def test_each_edit_of_a_card_is_one_step_of_answers_that_the_result_follows(tmp_path):
    with visiting(tmp_path) as client:

        def edit(action, **how):
            client("edit", action=action, picture=client.picture()["number"], **how)
            return client.picture()

        def undo():
            client("undo", version=client("question")["version"])

        first = client.picture(lambda picture: picture["alternatives"])
        other = first["alternatives"][0]
        assert ari(np.array(other["labels"]), labels(edit("take", rank=other["rank"]))) > 0.9
        assert client.post("edit", action="split", cluster=0, picture=first["number"]).status_code == 409
        undo()

        before = labels(client.picture())
        renamed = edit("rename", cluster=int(before[0]), name=" =mine ")
        assert labels(renamed).tolist() == before.tolist()
        assert {card["cluster"]: card["name"] for card in renamed["cards"]}[before[0]] == "=mine"

        own, into = int(before[0]), int(before[Y[0] != Y][0])
        assert np.flatnonzero(labels(edit("move", rows=[0], into=into)) != before).tolist() == [0]
        undo()
        assert ari(np.where(before == own, into, before), labels(edit("merge", cluster=own, into=into))) == 1
        undo()
        before = labels(client.picture())
        after, is_split = labels(edit("split", cluster=int(before[0]))), before == before[0]
        assert min(np.unique(after[is_split], return_counts=True)[1]) > 8
        assert (len({*after}), after[~is_split].tolist()) == (4, before[~is_split].tolist())
        assert client("question")["n_answers"] == 2
    assert {"'=mine (1)", "'=mine (2)"} < {*pd.read_csv(tmp_path / "out/labels.csv").cluster_name}


def test_only_the_page_itself_is_served_and_bad_requests_change_nothing(tmp_path):
    with visiting(tmp_path) as client:
        address = urlsplit(client.address)

        def get(path, **headers):
            connection = HTTPConnection(address.netloc)
            connection.request("GET", path, headers=headers)
            with connection.getresponse() as response:
                return response.status

        assert address.hostname == "127.0.0.1"
        assert get(address.path) == get(f"{address.path}page.js", Host="localhost:9000") == 200
        assert get("/") == get("/page.js") == get(f"{address.path[:-2]}/") == 403
        assert get(address.path, Host="example.org") == get(address.path, Host="localhost.example.org") == 403
        assert get(f"{address.path}../server.py") == 404
        for origin in ("http://example.org", "null", "http://127.0.0.1:1"):
            assert client.post("answer", {"Origin": origin}, rows=[0, 1], value=True).status_code == 403
        for rows, value in [
            ([0, 120], True),
            ([1, 1], True),
            ("01", True),
            ([0, 1], "y"),
            ([0], ""),
            ([0], "x" * 999),
        ]:
            assert client.post("answer", rows=rows, value=value).status_code == 400
        assert client("question")["n_answers"] == 0
        assert not (tmp_path / "out/answers.csv").exists()
