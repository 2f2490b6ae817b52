"""Feeds' settings and the catalogue as they stood at any position of LOG."""

import asyncio
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from operator import itemgetter
from typing import Any

from msgspec.structs import replace

from arrivals.schemas.log import FeedConfigured, Metric, Parsing
from arrivals.shared.broker import subjects
from arrivals.shared.broker.access import Access
from arrivals.shared.broker.log import Entry, Log
from arrivals.shared.errors import no_such_feed
from arrivals.shared.metrics import CATALOGUE
from arrivals.shared.outages import OUTAGES
from arrivals.shared.reading.parts import Layer
from arrivals.shared.store import feeds
from arrivals.shared.store.database import Connection

NOW = 2**63 - 1
_DEFAULT = Parsing()
_position = itemgetter(0)


class SettingsHistory:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._through = 0
        self._lock = asyncio.Lock()
        self._parsings: dict[str, list[tuple[int, Parsing]]] = defaultdict(list)
        self._catalogues = [(0, CATALOGUE)]

    @classmethod
    async def of_feed(cls, log: Log, feed: str | None) -> "SettingsHistory":
        """One feed's history, or with None the catalogue's alone."""
        history = cls(log)
        for subject in (subjects.METRIC + "*", *([subjects.FEED_SETTINGS + feed] if feed else [])):
            async for entry in log.following(subject):
                history._take(entry)
        return history

    async def catch_up(self, position: int) -> None:
        """Learn every setting before `position`, including those that other copies were handed."""
        async with self._lock:
            if position > self._through:
                async for entry in self._log.following(subjects.SETTINGS + ">", self._through):
                    self._take(entry)
                    self._through = entry.position
                self._through = max(self._through, position)

    def _take(self, entry: Entry) -> None:
        event = entry.event()
        if isinstance(event, Metric):
            self._catalogues.append((entry.position, self._catalogues[-1][1] | {event.name: event}))
        elif isinstance(event, FeedConfigured):
            known = self._parsings[event.feed]
            if not known or known[-1][1] != event.parsing:
                known.append((entry.position, event.parsing))

    def layer(self, feed: str, position: int = NOW) -> Layer:
        parsings = self._parsings.get(feed, [])
        index = bisect_left(parsings, position, key=_position)
        catalogue = self._catalogues[bisect_left(self._catalogues, position, key=_position) - 1]
        return Layer(parsings[index - 1][1] if index else _DEFAULT, catalogue[1])


async def current(log: Log, feed: str) -> tuple[FeedConfigured | None, int]:
    entry = await log.last(subjects.FEED_SETTINGS + feed)
    event = entry.event() if entry else None
    return (event, entry.position) if entry and isinstance(event, FeedConfigured) else (None, 0)


async def configure(
    log: Log,
    feed: str,
    update: Callable[[FeedConfigured | None], FeedConfigured],
    connection: Connection | None = None,
) -> FeedConfigured:
    """Append the feed's next settings, starting over if someone else changed them meanwhile."""
    while True:
        before, position = await current(log, feed)
        after = update(before)
        if await log.append(subjects.FEED_SETTINGS + feed, after, after=position):
            break
    if connection:  # commit does this too, but status should know even when commit is not running
        with suppress(*OUTAGES):
            await asyncio.wait_for(feeds.configure(connection, [after]), 1)
    return after


async def change(
    log: Log, connection: Connection | None, feed: str, **changes: Callable[[Any], Any]
) -> FeedConfigured:
    """Apply a function to an existing feed's `parsing`, its `watch`, or both."""

    def update(before: FeedConfigured | None) -> FeedConfigured:
        if before is None:
            raise no_such_feed(feed)
        fields = {field: each(getattr(before, field)) for field, each in changes.items()}
        return replace(before, revision=before.revision + 1, **fields)

    event = await configure(log, feed, update, connection)
    await Access(log.client).update_feed(
        feed, lambda entry: entry and replace(entry, format=event.parsing.format)
    )
    return event
