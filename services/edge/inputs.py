"""Where `arrivals edge` gets its data: standard input, a folder, and a relay on loopback."""

import json
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BufferedReader
from pathlib import Path

from arrivals.services.edge.buffer import BufferFull
from arrivals.services.edge.collector import LARGEST_BODY, Collector, journal, stamped

_SETTLE_SECONDS = 2
_UNFINISHED = (".tmp", ".part", ".partial", ".crdownload")
_FORWARDED = (
    "Arrivals-Batch",
    "Arrivals-Backfill",
    "Arrivals-Declared-New",
    "automation-aggregation",
)
_LONGEST_QUERY = 16 * 1024


def _native(body: bytes) -> list[dict[str, object]] | None:
    """The records, if the body is one native record, an array of them, or JSON Lines."""
    for pieces in ([body], body.splitlines()):
        try:
            values = [json.loads(each.decode("utf-8-sig")) for each in pieces if each.strip()]
        except (ValueError, RecursionError):
            continue
        records = values[0] if len(values) == 1 and isinstance(values[0], list) else values
        ours = all(
            isinstance(each, dict) and {"metric", "deleted"} & set(map(str.lower, each))
            for each in records
        )
        return records if records and ours else None
    return None


def store(collector: Collector, bodies: list[bytes], raw: bool) -> None:
    """What is not native goes on unchanged, for the server to judge."""
    found = [None if raw else _native(body) for body in bodies]
    if all(found):
        collector.add_captures(records or () for records in found)
        bodies.clear()
    while bodies:
        records = found.pop(0)
        collector.add(*records) if records else collector.add_body(bodies[0])
        bodies.pop(0)


def _store_request(
    collector: Collector, body: bytes, query: str, headers: dict[str, str], raw: bool
) -> None:
    records = None if raw else _native(body)
    if records is None:
        collector.add_body(body, query, headers)
    elif headers:
        now = collector.capture_time()
        collector.add_body(b"\n".join(stamped(each, now) for each in records), "", headers)
    else:
        collector.add(*records)


def _patiently(attempt: Callable[[], None]) -> None:
    """Waiting passes the pressure back to the producer, which is better than dropping its data."""
    # Not stamina, here or in the collector: the edge keeps to the standard library, to stay small.
    while True:
        try:
            return attempt()
        except BufferFull as error:
            journal.error("%s; taking no more input until there is room", error)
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
        place = "taken"
        try:
            with path.open("rb") as file:
                collector.add_body(file.read(LARGEST_BODY + 1))
        except ValueError as error:
            place = "too-large"
            journal.error("%s: %s", path.name, error)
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
            # Any web page could otherwise send to loopback.
            if "Origin" in self.headers or "Sec-Fetch-Site" in self.headers:
                return self._refuse(403, "not for browsers")
            query = self.path.partition("?")[2]
            bodiless = query and "Transfer-Encoding" not in self.headers
            length = self.headers.get("Content-Length", "0" if bodiless else "")
            if not length.isdecimal():
                return self._refuse(411, "give a Content-Length")
            if int(length) > LARGEST_BODY or len(query) > _LONGEST_QUERY:
                return self._refuse(413, "a body may have 64 MB, and a query 16 KB")
            body = self.rfile.read(int(length))
            headers = {name: self.headers[name] for name in _FORWARDED if name in self.headers}
            try:
                if len(body) == int(length):
                    _store_request(collector, body, query, headers, raw)
                    self._answer(200, reply)
            except (BufferFull, ValueError) as error:  # apps drop their data on a 4xx
                journal.error("%s; answering 503", error)
                self._refuse(503, str(error))
            return None

        def do_GET(self) -> None:
            # A page that gives loopback another name sends neither of those headers.
            direct = self.headers.get("Host", "").rpartition(":")[0] in ("127.0.0.1", "localhost")
            is_data = raw and direct and "?" in self.path
            self.do_POST() if is_data else self._refuse(405, "use POST")

        def _refuse(self, status: int, message: str) -> None:
            self._answer(status, json.dumps({"error": message}).encode())

        def _answer(self, status: int, body: bytes) -> None:
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            """A request line may hold coordinates."""

    return ThreadingHTTPServer(("127.0.0.1", port), Relay)
