"""Adding and changing feeds. Settings go to LOG, so PostgreSQL may be down."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from arrivals.schemas.log import FeedConfigured
from arrivals.shared.base.errors import no_such_feed
from arrivals.shared.base.outages import OUTAGES
from arrivals.shared.broker import subjects
from arrivals.shared.broker.access import Access
from arrivals.shared.broker.log import Log
from arrivals.shared.store import feeds
from arrivals.shared.store.database import Connection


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
