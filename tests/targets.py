"""Third parties, simulated as HTTP servers on loopback."""

import json
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: object
    body: bytes

    @property
    def form(self):
        return dict(parse_qsl(self.body.decode()))


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def handle_error(self, request, client_address):
        """A client that is killed mid-request is part of several tests."""


@contextmanager
def serving(answer):
    """Yields the base URL. `answer` takes a Request and gives a status, a body, maybe headers."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            sent = self.rfile.read(int(self.headers.get("content-length", 0)))
            request = Request(
                self.command, url.path, dict(parse_qsl(url.query)), self.headers, sent
            )
            status, body, *headers = answer(request)
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | dict(*headers)).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with _Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Inbox:
    """An alert target, and a place to ping. While `broken`, it answers 500."""

    def __init__(self):
        self.alerts, self.pings, self.refused, self.broken = [], [], 0, False
        self.times = []

    def answer(self, request):
        if self.broken:
            self.refused += 1
            return 500, b""
        if request.method == "GET":
            self.pings.append(request.path)
        else:
            self.times.append(time.monotonic())
            self.alerts.append(json.loads(request.body))
        return 200, b""

    @property
    def route(self):
        return self.url.replace("http", "json") + "/secret-path"

    def titles(self):
        return [each["title"] for each in self.alerts]
