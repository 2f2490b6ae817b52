"""Where `arrivals edge` gets its data: standard input, a folder, and a relay on loopback."""

import json
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BufferedReader
from pathlib import Path

from arrivals.services.edge.buffer import BufferFull
from arrivals.services.edge.collector import LARGEST_BODY, Collector, log

_SETTLE_SECONDS = 2
_UNFINISHED = (".tmp", ".part", ".partial", ".crdownload")


def _native(body: bytes) -> list[dict[str, object]] | None:
    """The records, if the body is one native record or an array of them."""
    try:
        found = json.loads(body.decode("utf-8-sig"))
    except (ValueError, RecursionError):
        return None
    records = found if isinstance(found, list) else [found]
    ours = all(
        isinstance(each, dict) and ("metric" in each or "deleted" in each) for each in records
    )
    return records if records and ours else None


def store(collector: Collector, bodies: list[bytes], raw: bool) -> None:
    """What is not native goes on unchanged, for the server to judge."""
    found = [None if raw else _native(body) for body in bodies]
    if all(found):
        collector.add(*(record for records in found for record in records or ()))
        bodies.clear()
    while bodies:
        records = found.pop(0)
        collector.add(*records) if records else collector.add_body(bodies[0])
        bodies.pop(0)


def _patiently(attempt: Callable[[], None]) -> None:
    """Waiting passes the pressure back to the producer, which is better than dropping its data."""
    while True:
        try:
            return attempt()
        except BufferFull as error:
            log.error("%s; taking no more input until there is room", error)
            time.sleep(2)


def read_lines(collector: Collector, source: BufferedReader, raw: bool) -> None:
    """Whatever lines are ready share a transaction, so a fast producer is not held to the disk."""
    rest = b""
    while block := source.read1(64 * 1024):
        *lines, rest = (rest + block).split(b"\n")
        bodies = [line for line in lines if line.strip()]
        _patiently(lambda bodies=bodies: store(collector, bodies, raw))  # type: ignore[misc]
        if len(rest) > LARGEST_BODY:
            raise ValueError(f"a line is over {LARGEST_BODY >> 20} MB")
    _patiently(lambda: store(collector, [rest] if rest.strip() else [], raw))


def take_files(collector: Collector, folder: Path, *, now: float) -> None:
    """Buffer each file that is at rest as it is, and then move it to `taken/`."""
    files = [
        (each.stat().st_mtime, each)
        for each in folder.iterdir()
        if each.is_file() and not each.name.startswith(".") and not each.name.endswith(_UNFINISHED)
    ]
    for changed, path in sorted(files):
        if abs(now - changed) < _SETTLE_SECONDS:
            continue
        place = "taken" if path.stat().st_size <= LARGEST_BODY else "too-large"
        if place == "taken":
            collector.add_body(path.read_bytes())
        else:
            log.error("%s is over %d MB; use arrivals import", path.name, LARGEST_BODY >> 20)
        if path.stat().st_mtime == changed:  # else it is taken again once it is whole
            (folder / place).mkdir(exist_ok=True)
            target = folder / place / path.name
            path.rename(
                target.with_name(f"{time.time_ns()}-{path.name}") if target.exists() else target
            )


def relay(collector: Collector, port: int, raw: bool, reply: bytes) -> ThreadingHTTPServer:
    class Relay(BaseHTTPRequestHandler):
        timeout = 60

        def do_POST(self) -> None:
            length = self.headers.get("Content-Length", "")
            if "Origin" in self.headers:  # any web page could otherwise post to loopback
                return self._answer(403, b'{"error":"not for browsers"}')
            if not length.isdigit() or int(length) > LARGEST_BODY:
                return self._answer(
                    413 if length.isdigit() else 411, b'{"error":"give a length of at most 64 MB"}'
                )
            body = self.rfile.read(int(length))
            try:
                if len(body) == int(length):
                    store(collector, [body], raw)
                    self._answer(200, reply)
            except BufferFull as error:
                log.error("%s; answering 503", error)
                self._answer(503, b'{"error":"the buffer is full"}')
            return None

        def _answer(self, status: int, body: bytes) -> None:
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            """A request line may hold coordinates."""

    return ThreadingHTTPServer(("127.0.0.1", port), Relay)
