"""Turning an operator's wish into corrections, and following them to their end."""

import asyncio
import uuid
from collections.abc import Callable
from datetime import datetime

import msgspec

from arrivals.schemas.log import Action, Correction, Undo
from arrivals.shared.base.errors import WrongUse
from arrivals.shared.broker import streams, subjects
from arrivals.shared.broker.log import Log
from arrivals.shared.corrections.report import Report
from arrivals.shared.feeds.choosing import matching
from arrivals.shared.store import corrections, status
from arrivals.shared.store.corrections import Selection
from arrivals.shared.store.database import Connection

_MOST_RANGES = 50_000  # what fits one message


async def plan(
    connection: Connection,
    log: Log,
    pattern: str,
    action: Action,
    selection: Selection,
    *,
    now: datetime,
) -> list[tuple[Correction, int]]:
    """One correction for each feed that has chosen deliveries, with their number."""
    through = await streams.drain(log.js)
    trimmed = await log.trimmed_through() if isinstance(action, Undo) else 0
    ids, planned = await status.feed_ids(connection), []
    for name in matching(pattern, list(ids)):
        ranges, count = await corrections.select(connection, ids[name], selection, through)
        if len(ranges) > _MOST_RANGES:
            raise WrongUse(
                f"{name}: the selection is too scattered; split it by --since and --until"
            )
        if (
            ranges
            and trimmed
            and await corrections.needs_trimmed(connection, ids[name], ranges, trimmed)
        ):
            raise WrongUse(
                f"{name}: this would remove rows that came from the trimmed part of the log, and "
                "nothing could bring them back; send deletions or use arrivals drop instead"
            )
        if ranges:
            planned.append(
                (Correction(uuid.uuid4().hex, name, now, action, through, ranges), count)
            )
    return planned


async def ask(log: Log, correction: Correction) -> None:
    await log.append(subjects.CORRECTION + correction.feed, correction)


async def follow(
    connection: Connection,
    correction: Correction,
    progress: Callable[[Report], None] = lambda _: None,
) -> Report:
    while True:
        if noted := await corrections.progress(connection, correction.id):
            report = msgspec.json.decode(noted[1], type=Report)
            if noted[0]:
                return report
            progress(report)
        await asyncio.sleep(0.02)
