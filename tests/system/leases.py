"""Rivals for a lease on S3, of which one has a bad connection. As a script, it runs the scene it is given."""

import json
import os
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.parse import urlsplit

import s3fs

from dcluster.store import lock
from dcluster.store.folder import Folder


class Relay:
    """A way to the S3 server, on which the next upload after `stall` waits for `resume`."""

    def __init__(self):
        self.stall, self.stalled, self.resume = threading.Event(), threading.Event(), threading.Event()
        self._listener = socket.create_server(("127.0.0.1", 0))
        threading.Thread(target=self._accept, daemon=True).start()

    def folder(self, url):
        folder, endpoint = Folder(url), f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        folder.fs = s3fs.S3FileSystem(endpoint_url=endpoint, use_listings_cache=False)
        return folder

    def _accept(self):
        while True:
            near, _ = self._listener.accept()
            far = socket.create_connection(("127.0.0.1", urlsplit(os.environ["AWS_ENDPOINT_URL"]).port))
            for ends in ((near, far), (far, near)):
                threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, source, target):
        with suppress(OSError):
            while data := source.recv(2**16):
                if data.startswith(b"PUT ") and self.stall.is_set():
                    self.stall.clear()
                    self.stalled.set()
                    self.resume.wait()
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)


def attempt(folder):
    """The lease, or None if it is refused."""
    with suppress(lock.InUseError):
        (lease := lock.Lease(folder)).acquire()
        return lease


def race(url):
    """Three runs start together, and a fourth's claim arrives late: for a free lease, then a dead one."""
    lock.BEAT_SECONDS = 0.05
    for state in ("free", "dead"):
        relay, out = Relay(), f"{url}/{state}"
        if state == "dead":
            Folder(out).write(lock.LEASE, json.dumps({"token": "dead", "machine": "far"}).encode())
        relay.stall.set()
        with ThreadPoolExecutor(4) as pool:
            late = pool.submit(attempt, relay.folder(out))
            assert relay.stalled.wait(60)
            attempts = [*pool.map(attempt, [Folder(out) for _ in range(3)])]
            relay.resume.set()
            [winner] = filter(None, [*attempts, late.result()])
        winner.check()
        winner.release()


def stall(url):
    """A beat gets no answer at all, and meanwhile a rival starts."""
    relay = Relay()
    with lock.locked(relay.folder(url)) as lease:
        relay.stall.set()
        assert relay.stalled.wait(60)
        assert attempt(Folder(url)) is None
        lease.check()


if __name__ == "__main__":
    {"race": race, "stall": stall}[sys.argv[1]](f"s3://study/{sys.argv[1]}")
