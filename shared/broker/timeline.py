"""Feeds' settings and the catalogue as they stood at any position of LOG."""

import asyncio
from bisect import bisect_left
from collections import defaultdict
from operator import itemgetter

from arrivals.schemas.log import ClockStep, FeedConfigured, Metric, Parsing
from arrivals.shared.broker import subjects
from arrivals.shared.broker.log import Entry, Log
from arrivals.shared.model.catalogue import CATALOGUE
from arrivals.shared.parsing.layers import Recipe
from arrivals.shared.parsing.parts import Layer

NOW = 2**63 - 1
_DEFAULT = Parsing()
_position = itemgetter(0)


class Timeline:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._through = 0
        self._lock = asyncio.Lock()
        self._parsings: dict[str, list[tuple[int, Parsing]]] = defaultdict(list)
        self._catalogues = [(0, CATALOGUE)]
        self._floors: list[tuple[int, int]] = []

    @classmethod
    async def of_feed(cls, log: Log, feed: str | None) -> "Timeline":
        """One feed's, or with None the catalogue's alone."""
        timeline, own = cls(log), (subjects.FEED_SETTINGS + feed, subjects.CLOCK) if feed else ()
        for subject in (subjects.METRIC + "*", *own):
            async for entry in log.following(subject):
                timeline._take(entry)
        return timeline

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
        elif isinstance(event, ClockStep):
            self._floors.append((entry.position, max(event.floor, self.floor(entry.position))))
        elif isinstance(event, FeedConfigured):
            known = self._parsings[event.feed]
            if not known or known[-1][1] != event.parsing:
                known.append((entry.position, event.parsing))

    def floor(self, position: int) -> int:
        """The least time by which a delivery here ranks among edits. It rises with the position."""
        index = bisect_left(self._floors, position, key=_position)
        at, floor = self._floors[index - 1] if index else (position, 0)
        return floor + position - at

    def recipe(self, feed: str, position: int) -> Recipe:
        """How a delivery at this position is read when it arrives."""
        return Recipe((self.layer(feed, position),), floor=self.floor(position))

    def changed(self, feed: str, after: int, before: int) -> frozenset[str]:
        """The parse settings that were given a value between two positions, and still have one."""
        was, now = self.layer(feed, after).parsing, self.layer(feed, before).parsing
        between = [each for at, each in self._parsings.get(feed, []) if after < at < before]
        return frozenset(
            name
            for name in ("zone", "mapping")
            if getattr(now, name) and any(getattr(e, name) != getattr(was, name) for e in between)
        )

    def layer(self, feed: str, position: int = NOW) -> Layer:
        parsings = self._parsings.get(feed, [])
        index = bisect_left(parsings, position, key=_position)
        catalogue = self._catalogues[bisect_left(self._catalogues, position, key=_position) - 1]
        return Layer(parsings[index - 1][1] if index else _DEFAULT, catalogue[1])
