"""Filling a database that was lost, or is an older copy, from the log."""

from contextlib import suppress
from datetime import datetime

from arrivals.shared.base.errors import WrongUse
from arrivals.shared.base.names import received_at
from arrivals.shared.base.timestamps import rfc3339, utc_now
from arrivals.shared.broker import subjects
from arrivals.shared.corrections.applying import turn
from arrivals.shared.corrections.rebuild import Reconciled, reconcile
from arrivals.shared.feeds import rejections, silences
from arrivals.shared.hosting.connections import Connections
from arrivals.shared.instance import copies, reader
from arrivals.shared.model.states import Kind
from arrivals.shared.store import incidents, instance, inventory, removal

_MOST_NAMED = 20
# Busy feeds are soon due again, so the rounds might never run out by themselves.
_JUDGING_ROUNDS = 100


async def fill(via: Connections) -> Reconciled:
    """Commit what the database lacks, and then apply the corrections and horizons that it lacks."""
    log, found = await via.log(), await reconcile(via)
    entries = log.following(subjects.CORRECTION + ">")
    for feed in {each.subject.removeprefix(subjects.CORRECTION) async for each in entries}:
        async with turn(via.settings, log, feed) as held:
            await held.apply_due()
    for feed, horizon in (await removal.undropped(await via.database())).items():
        async with Connections(via.settings) as own:  # a turn ends with its connection
            await removal.drop_old(await own.database(), feed, horizon, now=utc_now())
    return found


def _received(delivery: str) -> datetime:
    return received_at(bytes.fromhex(delivery))


async def _missing(via: Connections) -> str | None:
    """What was trimmed from the log, and so went with the database."""
    lines = []
    for each in await copies.trimmed(await via.client()):
        ids = bytes.fromhex(each.first), bytes.fromhex(each.last)
        if (
            lack := each.count - await inventory.between(await via.database(), each.feed, *ids)
        ) > 0:
            span = f"{rfc3339(_received(each.first))} to {rfc3339(_received(each.last))}"
            lines.append(f"{each.feed} lacks {lack:,} of {each.count:,} deliveries from {span}")
    if not lines:
        return None
    more = [f"{len(lines) - _MOST_NAMED:,} more feeds lack some"] * (len(lines) > _MOST_NAMED)
    return (
        f"These were in a trimmed or lost part of the log. By time of receipt, "
        f"{'; '.join(lines[:_MOST_NAMED] + more)}. "
        "Get them from a backup with arrivals recover --from DIR --yes, or go on without them "
        "with arrivals recover --yes."
    )


async def catch_up(via: Connections) -> Reconciled | None:
    """Does nothing unless it is due. If it is cut off, it starts over and skips what is there."""
    connection = await via.database()
    await instance.take_turn(connection)
    if not (await instance.read(connection)).catching_up:
        return None
    began = utc_now()
    found, missing = await fill(via), await _missing(via)
    with suppress(WrongUse):
        await reader.ensure(via)
    # Or feeds in trouble would be fresh until the watchdog has come round to them.
    for _ in range(_JUDGING_ROUNDS):
        if not await silences.judge_due(connection, now=utc_now(), settled=True):
            break
    rejected = await rejections.findings(connection, now=utc_now(), since=began)
    async with connection.transaction():
        changes = await incidents.decide(connection, [Kind.REJECTIONS], rejected, now=utc_now())
        await incidents.record(connection, changes, now=utc_now())
        ours = await instance.read(connection, lock=True)
        ours.catching_up, ours.missing = False, missing
        await instance.save(connection, ours)
        await incidents.report(connection, Kind.CATCH_UP, "database", None, now=utc_now())
    return found
