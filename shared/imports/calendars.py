"""Withdrawing the occurrences that a newer copy of a calendar no longer has."""

import msgspec

from arrivals.schemas.work import Observation
from arrivals.shared.base.timestamps import instant
from arrivals.shared.formats.files.ical import LONE, SEPARATOR
from arrivals.shared.model.catalogue import CALENDAR
from arrivals.shared.store import observations
from arrivals.shared.store.database import Connection


def _speaks_for_series(each: Observation) -> bool:
    """An override that came alone does not, and a cancelled occurrence may be one."""
    if not each.raw:
        return SEPARATOR not in (each.source_id or "")
    return f'"{LONE}":true' not in ((each.detail and each.detail.attributes) or "")


async def withdrawals(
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
