"""Trimming the start of LOG. Settings and corrections stay, and so does all that is uncommitted."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from nats.js.errors import ServiceUnavailableError

from arrivals.schemas.log import Trim
from arrivals.shared.base.names import received_at
from arrivals.shared.broker import streams, subjects
from arrivals.shared.broker.log import Log, remove
from arrivals.shared.broker.objects import Objects, day_of
from arrivals.shared.instance import copies
from arrivals.shared.store import inventory, removal
from arrivals.shared.store.database import Connection

_CHECKED_AT_ONCE = 2000


@dataclass(slots=True)
class Trimmed:
    """`deliveries` counts, by feed, those that can no longer be replayed."""

    through: int = 0
    size: int = 0
    deliveries: Counter[str] = field(default_factory=Counter)
    objects: int = 0
    stopped_at_uncommitted: bool = False


async def _last_to_go(
    log: Log, connection: Connection, span: range, before: datetime, report: Trimmed
) -> int:
    """The position before the first message that is too new, or not wholly committed."""
    last, unchecked = span.stop - 1, list[tuple[bytes, int]]()
    lacking: list[int] = []
    async for entry in log.between(span.start, span.stop - 1):
        deliveries = entry.deliveries()
        if any(received_at(each.id) >= before for each in deliveries):
            last = min(last, entry.origin - 1)
        unchecked += [(each.id, entry.origin) for each in deliveries if entry.origin <= last]
        if len(unchecked) > _CHECKED_AT_ONCE:
            lacking += await inventory.first_uncommitted(connection, unchecked)
            unchecked = []
    lacking += await inventory.first_uncommitted(connection, unchecked)
    report.stopped_at_uncommitted = any(position <= last for position in lacking)
    return min([last, *(position - 1 for position in lacking)])


async def trim(
    log: Log, connection: Connection, before: datetime, *, dry_run: bool, now: datetime
) -> Trimmed:
    await removal.take_turn(connection)
    report, objects = Trimmed(), Objects(log)
    # An upload under way may have parts that no delivery names yet.
    settled = min(before, now - timedelta(days=2)).date()
    unused = {name for name in await objects.names() if day_of(name) <= settled}
    state = (await log.js.stream_info(streams.LOG)).state
    span, moved = range(max(state.first_seq, 1), state.last_seq + 1), []
    report.through = await _last_to_go(log, connection, span, before, report)
    async for entry in log.between(span.start, span.stop - 1):
        if not (deliveries := entry.deliveries()):
            continue
        if entry.origin > report.through:
            unused -= {name for each in deliveries for name in each.objects}
            continue
        report.size += len(entry.data)
        report.deliveries.update(each.feed for each in deliveries)
        if entry.origin != entry.position:
            moved.append(entry.position)
    report.objects = len(unused)
    if dry_run:
        return report
    await copies.note_trimmed(connection, log.client, report.through)
    note = Trim(report.through, now) if report.through > await log.trimmed_through() else None
    with suppress(ServiceUnavailableError):  # a full log takes the note only afterwards
        note = None if note and await log.append(subjects.TRIM, note) else note
    for subject in (subjects.BUNDLE, subjects.DIRECT + ">") if report.deliveries else ():
        await log.js.purge_stream(streams.LOG, seq=report.through + 1, subject=subject)
    if note:
        await log.append(subjects.TRIM, note)
    for position in moved:
        await remove(log.client, streams.LOG, position, overwrite=False)
    for name in unused:
        await objects.remove(name, overwrite=False)
    return report
