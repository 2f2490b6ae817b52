"""Dropping feeds' rows from before a horizon."""

from dataclasses import dataclass
from datetime import datetime

from arrivals.shared.broker import streams
from arrivals.shared.feeds import settings
from arrivals.shared.feeds.choosing import matching
from arrivals.shared.hosting.connections import Connections
from arrivals.shared.store import feeds, removal, status


@dataclass(slots=True)
class Dropped:
    """`rows` counts by feed, and `partitions` those that were emptied whole."""

    before: datetime
    dry_run: bool
    rows: dict[str, int]
    partitions: int = 0


async def drop(
    via: Connections, pattern: str, before: datetime, *, dry_run: bool, now: datetime
) -> Dropped:
    connection = await via.database()
    await streams.drain((await via.log()).js)
    ids = await status.feed_ids(connection)
    names = matching(pattern, list(ids))
    rows = {name: await removal.count_old(connection, ids[name], before) for name in names}
    if dry_run:
        return Dropped(before, True, rows)
    for name in names:
        event = await settings.change(via, name, horizon=lambda held: max(held or before, before))
        await feeds.configure(connection, [event])  # however long it has to wait
    partitions = await removal.empty_partitions(connection)
    for name in names:
        await removal.drop_old(connection, name, before, now=now)
    return Dropped(before, False, rows, partitions)
