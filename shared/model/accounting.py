"""Counting what became of every record, by delivery and by a feed's local day."""

import hashlib
from datetime import date, datetime, time, tzinfo

from msgspec import Struct

from arrivals.schemas.work import Chunk
from arrivals.shared.base.names import received_micros
from arrivals.shared.base.timestamps import EARLIEST, FUTURE_AFTER, LATE_AFTER, instant
from arrivals.shared.model.catalogue import CALENDAR
from arrivals.shared.model.merge import Tally

SLOT_SECONDS = 300
SLOTS = 300  # enough for a day of 25 hours
_LONGEST_LAG = 7 * 86400


class Counts(Struct, gc=False, kw_only=True):
    """What became of some records. Each record is in exactly one."""

    new: int = 0
    updated: int = 0
    duplicate: int = 0
    rejected: int = 0
    ignored: int = 0

    @property
    def records(self) -> int:
        return self.new + self.updated + self.duplicate + self.rejected + self.ignored

    def add(self, other: "Counts", sign: int = 1) -> None:
        self.new += sign * other.new
        self.updated += sign * other.updated
        self.duplicate += sign * other.duplicate
        self.rejected += sign * other.rejected
        self.ignored += sign * other.ignored

    def outcomes(self) -> dict[str, int]:
        return {name: getattr(self, name) for name in Counts.__struct_fields__}


class Account(Counts):
    """A row of the `delivery` table.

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
    def is_import(self) -> bool:
        return self.parser_version.startswith("import/")

    def describe(self, chunk: Chunk) -> None:
        """Take in what a chunk says of its delivery, apart from the counts."""
        self.chunks_done.append(chunk.number)
        if chunk.last:
            self.chunks = chunk.number + 1
        self.note = self.note or chunk.note
        if extent := chunk.extent:
            first = instant(extent.first)
            self.widen(first, first if extent.last == extent.first else instant(extent.last))
            self.has_ids |= extent.has_ids
            digest = hashlib.sha256(chunk.observations).digest()
            self.digest ^= int.from_bytes(digest[:8], signed=True)

    def widen(self, first: datetime, last: datetime) -> None:
        self.first_event = min(first, self.first_event or first)
        self.last_event = max(last, self.last_event or last)


class Day(Counts):
    """A row of `feed_day`, or what to add to one.

    Each bit of `slots` is five minutes in which the newest observation advanced, and `lag` is the
    most seconds by which it was then behind. Cadences are learned from the two.
    """

    feed_id: int
    day: date
    deliveries: int = 0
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


def as_parsed(chunk: Chunk, observations: int) -> Counts:
    """Before the merge, when every observation is still taken for a duplicate."""
    rejected = sum([letter.count for letter in chunk.letters])
    return Counts(duplicate=observations, rejected=rejected, ignored=chunk.ignored)


def count(parsed: Counts, note: str | None, new: int, updated: int, expired: int) -> Counts:
    """The one rule, for a commit, a dry run, a replay and a rebuild.

    The `expired` lay behind the horizon. A ping that changes nothing is routine, not a duplicate.
    """
    rest = parsed.duplicate - new - updated - expired
    duplicate = 0 if note == "ping" else rest
    ignored = parsed.ignored + expired + rest - duplicate
    return Counts(
        new=new, updated=updated, duplicate=duplicate, rejected=parsed.rejected, ignored=ignored
    )


def recount(
    before: Counts, parsed: Counts, note: str | None, expired: int, merged: Counts, gained: int
) -> Counts:
    """Count a new parse and its merge. What was counted on arrival stands, if it can.

    The merge alone cannot say what is new, since another delivery may have brought a row and lost
    it in the swap. So `new` moves only as far as the feed has `gained` rows that no one counts.
    """
    stands = min(before.new + before.updated + before.duplicate, parsed.duplicate)
    expired = min(expired, parsed.duplicate - stands)
    new, updated = min(before.new, stands), min(before.updated, max(stands - before.new, 0))
    recovered = parsed.duplicate - stands - expired
    more = (
        min(gained, merged.new, recovered) if gained >= 0 else max(gained, min(merged.new - new, 0))
    )
    updated += min(recovered - max(more, 0), max(merged.updated - updated, 0))
    return count(parsed, note, new + more, updated, expired)


def inherit(account: Counts, rows: int) -> None:
    """The delivery that brought these rows first no longer gives them, so they are new in this."""
    more = min(rows, account.duplicate + account.updated)
    repeats = min(more, account.duplicate)
    account.add(Counts(new=more, duplicate=-repeats, updated=repeats - more))


def add_to_day(day: Day, counts: Counts, *, backfill: bool, sign: int = 1) -> None:
    day.add(counts, sign)
    day.backfilled += sign * counts.new * backfill


def count_odd_times(day: Day, chunk: Chunk, tally: Tally) -> None:
    """The new rows that are dated ahead, or are old without being declared as history."""
    received = received_micros(chunk.delivery)
    ahead, behind = received + FUTURE_AFTER, EARLIEST if chunk.backfill else received - LATE_AFTER
    if chunk.extent and (chunk.extent.last > ahead or chunk.extent.first < behind):
        added = [each for row in tally.new if (each := row.observation).metric != CALENDAR]
        day.future += len([each for each in added if each.time > ahead])
        old = [each for each in added if each.time < behind]
        day.late += len([e for e in old if not (e.detail and (e.detail.end or 0) >= behind)])
