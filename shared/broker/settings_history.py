"""Feeds' settings and the catalogue as they stood at any position of LOG."""

import asyncio
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable
from operator import itemgetter

from arrivals.schemas.log import FeedConfigured, Metric, Parsing
from arrivals.shared.broker import subjects
from arrivals.shared.broker.log import Entry, Log
from arrivals.shared.metrics import CATALOGUE
from arrivals.shared.reading.parts import Layer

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
    log: Log, feed: str, change: Callable[[FeedConfigured | None], FeedConfigured]
) -> FeedConfigured:
    """Append the feed's next settings, starting over if someone else changed them meanwhile."""
    while True:
        before, position = await current(log, feed)
        after = change(before)
        if await log.append(subjects.FEED_SETTINGS + feed, after, after=position):
            return after
