"""The HTTP server of a listening test, which only a browser on this machine can reach."""

import errno
import json
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from typing import Any

from icefall_ext.listening.booth import Booth, Closed, Outdated
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError

LOOPBACK = "127.0.0.1"
LARGEST_REQUEST = 1000  # bytes
JSON, WAV = "application/json", "audio/wav"
PAGE = {
    "/": ("index.html", "text/html; charset=utf-8"),
    "/test.css": ("test.css", "text/css; charset=utf-8"),
    "/test.js": ("test.js", "text/javascript; charset=utf-8"),
}
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
Reply = tuple[HTTPStatus, str, bytes]


class Server(ThreadingHTTPServer):
    booth: Booth

    def __init__(self, port: int) -> None:
        try:
            super().__init__((LOOPBACK, port), _Handler)
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                raise UserError(f"port {port} is in use. Give another --port.") from None
            raise
        self.url = f"http://{LOOPBACK}:{self.server_port}/"
        # A browser leaves HTTP's own port out.
        suffix = "" if self.server_port == 80 else f":{self.server_port}"
        self.hosts = [LOOPBACK + suffix, "localhost" + suffix]


def _json(value: object) -> Reply:
    return HTTPStatus.OK, JSON, json.dumps(value).encode()


def _refusal(status: HTTPStatus) -> Reply:
    return status, "text/plain", status.phrase.encode()


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 30

    def do_GET(self) -> None:
        try:
            reply = self._reply()
        except Outdated:
            reply = _refusal(HTTPStatus.CONFLICT)
        except Closed:
            reply = _refusal(HTTPStatus.SERVICE_UNAVAILABLE)
        except ValueError:
            reply = _refusal(HTTPStatus.BAD_REQUEST)
        except (OSError, UserError) as error:
            # The cause may name the stimulus, so only the experimenter reads it.
            console.warn(str(error))
            reply = _refusal(HTTPStatus.INTERNAL_SERVER_ERROR)
        status, kind, body = reply
        self.send_response(status)
        for name, value in {**HEADERS, "Content-Type": kind, "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def _reply(self) -> Reply:
        booth, host = self.server.booth, self.headers["Host"]
        if host not in self.server.hosts or self.headers["Origin"] not in (None, f"http://{host}"):
            return _refusal(HTTPStatus.FORBIDDEN)
        match self.command, self.path:
            case "GET", path if path in PAGE:
                name, kind = PAGE[path]
                return HTTPStatus.OK, kind, (files(__package__) / "page" / name).read_bytes()
            case "GET", "/state":
                return _json(booth.view())
            case "GET", "/calibration":
                return HTTPStatus.OK, WAV, booth.calibration()
            case "POST", "/play":
                return HTTPStatus.OK, WAV, booth.play(*map(self._body().get, ("ticket", "page")))
            case "POST", "/respond":
                return _json(booth.respond(*map(self._body().get, ("ticket", "choice", "seconds"))))
        return _refusal(HTTPStatus.NOT_FOUND)

    def _body(self) -> dict[str, Any]:
        length = int(self.headers.get("Content-Length", 0))
        if self.headers.get_content_type() != JSON or not 0 < length <= LARGEST_REQUEST:
            raise ValueError("not a small JSON request")
        body = json.loads(self.rfile.read(length))
        if not isinstance(body, dict):
            raise ValueError("not a JSON object")
        return body

    def handle(self) -> None:
        with suppress(ConnectionError):  # a closed tab
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing, as requests are not worth a line each."""
