"""Withdrawing the occurrences that a newer copy of a calendar no longer has."""

import msgspec

from arrivals.schemas.log import Delivery
from arrivals.schemas.work import Observation
from arrivals.shared.base.names import DeliveryIds
from arrivals.shared.base.timestamps import instant
from arrivals.shared.broker.log import Log
from arrivals.shared.broker.objects import store
from arrivals.shared.formats import Body
from arrivals.shared.formats.files.ical import LONE, SEPARATOR
from arrivals.shared.model.catalogue import CALENDAR
from arrivals.shared.model.freshness import FeedState
from arrivals.shared.parsing.background import stepped
from arrivals.shared.parsing.parts import Layer, parts
from arrivals.shared.store import observations
from arrivals.shared.store.database import Connection


def _speaks_for_series(each: Observation) -> bool:
    """An override that came alone does not, and a cancelled occurrence may be one."""
    if not each.raw:
        return SEPARATOR not in (each.source_id or "")
    return f'"{LONE}":true' not in ((each.detail and each.detail.attributes) or "")


async def _withdrawals(
    connection: Connection, feed_id: int, present: list[Observation], *, complete: bool
) -> bytes | None:
    """A native body of deletions, so that they are in the log like any other change.

    A series that was shortened or moved leaves occurrences behind. Only a `complete` copy of the
    calendar also says that a series it does not mention is gone.
    """
    versions = {each.source_id: each.updated_at or 0 for each in present if each.source_id}
    by_series = {
        (each.source_id or "").partition(SEPARATOR)[0]: each.updated_at or 0
        for each in present
        if _speaks_for_series(each)
    }
    gone = []
    for name, stored in (await observations.versions(connection, feed_id, CALENDAR)).items():
        version = by_series.get(name.partition(SEPARATOR)[0], stored if complete else -1)
        if name not in versions and version >= stored:
            # At this copy's version: an older copy cannot bring it back, and an equal one can.
            gone.append({"source_record_id": name, "deleted": True, "updated_at": instant(version)})
    return msgspec.json.encode(gone) if gone else None


async def withdraw(
    connection: Connection,
    log: Log,
    feed: FeedState,
    layer: Layer,
    calendar: Delivery,
    body: Body,
    *,
    complete: bool,
) -> bytes | None:
    """Delete the occurrences that this committed calendar lacks. Returns that delivery's id."""
    read = [part async for part in stepped(parts(body, layer, calendar), body)]
    if any(part.rejected for part in read):
        return None  # what could not be read is not gone
    present = [each for part in read for each in part.observations]
    gone = await _withdrawals(connection, feed.id, present, complete=complete)
    if gone is None:
        return None
    deletions = Delivery(
        DeliveryIds().next(), feed.name, b"", batch=calendar.batch, hints={"format": "native"}
    )
    await store(log, deletions, gone)
    return deletions.id
