"""JSON messages that users may subscribe to."""

from datetime import datetime

from msgspec import Struct


class DeadLetter(Struct, tag="dead_letter.1"):
    """Rejected input. `payload` is redacted and cut to 256 KB; LOG holds the original."""

    id: str
    feed: str
    delivery: str
    log_position: int
    reason: str
    detail: str
    record: int | None
    field: str | None
    count: int
    received_at: datetime
    parser_version: str
    sha256: str
    payload: str
    truncated: bool


class Refused(Struct, tag="refused.1"):
    """Someone tried to write this feed with a wrong token. Sent at most once a second."""

    feed: str
    at: datetime


class Committed(Struct, tag="committed.1"):
    """Rows changed. `cursors` gives each feed's newest change number."""

    cursors: dict[str, int]
