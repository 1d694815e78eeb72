"""A real `dcluster ask`, and a real browser on its page."""

import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from typing import NamedTuple

import requests


class Client(NamedTuple):
    """Makes the page's requests."""

    address: str
    process: subprocess.Popen | None = None

    def post(self, route, headers=None, **body):
        with requests.Session() as session:
            session.trust_env = False
            return session.post(self.address + route, json=body, headers=headers, timeout=120)

    def __call__(self, route, **body):
        response = self.post(route, **body)
        assert response.ok, response.text
        return response.json()

    def picture(self, wanted=lambda picture: True):
        """The first one that is of the present answers, and is `wanted`."""
        for _ in range(2400):
            reply = self("picture")
            if (picture := reply["picture"]) and picture["is_current"] and wanted(picture):
                return picture
            assert not reply["trouble"]
            time.sleep(0.05)
        raise AssertionError(f"No such picture came. The last: {reply}")


@contextmanager
def asking(*arguments, cwd=None):
    """The command, once it has printed its address. It is killed at the end, unless it has finished."""
    command = [sys.executable, "-m", "dcluster", "ask", "--no-browser", *map(str, arguments)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, cwd=cwd
    ) as process:
        try:
            said = ""
            while not (found := re.search(r"Open (http://127\.0\.0\.1:\S+)\n", said)):
                said += (line := process.stderr.readline())
                assert line, said
            yield Client(found[1], process)
        finally:
            process.kill()


@contextmanager
def chromium():
    """With a page of 1280 x 720. It can resolve no host but this one."""
    from selenium import webdriver

    options, driver = webdriver.ChromeOptions(), shutil.which("chromedriver")
    assert driver, "This needs chromium and chromedriver on PATH."
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in (
        *("--headless", "--disable-gpu", "--disable-quic", "--disable-dev-shm-usage", "--no-proxy-server"),
        *("--disable-background-networking", "--disable-component-update"),
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        *["--no-sandbox"] * (os.geteuid() == 0),
    ):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        size = {"width": 1280, "height": 720, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        yield Page(browser)


class Page:
    """What a person sees, and their keyboard."""

    def __init__(self, browser):
        self.browser = browser

    def open(self, address):
        self.browser.get(address)
        self.until(lambda: self.text("#prompt"))

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(each => each.innerText)"
        return self.browser.execute_script(script, selector)

    def text(self, selector):
        return "\n".join(self.texts(selector))

    def until(self, condition):
        from selenium.webdriver.support.wait import WebDriverWait

        return WebDriverWait(self.browser, 60, 0.02).until(lambda _: condition())

    def type(self, *keys):
        """Press keys, and wait for the reply to any request that they make."""
        from selenium.webdriver import ActionChains

        ActionChains(self.browser, 0).send_keys(*keys).perform()
        self.until(lambda: not self.texts("body[aria-busy=true]"))

    def ids(self):
        """Those of the rows in the question."""
        return [*dict.fromkeys(re.findall(r"row (.+)", self.text("#question thead th, #question small")))]

    def settle(self):
        """Wait until the map is of the present answers."""
        self.until(lambda: "cluster" in (status := self.text("#status")) and "updating" not in status)

    def errors(self):
        return [entry["message"] for entry in self.browser.get_log("browser") if entry["level"] == "SEVERE"]
