"""Replay, time repair and undo: from an operator's wish to corrections that are done."""

import asyncio
import uuid
from dataclasses import astuple, replace
from datetime import datetime

import msgspec

from arrivals.schemas.log import Action, Correction, Replay, TimeRepair, Undo
from arrivals.shared.base.errors import BadData, WrongUse
from arrivals.shared.broker import streams, subjects
from arrivals.shared.broker.timeline import NOW
from arrivals.shared.corrections.applying import turn
from arrivals.shared.corrections.report import Report
from arrivals.shared.feeds.choosing import matching
from arrivals.shared.hosting.connections import Connections
from arrivals.shared.store import corrections, status
from arrivals.shared.store.corrections import Selection

_MOST_RANGES = 50_000  # what fits one message


class WouldMerge(BadData):
    """A time repair would put different records on one row. `report` is that of its dry run."""

    def __init__(self, report: Report) -> None:
        self.report = report
        super().__init__(
            f"{report.withdrawn} rows would land on the time of a different record and be "
            "merged with it; narrow the repair, or pass --merge to let the later one win"
        )


async def correct(
    via: Connections,
    pattern: str,
    action: Action,
    selection: Selection,
    *,
    dry_run: bool,
    merge: bool = False,
    now: datetime,
) -> list[Report]:
    """One report for each matching feed that has chosen deliveries."""
    _check(action, selection)
    planned = await _plan(via, pattern, action, selection, now)
    named = (selection.batch or selection.delivery) and not selection.dead_letters
    if not planned and (named or not isinstance(action, Replay)):
        raise WrongUse("no delivery matches; --since and --until are times of receipt")
    if dry_run:
        return [await _try_out(via, *each) for each in planned]
    for each in planned if isinstance(action, TimeRepair) and not merge else ():
        if (report := await _try_out(via, *each)).withdrawn and report.disagreements:
            raise WouldMerge(report)
    for correction, _ in planned:
        await (await via.log()).append(subjects.CORRECTION + correction.feed, correction)
    try:
        return [await _follow(via, *each) for each in planned]
    except asyncio.CancelledError:
        via.tell("The correction is in the log and will go on; see arrivals wait.")
        raise


def _check(action: Action, selection: Selection) -> None:
    match action:
        case Replay(dead_letters=True, withdraw=True):
            raise WrongUse("--dead-letters leaves accepted records alone, so it cannot --withdraw")
        case TimeRepair(start=None, end=None) if not any(astuple(selection)):
            raise WrongUse("say what to repair: --batch, --delivery, --since, --from and the like")
        case Undo() if not any(astuple(selection)):
            raise WrongUse("say what to undo: --delivery, --batch, --since or --until")


async def _plan(
    via: Connections, pattern: str, action: Action, selection: Selection, now: datetime
) -> list[tuple[Correction, int]]:
    """Each with its number of deliveries."""
    log, connection = await via.log(), await via.database()
    async with via.showing(lambda: "waiting for validation and commit to catch up"):
        through = await streams.drain(log.js)
    trimmed = await log.trimmed_through()
    ids, planned = await status.feed_ids(connection), []
    for name in matching(pattern, list(ids)):
        ranges, count = await corrections.select(connection, ids[name], selection, through)
        if len(ranges) > _MOST_RANGES:
            raise WrongUse(
                f"{name}: the selection is too scattered; split it by --since and --until"
            )
        if (
            ranges
            and isinstance(action, Undo)
            and await corrections.needs_trimmed(connection, ids[name], ranges, trimmed)
        ):
            raise WrongUse(
                f"{name}: this would remove rows that came from a trimmed or lost part of the log, "
                "and nothing could bring them back; send deletions or use arrivals drop instead"
            )
        if ranges:
            planned.append(
                (Correction(uuid.uuid4().hex, name, now, action, through, ranges), count)
            )
    return planned


async def _try_out(via: Connections, correction: Correction, total: int) -> Report:
    report = Report(correction.feed)
    async with (
        via.showing(lambda: report.progress(total)),
        turn(via.settings, await via.log(), correction.feed) as held,
    ):
        source = replace(held.source, corrections=[*held.source.corrections, (correction, NOW)])
        await held.rewrite(source, correction.ranges, correction.through, report, dry_run=True)
    return report


async def _follow(via: Connections, correction: Correction, total: int) -> Report:
    report: Report | None = None
    async with via.showing(lambda: report.progress(total) if report else "waiting for commit"):
        while True:
            if noted := await corrections.progress(await via.database(), correction.id):
                report = msgspec.json.decode(noted[1], type=Report)
                if noted[0]:
                    return report
            await asyncio.sleep(0.02)
