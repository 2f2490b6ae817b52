"""Live streams. Watchers at the same position share one read and one encoding.

Nothing is queued for a watcher that is not ready. It stays at its position and is read for later,
so a slow one costs no memory, and resuming is the same as catching up.
"""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass, field
from time import monotonic

import msgspec
from nats.aio.msg import Msg

from arrivals.schemas.events import Committed
from arrivals.shared.base import telemetry
from arrivals.shared.base.names import person_of
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.store import changes
from arrivals.shared.store.changes import Page, Position
from arrivals.shared.store.database import Pool

MOST_WATCHERS = 5000
# Notices can be lost, so every feed is looked at this often anyway.
_POLL_SECONDS = 1.5
_PACE_SECONDS = 0.04
_READS_AT_ONCE = 100
_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(Committed).decode


@dataclass(eq=False, slots=True)
class Watcher:
    """`positions` go by feed name. `behind` are the feeds that may have more for it.

    With `workout`, a person and an id, it also follows the feeds that the person gets later.
    """

    positions: dict[str, Position]
    workout: tuple[str, str] | None = None
    behind: set[str] = field(default_factory=set)
    waiting: asyncio.Future[bytes] | None = None
    ended: bool = False

    @property
    def cursor(self) -> bytes:
        return ",".join(f"{p.feed_id}-{p.number}" for p in self.positions.values()).encode()


def numbers_in(cursor: str) -> dict[int, int]:
    """By feed id. Raises ValueError for anything that is not one of our event ids."""
    pairs = {int(a): int(b) for a, b in (each.split("-") for each in cursor.split(",") if each)}
    if any(number >= 2**62 for number in pairs.values()):
        raise ValueError(cursor)
    return pairs


def _events(feed: str, page: Page) -> bytes:
    events: list[tuple[bytes, object]] = []
    for change in page.changes:
        if change.cleared:
            events.append(
                (b"withdrawal", {"feed": feed, "from": change.cleared[0], "to": change.cleared[1]})
            )
        if change.deleted:
            events.append((b"withdrawal", {"feed": feed, "ids": change.deleted}))
        if change.rows:
            events.append((b"observation", change.rows))
    return b"\n".join(b"event: %s\ndata: %s\n" % (name, _encode(data)) for name, data in events)


class Hub:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._by_feed: dict[str, set[Watcher]] = defaultdict(set)
        self._behind: set[Watcher] = set()
        self._wake = asyncio.Event()
        self._polled = 0.0
        self.watchers: set[Watcher] = set()

    async def committed(self, message: Msg) -> None:
        if self.watchers:
            for feed in _decode(message.data).cursors.keys() & self._by_feed.keys():
                self._mark(feed)

    def _mark(self, feed: str) -> None:
        for watcher in self._by_feed[feed]:
            watcher.behind.add(feed)
            self._behind.add(watcher)
        self._wake.set()

    async def stream(self, watcher: Watcher) -> AsyncIterator[bytes]:
        """The caller must close it."""
        self.watchers.add(watcher)
        for feed in watcher.positions:
            self._by_feed[feed].add(watcher)
        watcher.behind |= watcher.positions.keys()
        try:
            data = b"retry: 1000\nid: %s\n\n" % watcher.cursor
            while data:
                yield data
                if watcher.ended:
                    return
                watcher.waiting = asyncio.get_running_loop().create_future()
                if watcher.behind:
                    self._behind.add(watcher)
                    self._wake.set()
                data = await watcher.waiting
        finally:
            self.watchers.discard(watcher)
            self._behind.discard(watcher)
            for feed in watcher.positions:
                self._by_feed[feed].discard(watcher)
                if not self._by_feed[feed]:
                    del self._by_feed[feed]

    def end(self, watcher: Watcher) -> None:
        watcher.ended = True
        _tell(watcher, b"")

    async def one_pass(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._wake.wait(), _POLL_SECONDS if self.watchers else 60)
        self._wake.clear()
        started = monotonic()
        if started - self._polled > _POLL_SECONDS and self.watchers:
            self._polled = started
            await self._poll()
        groups: dict[tuple[str, Position], list[Watcher]] = defaultdict(list)
        for watcher in list(filter(_is_ready, self._behind)):
            self._behind.discard(watcher)
            for feed in [watcher.behind.pop()] if watcher.behind else ():
                groups[feed, watcher.positions[feed]].append(watcher)
        keys = list(groups)
        for start in range(0, len(keys), _READS_AT_ONCE):
            await self._serve({key: groups[key] for key in keys[start : start + _READS_AT_ONCE]})
        await asyncio.sleep(_PACE_SECONDS - (monotonic() - started))

    async def _poll(self) -> None:
        crews: dict[str, list[tuple[Watcher, str]]] = defaultdict(list)
        for watcher in self.watchers:
            if watcher.workout:
                crews[watcher.workout[0]].append((watcher, watcher.workout[1]))
        async with self._pool.acquire() as connection:
            latest = await changes.cursors(connection, list(self._by_feed), list(crews))
        for feed, (feed_id, number) in latest.items():
            for watcher, workout in crews.get(person_of(feed), ()):
                if feed not in watcher.positions and watcher in self.watchers:
                    watcher.positions[feed] = Position(feed_id, 0, None, workout)
                    self._by_feed[feed].add(watcher)
            if any(each.positions[feed].number < number for each in self._by_feed.get(feed, ())):
                self._mark(feed)

    async def _serve(self, groups: dict[tuple[str, Position], list[Watcher]]) -> None:
        async with self._pool.acquire() as connection:
            pages = await changes.after(connection, [position for _, position in groups])
        now = utc_now()
        for ((feed, _), watchers), page in zip(groups.items(), pages, strict=True):
            events = _events(feed, page)
            if not page.more and page.changes and (rows := page.changes[-1].rows):
                telemetry.SSE_LAG.observe((now - rows[-1].committed_at).total_seconds())
            for watcher in filter(_is_ready, watchers):  # one that is not is found by the next poll
                watcher.positions[feed] = page.end
                if page.more:
                    watcher.behind.add(feed)
                if events:
                    _tell(watcher, b"%sid: %s\n\n" % (events, watcher.cursor))
                elif watcher.behind:
                    self._behind.add(watcher)
                    self._wake.set()


def _is_ready(watcher: Watcher) -> bool:
    return watcher.waiting is not None and not watcher.waiting.done()


def _tell(watcher: Watcher, data: bytes) -> None:
    if watcher.waiting and _is_ready(watcher):
        watcher.waiting.set_result(data)
