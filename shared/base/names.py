"""Names that end up in subjects and keys, and the ids of deliveries."""

import hashlib
import os
import re
import time
from datetime import datetime
from functools import lru_cache

from arrivals.shared.base.errors import WrongUse, quoted
from arrivals.shared.base.timestamps import instant

_PART = r"[a-z0-9][a-z0-9_-]{0,63}"
PERSON = re.compile(_PART)
FEED = re.compile(rf"{_PART}\.{_PART}")
METRIC = re.compile(r"[a-z][a-z0-9_]{0,63}")
DELIVERY_ID = re.compile(r"[0-9a-f]{32}")
# In microseconds. A clock that goes back by less is only being corrected a little.
CLOCK_STEP = 1_000_000
_RULE = "lower-case letters, digits, _ and -, at most 64 each"


def check_feed(name: str) -> str:
    if not FEED.fullmatch(name):
        raise WrongUse(f"{quoted(name)} is not a feed name: use person.name, in {_RULE}")
    return name


def check_person(name: str) -> str:
    if not PERSON.fullmatch(name):
        raise WrongUse(f"{quoted(name)} is not a person's name: use {_RULE}")
    return name


def person_of(feed: str) -> str:
    return feed.partition(".")[0]


def delivery_id(received: int, tail: bytes | None = None) -> bytes:
    """Ids sort by time of receipt, so comparing two compares (time of receipt, id)."""
    return received.to_bytes(8) + (tail or os.urandom(8))


def direct_delivery_id(subject: str, received: int, body: bytes) -> bytes:
    digest = hashlib.sha256(f"{subject} {received} ".encode())
    digest.update(body)
    return delivery_id(received, digest.digest()[:8])


@lru_cache(maxsize=256)
def received_micros(delivery: bytes) -> int:
    return int.from_bytes(delivery[:8])


def received_at(delivery: bytes) -> datetime:
    return instant(received_micros(delivery))


class DeliveryIds:
    """Gives ids that rise, unless the clock takes a real step back. Then they follow it."""

    def __init__(self) -> None:
        self._last = 0

    def next(self) -> bytes:
        now = time.time_ns() // 1000
        self._last = self._last + 1 if 0 <= self._last - now < CLOCK_STEP else now
        return delivery_id(self._last)
