"""HTTP for one visit. Every address starts with a random token, and only this machine's names are served."""

import json
import re
import secrets
import socketserver
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib.resources import files
from typing import Any

from dcluster.errors import InputError, RunError

Routes = Mapping[str, Callable[[dict[str, Any]], Any]]
"""By name, what answers a POST. Both ways the body is JSON."""

_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")  # any port, as a tunnel may change it
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_MOST_BYTES, _MOST_DISCARDED = 2**17, 2**28
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@contextmanager
def serving(routes: Routes, port: int) -> Iterator[str]:
    """Serve on other threads, and give the page's address. At the end, replies under way are completed."""
    try:
        server = _Server(routes, port)
    except OSError as error:
        raise InputError(
            f"Cannot listen on port {port}: {error.strerror}. Give another --port, or none."
        ) from None
    with server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}/{server.token}/"
        finally:
            server.shutdown()
            with server.changed:
                server.changed.wait_for(lambda: not server.n_busy, timeout=5)


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 64

    def __init__(self, routes: Routes, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.routes, self.token = routes, secrets.token_urlsafe(24)
        self.assets = {
            each.name: each.read_bytes() for each in files(__package__).joinpath("static").iterdir()
        }
        self.changed, self.n_busy = threading.Condition(), 0

    @contextmanager
    def busy(self) -> Iterator[None]:
        with self.changed:
            self.n_busy += 1
        try:
            yield
        finally:
            with self.changed:
                self.n_busy -= 1
                self.changed.notify_all()


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 60

    def do_GET(self) -> None:
        if (name := self._name()) is None:
            return
        if (name := name or "index.html") not in self.server.assets:
            return self._refuse(HTTPStatus.NOT_FOUND, "There is no such file.")
        self._send(HTTPStatus.OK, _TYPES[name.rpartition(".")[2]], self.server.assets[name])

    def do_POST(self) -> None:
        if (name := self._name()) is None:
            return
        if name not in self.server.routes:
            return self._refuse(HTTPStatus.NOT_FOUND, "There is no such request.")
        with self.server.busy():
            try:
                reply = json.dumps(self.server.routes[name](self._body()), allow_nan=False)
            except (InputError, RunError) as error:
                return self._refuse(
                    HTTPStatus.BAD_REQUEST if isinstance(error, InputError) else HTTPStatus.CONFLICT,
                    str(error),
                )
            except Exception as error:
                traceback.print_exc()
                return self._refuse(HTTPStatus.INTERNAL_SERVER_ERROR, f"{type(error).__name__}: {error}")
            self._send(HTTPStatus.OK, "application/json", reply.encode())

    def log_message(self, format: str, *args: Any) -> None:
        """The terminal is for the person, and addresses hold the token."""

    def _name(self) -> str | None:
        """What is asked for, or None if the request was refused."""
        host, (token, slash, name) = self.headers.get("Host", ""), self.path.removeprefix("/").partition("/")
        if not _HOST.fullmatch(host) or self.headers.get("Origin", f"http://{host}") != f"http://{host}":
            self._refuse(HTTPStatus.FORBIDDEN, "This page is served only to itself, on localhost.")
        elif not (slash and secrets.compare_digest(token.encode(), self.server.token.encode())):
            self._refuse(HTTPStatus.FORBIDDEN, "Open the whole address that dcluster ask printed.")
        else:
            return name.partition("?")[0]
        return None

    def _body(self) -> dict[str, Any]:
        with suppress(ValueError, RecursionError, OSError):
            size = int(self.headers.get("Content-Length", ""))
            if 0 <= size <= _MOST_BYTES and isinstance(body := json.loads(self.rfile.read(size)), dict):
                return body
            if size > _MOST_BYTES:  # a client that is still sending would get a broken pipe, and no reply
                for start in range(0, min(size, _MOST_DISCARDED), _MOST_BYTES):
                    self.rfile.read(min(_MOST_BYTES, size - start))
        raise InputError(f"A request is a JSON object of at most {_MOST_BYTES:,} bytes.")

    def _refuse(self, status: HTTPStatus, message: str) -> None:
        self._send(status, "text/plain", message.encode(errors="replace"))

    def _send(self, status: HTTPStatus, kind: str, content: bytes) -> None:
        with suppress(ConnectionError):  # the tab was closed
            self.send_response(status)
            for name, value in _HEADERS.items():
                self.send_header(name, value)
            self.send_header("Content-Type", f"{kind}; charset=utf-8")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)
