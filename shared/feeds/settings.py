"""Adding and changing feeds. Settings go to LOG, so PostgreSQL may be down."""

import asyncio
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any

from msgspec.structs import replace

from arrivals.schemas.log import FeedConfigured, Metric, Parsing, Pause, Watch
from arrivals.shared.base.errors import WrongUse, no_such_feed, quoted
from arrivals.shared.base.names import METRIC, check_feed
from arrivals.shared.base.outages import OUTAGES
from arrivals.shared.broker import subjects
from arrivals.shared.broker.access import FeedAccess, hashed, new_token
from arrivals.shared.broker.log import Log
from arrivals.shared.broker.timeline import Timeline
from arrivals.shared.feeds.app_setup import Credentials, credentials
from arrivals.shared.feeds.changes import CadenceChange, ParsingChange
from arrivals.shared.hosting.connections import Connections
from arrivals.shared.model.cadence import with_pause
from arrivals.shared.store import feeds


async def current(log: Log, feed: str) -> tuple[FeedConfigured | None, int]:
    entry = await log.last(subjects.FEED_SETTINGS + feed)
    event = entry.event() if entry else None
    return (event, entry.position) if entry and isinstance(event, FeedConfigured) else (None, 0)


async def _configure(
    via: Connections, feed: str, update: Callable[[FeedConfigured | None], FeedConfigured]
) -> FeedConfigured:
    """Append the feed's next settings, starting over if someone else changed them meanwhile."""
    log = await via.log()
    while True:
        before, position = await current(log, check_feed(feed))
        after = update(before)
        if await log.append(subjects.FEED_SETTINGS + feed, after, after=position):
            break
    # Commit does this too, but status should know even when commit is not running.
    with suppress(WrongUse, *OUTAGES):
        async with asyncio.timeout(2):
            await feeds.configure(await via.database(), [after])
    return after


async def change(via: Connections, feed: str, **changes: Callable[[Any], Any]) -> FeedConfigured:
    """Apply a function to each named part of an existing feed's settings."""

    def update(before: FeedConfigured | None) -> FeedConfigured:
        if before is None:
            raise no_such_feed(feed)
        fields = {field: each(getattr(before, field)) for field, each in changes.items()}
        return replace(before, revision=before.revision + 1, **fields)

    event = await _configure(via, feed, update)
    await (await via.access()).update_feed(
        feed, lambda entry: entry and replace(entry, format=event.parsing.format)
    )
    return event


async def add_feed(
    via: Connections, feed: str, parsing: ParsingChange, cadence: CadenceChange, *, now: datetime
) -> Credentials:
    access, token = await via.access(), new_token()
    exists = WrongUse(f"{feed} exists already; see feed set and feed rotate-token")
    if await access.feed(check_feed(feed)):
        raise exists
    await _check_metric(via, cadence)
    first = replace(parsing.applied(Parsing()), revision=1), cadence.applied(Watch(), now=now)

    def first_token(entry: FeedAccess | None) -> FeedAccess:
        if entry:
            raise exists
        return FeedAccess(first[0].format, (hashed(token),))

    # Settings first: no delivery may come before them. An interrupted add may have left some.
    await _configure(
        via, feed, lambda left: FeedConfigured(feed, left.revision + 1 if left else 1, now, *first)
    )
    await access.update_feed(feed, first_token)
    return credentials(via.settings, feed, token, first[0].format)


async def set_feed(
    via: Connections, feed: str, parsing: ParsingChange, cadence: CadenceChange, *, now: datetime
) -> FeedConfigured:
    await _check_metric(via, cadence)
    return await change(via, feed, parsing=parsing.applied, watch=partial(cadence.applied, now=now))


async def pause(via: Connections, feed: str, wanted: Pause, *, now: datetime) -> FeedConfigured:
    if wanted.end and wanted.end <= max(wanted.start, now):
        raise WrongUse("--until must be in the future, and after --from")
    return await change(via, feed, watch=lambda watch: with_pause(watch, wanted, now=now))


async def resume(via: Connections, feed: str, *, planned: bool, now: datetime) -> FeedConfigured:
    """With `planned`, pauses that have not begun go too."""
    ended = partial(replace, pauses=()) if planned else partial(with_pause, pause=None, now=now)
    return await change(via, feed, watch=ended)


async def end_metrics(
    via: Connections, feed: str, metrics: Collection[str], *, now: datetime
) -> FeedConfigured:
    """Stop expecting these. One that comes again later is watched again."""
    known = (await feeds.read(await via.database(), feed)).series

    def ended(watch: Watch) -> Watch:
        if unknown := set(metrics) - known.keys() - watch.metrics.keys():
            has = ", ".join(sorted(known)) or "none"
            raise WrongUse(f"{feed} has no metric {quoted(min(unknown))}; it has {has}")
        others = {name: each for name, each in watch.metrics.items() if name not in metrics}
        return replace(watch, metrics=others, ended=watch.ended | dict.fromkeys(metrics, now))

    return await change(via, feed, watch=ended)


async def catalogue(via: Connections) -> Mapping[str, Metric]:
    return (await Timeline.of_feed(await via.log(), None)).layer("").metrics


async def _check_metric(via: Connections, cadence: CadenceChange) -> None:
    if cadence.metric and cadence.metric not in await catalogue(via):
        raise WrongUse(f"{cadence.metric!r} is not in the catalogue; see arrivals metric list")


async def add_metric(via: Connections, it: Metric) -> None:
    if not METRIC.fullmatch(it.name):
        raise WrongUse("a metric's name is up to 64 lower-case letters, digits and _")
    if it.unit is not None and not (0 < len(it.unit) <= 32 and it.unit.isprintable()):
        raise WrongUse("a unit is 1 to 32 printable characters")
    if it.name not in await catalogue(via):
        await (await via.log()).append(subjects.METRIC + it.name, it, after=0)
    if (held := (await catalogue(via))[it.name]) != it:
        raise WrongUse(f"{it.name} exists with unit {held.unit}; stored values depend on that")
