"""Reading a feed's stored deliveries back from LOG, as its corrections now define them."""

from collections import defaultdict
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass

import msgspec

from arrivals.schemas.log import Correction, Delivery, Replay
from arrivals.shared.broker import subjects
from arrivals.shared.broker.log import Log
from arrivals.shared.broker.objects import Objects
from arrivals.shared.broker.timeline import Timeline
from arrivals.shared.model.accounting import Account
from arrivals.shared.parsing.bodies import Opened
from arrivals.shared.parsing.layers import Recipe, covers, recipe
from arrivals.shared.parsing.parts import Layer


@dataclass(frozen=True, slots=True)
class Source:
    """`corrections` are in log order, each with its position."""

    log: Log
    feed: str
    settings: Timeline
    corrections: list[tuple[Correction, int]]

    @classmethod
    async def load(cls, log: Log, feed: str) -> "Source":
        corrections = [
            (event, entry.position)
            async for entry in log.following(subjects.CORRECTION + feed)
            if isinstance(event := entry.event(), Correction)
        ]
        return cls(log, feed, await Timeline.of_feed(log, feed), corrections)

    def covering(self, account: Account) -> list[tuple[Correction, Layer]]:
        return [
            (correction, self.layer(account, position, isinstance(correction.action, Replay)))
            for correction, position in self.corrections
            if covers(correction, account.id, account.position)
        ]

    def layer(self, account: Account, position: int, outranks: bool) -> Layer:
        """The settings at a position. If it `outranks`, an import's options yield to newer ones."""
        layer = self.settings.layer(self.feed, position)
        if not (outranks and account.is_import):
            return layer
        changed = self.settings.changed(self.feed, account.position, position)
        return msgspec.structs.replace(layer, outranking=changed)

    def recipe(self, account: Account, count: int | None = None) -> Recipe:
        """With `count`, as it was after that many of the corrections that cover it."""
        original = self.settings.layer(self.feed, account.position)
        found = recipe(original, self.covering(account)[:count])
        return msgspec.structs.replace(found, floor=self.settings.floor(account.position))

    async def bodies(
        self, accounts: Iterable[Account]
    ) -> AsyncIterator[tuple[Account, Delivery, Opened]]:
        """Only the messages that hold these deliveries are read. Lost ones are left out."""
        wanted: dict[int, dict[bytes, Account]] = defaultdict(dict)
        for each in accounts:
            wanted[each.position][each.id] = each
        objects = Objects(self.log)
        async for entry in self.log.each(sorted(wanted)):
            for delivery in entry.deliveries():
                # A position is only a hint: a damaged log gives out the same one again.
                if account := wanted[entry.origin].pop(delivery.id, None):
                    if opened := await objects.open(delivery):
                        yield account, delivery, opened
