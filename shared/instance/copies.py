"""What each store keeps a copy of for the other, so that losing one loses no setting or grant."""

from datetime import datetime

from msgspec import Struct, convert
from nats.aio.client import Client

from arrivals.shared.broker import access as bucket
from arrivals.shared.broker import streams, subjects
from arrivals.shared.broker.access import Access
from arrivals.shared.broker.log import Log, matching
from arrivals.shared.model.incidents import Route
from arrivals.shared.store import incidents, instance, inventory
from arrivals.shared.store.database import Connection
from arrivals.shared.store.instance import Instance

TOKENS = (bucket.PREFIX + "feed.", bucket.PREFIX + "reader.")
_ROUTES = "routes"
# Commit copies between two of its batches, so a large backlog of copies goes in steps.
_AT_ONCE = 300


class Routes(Struct, frozen=True, tag="routes.1"):
    routes: tuple[Route, ...]


class Connector(Struct, frozen=True, tag="connector_copy.1"):
    feed: str
    shown: str
    sealed: str
    created_at: datetime


class Archive(Struct, frozen=True, tag="archive_copy.1"):
    name: str
    shown: str
    sealed: str
    settings: str
    created_at: datetime


class Trimmed(Struct, frozen=True, tag="trimmed.1"):
    """A feed's deliveries that only the database has any more, with the first and last id."""

    feed: str
    count: int
    first: str
    last: str


_KEYS: dict[str, tuple[str, type[Connector | Archive]]] = {
    "connector": ("feed", Connector),
    "archive": ("name", Archive),
}


async def routes(client: Client) -> list[Route]:
    held = await Access(client).read(_ROUTES, Routes)
    return list(held.routes) if held else []


async def to_broker(connection: Connection, client: Client) -> bool:
    """Routes, connectors and archives that have changed. True if there may be more."""
    access, changed = Access(client), await instance.take_uncopied(connection, _AT_ONCE)
    if any(table == "route" for table, _ in changed):
        await access.put(_ROUTES, Routes(tuple(await incidents.routes(connection))))
    for table, name in changed:
        if table in _KEYS:
            key, kind = _KEYS[table]
            row = await instance.row_of(connection, table, key, name)
            # In hex, since an archive's name may have dots where a key may not.
            await access.put(
                f"{table}.{name.encode().hex()}", row and convert(dict(row), kind), kind
            )
    return bool(changed)


async def from_broker(connection: Connection, client: Client) -> None:
    """The way back, for a database that is lost or older."""
    await instance.restore(connection, "route", await routes(client))
    for table, (_, kind) in _KEYS.items():
        await instance.restore(
            connection, table, (await Access(client).under(table, kind)).values()
        )


async def copy_all_again(connection: Connection, client: Client) -> None:
    """For a broker that has no copies, or old ones."""
    access = Access(client)
    for table, (key, kind) in _KEYS.items():
        for name, held in (await access.under(table, kind)).items():
            if not await instance.row_of(connection, table, key, getattr(held, key)):
                await access.put(name, None, kind)
    await instance.mark_all_uncopied(connection)
    await note_trimmed(connection, client, await Log(client).trimmed_through())


async def to_database(connection: Connection, client: Client, ours: Instance) -> bool:
    """New settings, corrections and token hashes. True if there may be more."""
    left = _AT_ONCE
    async for entry in matching(client, streams.LOG, subjects.LOG_EVENTS, ours.copied_log):
        await instance.copy(connection, entry.subject, entry.position, entry.data)
        ours.copied_log = entry.position
        if not (left := left - 1):
            return True
    async for entry in matching(client, bucket.STREAM, ">", ours.copied_access):
        if entry.subject.startswith(TOKENS):
            await instance.copy(connection, entry.subject, 0, entry.data)
        ours.copied_access = entry.position
        if not (left := left - 1):
            return True
    return False


async def note_trimmed(connection: Connection, client: Client, through: int) -> None:
    """So that, if the database is lost, we can say what went with it."""
    for row in await inventory.up_to(connection, through):
        note = Trimmed(row["name"], row["count"], row["first"], row["last"])
        await Access(client).put(f"trimmed.{note.feed}", note)


async def trimmed(client: Client) -> list[Trimmed]:
    return list((await Access(client).under("trimmed", Trimmed)).values())


async def forget_trimmed(client: Client, person: str) -> None:
    access = Access(client)
    for key in await access.under(f"trimmed.{person}", Trimmed):
        await access.put(key, None, Trimmed)
