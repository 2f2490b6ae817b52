"""The watchdog's scheduled work: learning cadences, audits and the daily digest."""

import asyncio
from collections import Counter
from datetime import datetime, timedelta

import msgspec

from arrivals.schemas.log import Watch
from arrivals.schemas.settings import Settings
from arrivals.services.watchdog import audits, learning
from arrivals.services.watchdog.learning import Past
from arrivals.shared.broker.log import Log
from arrivals.shared.feeds import rejections, silences
from arrivals.shared.model.freshness import FeedState
from arrivals.shared.model.health import Health
from arrivals.shared.model.incidents import Alert, Incident, Route, RouteKind
from arrivals.shared.model.rhythm import STRIDE
from arrivals.shared.model.states import Cause, Kind
from arrivals.shared.store import (
    clock,
    deliveries,
    feeds,
    incidents,
    leases,
    letters,
    rhythms,
    status,
    watching,
)
from arrivals.shared.store.database import Connection
from arrivals.shared.store.leases import Lease
from arrivals.shared.store.status import Status
from arrivals.shared.store.structs import as_json

_LEARNED_AT_ONCE = 200
_LATELY = timedelta(minutes=2)
_MOST_LINES = 15


async def _past(connection: Connection, feed: FeedState, refused: bool, now: datetime) -> Past:
    days = await watching.days(connection, [feed.id], (now - learning.LOOK_BACK).date())
    newest = max(((e.newest, e.id) for e in feed.series.values() if e.newest), default=None)
    occasions = (
        await rhythms.occasions(connection, newest[1], newest[0], STRIDE, 15) if newest else []
    )
    return Past(days[feed.id], feed.schedule.zone, feed.series.keys(), occasions, refused)


async def learn(connection: Connection, lease: Lease, *, now: datetime) -> None:
    for row in await watching.to_learn(connection, _LEARNED_AT_ONCE, now=now):
        feed = await feeds.read(connection, row["name"])
        before = msgspec.json.decode(feed.learned, type=Watch) if feed.learned else None
        watch = learning.cadence_of(
            await _past(connection, feed, row["refused"], now), before, now=now
        )
        async with lease.fenced(connection):
            await watching.set_learned(
                connection, feed.id, as_json(watch) if watch else None, now=now
            )
            await feeds.reschedule(connection, [feed.name])
        await asyncio.sleep(0)


def digest(statuses: list[Status], yesterday: dict[str, int], open_now: list[Incident]) -> Alert:
    states = Counter(each.state for each in statuses)
    new = sum(yesterday.get(each.feed, 0) for each in statuses)
    lines = [", ".join(f"{n:,} {state}" for state, n in sorted(states.items())) or "No feeds"]
    lines += [f"Open: {each.summary}" for each in open_now[:_MOST_LINES]]
    fewest_first = sorted(statuses, key=lambda each: yesterday.get(each.feed, 0))
    lines += [
        f"{each.feed}: {yesterday.get(each.feed, 0):,} new, {each.state}"
        for each in fewest_first[:_MOST_LINES]
    ]
    title = f"Arrivals: {new:,} new records yesterday, {len(open_now):,} open incidents"
    return Alert(None, "info", title, "\n".join(lines))


async def _digests(
    connection: Connection, health: Health, *, now: datetime
) -> list[tuple[Route, Alert]]:
    yesterday = await status.new_yesterday(connection, now=now)
    digests = []
    for route in await incidents.routes(connection):
        if route.kind is RouteKind.ALERT:
            statuses = await status.statuses(connection, route.scope, health, now=now)
            open_now = await incidents.listed(connection, route.scope)
            digests.append((route, digest(statuses, yesterday, open_now)))
    return digests


async def do_due(
    connection: Connection,
    log: Log,
    lease: Lease,
    settings: Settings,
    health: Health,
    *,
    now: datetime,
) -> None:
    fence = lease.fence
    for job, cron, checks in (
        ("daily audit", settings.daily_audit, audits.DAILY),
        ("weekly audit", settings.weekly_audit, audits.WEEKLY),
    ):
        if await leases.is_due(connection, job, cron, now=now):
            names = list(await status.feed_ids(connection))
            found = [each async for each in audits.audit(connection, log, checks, names, now=now)]
            found = [each for each in found if each.cause is not Cause.EXPLAINED]
            async with lease.fenced(connection, fence):
                changes = await incidents.decide(connection, checks, found, now=now)
                await incidents.record(connection, changes, now=now)
                await letters.expire(connection, now=now)
                await leases.ran(connection, job, now=now)
    if settings.digest != "off" and await leases.is_due(
        connection, "digest", settings.digest, now=now
    ):
        digests = await _digests(connection, health, now=now)
        async with lease.fenced(connection, fence):
            await incidents.queue(connection, digests)
            await leases.ran(connection, "digest", now=now)


async def judge_feeds(connection: Connection, lease: Lease, *, now: datetime) -> None:
    """What takes more than a look at each feed's row, but must be told within a minute."""
    await clock.set_schedules_back(connection, now=now)
    await clock.follow(connection, now=now)
    await deliveries.forget_deferred(connection, now=now)
    rejected = await rejections.findings(connection, since=now - _LATELY, now=now)
    await incidents.report_fenced(connection, lease, [Kind.REJECTIONS], rejected, now=now)
    await silences.judge_due(connection, now=now)
    await learn(connection, lease, now=now)
