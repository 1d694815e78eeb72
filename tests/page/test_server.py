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
def visiting(folder, *, may_fit=None, table=None):
    """With `may_fit`, the fits wait for that event."""
    (pd.DataFrame(X, columns=["x", "y"]) if table is None else table).to_csv(folder / "data.csv", index=False)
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


def test_each_edit_does_just_what_it_names_and_is_no_answer(tmp_path):
    with visiting(tmp_path) as client:

        def edit(action, **how):
            client("edit", action=action, seen=client.picture()["version"], **how)
            return labels(client.picture())

        def undo():
            return client("undo", version=client("question")["version"])["done"]

        first = client.picture(lambda picture: picture["levels"])
        before, other = labels(first), client("alternatives")["alternatives"][0]
        assert edit("take", rank=other["rank"]).tolist() == other["labels"]
        assert client.post("edit", action="split", cluster=0, seen=first["version"]).status_code == 409
        assert undo().startswith("Undid the edit: Took the clustering")
        assert edit("level", level=len(first["levels"]) - 1).tolist() == first["levels"][-1]["labels"]
        undo()

        own, into = int(before[0]), int(before[Y[0] != Y][0])
        assert edit("rename", cluster=own, name=" =mine ").tolist() == before.tolist()
        assert client.post("edit", action="rename", cluster=into, name="=MINE").status_code == 400
        seen = client("edit", action="move", rows=[1], cluster=into)["version"]
        undo()
        assert client("edit", action="move", rows=[2], cluster=into)["version"] != seen
        undo()
        assert np.flatnonzero(edit("move", rows=[0], cluster=into) != before).tolist() == [0]
        undo()
        assert (
            edit("merge", cluster=own, into=into).tolist() == np.where(before == own, into, before).tolist()
        )
        undo()
        parts = client("parts", cluster=own, n_clusters=2)
        assert labels(client.picture()).tolist() == before.tolist()
        assert edit("split", cluster=own, n_clusters=2).tolist() == parts["labels"]
        asking = client("question")
        assert (asking["n_answers"], len(asking["edits"]), client.picture()["confidence"]) == (
            0,
            2,
            first["confidence"],
        )
        cards = client.picture()["cards"]
    written = pd.read_csv(tmp_path / "out/labels.csv")
    assert written.cluster.tolist() == parts["labels"]
    assert {*written.cluster_name} == {card["name"].replace("=", "'=") for card in cards}
    with visiting(tmp_path) as client:
        assert client.picture()["cards"] == cards


def test_the_panel_counts_what_it_lists_marks_broken_answers_and_keeps_its_keys(tmp_path):
    with visiting(tmp_path) as client:
        rows = [int(np.flatnonzero(group == Y)[0]) for group in range(3)]
        for row, name in zip(rows, "abc", strict=True):
            client("answer", rows=[row], value=name, mode="rows")
        asking = client("answer", rows=rows[:1], value="C", mode="rows")
        assert asking["question"]["numbered"] == [[2, "b"], [3, "c"]]
        assert asking["n_answers"] == len(asking["history"]) == 3
        asking = client("undo", version=asking["version"], mode="rows")
        assert asking["done"] == f"Undid the answer “c” for row {rows[0]}."
        assert asking["question"]["numbered"] == [[1, "a"], [2, "b"], [3, "c"]]
        client("edit", action="move", rows=rows[:1], cluster=client.picture()["labels"][rows[1]])
        assert client.picture()["broken"] == [rows[:1]]

        saved = (path := tmp_path / "out/answers.csv").read_bytes()
        path.write_bytes(saved + b"5,6,must-link,\n")
        refused = client.post("finish")
        assert (refused.status_code, "changed by another program" in refused.text) == (409, True)
        assert not (tmp_path / "out/labels.csv").exists()
        path.write_bytes(saved)


def test_rows_are_read_in_pages_with_the_columns_that_name_their_cluster(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 14))).add_prefix("noise")
    table = table.assign(
        same=1, code=[f"k{i // 2}x{i}" for i in range(120)], x=X[:, 0], y=X[:, 1], u=X[:, 0], v=X[:, 1]
    )
    with visiting(tmp_path, table=table) as client:
        card = (picture := client.picture())["cards"][0]
        members = np.flatnonzero(labels(picture) == card["cluster"]).tolist()
        found = {}
        for order in ("typical", "doubtful"):
            pages = [
                client("members", cluster=card["cluster"], order=order, page=i)
                for i in range(-(-len(members) // 30))
            ]
            found[order] = [line["row"] for page in pages for line in page["lines"]]
            assert sorted(found[order]) == members
        assert found["typical"][0] == card["typical"][0]["row"] != found["doubtful"][0]
        for columns in (pages[0]["columns"], client("rows", rows=members[:1])["columns"]):
            names = [column["name"] for column in columns]
            assert names[:2] == [label for label, *_ in card["marks"][:2]]
            assert not {"same", "code"} & {*names}

        client("edit", action="rename", cluster=card["cluster"], name="Regulars")
        client.picture()
        hits = client("search", words="regul", page=1)
        assert (hits["count"], [line["row"] for line in hits["lines"]]) == (len(members), members[30:60])
        [line] = client("search", words="K7X15")["lines"]
        assert (line["row"], line["cluster"], line["cells"][0]) == (15, picture["labels"][15], "k7x15")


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
        assert client.post("answer", rows=[0], value="x" * 2**25).status_code == 400
        assert client("question")["n_answers"] == 0
        assert not (tmp_path / "out/answers.csv").exists()
