"""Whole visits in Chromium."""

import numpy as np
import pandas as pd
import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select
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
            page.until(lambda: page.texts("#others button"))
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
            assert (page.text("dialog h2"), client.process.poll()) == ("Finish?", None)
            page.type(Keys.ENTER)
            page.until(lambda: "Your 3 clusters are written" in page.text("#done"))
            assert client.process.wait(60) == 0

    assert ari(y, pd.read_csv(tmp_path / "out/labels.csv").cluster) == 1
    done = runs.dcluster(
        "select", command[0], "--constraints", tmp_path / "out/answers.csv", "--out", tmp_path / "again"
    )
    assert done.returncode == 0, done.stderr
    assert ari(y, pd.read_csv(tmp_path / "again/labels.csv").cluster) == 1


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
        page.until(lambda: page.text("#found .pager") == "1 row found")
        assert page.text("#found .cluster") == "Delivery"
        tab_to(page, "149")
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


def find(page, selector):
    page.until(lambda: page.texts(selector))
    return page.browser.find_element("css selector", selector)


def press(page, name):
    """Click the button of that name or label."""
    page.until(
        lambda: (
            page.texts(selector := f'[name="{name}"]:enabled, [aria-label="{name}"]:enabled')
            and find(page, selector)
        )
    ).click()


def accept(page):
    find(page, "dialog:last-of-type .primary:enabled").click()
    page.until(lambda: not page.texts("dialog"))
    page.settle()


def test_clusters_are_edited_read_and_found_again_at_the_next_visit(tmp_path):
    centres = [[0, 0], [0, 7], [40, 0], [0, 40], [40, 40]]
    X, y = make_blobs([40, 40, 50, 60, 70], centers=centres, shuffle=False, random_state=0)
    pd.DataFrame(X.round(2), columns=["x", "y"]).to_csv(tmp_path / "data.csv", index=False)
    command = tmp_path / "data.csv", "--n-clusters", 4, "--out", tmp_path / "out"
    with chromium() as page:
        with asking(*command) as client:
            page.open(client.address)
            page.settle()
            press(page, "Rename 1")
            page.type("Ea")
            client("answer", rows=[0, 1], value=True)  # the map is redrawn under the dialog
            page.until(lambda: page.text("#count").startswith("1 "))
            page.type("st")
            accept(page)
            press(page, "Rename 2")
            page.type("EAST", Keys.ENTER)
            assert "into “East”?" in page.text("dialog:last-of-type h2")
            accept(page)
            assert "110 rows" in page.text(".card")
            page.type("z")
            assert "Undid the edit: Merged “East” and" in page.text("#notice")
            page.settle()

            press(page, "Split 0")
            page.until(lambda: page.text("dialog .parts").count("40 rows") == 2)
            assert len(page.texts(".card")) == 4
            accept(page)
            press(page, "Rows East")
            page.until(lambda: page.text("dialog .pager b") == "1 to 30 of 50 rows")
            find(page, "dialog tbody input").click()
            moved = [int(page.texts("dialog tbody button")[0])]
            press(page, "Next")
            page.until(lambda: page.text("dialog .pager b").startswith("31"))
            find(page, "dialog tbody input").click()
            moved.append(int(page.texts("dialog tbody button")[0]))
            Select(find(page, "dialog .mover select")).select_by_value("3")
            press(page, "move")
            page.until(lambda: page.text("dialog .pager b").endswith("of 48 rows"))
            page.type(Keys.ESCAPE)

            page.type("/", "east")
            page.until(lambda: page.text("#found .pager b") == "1 to 30 of 48 rows found")
            page.type(Keys.ESCAPE)
            assert not find(page, "#found").is_displayed()
            for row in range(80, 130, 10):
                client("answer", rows=[moved[0], row + (row == moved[0])], value=True)
            page.until(lambda: "which stays: Moved 2 rows" in page.text("#objection"))
            page.until(lambda: "not followed" in page.text("#history"))
            page.settle()
            cards, edits = page.texts(".card"), page.texts("#edits li")
            assert (len(edits), page.errors()) == (3, [])

        with asking(*command) as client:
            page.open(client.address)
            page.settle()
            assert (page.texts(".card"), page.texts("#edits li")) == (cards, edits)
            find(page, "#afresh").click()
            page.until(lambda: len(page.texts(".card")) == 4)
            page.type("z")
            page.until(lambda: page.texts(".card") == cards)
            client("finish")
    labels = pd.read_csv(tmp_path / "out/labels.csv")
    y[moved] = 4
    assert (ari(y, labels.cluster), (labels.cluster_name == "East").sum()) == (1, 48)


def test_many_clusters_are_filtered_folded_and_left_for_a_coarser_level(tmp_path):
    grid = np.array([(i, j) for i in range(5) for j in range(5)])
    X, y = make_blobs(
        1500, centers=np.vstack([12 * grid + 200 * each for each in grid[[0, 1, 5, 6]]]), random_state=0
    )
    pd.DataFrame(X.round(2), columns=["x", "y"]).to_csv(tmp_path / "data.csv", index=False)
    with (
        chromium() as page,
        asking(tmp_path / "data.csv", "--n-clusters", 100, "--out", tmp_path / "out") as client,
    ):
        page.open(client.address)
        client.picture()
        client("edit", action="rename", cluster=7, name="Seventh")
        page.until(lambda: page.texts("#edits li"))
        page.settle()
        page.until(lambda: page.texts("#levels button:enabled"))
        Select(find(page, "#fold")).select_by_visible_text("In 4 themes")
        assert [text.endswith("25 clusters, 375 rows") for text in page.texts("#cards summary")] == [True] * 4
        find(page, "#filter").send_keys("seventh")
        assert page.texts(".card h2") == ["Seventh"]
        press(page, "Level of 4 clusters")
        accept(page)
        assert (len(page.texts(".card")), page.errors()) == (4, [])
        client("finish")
    assert ari(y // 25, pd.read_csv(tmp_path / "out/labels.csv").cluster) == 1


def test_no_question_is_answered_unseen_and_many_tabs_stay_in_step(tmp_path):
    X, _ = make_blobs(150, 3, centers=3, random_state=1)
    pd.DataFrame(X.round(2), columns=[*"abc"]).to_csv(tmp_path / "data.csv", index=False)
    with chromium() as page, asking(tmp_path / "data.csv", "--out", tmp_path / "out") as client:
        page.open(client.address)
        page.settle()
        page.type(Keys.TAB)
        assert page.browser.switch_to.active_element.text == "Compare pairs"

        def send(kind, **event):
            page.browser.execute_cdp_cmd(f"Input.dispatch{kind}Event", event)
            page.until(lambda: not page.texts("body[aria-busy=true]"))

        for count in (1, 2):  # a slow double click, whose first answer is saved in between
            at = {"button": "left", "clickCount": count} | {
                k: v + 9 for k, v in find(page, "[name=y]").location.items()
            }
            send("Mouse", type="mousePressed", **at)
            send("Mouse", type="mouseReleased", **at)
        tab_to(page, find(page, "[name=n]").get_property("innerText"))
        for is_repeat in (False, True, True):
            send(
                "Key", type="keyDown", key="Enter", text="\r", windowsVirtualKeyCode=13, autoRepeat=is_repeat
            )
        page.browser.execute_script(
            "for (const key of 'yzmy') "
            "document.body.dispatchEvent(new KeyboardEvent('keydown', {key, bubbles: true}))"
        )
        page.type("")
        assert page.texts("#history b") == ["Same", "Different", "Same"]
        assert page.text("#prompt") == "Which group is this row in?"  # that key answers nothing, so it works
        page.type("m")

        page.until(lambda: page.text("#trend"))
        find(page, "#history button").click()
        page.until(lambda: "A new answer replaces that" in page.text("#remark"))
        first = page.browser.current_window_handle
        for _ in range(7):
            page.browser.switch_to.new_window("tab")
            page.open(client.address)
        page.type("u")
        last = page.browser.current_window_handle
        page.browser.switch_to.window(first)
        page.until(lambda: page.text("#count").startswith("4 "))
        assert "A new answer replaces that" in page.text("#remark")

        names = [f"Detached family houses with a garden, of kind {number}" for number in range(9)]
        for row, name in enumerate(names):
            client("answer", rows=[row], value=name)
        page.type(Keys.ESCAPE, "m")
        page.until(lambda: page.texts("#replies .group span") == names)
        is_cut = (
            "return [...document.querySelectorAll('#replies span')].some(e => e.scrollWidth > e.clientWidth)"
        )
        assert not page.browser.execute_script(is_cut)
        find(page, "#finish").click()
        find(page, "dialog .primary").click()
        assert client.process.wait(60) == 0
        page.browser.switch_to.window(last)
        page.until(lambda: "clusters are written" in page.text("#done"))
