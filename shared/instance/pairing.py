"""Comparing the two stores, and acting when one of them is lost or older."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from msgspec.structs import replace
from nats.aio.client import Client

from arrivals.schemas.log import Erasure
from arrivals.schemas.work import CatchUp
from arrivals.shared.base.errors import Unavailable
from arrivals.shared.base.journal import journal
from arrivals.shared.base.outages import OUTAGES
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.broker import subjects, work
from arrivals.shared.broker.access import MARK, Access
from arrivals.shared.broker.log import Log
from arrivals.shared.hosting.connections import Connections
from arrivals.shared.instance import copies
from arrivals.shared.model import health
from arrivals.shared.model.pairing import Mark, Pairing, compare, refusal
from arrivals.shared.model.states import Cause, Kind
from arrivals.shared.store import incidents, instance, removal
from arrivals.shared.store.database import Connection
from arrivals.shared.store.instance import Instance

_CAUSES = {Pairing.BROKER_BEHIND: Cause.BROKER_LOST, Pairing.STRANGERS: Cause.WRONG_STORE}


class Mismatch(Unavailable):
    """The stores must not be used together until an operator has acted."""


async def _compare(client: Client, ours: Instance) -> tuple[Pairing, Mark | None]:
    theirs = await Access(client).read(MARK, Mark)
    if theirs and theirs.mismatch and theirs.beat == 0:  # left only to warn receipt
        theirs = None
    has_log = bool(theirs or await Log(client).last(subjects.FEED_SETTINGS + ">"))
    used = ours.has_feeds or ours.catching_up
    return compare(ours.mark, theirs, has_feeds=used, has_log=has_log), theirs


async def is_even(connection: Connection, client: Client) -> bool:
    """A quick look that writes nothing. It may err towards False, so let `beat` decide."""
    ours = await instance.read(connection)
    found, theirs = await _compare(client, ours)
    return found is Pairing.EVEN and not (ours.mismatch or (theirs and theirs.mismatch))


async def beat(
    connection: Connection, client: Client, *, proven: bool = False, expected: bool = False
) -> bool:
    """Compare the stores, exchange copies and count on. True if there are more copies to make.

    Nothing else moves the count, so a difference stays until it is dealt with. With `expected`,
    an older database is no news.
    """
    more = False
    async with connection.transaction():
        ours = await instance.read(connection, lock=True)
        found, theirs = await _compare(client, ours)
        ours.mismatch = _CAUSES.get(found)
        if ours.mismatch:
            mark: Mark | None = replace(theirs or Mark(ours.id, 0), mismatch=ours.mismatch)
        elif found is Pairing.DATABASE_BEHIND:
            await _begin_catching_up(connection, client, ours, theirs, expected=expected)
            mark = None
        else:
            if ours.beat == 0:
                await copies.copy_all_again(connection, client)
            more = await copies.to_broker(connection, client)
            more |= await copies.to_database(connection, client, ours)
            # Our commit may yet fail, so the broker is told only the count that is on disk.
            mark, ours.beat = ours.mark, ours.beat + 1
        if mark:
            await Access(client).update(MARK, Mark, lambda _: mark, wait=bool(ours.mismatch))
        await instance.save(connection, ours, proven=proven and not ours.mismatch)
    if ours.mismatch:
        raise Mismatch(refusal(ours.mismatch))
    return more or found is not Pairing.EVEN


async def _begin_catching_up(
    connection: Connection, client: Client, ours: Instance, theirs: Mark | None, *, expected: bool
) -> None:
    """What cannot wait: erased people go, and old grants give way before they are presented."""
    log, now = Log(client), utc_now()
    async for entry in log.following(subjects.ERASURE + "*", ours.copied_log):
        event = entry.event()
        if isinstance(event, Erasure) and await removal.predates(
            connection, event.person, event.at
        ):
            await removal.stop_sources(connection, event.person)
            await removal.erase(connection, event.person)
    if theirs:
        await copies.from_broker(connection, client)
    else:  # the broker has only ever had a copy of the routes
        await instance.restore(connection, "route", await copies.routes(client))
    await instance.forget_copies(connection)
    ours.id, ours.beat = (theirs.id, theirs.beat + 1) if theirs else (ours.id, 0)
    ours.catching_up, ours.copied_log, ours.copied_access = True, 0, 0
    if not expected:
        journal.warning("database_behind_the_log")
        finding = health.catching_up(now)
        await incidents.report(connection, Kind.CATCH_UP, finding.subject, finding, now=now)
        await log.js.publish(subjects.BULK_CORRECT, work.encode(CatchUp()))


async def pair(via: Connections, *, expected: bool = False) -> Instance:
    """Bring the two stores' copies up to date. Raises `Mismatch`."""
    connection, client = await via.database(), await via.client()
    while await beat(connection, client, expected=expected):
        pass
    return await instance.read(connection)


async def pair_whole(via: Connections) -> Instance:
    """For what must not be done by a database that lacks part of the log."""
    if (ours := await pair(via)).catching_up:
        raise Unavailable("the database is catching up from the log; see arrivals wait")
    return ours


@asynccontextmanager
async def copied(via: Connections) -> AsyncIterator[None]:
    """Around a change to routes, connectors or archives. If the broker is away, commit copies."""
    with suppress(*OUTAGES):  # first, or catching up would take the change back
        await pair(via)
    yield
    with suppress(*OUTAGES):
        await pair(via)
