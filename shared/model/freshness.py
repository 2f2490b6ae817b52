"""What committed data says about a feed: its watermarks, its deadlines, and why it is stalling."""

from datetime import datetime, timedelta
from functools import lru_cache
from itertools import chain

import msgspec
from msgspec import Struct

from arrivals.schemas.log import Watch
from arrivals.schemas.work import Chunk
from arrivals.shared.base.names import received_micros
from arrivals.shared.base.timestamps import EARLIEST, FUTURE_AFTER, instant, micros, zone_or_utc
from arrivals.shared.model.cadence import NEVER, Schedule
from arrivals.shared.model.catalogue import CALENDAR
from arrivals.shared.model.merge import Row, Tally, is_deleted, is_future
from arrivals.shared.model.states import Cause

EMPTY = frozenset({"empty_batch", "empty_body", "null_body", "empty_object"})
_HARMLESS = {Cause.ONLY_DUPLICATES, Cause.NOTHING_NEW, Cause.ONLY_EMPTY}
Contacts = dict[Cause, tuple[int, datetime]]
decode_contacts = msgspec.json.Decoder(Contacts).decode


class Series(Struct, gc=False):
    """One metric of one feed. `ceiling` is past every stored row, future ones included.

    `advanced_at` is the receipt of the last delivery that advanced or changed the newest
    observation, which then ended at `advanced_to`. `fresh_at` is the last that did so in time.
    """

    id: int
    feed_id: int
    metric: str
    ceiling: int = EARLIEST - 1
    newest: int | None = None
    advanced_at: datetime | None = None
    advanced_to: datetime | None = None
    fresh_at: datetime | None = None


class FeedState(Struct, gc=False):
    """The row that a commit locks. `contacts` counts, by kind, deliveries since `fresh_at`.

    `ahead_until` and `counts_from` are set after a step back of the clock; see `stepping`.
    """

    id: int
    name: str
    created_at: datetime
    zone: str | None
    watch: str
    learned: str | None
    horizon: datetime | None
    changes: int
    received_at: datetime | None
    source_event_time: datetime | None
    validated_at: datetime | None
    committed_at: datetime | None
    last_committed_event_time: datetime | None
    fresh_at: datetime | None
    late_at: datetime | None
    stale_at: datetime | None
    due_metric: str | None
    contacts: str
    cause: str | None
    cause_until: datetime | None
    shortfall: bytes | None
    ahead_until: datetime | None
    counts_from: datetime | None
    series: dict[str, Series] = {}

    def series_ids(self, metric: str | None = None) -> list[int]:
        return [each.id for name, each in self.series.items() if metric in (None, name)]

    def counted_from(self, fresh_at: datetime | None) -> datetime:
        since = fresh_at or self.created_at
        return min(since, self.counts_from) if self.counts_from else since

    @property
    def schedule(self) -> Schedule:
        return schedule_of(self.watch, self.learned, self.zone)


@lru_cache(maxsize=16384)
def schedule_of(watch: str, learned: str | None, zone: str | None) -> Schedule:
    given = msgspec.json.decode(watch, type=Watch)
    found = msgspec.json.decode(learned, type=Watch) if learned else None
    return Schedule.of(given, found, zone_or_utc(zone))


def advance(
    feed: FeedState, chunk: Chunk, tally: Tally, received_at: datetime
) -> tuple[datetime | None, bool]:
    """Move the watermarks by what one chunk changed.

    Returns how far they advanced, if at all, and whether that makes the feed fresh.
    """
    ahead, extent = received_micros(chunk.delivery) + FUTURE_AFTER, chunk.extent
    newest: dict[str, Row] = {}
    # Newest first is the likely order, and then most rows fail the first test.
    for row in chain(reversed(tally.new), tally.updated):
        each = row.observation
        best = newest.get(each.metric)
        if (best is None or each.time > best.observation.time) and each.time <= ahead:
            if not is_deleted(each) and not is_future(row):
                newest[each.metric] = row
                if extent and each.time == extent.last and len(extent.metrics) == 1:
                    break
    reached, fresh = None, False
    for metric, row in newest.items():
        series, each = feed.series[metric], row.observation
        if series.newest is None or each.time >= series.newest:
            series.newest = each.time
            end = instant(each.detail.end if each.detail and each.detail.end else each.time)
            fresh |= _advanced(feed, series, received_at, end)
            reached = max(end, reached or end)
    # A calendar is alive when it changes, whenever its events take place.
    if CALENDAR in feed.series and (
        any(row.observation.metric == CALENDAR for row in tally.new)
        or any(old.metric == CALENDAR for old, _ in tally.edits)
    ):
        fresh |= _advanced(feed, feed.series[CALENDAR], received_at, received_at)
        reached = received_at
    return reached, fresh


def _advanced(feed: FeedState, series: Series, at: datetime, to: datetime) -> bool:
    series.advanced_at, series.advanced_to = at, to
    recent = feed.schedule.is_recent(to, at, series.metric)
    if recent and (series.fresh_at is None or at > series.fresh_at):
        series.fresh_at = at
    return recent


def reconsider(feed: FeedState, only: list[Series] | None = None) -> None:
    """Judge each series' last advance again, because the cadence or the rows have changed."""
    for series in only or feed.series.values():
        at, to = series.advanced_at, series.advanced_to
        if at and to and feed.schedule.is_recent(to, at, series.metric):
            series.fresh_at = max(at, series.fresh_at or at)
        elif series.fresh_at == at:
            series.fresh_at = None


def replace_contacts(feed: FeedState, contacts: Contacts) -> None:
    """The cause rested on the old ones, so it goes until it is worked out again."""
    feed.contacts = msgspec.json.encode(contacts).decode()
    feed.cause = feed.cause_until = None


def recount_contacts(feed: FeedState, latest: list[tuple[datetime, datetime | None]]) -> None:
    """After a correction, count again the deliveries since the feed's last fresh data.

    `latest` has the receipt and the last event time of each, or None if it had only duplicates.
    """
    kinds = Cause.ONLY_FUTURE, Cause.ONLY_OLD, Cause.ONLY_DUPLICATES
    kept = {k: v for k, v in decode_contacts(feed.contacts).items() if k not in kinds}
    replace_contacts(feed, kept)
    found = []
    for received, event in latest:
        if event is None:
            found.append((Cause.ONLY_DUPLICATES, received))
        elif CALENDAR in feed.series:
            continue
        elif micros(event) > micros(received) + FUTURE_AFTER:
            found.append((Cause.ONLY_FUTURE, received))
        elif not feed.schedule.is_recent(event, received):
            found.append((Cause.ONLY_OLD, received))
    settle(feed, found)


def forget_rejections(feed: FeedState) -> None:
    contacts = decode_contacts(feed.contacts)
    if contacts.pop(Cause.ALL_REJECTED, None):
        replace_contacts(feed, contacts)


def contact_kind(chunk: Chunk, tally: Tally) -> Cause:
    """What a delivery that did not make its feed fresh had to offer."""
    changed = tally.new or tally.updated
    if not changed and any(letter.reason not in EMPTY for letter in chunk.letters):
        return Cause.ALL_REJECTED
    if chunk.note == "ping":
        return Cause.NOTHING_NEW
    if changed:
        return Cause.ONLY_FUTURE if any(map(is_future, changed)) else Cause.ONLY_OLD
    if tally.duplicate:
        return Cause.ONLY_DUPLICATES
    return Cause.ONLY_EMPTY if chunk.letters or chunk.note in EMPTY else Cause.NOTHING_NEW


def settle(feed: FeedState, contacts: list[tuple[Cause, datetime]]) -> None:
    """Work out the feed's deadlines and likely cause from its series and these new contacts."""
    newest = fresh_at = None
    for series in feed.series.values():
        if series.newest is not None and (newest is None or series.newest > newest):
            newest = series.newest
        if series.fresh_at and (fresh_at is None or series.fresh_at > fresh_at):
            fresh_at = series.fresh_at
    feed.last_committed_event_time = None if newest is None else instant(newest)
    feed.fresh_at = fresh_at

    schedule = feed.schedule
    since = feed.counted_from(fresh_at)
    late, stale = schedule.deadlines(since, delivered=fresh_at is not None)
    feed.due_metric = None
    for metric in schedule.metrics:
        own = feed.series[metric].fresh_at if metric in feed.series else None
        its_late, its_stale = schedule.deadlines(
            feed.counted_from(own), metric, delivered=own is not None
        )
        late = min(late, its_late)
        if its_stale < stale:
            stale, feed.due_metric = its_stale, metric
    feed.late_at = None if late == NEVER else late
    feed.stale_at = None if stale == NEVER else stale
    if contacts or feed.contacts != "{}":
        _explain(feed, contacts, since, late, stale)


def _explain(
    feed: FeedState,
    latest: list[tuple[Cause, datetime]],
    since: datetime,
    late: datetime,
    stale: datetime,
) -> None:
    contacts = decode_contacts(feed.contacts)
    # Any that is dated after the last delivery is from before a step back of the clock.
    present = feed.received_at or NEVER
    for kind, at in latest:
        count, last = contacts.get(kind, (0, at))
        contacts[kind] = count + 1, at if last > present else max(at, last)
    if feed.fresh_at:
        contacts = {kind: seen for kind, seen in contacts.items() if seen[1] > since}
    replace_contacts(feed, contacts)
    if not contacts:
        return
    window = min(max(stale - since, timedelta(seconds=30)), timedelta(days=366))
    last = min(max(at for _, at in contacts.values()), present)
    # One stray retry on the heels of good data says nothing about the silence that follows.
    lone = sum(count for count, _ in contacts.values()) == 1 and contacts.keys() <= _HARMLESS
    if feed.fresh_at and lone and last - since < (late - since) / 10:
        return
    recent = [kind for kind in Cause if kind in contacts and last - contacts[kind][1] <= window]
    feed.cause, feed.cause_until = recent[0], last + 2 * window
