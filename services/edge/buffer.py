"""The SQLite file that holds what is not acknowledged yet."""

import json
import os
import sqlite3
import threading
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

_VERSION = 1
_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS entry (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    captured_at REAL NOT NULL,
    is_line INTEGER NOT NULL,
    body BLOB NOT NULL,
    query TEXT NOT NULL,
    headers TEXT NOT NULL
);
PRAGMA user_version = {_VERSION};
"""
_BATCH_LINES = 500
_BATCH_BYTES = 256 * 1024


class BufferFull(Exception):
    """Nothing was stored, and nothing older was dropped to make room."""


@dataclass(frozen=True, slots=True)
class Request:
    """A body, with what came beside it and bears on its meaning."""

    body: bytes
    query: str = ""
    headers: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Batch:
    """The oldest entries, up to `last`: several lines as JSON Lines, or one other request."""

    last: int
    request: Request


class Buffer:
    def __init__(self, path: Path, most_bytes: int) -> None:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        if not path.exists():
            os.close(os.open(path, os.O_CREAT, 0o600))
        self._lock = threading.Lock()
        self._db = sqlite3.connect(path, timeout=30, check_same_thread=False)
        if self._one("PRAGMA user_version") > _VERSION:
            raise ValueError(f"{path} was written by a newer release")
        self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;" + _SCHEMA)
        self._db.execute(f"PRAGMA max_page_count = {most_bytes // self._one('PRAGMA page_size')}")

    def _one(self, query: str) -> int:
        return int(self._db.execute(query).fetchone()[0])

    def add(self, entries: Iterable[tuple[float, bool, Request]]) -> None:
        """All or none, and on disk when this returns."""
        rows = [(at, line, it.body, it.query, json.dumps(it.headers)) for at, line, it in entries]
        try:
            with self._lock, self._db:
                self._db.executemany("INSERT INTO entry VALUES (NULL, ?, ?, ?, ?, ?)", rows)
        except sqlite3.OperationalError as error:
            raise BufferFull(f"the buffer cannot take more: {error}") from error

    def oldest(self) -> Batch | None:
        with self._lock:
            rows = self._db.execute(
                "SELECT id, is_line, body, query, headers FROM entry ORDER BY id"
            )
            with closing(rows):
                last, size, lines = 0, 0, list[bytes]()
                for number, is_line, body, query, headers in rows:
                    if not is_line and not lines:
                        return Batch(number, Request(body, query, json.loads(headers)))
                    if not is_line or len(lines) >= _BATCH_LINES or size >= _BATCH_BYTES:
                        break
                    last, size = number, size + len(body)
                    lines.append(body)
        return Batch(last, Request(b"\n".join(lines))) if lines else None

    def acknowledge(self, batch: Batch) -> None:
        with self._lock, self._db:
            self._db.execute("DELETE FROM entry WHERE id <= ?", (batch.last,))

    def waiting(self) -> tuple[int, float | None]:
        """How many entries there are, and when the oldest was captured."""
        query = """SELECT coalesce((SELECT max(id) FROM entry) - id + 1, 0), captured_at
            FROM entry ORDER BY id LIMIT 1"""
        with self._lock:
            row = self._db.execute(query).fetchone()
        return (row[0], row[1]) if row else (0, None)

    def close(self) -> None:
        self._db.close()
