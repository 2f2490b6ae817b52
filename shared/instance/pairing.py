"""Comparing the two stores, and acting when one of them is lost or older."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from msgspec.structs import replace
from nats.aio.client import Client

from arrivals.schemas.log import Erasure, FeedConfigured
from arrivals.schemas.work import CatchUp
from arrivals.shared.base.errors import Mismatch, Unavailable
from arrivals.shared.base.journal import journal
from arrivals.shared.base.names import person_of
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
from arrivals.shared.store import incidents, instance, removal, status
from arrivals.shared.store.database import Connection
from arrivals.shared.store.instance import Instance

_FEEDS_COMPARED = 50
_CAUSES = {Pairing.BROKER_BEHIND: Cause.BROKER_LOST, Pairing.STRANGERS: Cause.WRONG_STORE}


async def _compare(
    connection: Connection, client: Client, ours: Instance
) -> tuple[Pairing, Mark | None]:
    log, theirs = Log(client), await Access(client).read(MARK, Mark)
    # One with a mismatch and no beat was left only to warn receipt.
    own = None if theirs and theirs.mismatch and theirs.beat == 0 else theirs
    has_log = True
    if own is None:
        has_log = await log.has_feeds()
    elif own.id != ours.id and ours.has_feeds:
        has_log = await _knows_our_feeds(connection, log)
    used = ours.has_feeds or ours.catching_up
    return compare(ours.mark, own, has_feeds=used, has_log=has_log), theirs


async def _knows_our_feeds(connection: Connection, log: Log) -> bool:
    """How a database from before there were marks is told from another instance's."""
    for each in (await status.described(connection))[:_FEEDS_COMPARED]:
        entry = await log.last(subjects.FEED_SETTINGS + each.feed)
        event = entry and entry.event()
        if isinstance(event, FeedConfigured) and event.created_at == each.created_at:
            return True
        if await log.last(subjects.ERASURE + person_of(each.feed)):
            return True
    return False


async def is_even(connection: Connection, client: Client) -> bool:
    """A quick look that writes nothing. It may err towards False, so let `beat` decide."""
    ours = await instance.read(connection)
    found, theirs = await _compare(connection, client, ours)
    return found is Pairing.EVEN and not (ours.mismatch or (theirs and theirs.mismatch))


async def beat(
    connection: Connection, client: Client, *, proven: bool = False, expected: bool = False
) -> bool:
    """Compare the stores, exchange copies and count on. True if there is more of that to do.

    Nothing else moves the count, so a difference stays until it is dealt with. With `expected`,
    an older database is no news.
    """
    more, mark = True, None
    async with connection.transaction():
        ours = await instance.read(connection, lock=True)
        found, theirs = await _compare(connection, client, ours)
        ours.mismatch = _CAUSES.get(found)
        if ours.mismatch:
            mark = replace(theirs or Mark(ours.id, 0), mismatch=ours.mismatch)
        elif found is Pairing.DATABASE_BEHIND:
            await _begin_catching_up(connection, client, ours, theirs, expected=expected)
        else:
            if ours.mark == theirs:  # or else the broker first follows to where we are
                more = await _exchange_copies(connection, client, ours)
                ours.beat += 1
            mark = ours.mark
        await instance.save(connection, ours, proven=proven and not ours.mismatch)
    if mark:
        # Only over the mark that we read. After a pause, ours could be far older than the broker's.
        await Access(client).update(
            MARK, Mark, lambda held: mark if held == theirs else held, wait=bool(ours.mismatch)
        )
    if ours.mismatch:
        raise Mismatch(refusal(ours.mismatch))
    return more


async def _exchange_copies(connection: Connection, client: Client, ours: Instance) -> bool:
    if ours.beat == 0:
        await copies.copy_all_again(connection, client)
    more = await copies.to_broker(connection, client)
    return await copies.to_database(connection, client, ours) or more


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
    if theirs and theirs.beat > 0:
        await copies.from_broker(connection, client)
    else:  # the broker has only ever had a copy of the routes
        await instance.restore(connection, "route", await copies.routes(client))
    await instance.forget_copies(connection)
    ours.id, ours.beat = (theirs.id, theirs.beat) if theirs else (ours.id, 0)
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
    """For what must not be done by a database that lacks part of the log.

    If the stores agree it writes nothing, so that a full or read-only one can be backed up.
    """
    if not await is_even(await via.database(), await via.client()):
        await pair(via)
    if (ours := await instance.read(await via.database())).catching_up:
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
