"""Counting what became of every record, by delivery and by a feed's local day."""

import hashlib
from datetime import date, datetime, time, tzinfo

from msgspec import Struct

from arrivals.schemas.work import Chunk
from arrivals.shared.base.names import received_micros
from arrivals.shared.base.timestamps import FUTURE_AFTER, LATE_AFTER, instant
from arrivals.shared.model.catalogue import CALENDAR
from arrivals.shared.model.merge import Tally

SLOT_SECONDS = 300
SLOTS = 300  # enough for a day of 25 hours
_LONGEST_LAG = 7 * 86400


class Account(Struct, gc=False):
    """A row of the `delivery` table, in column order.

    `digest` stands for the observations it gave, so a replay can see that nothing changed.
    """

    id: bytes
    feed_id: int
    position: int
    batch: str | None
    backfill: bool
    declared: int | None
    size: int
    sha256: bytes
    parser_version: str
    validated_at: datetime
    committed_at: datetime
    chunks: int | None = None
    chunks_done: list[int] = []
    first_event: datetime | None = None
    last_event: datetime | None = None
    has_ids: bool = False
    contested: bool = False
    undone: bool = False
    digest: int = 0
    new: int = 0
    updated: int = 0
    duplicate: int = 0
    rejected: int = 0
    ignored: int = 0
    note: str | None = None
    letters_expire_at: datetime | None = None

    @classmethod
    def opened(cls, chunk: Chunk, feed_id: int, *, now: datetime) -> "Account":
        return cls(
            chunk.delivery, feed_id, chunk.position, chunk.batch, chunk.backfill, chunk.declared,
            chunk.size, chunk.sha256, chunk.parser_version, chunk.validated_at, now,
        )  # fmt: skip

    @property
    def complete(self) -> bool:
        return self.chunks == len(self.chunks_done)

    @property
    def records(self) -> int:
        return self.new + self.updated + self.duplicate + self.rejected + self.ignored

    def describe(self, chunk: Chunk) -> None:
        """Take in all of a chunk that does not depend on other deliveries."""
        self.chunks_done.append(chunk.number)
        if chunk.last:
            self.chunks = chunk.number + 1
        self.note = self.note or chunk.note
        self.ignored += chunk.ignored
        for letter in chunk.letters:
            self.rejected += letter.count
        if extent := chunk.extent:
            self.widen(instant(extent.first), instant(extent.last))
            self.has_ids |= extent.has_ids
            digest = hashlib.sha256(chunk.observations).digest()
            self.digest ^= int.from_bytes(digest[:8], signed=True)

    def widen(self, first: datetime, last: datetime) -> None:
        self.first_event = min(first, self.first_event or first)
        self.last_event = max(last, self.last_event or last)


class Day(Struct, gc=False):
    """A row of `feed_day`, or what to add to one.

    Each bit of `slots` is five minutes in which the newest observation advanced, and `lag` is the
    most seconds by which it was then behind. Cadences are learned from the two.
    """

    feed_id: int
    day: date
    deliveries: int = 0
    new: int = 0
    updated: int = 0
    duplicate: int = 0
    rejected: int = 0
    ignored: int = 0
    backfilled: int = 0
    future: int = 0
    late: int = 0
    lag: int = 0
    slots: int = 0


class Days(dict[tuple[int, date], Day]):
    def at(self, feed_id: int, moment: datetime, zone: tzinfo) -> Day:
        key = feed_id, moment.astimezone(zone).date()
        return self.get(key) or self.setdefault(key, Day(*key))


def mark_advance(day: Day, received: datetime, newest: datetime, zone: tzinfo) -> None:
    elapsed = received.timestamp() - datetime.combine(day.day, time(), zone).timestamp()
    day.slots |= 1 << min(max(int(elapsed // SLOT_SECONDS), 0), SLOTS - 1)
    day.lag = max(day.lag, min(int((received - newest).total_seconds()), _LONGEST_LAG))


def count(account: Account, day: Day, chunk: Chunk, tally: Tally, expired: int) -> None:
    """Add one merged chunk to its delivery's and day's counts. `expired` were past the horizon."""
    pings = tally.duplicate if chunk.note == "ping" else 0
    account.contested |= tally.contested
    account.ignored += pings + expired
    for counts in (account, day):
        counts.new += len(tally.new)
        counts.updated += len(tally.updated)
        counts.duplicate += tally.duplicate - pings
    day.deliveries += chunk.number == 0
    day.ignored += chunk.ignored + pings + expired
    for letter in chunk.letters:
        day.rejected += letter.count
    if not tally.new or chunk.extent is None:
        return
    received = received_micros(chunk.delivery)
    ahead, behind = received + FUTURE_AFTER, received - LATE_AFTER
    if chunk.extent.last > ahead:
        added = [row.observation for row in tally.new]
        day.future += len([each for each in added if each.time > ahead and each.metric != CALENDAR])
    if chunk.backfill:
        day.backfilled += len(tally.new)
    elif chunk.extent.first < behind:
        old = [each for row in tally.new if (each := row.observation).time < behind]
        old = [each for each in old if each.metric != CALENDAR]
        day.late += len([e for e in old if not (e.detail and (e.detail.end or 0) >= behind)])


def recount(before: Account, after: Account, day: Day, accepted: int, added: int) -> None:
    """Adjust counts to a new reading that has `accepted` observations, `added` as new rows.

    What was counted on arrival stands, as far as the new reading allows.
    """
    gained = accepted - (before.new + before.updated + before.duplicate)
    if gained > 0:
        new = min(gained, added)
        after.new += new
        if after.note == "ping":
            after.ignored += gained - new
        else:
            after.duplicate += gained - new
    for name in ("duplicate", "updated", "new"):
        lost = min(max(-gained, 0), getattr(after, name))
        setattr(after, name, getattr(after, name) - lost)
        gained += lost
    for name in ("new", "updated", "duplicate", "rejected", "ignored"):
        setattr(day, name, getattr(day, name) + getattr(after, name) - getattr(before, name))
    if after.backfill:
        day.backfilled += after.new - before.new
