"""Whole visits in Chromium."""

import numpy as np
import pandas as pd
import pytest
from selenium.webdriver import ActionChains, Keys
from sklearn.datasets import make_blobs

from dcluster.measures.external import ari
from tests.page.visits import asking, chromium
from tests.support import runs

pytestmark = pytest.mark.system

MARKUP = "<img src=x onerror=document.title='ran'>"


def tab_to(page, label):
    script = "const focused = document.activeElement; return focused.ariaLabel ?? focused.innerText"
    for _ in range(300):
        if page.browser.execute_script(script) == label:
            return
        page.type(Keys.TAB)
    raise AssertionError(f"The keyboard does not reach {label!r}.")


def test_pairs_by_keyboard_outlast_a_reload_a_second_tab_and_a_kill(tmp_path):
    X, y = make_blobs(150, 3, centers=3, random_state=1)
    pd.DataFrame(X.round(2), columns=["a", MARKUP, "c"]).to_csv(tmp_path / "data.csv", index=False)
    command = tmp_path / "data.csv", "--out", tmp_path / "out"

    def answer(count):
        for _ in range(count):
            a, b = map(int, page.ids())
            page.type("y" if y[a] == y[b] else "n")

    with chromium() as page:
        with asking(*command) as client:
            page.open(client.address)
            assert MARKUP in page.text("#question")
            assert page.texts("tr.differs")
            page.until(lambda: page.texts("#alternatives button"))
            answer(5)
            asked = page.ids()
            page.type("u")
            assert page.ids() != asked
            page.type("z")
            page.open(client.address)
            assert (page.ids(), page.text("#count").lower()) == (asked, "5 answers, all saved")

            first = page.browser.current_window_handle
            page.browser.switch_to.new_window("tab")
            page.open(client.address)
            answer(4)
            page.browser.close()
            page.browser.switch_to.window(first)
            page.until(lambda: page.text("#count").startswith("9 "))
            assert page.errors() == []
        page.type("y")
        assert "The server does not answer" in page.text("#notice")

        with asking(*command) as client:
            page.open(client.address)
            assert len(page.texts("#history li")) == 9
            said = page.texts("#history b")[0]
            for key, expected in (("u", "Unsure"), ("y" if said == "Same" else "n", said)):
                tab_to(page, page.texts("#history button")[0])
                page.type(Keys.ENTER)
                page.until(lambda: "A new answer replaces that" in page.text("#remark"))
                page.type(key)
                assert page.texts("#history b")[0] == expected
            page.until(lambda: "answers moved" in page.text("#trend"))
            root = page.browser.execute_script(
                "const e = document.documentElement; return [e.scrollWidth, e.scrollHeight]"
            )
            assert (root, page.browser.title) == ([1280, 720], "data · dcluster")
            tab_to(page, "Finish")
            page.type(Keys.ENTER)
            page.until(lambda: "Your 3 clusters are written" in page.text("#done"))
            assert client.process.wait(60) == 0

    assert ari(y, pd.read_csv(tmp_path / "out/labels.csv").cluster) == 1
    done = runs.dcluster(
        "select", command[0], "--constraints", tmp_path / "out/answers.csv", "--out", tmp_path / "again"
    )
    assert done.returncode == 0, done.stderr
    for name in ("labels.csv", "model.dcluster"):
        assert (tmp_path / "again" / name).read_bytes() == (tmp_path / "out" / name).read_bytes()


def test_texts_are_named_searched_renamed_and_moved(tmp_path):
    rng = np.random.default_rng(0)
    topics = np.array(
        [["refund", "money", "charged"], ["password", "login", "locked"], ["parcel", "late", "courier"]]
    )
    y, names = np.arange(150) % 3, ["Billing", MARKUP, "Delivery"]
    texts = [
        f"{' '.join(rng.choice(topics[c], 30 + i % 20))} {MARKUP} the end of ticket{i}"
        for i, c in enumerate(y)
    ]
    pd.DataFrame({"text": texts}).to_csv(tmp_path / "data.csv", index=False)
    options = "--text", "text", "--text-model", "tfidf", "--out", tmp_path / "out"
    with chromium() as page, asking(tmp_path / "data.csv", *options) as client:
        page.open(client.address)
        page.settle()
        page.type("m")
        for _ in range(14):
            [row] = map(int, page.ids())
            assert texts[row] in page.text("#question")
            if (name := names[y[row]]) in (groups := page.texts("#replies .group span")):
                page.type(str(groups.index(name) + 1))
            else:
                count = page.text("#count")
                page.type("n", name, Keys.ENTER)
                page.until(lambda count=count: page.text("#count") != count)
        page.until(lambda: sorted(page.texts(".card h2")) == sorted(names))
        page.settle()

        tab_to(page, "Rename Billing")
        page.type(Keys.ENTER, "Money", Keys.ENTER)
        page.until(lambda: "Money" in page.texts(".card h2"))
        page.settle()
        page.type("/", "TICKET149")
        page.until(lambda: page.text("#found h3").lower() == "1 row found")
        tab_to(page, page.text("#found button"))
        page.type(Keys.ENTER)
        page.until(lambda: "It is in “Delivery”" in page.text("dialog"))
        page.type("Mon", Keys.TAB, Keys.ENTER)
        page.until(lambda: "51 rows" in page.text(".card"))

        places = np.array(client.picture()["places"])
        canvas, places = page.browser.find_element("id", "map"), places - (places.min(0) + places.max(0)) / 2
        x, up = places[0] * min(
            (np.array([canvas.size["width"], canvas.size["height"]]) / 2 - 22) / places.max(0)
        )
        page.until(
            lambda: (
                ActionChains(page.browser, 0).move_to_element_with_offset(canvas, x, -up).perform()
                or page.text("#tip")
            )
        )
        assert "Money" in page.text("#tip b")
        drawn = "return document.getElementById('map').toDataURL()"
        before = page.browser.execute_script(drawn)
        canvas.send_keys("+")
        assert page.browser.execute_script(drawn) != before
        assert (page.errors(), page.texts("img"), page.browser.title) == ([], [], "data · dcluster")
        client("finish")
    expected = [*np.array(["Money", *names[1:]])[y[:-1]], "Money"]
    assert pd.read_csv(tmp_path / "out/labels.csv").cluster_name.tolist() == expected
