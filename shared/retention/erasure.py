"""Removing a person from the broker and the database. After a crash, running it again finishes."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from arrivals.schemas.log import Erasure
from arrivals.shared.base.names import check_person, person_of
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.broker import streams, subjects
from arrivals.shared.broker.connection import disconnect_collectors
from arrivals.shared.broker.log import Entry, Log, matching, remove
from arrivals.shared.broker.objects import Objects
from arrivals.shared.hosting.connections import Connections
from arrivals.shared.instance import copies
from arrivals.shared.instance.pairing import pair, pair_whole
from arrivals.shared.store import removal

# Waits until no service holds any of the log's messages, and gives the last position.
Settled = Callable[[], Awaitable[int]]


@dataclass(slots=True)
class Erased:
    person: str
    feeds: int = 0
    rows: int = 0
    deliveries: int = 0
    dead_letters: int = 0
    objects: int = 0


async def _take_out(log: Log, entry: Entry, person: str) -> int:
    """The others' share of a bundle is on disk again before the bundle is overwritten."""
    deliveries = entry.deliveries()
    others = [each for each in deliveries if person_of(each.feed) != person]
    if len(others) == len(deliveries):
        return 0
    if others:
        copy = await log.last(subjects.MOVED + str(entry.origin))
        if copy is None or any(person_of(each.feed) == person for each in copy.deliveries()):
            await log.append_deliveries(others, origin=entry.origin)
    await remove(log.client, streams.LOG, entry.position, overwrite=True)
    return len(deliveries) - len(others)


async def erase(via: Connections, person: str) -> Erased:
    report, connection = Erased(check_person(person)), await via.database()
    await pair_whole(via)
    await removal.take_turn(connection)
    log = await via.log()
    await log.append(subjects.ERASURE + person, Erasure(person, utc_now(), False))
    await removal.stop_sources(connection, person)
    await from_broker(via, report, lambda: streams.drain(log.js))
    report.feeds, report.rows = await removal.erase(connection, person)
    await log.append(subjects.ERASURE + person, Erasure(person, utc_now(), True))
    await pair(via)
    return report


async def from_broker(via: Connections, report: Erased, settled: Settled) -> None:
    log, access, person = await via.log(), await via.access(), report.person
    client, position, through = log.client, 0, 0
    await access.remove_readers(person)
    for feed in await access.remove_feeds(person):
        await disconnect_collectors(client, feed)
    async with via.showing(lambda: f"reading the log: {position:,} of {through:,}"):
        while True:  # again, for what was on its way when the credentials went
            done, before, through = through, report.deliveries, await settled()
            first = (await log.js.stream_info(streams.LOG)).state.first_seq
            async for entry in log.between(max(done + 1, first), through):
                report.deliveries += await _take_out(log, entry, person)
                position = entry.position
            if done and report.deliveries == before:
                break
    for stream, prefix in (
        (streams.DEAD, subjects.DEAD),
        (streams.LOG, subjects.CORRECTION),
        (streams.LOG, subjects.FEED_SETTINGS),
    ):
        async for entry in matching(client, stream, f"{prefix}{person}.*"):
            await remove(client, stream, entry.position, overwrite=True)
            report.dead_letters += stream == streams.DEAD
    objects = Objects(log)
    for name in await objects.names():
        if person_of(name) == person:
            await objects.remove(name, overwrite=True)
            report.objects += 1
    await copies.forget_trimmed(client, person)
