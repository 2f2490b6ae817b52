"""Audits: slower checks for what freshness cannot see."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

import msgspec

from arrivals.schemas.log import Watch
from arrivals.services.watchdog import anomalies
from arrivals.shared.base.durations import spoken
from arrivals.shared.base.timestamps import rfc3339
from arrivals.shared.broker import streams, subjects
from arrivals.shared.broker.log import Log
from arrivals.shared.feeds.choosing import matching
from arrivals.shared.hosting.connections import Connections
from arrivals.shared.instance.observing import health_of
from arrivals.shared.model.accounting import Day
from arrivals.shared.model.catalogue import CALENDAR
from arrivals.shared.model.freshness import FeedState
from arrivals.shared.model.incidents import Finding
from arrivals.shared.model.states import Cause, Kind
from arrivals.shared.store import feeds, incidents, status, watching
from arrivals.shared.store.database import Connection

_LETTER_WARNING = timedelta(days=2)
_COMPARED_BY_ID = 200


@dataclass(frozen=True, slots=True)
class Subject:
    """A feed under audit."""

    connection: Connection
    feed: FeedState
    days: list[Day]
    now: datetime

    def finding(self, kind: Kind, cause: Cause, what: str, evidence: str, command: str) -> Finding:
        name = self.feed.name
        command = "arrivals " + command.format(feed=name)
        return Finding(kind, name, name, cause, f"{name}: {what}", evidence, command, self.now)

    def series(self, metric: str | None = None) -> list[int]:
        """Calendar events overlap, leave gaps and lie in the future, so no audit applies."""
        named = self.feed.series.items()
        return [each.id for name, each in named if name != CALENDAR and metric in (None, name)]

    def is_paused(self, start: datetime, end: datetime) -> bool:
        pauses = msgspec.json.decode(self.feed.watch, type=Watch).pauses
        return any(each.start < end and (each.end is None or start < each.end) for each in pauses)


async def _duplicates(it: Subject) -> Finding | None:
    since = it.now - timedelta(days=14)
    odd, explained, first = await watching.shared_times(it.connection, it.series(), since, it.now)
    if not odd and not explained:
        return None
    evidence = (
        f"In 14 days, {odd} groups of rows share a metric and time with nothing to explain it"
    )
    evidence += f", the first at {rfc3339(first)}." if first else "."
    evidence += f" {explained} more groups are explained by source_sequence, origin or bucket."
    command = f"export {{feed}} --since {rfc3339(first or since)}"
    summary = "rows share a metric and time" + ("" if odd else ", all explained")
    found = it.finding(
        Kind.DUPLICATES, Cause.SHARED_TIMES if odd else Cause.EXPLAINED, summary, evidence, command
    )
    found.muted = not odd
    return found


async def _volume(it: Subject) -> Finding | None:
    zone = it.feed.schedule.zone
    first_day, today = (each.astimezone(zone).date() for each in (it.feed.created_at, it.now))
    odd = anomalies.odd_volume(it.days, first_day, today)
    if odd is None or (not odd.spike and it.is_paused(it.now - timedelta(days=2), it.now)):
        return None
    evidence = (
        f"{odd.count:,} new records on {odd.day}, against a median of {odd.usual:,.0f} a day. "
        "That may be fine, but is worth a look."
    )
    cause, summary = (Cause.SPIKE, "far more") if odd.spike else (Cause.COLLAPSE, "far fewer")
    found = it.finding(
        Kind.VOLUME, cause, f"{summary} records than usual", evidence, "daily {feed}"
    )
    found.muted = not odd.spike and await _was_stale(it, it.now - timedelta(days=2), it.now)
    return found


async def _was_stale(it: Subject, start: datetime, end: datetime) -> bool:
    """Its person has then been told about this already."""
    return any(
        each.kind is Kind.STALE and each.since < end and (each.closed_at or it.now) > start
        for each in await incidents.listed(it.connection, it.feed.name, closed_too=True, limit=50)
    )


async def _holes(it: Subject) -> Finding | None:
    if it.feed.fresh_at is None or (it.feed.stale_at and it.now > it.feed.stale_at):
        return None
    schedule, holes = it.feed.schedule, []
    for metric, cadence in ((None, schedule.cadence), *schedule.metrics.items()):
        if cadence.every or cadence.cron:
            window = (cadence.every or 0) + cadence.grace
            back = timedelta(days=14 if cadence.cron else min(max(2, 7 * window / 86400), 60))
            found = await watching.gaps(
                it.connection, it.series(metric), it.now - back, it.now, window
            )
            holes += [
                (start, end)
                for start, end in found
                if end > max(schedule.deadlines(start, metric)[1], it.feed.created_at)
                and not it.is_paused(start, end)
            ]
    if not holes:
        return None
    start, end = max(holes, key=lambda hole: hole[1] - hole[0])
    evidence = (
        f"The newest row is fresh, but {len(holes)} gaps under it are longer than the cadence "
        f"allows. The longest is {spoken(end - start)}, from {rfc3339(start)}."
    )
    command = f"export {{feed}} --since {rfc3339(start)}"
    finding = it.finding(Kind.HOLES, Cause.HOLES, "recent history has holes", evidence, command)
    finding.muted = all([await _was_stale(it, *hole) for hole in holes[:20]])
    return finding


async def _time(it: Subject) -> Finding | None:
    since = it.now - timedelta(days=1)
    recent = [e for e in it.days if e.day >= since.astimezone(it.feed.schedule.zone).date()]
    future, late = sum(each.future for each in recent), sum(each.late for each in recent)
    if future or late:
        most = await watching.still_odd(it.connection, it.feed.id, since - timedelta(hours=25))
        future, late = min(future, most[0]), min(late, most[1])
    if not (future or late or it.feed.cause == Cause.ONLY_OLD):
        return None
    errors = await watching.time_errors(it.connection, it.feed.id, since - timedelta(days=1))
    likely = anomalies.likely_cause(errors)
    if not (future or late or likely):
        return None
    evidence = (
        f"Since yesterday, {future:,} new records were dated in the future and {late:,} were over "
        "48 hours old outside a declared backfill."
    ) * bool(future or late) + (f" The likely cause is {likely}." if likely else "")
    command = "deliveries {feed}"
    if likely and "offset" in likely:
        evidence += (
            " If the times carry no offset, correct the zone with feed set --zone, and replay."
            f" If they carry a wrong one, use: arrivals repair-time {it.feed.name} --since 2d"
            " --zone ZONE"
        )
    cause = Cause.FUTURE_RECORDS if future else Cause.OLD_RECORDS
    found = it.finding(Kind.TIME, cause, "timestamps look wrong", evidence.strip(), command)
    found.muted = await _was_stale(it, since, it.now)
    return found


_BY_FEED: dict[Kind, Callable[[Subject], Awaitable[Finding | None]]] = {
    Kind.DUPLICATES: _duplicates,
    Kind.VOLUME: _volume,
    Kind.HOLES: _holes,
    Kind.TIME: _time,
}
WEEKLY = (Kind.DUPLICATES,)
DAILY = (Kind.VOLUME, Kind.HOLES, Kind.TIME, Kind.LETTERS, Kind.LOG)


async def audit(
    connection: Connection, log: Log, checks: tuple[Kind, ...], names: list[str], *, now: datetime
) -> AsyncIterator[Finding]:
    since = now.date() - timedelta(days=anomalies.BASELINE_DAYS + 3)
    for start in range(0, len(names), 200):
        page = (await feeds.read_many(connection, names[start : start + 200])).values()
        days = await watching.days(connection, [feed.id for feed in page], since)
        for feed in page:
            for check in checks:
                subject = Subject(connection, feed, days[feed.id], now)
                if check in _BY_FEED and (found := await _BY_FEED[check](subject)):
                    yield found
    if Kind.LETTERS in checks:
        wanted = set(names)
        for name, count, first in await watching.expiring_letters(
            connection, now, now + _LETTER_WARNING
        ):
            if name in wanted:
                yield Finding(
                    Kind.LETTERS, name, name, Cause.LETTERS_EXPIRING,
                    f"{name}: dead letters are about to expire",
                    f"{count:,} rejected records start to leave the list at {rfc3339(first)}. "
                    "They can still be replayed from the log after that.",
                    f"arrivals dead-letters drift {name}", now,
                )  # fmt: skip
    if Kind.LOG in checks and (found := await _log_against_database(connection, log, now)):
        yield found


async def _log_against_database(connection: Connection, log: Log, now: datetime) -> Finding | None:
    """Count messages on both sides, and compare the latest by id. `rebuild` compares them all."""
    trimmed = await log.trimmed_through()
    latest = await watching.latest_deliveries(connection, _COMPARED_BY_ID)
    latest = [each for each in latest if each[0] > trimmed]
    state = (await log.js.stream_info(streams.LOG, subjects_filter="arrivals.log.>")).state
    others = [
        n for name, n in (state.subjects or {}).items() if not name.startswith(subjects.BUNDLE)
    ]
    try:
        async with asyncio.timeout(20):
            await streams.drain(log.js)
    except TimeoutError:
        return None  # what is still on its way would look lost
    in_log = state.messages - sum(others)
    seen = await watching.log_positions(connection, trimmed + 1, state.last_seq)
    held = {
        (entry.origin, delivery.id)
        async for entry in log.each(sorted({position for position, _ in latest}))
        for delivery in entry.deliveries()
    }
    lost = max(seen - in_log, len(set(latest) - held))
    if lost > 0:
        cause = Cause.LOG_LACKS_DELIVERIES
        summary = "The log lacks deliveries that the database has seen"
        evidence = f"At least {lost:,} are gone. Their rows remain, but cannot be replayed."
    elif in_log > seen:
        cause = Cause.DATABASE_LACKS_DELIVERIES
        summary = "The database lacks deliveries that the log holds"
        evidence = f"{in_log - seen:,} messages have no delivery. A rebuild commits them."
    else:
        return None
    return Finding(Kind.LOG, "log", None, cause, summary, evidence, "arrivals rebuild", now)


async def audit_now(via: Connections, pattern: str | None, *, now: datetime) -> list[Finding]:
    """Every audit of the matching feeds, or with None of all feeds and of Arrivals itself."""
    connection, log = await via.database(), await via.log()
    names = list(await status.feed_ids(connection))
    checks = tuple(each for each in WEEKLY + DAILY if not pattern or each is not Kind.LOG)
    chosen = matching(pattern, names) if pattern else names
    found = [each async for each in audit(connection, log, checks, chosen, now=now)]
    return found + [
        e for e in ([] if pattern else (await health_of(via)).findings) if e.kind is Kind.STORAGE
    ]
